"""Names and docstrings for the public functions that factories make."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def named(function: Function, name: str, doc: str) -> Function:
    """`function`, which `help` now shows under `name` and with `doc`."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function
