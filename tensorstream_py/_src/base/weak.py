"""A table that does not keep its values alive, and in which Ctrl-C cannot get lost.

Python drops an exception that is raised in the callback of a weak reference, and a signal's handler runs in whatever
Python code comes next. The callbacks of `weakref`'s own tables are Python code. These are not.
"""

import functools
import weakref
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class WeakValues(Generic[T]):
    """Each key is wrapped in a frozenset, which remembers its hash, so a callback runs no `__hash__` either."""

    def __init__(self) -> None:
        self._references: dict[frozenset[Hashable], weakref.ref[T]] = {}

    def __len__(self) -> int:
        return len(self._references)

    def get(self, key: Hashable) -> T | None:
        reference = self._references.get(frozenset([key]))
        return reference() if reference else None

    def put(self, key: Hashable, value: T) -> None:
        wrapped = frozenset([key])
        self._references[wrapped] = weakref.ref(value, functools.partial(self._references.pop, wrapped))

    def discard(self, key: Hashable) -> None:
        self._references.pop(frozenset([key]), None)

    def clear(self) -> None:
        self._references.clear()

    def values(self) -> list[T]:
        """Oldest first."""
        return [value for reference in self._references.copy().values() if (value := reference()) is not None]
