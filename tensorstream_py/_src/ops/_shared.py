"""Small parts that several families of ops use."""

from typing import Any

import numpy as np

from .. import ir
from ..base import dtypes
from ..graph import Operation, ShapeError, Site, Size, StaticShape, TensorType
from ..graph.sizes import may_equal, same_size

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


def unless_resized(op: Operation, index: int, axis: int) -> int | None:
    """`keeps_axis` for an op that moves elements only along the axes whose sizes it changes."""
    before, after = op.inputs[index].type.shape or (), op.outputs[0].type.shape or ()
    return axis if same_size(before[axis], after[axis]) else None


def require_integers(indices: TensorType, role: str = "indices") -> None:
    if not indices.dtype.is_integer:
        raise TypeError(f"needs {role} that are integers, but got {indices.dtype.name}")


def shape_after(ids: TensorType, data: TensorType) -> StaticShape:
    """The shape of the slice of `data` that each of `ids` stands for."""
    if data.shape is None or ids.shape is None:
        return None
    if not may_equal(data.shape[: len(ids.shape)], ids.shape):
        raise ShapeError(f"needs data whose shape starts with {list(ids.shape)}, but got {list(data.shape)}")
    return data.shape[len(ids.shape) :]


def if_in_range(sizes: list[Size], dtype: dtypes.DType) -> list[Size] | None:
    """`sizes`, unless one would overflow `dtype`, which only a run can reproduce."""
    return None if any(isinstance(size, int) and not dtype.min <= size <= dtype.max for size in sizes) else sizes


def zero_of(dtype: dtypes.DType) -> np.ndarray:
    return np.array(b"" if dtype is dtypes.string else 0, dtype.numpy)


def entry(vector: ir.Value, position: int) -> ir.Value:
    """One integer of a vector. It is a constant if that part of the vector is."""
    element = ir.slice_axis(ir.reshape(vector, [vector.size]), 0, position, 1)
    return ir.cast(ir.reshape(element, ()), np.int64)


def demand_size(site: Site, scalar: ir.Value) -> int:
    """`scalar` as a size, marked as varying unless every run has the same."""
    return site.demand_sizes(scalar)[0]


def either(new_name: str, new: Any, old_name: str, old: Any) -> Any:
    """The argument that was given, under its present keyword or its old one."""
    if new is not None and old is not None:
        raise ValueError(f"Give {new_name} or its old spelling {old_name}, not both")
    return old if new is None else new
