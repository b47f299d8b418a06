"""Choosing elements by conditions."""

import math
from typing import Any

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import OpType, Site, Tensor, TensorLike, TensorType, Unknown, convert_to_tensor, name_scope, static_value
from ...graph.sizes import broadcast_shapes, merge_shapes, merge_sizes, normalize_axis, same_shape
from .._shared import demand_size, from_the_right, require_integers, zero_of
from ..core.basics import ensure_like
from ..math.elementwise import as_one_dtype, cast, maximum
from ..math.logic import SELECT, less, select
from ..math.reductions import reduce_max
from . import creation
from .gathering import gather_or_zero
from .joining import concat
from .shaping import expand_dims, reshape, shape


def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """`x` where `condition` holds and `y` elsewhere; or without them, the coordinates at which it holds.

    `x` and `y` have one shape. The condition has it too, or is a vector that picks whole rows, or a scalar.
    The branch that is not selected is no part of the result, so no derivative gets a NaN from it.
    """
    if (x is None) != (y is None):
        raise ValueError("where needs both x and y, or neither")
    if x is None:
        return COORDINATES(condition, name=name)
    with name_scope(name, "Select", [condition, x, y]) as scope:
        condition, (x, y) = convert_to_tensor(condition), as_one_dtype(x, y)
        if not same_shape(condition.type.shape, x.type.shape):
            condition = LINE_UP(condition, x)
        return WHERE(condition, x, y, name=scope)


