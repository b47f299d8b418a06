"""The one part of TensorFlow's input queues that scripts call even when they feed their data."""

from threading import Thread
from typing import Any


def start_queue_runners(
    sess: Any = None, coord: Any = None, daemon: bool = True, start: bool = True, collection: str = "queue_runners"
) -> list[Thread]:
    """No threads: queues are unsupported, so no graph has one."""
    return []
