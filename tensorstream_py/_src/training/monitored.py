"""A session that initializes or restores its variables, and calls hooks around each run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..base import errors
from ..formats import disk
from ..formats.checkpoints.state import get_checkpoint_state
from ..formats.summaries.ops import merge_all
from ..graph import Graph, Tensor, get_default_graph
from ..ops.state.variable_lists import global_variables_initializer, local_variables_initializer
from ..runtime.fetches import fed_tensor, flat_feeds
from ..runtime.session import Session
from .hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from .recording import CheckpointSaverHook, StepCounterHook, SummarySaverHook, default_saver

_DEFAULT: Any = object()  # since None turns a hook off


@dataclass(eq=False)
class Scaffold:
    """How a model is initialized, saved and summarized. `init_fn(scaffold, session)` follows `init_op`."""

    init_op: Any = None
    init_feed_dict: Any = None
    init_fn: Callable[[Scaffold, Session], Any] | None = None
    _: KW_ONLY
    local_init_op: Any = None
    summary_op: Any = None
    saver: Any = None

    def finalize(self) -> Scaffold:
        """Give the defaults to what is None, and close the graph to new ops."""
        defaults: dict[str, Callable[[], Any]] = {
            "init_op": global_variables_initializer,
            "local_init_op": local_variables_initializer,
            "summary_op": merge_all,
            "saver": default_saver,
        }
        for name, make in defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, make())
        self.saver.build()
        get_default_graph().finalize()
        return self


@dataclass(eq=False)
class ChiefSessionCreator:
    """Makes a session whose variables are those of a checkpoint or, if there is none, their initial values."""

    scaffold: Scaffold | None = None
    master: str = ""
    config: Any = None
    checkpoint_dir: disk.PathLike | None = None
    checkpoint_filename_with_path: disk.PathLike | None = None

    def create_session(self) -> Session:
        """A session whose variables are restored from the checkpoint, or initialized if there is none."""
        if self.checkpoint_dir and self.checkpoint_filename_with_path:
            raise ValueError("Give checkpoint_dir or checkpoint_filename_with_path, not both")
        scaffold = self.scaffold = (self.scaffold or Scaffold()).finalize()
        session = Session(self.master, config=self.config)
        if self.checkpoint_filename_with_path:
            scaffold.saver.restore(session, self.checkpoint_filename_with_path)
        elif self.checkpoint_dir and (state := get_checkpoint_state(self.checkpoint_dir)):
            scaffold.saver.restore(session, state.model_checkpoint_path)
            # The state file of a copied folder can name the original's checkpoints, which are not ours to delete.
            paths, folder = state.all_model_checkpoint_paths, os.path.realpath(os.fsdecode(self.checkpoint_dir))
            scaffold.saver.recover_last_checkpoints(p for p in paths if os.path.realpath(os.path.dirname(p)) == folder)
        else:
            session.run(scaffold.init_op, scaffold.init_feed_dict)
            if scaffold.init_fn:
                scaffold.init_fn(scaffold, session)
        session.run(scaffold.local_init_op)
        return session


class MonitoredSession:
    """Runs with `hooks` until one of them asks to stop. The graph takes no new ops until it closes.

    In a `with` block, `OutOfRangeError` and `StopIteration` count as the end of the data.
    """

    def __init__(
        self,
        session_creator: Any = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self.graph: Graph = get_default_graph()
        self._hooks, self._is_stopped, self._is_closed = list(hooks or ()), False, False
        with contextlib.ExitStack() as closing:
            closing.callback(setattr, self.graph, "finalized", self.graph.finalized)
            for hook in self._hooks:
                hook.begin()
            self._sess: Session = (session_creator or ChiefSessionCreator()).create_session()
            closing.callback(self._sess.close)
            for hook in self._hooks:
                hook.after_create_session(self._sess, self)  # a coordinator, as far as stopping goes
            self._closing = closing.pop_all()

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """One `Session.run` for `fetches` and for whatever the hooks add."""
        if self.should_stop():
            raise RuntimeError("This session has stopped; check should_stop() before each run")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._sess)
        requests = [hook.before_run(context) or SessionRunArgs(None) for hook in self._hooks]
        added = {place: request.fetches for place, request in enumerate(requests) if request.fetches is not None}
        feeds = self._joined(feed_dict or {}, [request.feed_dict for request in requests if request.feed_dict])
        values, results = self._sess.run((fetches, added), feeds, options, run_metadata)
        for place, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(place), options, run_metadata))
        self._is_stopped |= context.stop_requested
        return values

    def _joined(self, feeds: Mapping[Any, Any], added: list[Mapping[Any, Any]]) -> Mapping[Any, Any]:
        if not added:
            return feeds
        joined = {}
        for key, value in (pair for feed_dict in [feeds, *added] for pair in flat_feeds(feed_dict)):
            if (tensor := fed_tensor(self.graph, key)) in joined:
                raise RuntimeError(f"{tensor.name!r} is fed by a hook, and also by the script or another hook")
            joined[tensor] = value
        return joined

    def _load(self, values: Mapping[Tensor, Any]) -> None:
        self._sess._load(values)

    def should_stop(self) -> bool:
        """Whether the training loop should end, as it should once a hook has asked for that."""
        return self._is_stopped

    def request_stop(self) -> None:
        """Make `should_stop` true."""
        self._is_stopped = True

    def close(self) -> None:
        """End the hooks and close the session."""
        self._close(self._hooks)

    def _close(self, hooks_to_end: Iterable[SessionRunHook]) -> None:
        if not self._is_closed:
            self._is_stopped = self._is_closed = True
            with self._closing:
                for hook in hooks_to_end:
                    hook.end(self._sess)

    def __enter__(self) -> MonitoredSession:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> bool:
        is_regular = error is None or isinstance(error, (errors.OutOfRangeError, StopIteration))
        self._close(self._hooks if is_regular else ())
        return is_regular


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: disk.PathLike | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = _DEFAULT,
    save_summaries_steps: int | None = _DEFAULT,
    save_summaries_secs: float | None = _DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _DEFAULT,
    summary_dir: disk.PathLike | None = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """A `MonitoredSession` that resumes from `checkpoint_dir`, and writes checkpoints and summaries there.

    By default it saves every 600 seconds, and summarizes every 100 steps.
    """
    if not is_chief:
        raise NotImplementedError(
            "is_chief=False is unsupported, since sessions share no variables. "
            "With tensorstream_py.distributed every rank is a chief, and all but rank 0 pass checkpoint_dir=None."
        )
    scaffold, own = scaffold or Scaffold(), list(chief_only_hooks or ())
    if summary_dir := summary_dir or checkpoint_dir:
        if log_step_count_steps:
            own.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
        if period := _period({"save_steps": 100}, save_steps=save_summaries_steps, save_secs=save_summaries_secs):
            own.append(SummarySaverHook(output_dir=summary_dir, scaffold=scaffold, **period))
    period = _period({"save_secs": 600}, save_steps=save_checkpoint_steps, save_secs=save_checkpoint_secs)
    if checkpoint_dir and period:
        own.append(CheckpointSaverHook(checkpoint_dir, scaffold=scaffold, save_graph_def=save_graph_def, **period))
    return MonitoredSession(ChiefSessionCreator(scaffold, master, config, checkpoint_dir), [*own, *(hooks or ())])


def _period(default: dict[str, Any], **given: Any) -> dict[str, Any]:
    """The arguments that say how often a hook acts. They are empty if it never does."""
    chosen = {name: value for name, value in given.items() if value is not _DEFAULT} or default
    return {name: value for name, value in chosen.items() if value and value > 0}
