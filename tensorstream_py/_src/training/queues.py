"""The threads that keep queues filled."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ..base import errors, logging
from ..data.queues.queues import QueueBase
from ..graph import GraphKeys, defaults, get_default_graph
from ..runtime.session import Session
from .coordination import Coordinator


class QueueRunner:
    """Runs each of `enqueue_ops` over and over in a thread, and closes the queue when the last has run dry.

    A failure goes to the coordinator. Without one, it goes to whoever takes from the queue, so that nobody hangs.
    """

    def __init__(
        self,
        queue: QueueBase | None = None,
        enqueue_ops: Iterable[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[Exception], ...] | None = None,
    ) -> None:
        self.enqueue_ops = list(enqueue_ops or ())
        if queue is None or not self.enqueue_ops:
            raise ValueError("A QueueRunner needs a queue and some enqueue_ops")
        self.queue, self.name = queue, queue.name
        self.close_op = close_op or queue.close()
        self.cancel_op = cancel_op or queue.close(cancel_pending_enqueues=True)
        self.queue_closed_exception_types = tuple(queue_closed_exception_types or [errors.OutOfRangeError])
        self.exceptions_raised: list[Exception] = []
        self._lock = threading.Lock()
        self._running: weakref.WeakKeyDictionary[Session, int] = weakref.WeakKeyDictionary()

    def create_threads(
        self, sess: Session, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads for `sess`, or none if it has them already. One more closes the queue when `coord` stops."""
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self.exceptions_raised = len(self.enqueue_ops), []
        jobs: list[tuple[Any, ...]] = [(self._fill, sess, coord, op) for op in self.enqueue_ops]
        jobs += [(self._cancel_on_stop, sess, coord)] if coord else []
        name = f"QueueRunner {self.name}"
        threads = [threading.Thread(target=job, args=arguments, name=name, daemon=daemon) for job, *arguments in jobs]
        for thread in threads:
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _fill(self, session: Session, coord: Coordinator | None, op: Any) -> None:
        endings: tuple[type[Exception], ...] = (*self.queue_closed_exception_types, errors.CancelledError)
        try:
            while not (coord and coord.should_stop()):
                session.run(op)
        except endings:
            pass
        except Exception as error:
            if not session._resources.store.is_closed:
                self._report(session, coord, error)
        finally:
            with self._lock:
                self._running[session] -= 1
                is_last = not self._running[session]
            if is_last:
                self._close(session, coord, self.close_op)

    def _report(self, session: Session, coord: Coordinator | None, error: Exception) -> None:
        if coord:
            coord.request_stop(error)
            return
        logging.error("The runner of the queue %r failed: %s", self.name, error)
        self.exceptions_raised.append(error)
        self.queue._contents(session._resources.store).blame(error, passes_it_on=True)
        self._close(session, None, self.cancel_op)

    def _cancel_on_stop(self, session: Session, coord: Coordinator) -> None:
        coord.wait_for_stop()
        self._close(session, coord, self.cancel_op)

    def _close(self, session: Session, coord: Coordinator | None, op: Any) -> None:
        store = session._resources.store
        if coord and coord._failure:
            self.queue._contents(store).blame(coord._failure, passes_it_on=False)
        try:
            session.run(op)
        except (RuntimeError, errors.CancelledError):
            if not store.is_closed:
                raise


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Have `start_queue_runners` start `qr`."""
    get_default_graph().add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Any = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """The threads of all the graph's queue runners. A `MonitoredSession` has started its own, and gets none."""
    graph = getattr(sess or defaults.sessions.top, "graph", None) or get_default_graph()
    if not (runners := graph.get_collection(collection)):
        return []
    session = defaults.session_or_default(sess, "start_queue_runners")
    if not isinstance(session, Session):
        return []
    return [
        thread for runner in runners for thread in runner.create_threads(session, coord, daemon=daemon, start=start)
    ]


# TensorFlow also has these in a module of their own, which many scripts name.
queue_runner = SimpleNamespace(
    QueueRunner=QueueRunner, add_queue_runner=add_queue_runner, start_queue_runners=start_queue_runners
)
