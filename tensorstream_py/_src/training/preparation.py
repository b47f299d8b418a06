"""Making a session whose variables have values."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.text import as_str_any
from ..formats import disk
from ..formats.checkpoints.state import get_checkpoint_state
from ..graph import Graph, Operation, get_default_graph
from ..ops.core.basics import group
from ..ops.state.variable_lists import local_variables_initializer, tables_initializer
from ..runtime.session import Session


def default_local_init_op() -> Operation:
    """An op that initializes the local variables and the tables."""
    return group(local_variables_initializer(), tables_initializer())


class SessionManager:
    """Makes sessions. `ready_op` gives the names of the variables that still lack a value, or fails."""

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
    ) -> None:
        self._local_init_op, self._ready_op, self._graph = local_init_op, ready_op, graph or get_default_graph()

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: disk.PathLike | None = None,
        checkpoint_filename_with_path: disk.PathLike | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        """A session that is restored from a checkpoint or, if there is none, set up by `init_op` and `init_fn`."""
        session = Session(master, self._graph, config)
        if not _restore(session, saver, checkpoint_dir, checkpoint_filename_with_path):
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn:
                init_fn(session)
        if missing := self._finish(session):
            raise RuntimeError(f"The model is not ready, since these variables have no value: {', '.join(missing)}")
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: disk.PathLike | None = None,
        checkpoint_filename_with_path: disk.PathLike | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made it ready."""
        session = Session(master, self._graph, config)
        is_restored = _restore(session, saver, checkpoint_dir, checkpoint_filename_with_path)
        return session, is_restored and not self._finish(session)

    def _finish(self, session: Session) -> list[str]:
        """Run the local initializers. Gives the names of what is still not ready."""
        if self._local_init_op is not None:
            session.run(self._local_init_op)
        missing = None if self._ready_op is None else session.run(self._ready_op)
        return [] if missing is None else list(map(as_str_any, np.ravel(missing)))


def _restore(session: Session, saver: Any, folder: disk.PathLike | None, path: disk.PathLike | None) -> bool:
    if folder and path:
        raise ValueError("Give checkpoint_dir or checkpoint_filename_with_path, not both")
    if saver and path:
        saver.restore(session, path)
        return True
    if not (saver and folder and (state := get_checkpoint_state(folder))):
        return False
    saver.restore(session, state.model_checkpoint_path)
    # The state file of a copied folder can name the original's checkpoints, which are not ours to delete.
    paths, real_folder = state.all_model_checkpoint_paths, os.path.realpath(os.fsdecode(folder))
    saver.recover_last_checkpoints(p for p in paths if os.path.realpath(os.path.dirname(p)) == real_folder)
    return True
