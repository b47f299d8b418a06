"""Shapes, and the ops that change them without changing an element."""

import math
from collections.abc import Sequence
from typing import Any

from ... import ir
from ...base import dtypes
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    name_scope,
)
from ...graph.composites import outline
from ...graph.sizes import known, normalize_axes, normalize_axis, same_shape, same_size, unknown_shape
from .._shared import either, from_the_right
from ..math.complex_parts import conj


def shape(input: TensorLike, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The sizes of `input` in a run, as a vector. `input.shape` has what is known before."""
    return SHAPE(outline(input), out_type=dtypes.as_dtype(out_type), name=name)


def shape_n(input: Sequence[TensorLike], out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The `shape` of each tensor in a list."""
    with name_scope(name, "ShapeN", input):
        return [shape(x, out_type=out_type) for x in input]


def size(input: TensorLike, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The number of elements of `input`, as a scalar tensor."""
    return SIZE(outline(input), out_type=dtypes.as_dtype(out_type), name=name)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes of `input`, as a scalar tensor."""
    return RANK(outline(input), name=name)


def _shape_type(input: TensorType, *, out_type: dtypes.DType) -> TensorType:
    return TensorType(out_type, [Unknown() if input.rank is None else input.rank], input.shape)


def _size_type(input: TensorType, *, out_type: dtypes.DType) -> TensorType:
    return TensorType(out_type, (), None if input.shape is None else [math.prod(input.shape)])


def _rank_type(input: TensorType) -> TensorType:
    return TensorType(dtypes.int32, (), None if input.rank is None else [input.rank])


SHAPE = OpType("Shape", _shape_type, shape_only=[0], differentiable=False)
SIZE = OpType("Size", _size_type, shape_only=[0], differentiable=False)
RANK = OpType("Rank", _rank_type, shape_only=[0], differentiable=False)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements in another shape, where one size may be -1.

    >>> reshape([[1, 2, 3], [4, 5, 6]], [-1, 2]).shape.as_list()
    [3, 2]
    """
    return RESHAPE(tensor, shape, name=name)


def _reshape_type(tensor: TensorType, shape: TensorType) -> TensorType:
    if not shape.dtype.is_integer:
        raise TypeError(f"needs a shape of integers, but got {shape.dtype.name}")
    wanted = shape.partial_elements
    if wanted is None:
        return TensorType(tensor.dtype, None)
    given = [size for size in wanted if size != -1]
    if len(given) < len(wanted) - 1 or any(known(size) and size < 0 for size in given):
        raise ShapeError(f"needs sizes that are not negative, apart from one -1, but got {list(wanted)}")
    rest = Unknown() if tensor.shape is None else _quotient(tensor.shape, given)
    result = [rest if size == -1 else size for size in wanted]
    if tensor.is_static and known(*result) and math.prod(result) != math.prod(tensor.shape or ()):
        raise ShapeError(f"needs a shape that holds {math.prod(tensor.shape or ())} elements, but got {list(wanted)}")
    return TensorType(tensor.dtype, result, tensor.elements if known(*result) else None)


def _are_twins(a: Size, b: Size) -> bool:
    return type(a) is type(b) and (a is b if ir.is_formula(a) else same_size(a, b))


def _quotient(sizes: Sequence[Size], divisors: Sequence[Size]) -> Size:
    """The product of `sizes` over that of `divisors`. Equal sizes cancel, so that unknown ones keep their identity."""
    above, below = list(sizes), []
    for divisor in divisors:
        twins = (index for index, size in enumerate(above) if _are_twins(size, divisor))
        twin = next(twins, None)  # a batch's size does not cancel a fixed one that it happens to equal
        if twin is None:
            below.append(divisor)
        else:
            del above[twin]
    if not known(*below):
        return Unknown()
    fixed, unknowns = math.prod(filter(known, above)), [size for size in above if not known(size)]
    if unknowns and fixed != math.prod(below):
        return Unknown()
    return math.prod(unknowns) if unknowns else fixed // (math.prod(below) or 1)


def _same_product(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return bool(_quotient(a, b) == 1 == _quotient(b, a))


def _axis_after_reshape(op: Operation, index: int, axis: int) -> int | None:
    """An axis survives if as many elements come before it, and as many after it, as did before."""
    before, after = op.inputs[0].type.shape or (), op.outputs[0].type.shape or ()
    for candidate, size in enumerate(after):
        ahead = _same_product(before[:axis], after[:candidate])
        behind = _same_product(before[axis + 1 :], after[candidate + 1 :])
        if ahead + behind + same_size(size, before[axis]) >= 2:  # any two imply the third
            return candidate
    return None


def _reshaping(name: str, infer: Any, **options: Any) -> OpType:
    def lower(site: Site, x: ir.Value, *_: Any, **__: Any) -> ir.Value:
        return ir.reshape(x, site.shape)

    return OpType(
        name, infer, lower, linear=Linearity.JOINT, keeps_axis=_axis_after_reshape, rearranges=True, **options
    )


RESHAPE = _reshaping("Reshape", _reshape_type, static=[1])


def expand_dims(input: TensorLike, axis: TensorLike = None, name: str | None = None, dim: TensorLike = None) -> Tensor:
    """Insert an axis of size one at `axis`, or one at each of several."""
    return EXPAND_DIMS(input, either("axis", axis, "dim", dim), name=name)


def _expand_dims_type(input: TensorType, axis: TensorType) -> TensorType:
    if input.shape is None or axis.partial_elements is None:
        return TensorType(input.dtype, None)
    rank = len(input.shape) + len(axis.partial_elements)
    if axis.known_elements is None:
        return TensorType(input.dtype, unknown_shape(rank))
    axes, sizes = normalize_axes(axis.known_elements, rank), iter(input.shape)
    if len(axes) < len(axis.known_elements):
        raise ShapeError(f"needs distinct axes, but got {list(axis.known_elements)}")
    return TensorType(input.dtype, [1 if index in axes else next(sizes) for index in range(rank)], input.elements)


EXPAND_DIMS = _reshaping("ExpandDims", _expand_dims_type, static=[1])


def squeeze(input: TensorLike, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Remove the given axes of size one, or all of them."""
    axis = either("axis", axis, "squeeze_dims", squeeze_dims)
    axes = () if axis is None else tuple(map(int, axis if hasattr(axis, "__iter__") else [axis]))
    return SQUEEZE(input, squeeze_dims=axes, name=name)


def _squeeze_type(input: TensorType, *, squeeze_dims: tuple[int, ...]) -> TensorType:
    if input.shape is None or not (squeeze_dims or input.is_static):
        return TensorType(input.dtype, None)
    axes = normalize_axes(squeeze_dims, len(input.shape)) or [i for i, size in enumerate(input.shape) if size == 1]
    for axis in axes:
        if known(input.shape[axis]) and input.shape[axis] != 1:
            raise ShapeError(f"needs axis {axis} to have size 1, but it has {input.shape[axis]}")
    return TensorType(input.dtype, [size for i, size in enumerate(input.shape) if i not in axes], input.elements)


SQUEEZE = _reshaping("Squeeze", _squeeze_type)


def transpose(
    a: TensorLike, perm: TensorLike = None, name: str | None = "transpose", conjugate: bool = False
) -> Tensor:
    """Reorder the axes as `perm` lists them, by default in reverse."""
    return TRANSPOSE(conj(a) if conjugate else a, [] if perm is None else perm, name=name)


def _permutation(perm: Sequence[int], rank: int) -> list[int]:
    axes = [normalize_axis(axis, rank) for axis in perm] or list(reversed(range(rank)))
    if sorted(axes) != list(range(rank)):
        raise ShapeError(f"needs each of the {rank} axes once in perm, but got {list(perm)}")
    return axes


def _transpose_type(a: TensorType, perm: TensorType) -> TensorType:
    if perm.known_elements is None:
        return TensorType(a.dtype, unknown_shape(a.rank))
    if a.shape is None:
        return TensorType(a.dtype, unknown_shape(len(perm.known_elements) or None))
    return TensorType(a.dtype, [a.shape[axis] for axis in _permutation(perm.known_elements, len(a.shape))])


def _axis_after_transpose(op: Operation, index: int, axis: int) -> int | None:
    a, perm = (x.type for x in op.inputs)
    return None if perm.known_elements is None else _permutation(perm.known_elements, a.rank or 0).index(axis)


TRANSPOSE = OpType(
    "Transpose",
    _transpose_type,
    lambda site, a, perm: ir.transpose(a, _permutation(perm, a.rank)),
    static=[1],
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_transpose,
    rearranges=True,
)


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """`input`, repeated along new leading axes and its axes of size 1 until it has `shape`."""
    return BROADCAST_TO(input, shape, name=name)


def broadcast_like(x: Tensor, like: Tensor) -> Tensor:
    """`x` repeated to fill the shape of `like`."""
    return x if same_shape(x.type.shape, like.type.shape) else broadcast_to(x, shape(like))


def _check_broadcasts(small: TensorType, target: Sequence[Size] | None) -> None:
    if small.shape is None or target is None:
        return
    pairs = zip(reversed(small.shape), reversed(target))
    if len(small.shape) > len(target) or any(known(a, b) and a not in (1, b) for a, b in pairs):
        raise ShapeError(f"needs {list(small.shape)} to broadcast to {list(target)}")


def _broadcast_to_type(input: TensorType, shape: TensorType) -> TensorType:
    target = shape.as_shape()
    _check_broadcasts(input, target)
    return TensorType(input.dtype, target)


BROADCAST_TO = OpType(
    "BroadcastTo",
    _broadcast_to_type,
    lambda site, x, shape: ir.broadcast(x, site.shape),
    static=[1],
    linear=Linearity.JOINT,
    keeps_axis=from_the_right,
    rearranges=True,
    returns_input_if_same_shape=True,
)


def sum_to(x: Tensor, like: Tensor) -> Tensor:
    """Undo broadcasting: add up `x`, or take `any` of bools, until it has the shape of `like`."""
    return x if same_shape(x.type.shape, like.type.shape) else SUM_TO(x, like)


def _sum_to_type(x: TensorType, like: TensorType) -> TensorType:
    _check_broadcasts(like, x.shape)
    return TensorType(x.dtype, like.shape)


def _lower_sum_to(site: Site, x: ir.Value, like: ir.Value) -> ir.Value:
    padded = (1,) * (x.rank - like.rank) + like.shape
    axes = [axis for axis in range(x.rank) if padded[axis] != x.shape[axis]]
    return ir.reshape(ir.reduce("or" if x.dtype == bool else "add", x, axes), like.shape)


def _axis_after_sum_to(op: Operation, index: int, axis: int) -> int | None:
    before, after = op.inputs[0].type.shape or (), op.outputs[0].type.shape or ()
    target = from_the_right(op, index, axis)
    return target if target >= 0 and same_size(before[axis], after[target]) else None


SUM_TO = OpType(
    "SumTo",
    _sum_to_type,
    _lower_sum_to,
    shape_only=[1],
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_sum_to,
    rearranges=True,
    returns_input_if_same_shape=True,
)
