"""How an op reaches the resources of the session that runs it, and how it waits for one."""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from ...base import dtypes, errors
from ...graph import Graph, Operation, OpType, TensorLike, TensorType, building

State = TypeVar("State")

TOKEN = np.array(True)
_thread = threading.local()


class Store:
    """The state of one session's resources, each under the object that stands for it in the graph."""

    def __init__(self, session: Any, new_helper: Callable[[], Any]) -> None:
        self.new_helper = new_helper  # makes a session that computes on the host
        self.is_closed = False
        self._session = weakref.ref(session)  # threads that read ahead must not keep it alive
        self._states: dict[Hashable, Any] = {}
        self._awaited: list[threading.Condition] = []

    @property
    def session(self) -> Any:
        session = self._session()
        if session is None:
            raise _cancelled()
        return session

    def state(self, owner: Hashable, create: Callable[[], State]) -> State:
        """What is kept for `owner`. The first to ask has it created."""
        state = self._states.get(owner)
        return self._states.setdefault(owner, create()) if state is None else state

    def wait(self, condition: threading.Condition, predicate: Callable[[], Any], timeout: float | None) -> None:
        self._awaited.append(condition)
        try:
            is_in_time = condition.wait_for(lambda: self.is_closed or predicate(), timeout)
        finally:
            self._awaited.remove(condition)
        if self.is_closed:
            raise _cancelled()
        if not is_in_time:
            raise errors.DeadlineExceededError(None, None, "Timed out while waiting for input")

    def close(self) -> None:
        """Wake all who wait, and free what is kept."""
        self.is_closed = True
        for condition in list(self._awaited):
            with condition:
                condition.notify_all()
        self._states = {}


def _cancelled() -> errors.CancelledError:
    return errors.CancelledError(None, None, "The session has been closed")


class Access:
    """One run's use of a store. Inside `with`, it is what this thread's resource ops get."""

    def __init__(self, store: Store, timeout: float | None = None, undo: contextlib.ExitStack | None = None) -> None:
        self.store, self.state = store, store.state
        self.undo = undo  # in a rehearsal, an op that takes something leaves here the way to put it back
        self.session_lock: Any = None  # set while the ops run inside a plan, which holds it
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._has_let_go = False

    def wait(self, condition: threading.Condition, predicate: Callable[[], Any]) -> None:
        """Wait for `predicate` under `condition`, which the caller holds. Other runs go on meanwhile."""
        if predicate():
            return
        if self.session_lock is not None and not self._has_let_go:
            self.session_lock.release()
            self._has_let_go = True
        self.store.wait(condition, predicate, None if self._deadline is None else self._deadline - time.monotonic())

    def resume(self) -> None:
        """Take back the session's lock, if `wait` gave it up."""
        if self._has_let_go:
            self.session_lock.acquire()
            self._has_let_go = False

    @contextlib.contextmanager
    def for_real(self) -> Iterator[None]:
        """What is taken in this block is not put back after a rehearsal."""
        undo, self.undo = self.undo, None
        try:
            yield
        finally:
            self.undo = undo

    def __enter__(self) -> Access:
        self._outer, _thread.access = getattr(_thread, "access", None), self
        return self

    def __exit__(self, *exception: object) -> None:
        _thread.access = self._outer


def current_access() -> Access:
    return _thread.access


class Turns:
    """A lock whose waiters heed their run's deadline and the closing of their session."""

    def __init__(self) -> None:
        self._changed, self._is_free = threading.Condition(), True

    @contextlib.contextmanager
    def taken(self, access: Access) -> Iterator[None]:
        with self._changed:
            access.wait(self._changed, lambda: self._is_free)
            self._is_free = False
        try:
            yield
        finally:
            with self._changed:
                self._is_free = True
                self._changed.notify_all()


class ResourceOp(OpType):
    """A type of host op that uses a resource: `use(access, *arrays, **attrs)` gives the list of its outputs.

    With `gives_token`, or without `infer`, it only has an effect. Its one output is then a token, and feeding that
    tells a plan that the op is done. Unless `stays_in_plan`, it runs before or after the plan where it can.
    `would_wait(access, **attrs)` lets a run that both puts and takes do first what it can. An op that `goes_first`
    precedes those that are ready at the same time, as an initializer must.
    """

    def __init__(
        self,
        name: str,
        use: Callable[..., Any],
        infer: Callable[..., Any] | None = None,
        gives_token: bool = False,
        stays_in_plan: bool = False,
        goes_first: bool = False,
        would_wait: Callable[..., bool] | None = None,
    ) -> None:
        super().__init__(name, infer or _token_type, host=self._call, differentiable=False)
        self.use, self.stays_in_plan, self.would_wait = use, stays_in_plan, would_wait
        self.goes_first = goes_first
        self.gives_token = gives_token or infer is None

    def build(self, *inputs: TensorLike, name: str | None = None, **attrs: Any) -> Operation:
        op = super().build(*inputs, name=name, **attrs)
        building.attachment(op.graph, _Usage).has_resource_ops = True
        return op

    def _call(self, *arrays: np.ndarray, **attrs: Any) -> Sequence[Any]:
        access = current_access()
        if self.gives_token and access.undo is not None:
            return [TOKEN]
        try:
            results = self.use(access, *arrays, **attrs)
        finally:
            access.resume()
        return [TOKEN] if self.gives_token else results


def _token_type(*inputs: TensorType, **attrs: Any) -> TensorType:
    return TensorType(dtypes.bool, ())


class _Usage:
    has_resource_ops = False


def has_resource_ops(graph: Graph) -> bool:
    return building.attachment(graph, _Usage).has_resource_ops
