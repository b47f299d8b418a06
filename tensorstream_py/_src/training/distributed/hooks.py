"""Starting a `MonitoredSession` with the same variables on all ranks."""

from typing import Any

from ...runtime.session import Session
from ..hooks import SessionRunHook
from .collectives import broadcast_global_variables


class BroadcastGlobalVariablesHook(SessionRunHook):
    """Runs `broadcast_global_variables(root_rank)` once the variables are initialized or restored."""

    def __init__(self, root_rank: int, device: str = "") -> None:
        self.root_rank = root_rank

    def begin(self) -> None:
        self.bcast_op = broadcast_global_variables(self.root_rank)

    def after_create_session(self, session: Session, coord: Any) -> None:
        session.run(self.bcast_op)
