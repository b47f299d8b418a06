"""Each thread's stacks of default graphs and default sessions."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class DefaultStack(threading.local):
    def __init__(self) -> None:
        self.items: list[Any] = []

    @property
    def top(self) -> Any:
        return self.items[-1] if self.items else None

    @contextlib.contextmanager
    def holding(self, item: Any) -> Iterator[Any]:
        items = self.items
        items.append(item)
        try:
            yield item
        finally:  # An InteractiveSession may be closed out of order.
            del items[len(items) - 1 - items[::-1].index(item)]


graphs, sessions = DefaultStack(), DefaultStack()


def session_or_default(session: Any, purpose: str) -> Any:
    session = session or sessions.top
    if session is None:
        raise ValueError(f"{purpose} needs a session: pass session=, or call it inside `with tf.Session():`")
    return session
