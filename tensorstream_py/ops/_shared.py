"""Small parts that several families of ops use."""

from typing import Any

from .. import ir
from ..graph import Operation, Site, TensorType

ALL = slice(None)
FIRST = slice(1)
NUMBERS, FLOATS = "fiu", "f"


def same_type(x: TensorType, *others: TensorType, **attrs: Any) -> TensorType:
    """The type rule of an op whose result has the dtype and shape of its first input."""
    return TensorType(x.dtype, x.shape)


def pass_through(site: Site, x: ir.Value, *others: Any, **attrs: Any) -> ir.Value:
    return x


def same_axis(op: Operation, index: int, axis: int) -> int:
    return axis


def from_the_right(op: Operation, index: int, axis: int) -> int:
    """Where broadcasting puts an input's axis."""
    return axis + len(op.outputs[0].type.shape or ()) - len(op.inputs[index].type.shape or ())


def either(new_name: str, new: Any, old_name: str, old: Any) -> Any:
    """The argument that was given, under its present keyword or its old one."""
    if new is not None and old is not None:
        raise ValueError(f"Give {new_name} or its old spelling {old_name}, not both")
    return old if new is None else new
