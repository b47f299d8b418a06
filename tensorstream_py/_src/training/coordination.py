"""Stopping a group of threads together."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..base import errors, logging

_POLL_SECONDS = 0.05


class Coordinator:
    """Tells threads when to stop, and passes the first failure among them on to whoever calls `join`.

    An exception of `clean_stop_exception_types`, by default `OutOfRangeError`, is no failure.
    """

    def __init__(self, clean_stop_exception_types: Iterable[type] | None = None) -> None:
        self._clean = (
            (errors.OutOfRangeError,) if clean_stop_exception_types is None else (*clean_stop_exception_types,)
        )
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._failure: BaseException | None = None
        self._threads: set[threading.Thread] = set()
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """Make `should_stop` true. `ex` is the reason: an exception, or what `sys.exc_info()` gives."""
        failure = ex[1] if isinstance(ex, tuple) else ex
        failure = None if isinstance(failure, self._clean) else failure
        with self._lock:
            if self.joined and failure is not None:  # nobody is left to report it
                raise failure
            if not self._stop.is_set():
                self._failure = failure
                self._stop.set()
                if failure is not None:
                    logging.info("Error reported to Coordinator: %r", failure)

    def clear_stop(self) -> None:
        """Make the coordinator as good as new."""
        with self._lock:
            self.joined, self._failure = False, None
            self._stop.clear()

    def should_stop(self) -> bool:
        """Whether a stop has been requested."""
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Wait for a request to stop, or for `timeout` seconds. Tells whether it came."""
        return self._stop.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """A context that turns an exception into a request to stop."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Have `join` wait for `thread` too."""
        with self._lock:
            self._threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for the threads to end, then raise the first failure. After a stop, they have only the grace period."""
        with self._lock:
            awaited = self._threads | set(threads or ())
        for thread in awaited:
            while thread.is_alive() and not self.should_stop():
                thread.join(_POLL_SECONDS)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in filter(threading.Thread.is_alive, awaited):
            thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            self.joined, self._threads = True, set()
        self.raise_requested_exception()
        if (stragglers := [thread.name for thread in awaited if thread.is_alive()]) and not ignore_live_threads:
            raise RuntimeError(f"The coordinator stopped, but these threads are still running: {', '.join(stragglers)}")

    def raise_requested_exception(self) -> None:
        """Raise the failure that `request_stop` was given, if any."""
        if self._failure is not None:
            raise self._failure


class LooperThread(threading.Thread):
    """Calls `target`, or its own `run_loop`, at once and then every `timer_interval_secs` until `coord` stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Any = None,
        kwargs: Any = None,
    ) -> None:
        super().__init__(daemon=True)
        self._coord, self._interval = coord, timer_interval_secs or 0
        self._call = target, args or (), kwargs or {}
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator, timer_interval_secs: float | None, target: Any, args: Any = None, kwargs: Any = None
    ) -> LooperThread:
        """A started `LooperThread`."""
        thread = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        thread.start()
        return thread

    def run(self) -> None:
        """The thread's work."""
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called before the first round."""

    def run_loop(self) -> None:
        """One round."""
        target, args, kwargs = self._call
        if target:
            target(*args, **kwargs)

    def stop_loop(self) -> None:
        """Called after the last round."""