def where_v2(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """Like `where`, but all three broadcast as in NumPy."""
    return where(condition, x, y, name) if x is None or y is None else select(condition, x, y, name)


def _line_up_type(condition: TensorType, x: TensorType) -> TensorType:
    if condition.rank == 0:
        return TensorType(condition.dtype, ())
    if condition.shape is None or x.shape is None:
        return TensorType(condition.dtype, None)
    if len(condition.shape) == 1 < len(x.shape):
        rows = merge_sizes(condition.shape[0], x.shape[0], "a condition for each row of x")
        return TensorType(condition.dtype, (rows, *[1] * (len(x.shape) - 1)))
    wanted = "a condition of the shape of x (tf.where_v2 broadcasts)"
    return TensorType(condition.dtype, merge_shapes(condition.shape, x.shape, wanted))


LINE_UP = OpType(
    "LineUp",
    _line_up_type,
    lambda site, condition, x: ir.reshape(condition, site.shape),
    shape_only=[1],
    differentiable=False,
)


def _where_type(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    if condition.dtype is not dtypes.bool:
        raise TypeError(f"needs a condition of bools, but got {condition.dtype.name}")
    shape = merge_shapes(x.shape, y.shape, "x and y of one shape (tf.where_v2 broadcasts)")
    return TensorType(x.dtype, broadcast_shapes([shape, condition.shape or ()]))


WHERE = OpType(
    "Select",
    _where_type,
    SELECT.lower,
    operation="where",
    alike=slice(1, 3),
    elementwise=True,
    keeps_axis=from_the_right,
)


def coordinates(positions: ir.Value, shape: ir.Shape) -> ir.Value:
    """A row of coordinates in `shape` for each position in row order."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    columns = [
        ir.apply("mod", ir.apply("floor_div", ir.expand(positions, [1]), stride), size)
        for stride, size in zip(strides, shape)
    ]
    return ir.concat(columns, 1) if columns else ir.full((positions.size, 0), 0, np.int64)


def _coordinates_type(condition: TensorType) -> TensorType:
    return TensorType(dtypes.int64, [Unknown(), Unknown() if condition.rank is None else condition.rank])


def _lower_coordinates(site: Site, condition: ir.Value) -> ir.Value:
    holds = ir.reshape(ir.cast(condition, bool), [condition.size])
    ones = ir.cast(holds, np.int64)
    count = demand_size(site, ir.reduce("add", ones))
    if count == 0:
        return ir.full((count, condition.rank), 0, np.int64)
    places = ir.select(holds, ir.scan("add", ones, 0) - 1, -1)
    positions = ir.scatter("set", ir.full([count], 0, np.int64), places, ir.iota(holds.shape, 0, np.int64))
    return coordinates(positions, condition.shape)


COORDINATES = OpType(
    "Where",
    _coordinates_type,
    _lower_coordinates,
    operation="coordinates",
    alike=slice(1),
    kinds="fiub",
    differentiable=False,
)


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, name: str | None = "boolean_mask", axis: TensorLike = None
) -> Tensor:
    """NumPy's `tensor[mask]`, where the axes of `mask` are those of `tensor` from `axis` on.

    >>> boolean_mask([[1, 2], [3, 4], [5, 6]], [True, False, True]).shape.as_list()
    [None, 2]
    """
    with name_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert_to_tensor(tensor), convert_to_tensor(mask)
        given = static_value(0 if axis is None else axis)
        if not mask.type.rank or given is None:
            raise ValueError("boolean_mask needs a constant axis and a mask of known rank, at least 1; use set_shape")
        first = int(given) if tensor.type.rank is None else normalize_axis(int(given), tensor.type.rank)
        sizes, end = shape(tensor), first + mask.type.rank
        mask = ensure_like(mask, creation.zeros(sizes[first:end]))
        if mask.type.rank != 1:
            tensor = reshape(tensor, concat([sizes[:first], [-1], sizes[end:]], 0))
        return gather_or_zero(tensor, where(reshape(mask, [-1]))[:, 0], first, name="GatherV2")


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike = None,
    off_value: TensorLike = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """A new axis of size `depth` that holds `on_value` at each index and `off_value` elsewhere.

    >>> one_hot([2, 0], 3).shape.as_list()
    [2, 3]
    """
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        given = [convert_to_tensor(x, preferred_dtype=dtype) for x in (on_value, off_value) if x is not None]
        dtype = dtypes.as_dtype(dtype or (given[0].dtype if given else dtypes.float32))
        if any(x.dtype is not dtype for x in given):
            raise TypeError(f"one_hot needs values of dtype {dtype.name}, but got {[x.dtype.name for x in given]}")
        if any(x.type.rank for x in given):
            raise ValueError("one_hot needs on_value and off_value to be scalars")
        if dtype is dtypes.string and len(given) < 2:
            raise TypeError("one_hot needs both on_value and off_value for strings")
        on = np.ones((), dtype.numpy) if on_value is None else given[0]
        off = zero_of(dtype) if off_value is None else given[-1]
        return select(IS_HOT(indices, depth, axis=-1 if axis is None else int(axis)), on, off, scope)


def _is_hot_type(indices: TensorType, depth: TensorType, *, axis: int) -> TensorType:
    require_integers(indices)
    depth.with_rank(0, "a depth")
    (size,) = depth.as_shape() or [Unknown()]
    if indices.shape is None:
        return TensorType(dtypes.bool, None)
    along = normalize_axis(axis, len(indices.shape) + 1)
    return TensorType(dtypes.bool, (*indices.shape[:along], size, *indices.shape[along:]))


def _lower_is_hot(site: Site, indices: ir.Value, depth: tuple[int], *, axis: int) -> ir.Value:
    along = axis % len(site.shape)
    indices = indices if indices.dtype == np.int32 else ir.cast(indices, np.int64)
    return ir.apply("eq", ir.expand(indices, [along]), ir.iota(site.shape, along, indices.dtype))


IS_HOT = OpType("IsHot", _is_hot_type, _lower_is_hot, static=[1], differentiable=False)


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """For each length, a row of `maxlen` elements that starts with so many that are true."""
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        maxlen = maximum(reduce_max(lengths), 0) if maxlen is None else convert_to_tensor(maxlen)
        return cast(less(creation.range(maxlen), cast(expand_dims(lengths, -1), maxlen.dtype)), dtype)
