"""A session that initializes or restores its variables, and calls hooks around each run."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import InitVar, dataclass
from types import SimpleNamespace
from typing import Any, NoReturn

from ..base import errors
from ..formats import disk
from ..formats.summaries.ops import merge_all
from ..graph import Graph, Tensor, get_default_graph
from ..ops.state.variable_lists import global_variables_initializer
from ..runtime.fetches import fed_tensor, flat_feeds
from ..runtime.session import Session
from .coordination import Coordinator
from .hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from .preparation import SessionManager, default_local_init_op
from .queues import start_queue_runners
from .recording import CheckpointSaverHook, StepCounterHook, SummarySaverHook, default_saver

_DEFAULT: Any = object()  # since None turns a hook off


@dataclass(eq=False)
class Scaffold:
    """How a model is initialized, saved and summarized. `init_fn(scaffold, session)` follows `init_op`."""

    init_op: Any = None
    init_feed_dict: Any = None
    init_fn: Callable[[Scaffold, Session], Any] | None = None
    ready_op: Any = None
    ready_for_local_init_op: Any = None
    local_init_op: Any = None
    summary_op: Any = None
    saver: Any = None
    copy_from_scaffold: InitVar[Scaffold | None] = None

    default_local_init_op = staticmethod(default_local_init_op)

    def __post_init__(self, copy_from_scaffold: Scaffold | None) -> None:
        for name, value in vars(copy_from_scaffold).items() if copy_from_scaffold else ():
            if getattr(self, name, None) is None:
                setattr(self, name, value)

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The one item of a collection, or else a new one, which is added to it."""
        graph = get_default_graph()
        if len(items := graph.get_collection(collection_key)) > 1:
            raise RuntimeError(f"The collection {collection_key!r} has {len(items)} items; pass one as {arg_name}")
        item = items[0] if items else default_constructor()
        if not items and item is not None:
            graph.add_to_collection(collection_key, item)
        return item

    def finalize(self) -> Scaffold:
        """Give the defaults to what is None, and close the graph to new ops."""
        defaults: dict[str, Callable[[], Any]] = {
            "init_op": global_variables_initializer,
            "local_init_op": default_local_init_op,
            "summary_op": merge_all,
            "saver": default_saver,
        }
        for name, make in defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, make())
        self.saver.build()
        get_default_graph().finalize()
        return self


class SessionCreator:
    """Makes the session of a `MonitoredSession`."""

    def create_session(self) -> Session:
        """A session whose variables have values."""
        raise NotImplementedError


@dataclass(eq=False)
class ChiefSessionCreator(SessionCreator):
    """Makes a session whose variables are those of a checkpoint or, if there is none, their initial values."""

    scaffold: Scaffold | None = None
    master: str = ""
    config: Any = None
    checkpoint_dir: disk.PathLike | None = None
    checkpoint_filename_with_path: disk.PathLike | None = None

    def create_session(self) -> Session:
        """A session whose variables are restored from the checkpoint, or initialized if there is none."""
        scaffold = self.scaffold = (self.scaffold or Scaffold()).finalize()
        return SessionManager(scaffold.local_init_op, scaffold.ready_op).prepare_session(
            self.master,
            scaffold.init_op,
            scaffold.saver,
            self.checkpoint_dir,
            self.checkpoint_filename_with_path,
            config=self.config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=functools.partial(scaffold.init_fn, scaffold) if scaffold.init_fn else None,
        )


class MonitoredSession:
    """Runs with `hooks` and the queue runners until one asks to stop. The graph takes no new ops until it closes.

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
        self._coord = Coordinator()
        with contextlib.ExitStack() as closing:
            closing.callback(setattr, self.graph, "finalized", self.graph.finalized)
            for hook in self._hooks:
                hook.begin()
            self._sess: Session = (session_creator or ChiefSessionCreator()).create_session()
            closing.callback(self._sess.close)
            closing.callback(self._coord.join, None, stop_grace_period_secs, ignore_live_threads=True)
            closing.callback(self._coord.request_stop)
            start_queue_runners(self._sess, self._coord)
            for hook in self._hooks:
                hook.after_create_session(self._sess, self._coord)
            self._closing = closing.pop_all()

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """One `Session.run` for `fetches` and for whatever the hooks add."""
        self._coord.raise_requested_exception()
        if self._is_stopped:
            raise RuntimeError("This session has stopped; check should_stop() before each run")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._sess)
        requests = [hook.before_run(context) or SessionRunArgs(None) for hook in self._hooks]
        added = {place: request.fetches for place, request in enumerate(requests) if request.fetches is not None}
        feeds = self._joined(feed_dict or {}, [request.feed_dict for request in requests if request.feed_dict])
        try:
            values, results = self._sess.run((fetches, added), feeds, options, run_metadata)
        except errors.OutOfRangeError:
            self._coord.raise_requested_exception()  # a queue also runs dry when its runner has failed
            raise
        for place, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(place), options, run_metadata))
        self._is_stopped |= context.stop_requested
        return values

    def run_step_fn(self, step_fn: Callable[[Any], Any]) -> Any:
        """What `step_fn` gives. Its argument has the plain `session`, `run_with_hooks` and `request_stop`."""

        def request_stop() -> NoReturn:
            raise StopIteration("step_fn has asked to stop")

        return step_fn(SimpleNamespace(session=self._sess, run_with_hooks=self.run, request_stop=request_stop))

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
        return self._is_stopped or self._coord.should_stop()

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


class SingularMonitoredSession(MonitoredSession):
    """A `MonitoredSession` that takes the arguments of `ChiefSessionCreator` itself."""

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: disk.PathLike | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: disk.PathLike | None = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session:
        """The plain session, whose runs call no hook."""
        return self._sess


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
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*own, *(hooks or ())], stop_grace_period_secs)


def _period(default: dict[str, Any], **given: Any) -> dict[str, Any]:
    """The arguments that say how often a hook acts. They are empty if it never does."""
    chosen = {name: value for name, value in given.items() if value is not _DEFAULT} or default
    return {name: value for name, value in chosen.items() if value and value > 0}
