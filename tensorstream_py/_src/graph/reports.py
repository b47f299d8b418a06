"""Errors that say which op failed, what it was given, and where the user's script built it."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .nodes import Operation, Tensor
    from .op_type import OpType

_LIBRARY = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__)


class Origin(NamedTuple):
    """A line of the user's script."""

    path: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.path, self.line).strip()
        return f"{os.path.basename(self.path)}:{self.line}" + (f": {source}" if source else "")


def caller() -> Origin:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


def describe(definition: OpType, name: str, reason: Any, given: Iterable[tuple[Tensor, Any]], origin: Origin) -> str:
    """`reason` follows the op's name; `given` pairs each input with what is known of it."""
    lines = [f"{definition.operation} {name!r} {reason}."]
    roles = _roles(definition)
    for index, (tensor, facts) in enumerate(given):
        lines.append(f"  {roles[index] if index < len(roles) else f'input {index}'}: {tensor.name!r}  {facts}")
    return "\n".join([*lines, f"  built at {origin}"])


def describe_op(op: Operation, reason: Any) -> str:
    return describe(op.definition, op.name, reason, ((x, x.type) for x in op.inputs), op.origin)


def visible(text: str) -> str:
    """`text` with Python's escapes for its control characters, so that a name stays on its line."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _roles(definition: OpType) -> list[str]:
    """The names that the type rule gives to the inputs."""
    parameters = inspect.signature(definition.infer).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
