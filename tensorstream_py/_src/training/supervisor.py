"""The older way to initialize or restore a model, and to save it as it trains."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..formats import disk, protos
from ..formats.checkpoints.saver import Saver
from ..formats.graphs.storing import write_graph
from ..formats.summaries.events import FileWriter
from ..formats.summaries.ops import merge_all
from ..graph import Graph, GraphKeys, get_default_graph
from ..ops.state.variable_lists import global_variables, global_variables_initializer
from ..runtime.session import Session
from .coordination import Coordinator, LooperThread
from .hooks import SecondOrStepTimer
from .preparation import SessionManager, default_local_init_op
from .queues import QueueRunner

_DEFAULT: Any = 0  # since None turns a service off


class Supervisor:
    """Gives a session that is restored from `logdir` or initialized, with its queue runners at work.

    With a `logdir`, threads save a checkpoint every `save_model_secs`, and summaries every `save_summaries_secs`. The
    graph takes no new ops from now on.
    """

    USE_DEFAULT = _DEFAULT

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = _DEFAULT,
        ready_for_local_init_op: Any = _DEFAULT,
        is_chief: bool = True,
        init_op: Any = _DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = _DEFAULT,
        logdir: disk.PathLike | None = None,
        summary_op: Any = _DEFAULT,
        saver: Any = _DEFAULT,
        global_step: Any = _DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = _DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        if not is_chief:
            raise NotImplementedError("is_chief=False is unsupported, since sessions share no variables")
        self._graph = graph = graph or get_default_graph()

        def chosen(given: Any, key: str, make: Callable[[], Any]) -> Any:
            if given is not _DEFAULT:
                return given
            return graph.get_collection(key)[0] if graph.get_collection(key) else make()

        def named_step() -> Any:
            return next((x for x in global_variables() if x.op.name == "global_step" and x.dtype.is_integer), None)

        with graph.as_default():
            self.ready_op = chosen(ready_op, GraphKeys.READY_OP, lambda: None)
            self.init_op = chosen(init_op, GraphKeys.INIT_OP, global_variables_initializer)
            self.summary_op = chosen(summary_op, GraphKeys.SUMMARY_OP, merge_all)
            self.saver = chosen(saver, GraphKeys.SAVERS, lambda: Saver() if global_variables() else None)
            self.global_step = chosen(global_step, GraphKeys.GLOBAL_STEP, named_step)
            local_init_op = chosen(local_init_op, GraphKeys.LOCAL_INIT_OP, default_local_init_op)
        self.is_chief, self.init_feed_dict, self.coord = True, init_feed_dict, Coordinator()
        self.session_manager = session_manager or SessionManager(local_init_op, self.ready_op, graph=graph)
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self._logdir = logdir and disk.local(logdir)
        self.save_path = os.path.join(self._logdir, checkpoint_basename) if self._logdir else None
        if summary_writer is _DEFAULT:
            summary_writer = FileWriter(self._logdir) if self._logdir else None
        self.summary_writer, self._init_fn, self._stop_grace_secs = summary_writer, init_fn, stop_grace_secs
        graph.finalize()

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """A context with a prepared session. The end of the input leaves it quietly; a thread's failure is raised."""
        with contextlib.closing(
            self.prepare_or_wait_for_session(master, config, start_standard_services=False)
        ) as session:
            try:
                if start_standard_services:
                    self.start_standard_services(session)
                yield session
            except Exception as error:
                if self.should_stop():  # its first reason, if it has one, is the cause
                    self.coord.raise_requested_exception()
                    self.coord.clear_stop()
                self.request_stop(error)
            finally:
                self.stop(close_summary_writer=close_summary_writer, ignore_live_threads=True)

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A session that is restored or initialized. Call `stop` when it has done its work."""
        self.coord.clear_stop()
        session = self.session_manager.prepare_session(
            master,
            self.init_op,
            self.saver,
            self._logdir,
            config=config,
            init_feed_dict=self.init_feed_dict,
            init_fn=self._init_fn,
        )
        if self.summary_writer:
            self.summary_writer.reopen()
        if self._logdir:
            graph_def = self._graph.as_graph_def(add_shapes=True)
            write_graph(graph_def, self._logdir, "graph.pbtxt")
            if self.summary_writer:
                self.summary_writer.add_graph(graph_def)
        self.start_queue_runners(session)
        if start_standard_services:
            self.start_standard_services(session)
        return session

    def start_standard_services(self, sess: Session) -> list[threading.Thread]:
        """Start the threads that write summaries, the rate of steps, and checkpoints."""
        if not self._logdir:
            return []
        jobs: list[tuple[float, Callable[[], Any]]] = []
        if self.summary_writer and self.global_step is not None:
            # This makes TensorBoard drop what a killed job wrote after its last checkpoint.
            self.summary_writer.add_session_log(protos.SessionLog(status=protos.SessionLog.START), self._step(sess))
        if self.save_summaries_secs and self.summary_writer:
            timer = SecondOrStepTimer(every_steps=1)
            jobs.append((self.save_summaries_secs, lambda: self._summarize(sess, timer)))
        if self.save_model_secs and self.saver:
            jobs.append((self.save_model_secs, lambda: self.saver.save(sess, self.save_path, self._step(sess))))
        return [self.loop(seconds, job) for seconds, job in jobs]

    def _step(self, session: Session) -> int | None:
        return None if self.global_step is None else int(session.run(self.global_step))

    def _summarize(self, session: Session, timer: SecondOrStepTimer) -> None:
        if self.summary_op is not None:
            self.summary_computed(session, session.run(self.summary_op))
        if (step := self._step(session)) is not None:
            seconds, steps = timer.update_last_triggered_step(step)
            if seconds:
                rate = {"tag": f"{self.global_step.op.name}/sec", "simple_value": steps / seconds}
                self.summary_writer.add_summary(protos.Summary(value=[rate]), step)

    def summary_computed(self, sess: Session, summary: Any, global_step: Any = None) -> None:
        """Write a summary that the script computed itself, at `global_step` or else at the present one."""
        if not self.summary_writer:
            raise RuntimeError("Writing a summary needs a logdir or a summary_writer")
        self.summary_writer.add_summary(summary, self._step(sess) if global_step is None else global_step)

    def start_queue_runners(self, sess: Session, queue_runners: Iterable[QueueRunner] | None = None) -> list[Any]:
        """Start the given runners, or all of the graph's."""
        runners = self._graph.get_collection(GraphKeys.QUEUE_RUNNERS) if queue_runners is None else queue_runners
        return [thread for each in runners for thread in each.create_threads(sess, self.coord, daemon=True, start=True)]

    def loop(
        self, timer_interval_secs: float | None, target: Any, args: Any = None, kwargs: Any = None
    ) -> LooperThread:
        """Start a thread that calls `target` every so often, until the supervisor stops."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False) -> None:
        """Stop all threads, and raise the first failure among them."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.close()

    def request_stop(self, ex: Any = None) -> None:
        """As the coordinator's."""
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        """As the coordinator's."""
        return self.coord.should_stop()

    def stop_on_exception(self) -> contextlib.AbstractContextManager[None]:
        """As the coordinator's."""
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        """As the coordinator's."""
        self.coord.wait_for_stop()
