"""What higher layers do for tensors, shapes and graphs. `methods.py` fills it in."""

from collections.abc import Callable
from typing import Any

METHODS: dict[str, Callable[..., Any]] = {}
