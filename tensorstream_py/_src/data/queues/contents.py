"""What a session keeps for one queue."""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

import collections
import threading
from collections.abc import Iterable

import numpy as np

from ...base import errors
from ...runtime.resources import Access, Turns
from ..batches import Element


class Contents:
    """The elements of a queue. With `random` they leave in any order, and `reserve` of them stay until it is closed."""

    def __init__(self, name: str, capacity: float, reserve: int = 0, random: np.random.Generator | None = None) -> None:
        self._name, self._capacity, self._reserve, self._random = name, capacity, reserve, random
        self._elements = collections.deque[Element]()
        self._changed, self._putting, self._taking = threading.Condition(), Turns(), Turns()
        self._awaited = 0  # how many the present taker needs, which may be more than the capacity
        self._pending_puts = 0
        self.is_closed = self._is_cancelled = False
        self._failure: BaseException | None = None
        self._passes_failure_on = False

    def __len__(self) -> int:
        return int(min(len(self._elements), self._capacity))

    def has_room(self) -> bool:
        return len(self._elements) < max(self._capacity, self._awaited) or self._is_cancelled

    def can_give(self, count: int) -> bool:
        if self.is_closed:
            return len(self._elements) >= count or not self._pending_puts
        return len(self._elements) >= count + self._reserve

    def put(self, access: Access, elements: Iterable[Element]) -> None:
        with self._changed:
            if self.is_closed:
                raise self._cancelled()
            self._pending_puts += 1
        try:
            with self._putting.taken(access), self._changed:
                for element in elements:
                    self._announce()
                    access.wait(self._changed, self.has_room)
                    if self._is_cancelled:
                        raise self._cancelled()
                    self._elements.append(element)
        finally:
            with self._changed:
                self._pending_puts -= 1
                self._announce()

    def _announce(self) -> None:
        """Wake the taker only once it can go on, and not for each element of its batch."""
        if self._awaited and self.can_give(self._awaited - self._reserve):
            self._changed.notify_all()

    def take(self, access: Access, count: int, allows_fewer: bool = False) -> list[Element]:
        """All of `count` elements at once, so that a run which times out has taken nothing."""
        with self._taking.taken(access), self._changed:
            self._awaited = count + self._reserve
            self._changed.notify_all()
            try:
                access.wait(self._changed, lambda: self.can_give(count))
            finally:
                self._awaited = 0
            if len(self._elements) < (min(count, 1) if allows_fewer else count):
                raise self._exhausted(count)
            taken = [self._pop() for _ in range(min(count, len(self._elements)))]
            self._changed.notify_all()
        if access.undo is not None:
            access.undo.callback(self._put_back, taken)
        return taken

    def _pop(self) -> Element:
        if self._random is not None:
            chosen = int(self._random.integers(len(self._elements)))
            self._elements[0], self._elements[chosen] = self._elements[chosen], self._elements[0]
        return self._elements.popleft()

    def _put_back(self, elements: list[Element]) -> None:
        with self._changed:
            self._elements.extendleft(reversed(elements))
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._elements.clear()
            self._changed.notify_all()

    def close(self, cancels_puts: bool) -> None:
        with self._changed:
            self.is_closed = True
            self._is_cancelled |= cancels_puts
            self._changed.notify_all()

    def blame(self, failure: BaseException, passes_it_on: bool) -> None:
        """Record why the queue will run dry. Takers then get that error itself, or are only told of it."""
        if self._failure is None:
            self._failure, self._passes_failure_on = failure, passes_it_on

    def _cancelled(self) -> errors.CancelledError:
        return errors.CancelledError(None, None, f"The queue {self._name!r} is closed")

    def _exhausted(self, count: int) -> BaseException:
        if self._failure and self._passes_failure_on:
            return self._failure
        message = (
            f"The queue {self._name!r} is closed, and has {len(self._elements)} elements for the {count} requested"
        )
        cause = f". What filled it failed: {self._failure}" if self._failure else ""
        return errors.OutOfRangeError(None, None, message + cause)
