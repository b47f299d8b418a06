"""Where the elements of a cell lie. Slices, transposes, broadcasts and most reshapes move nothing."""

import math
from collections.abc import Hashable
from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

VIEWS = (Primitive.BROADCAST, Primitive.RESHAPE, Primitive.SLICE, Primitive.TRANSPOSE)


class Place(NamedTuple):
    """The element at an index is number `offset + index · strides` of `array`, which is in C order."""

    array: Hashable
    offset: int
    strides: tuple[int, ...]


def whole(array: Hashable, shape: ir.Shape) -> Place:
    return Place(array, 0, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


def base_of(cell: ir.Value) -> ir.Value:
    """The cell that this one is a view of, or else itself."""
    while cell.primitive in VIEWS:
        (cell,) = cell.args
    return cell


def place_of(cell: ir.Value) -> Place:
    chain = []
    while cell.primitive in VIEWS:
        chain.append(cell)
        (cell,) = cell.args
    array, offset, strides = whole(cell, cell.shape)
    for view in reversed(chain):
        old = view.args[0].shape
        match view.primitive:
            case Primitive.BROADCAST:
                strides = tuple(stride if size > 1 else 0 for size, stride in zip(old, strides))
            case Primitive.TRANSPOSE:
                strides = tuple(strides[axis] for axis in view.attr)
            case Primitive.SLICE:
                starts, steps = view.attr
                offset += sum(start * stride for start, stride in zip(starts, strides))
                strides = tuple(step * stride for step, stride in zip(steps, strides))
            case Primitive.RESHAPE if squeezed(old) == squeezed(view.shape):
                kept = (stride for size, stride in zip(old, strides) if size > 1)
                strides = tuple(next(kept) if size > 1 else 0 for size in view.shape)
            case Primitive.RESHAPE:  # of a dense cell: lowering copies the others first
                strides = whole(array, view.shape).strides
    return Place(array, offset, strides)


def is_dense(cell: ir.Value) -> bool:
    pairs = zip(place_of(cell).strides, whole(cell, cell.shape).strides)
    return all(size == 1 or stride == dense for size, (stride, dense) in zip(cell.shape, pairs))


def squeezed(shape: ir.Shape) -> ir.Shape:
    return tuple(int(size) for size in shape if size != 1)
