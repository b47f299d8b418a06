"""Tensors made from a shape and a few numbers."""

import builtins
import math
from typing import Any

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import (
    Linearity,
    OpType,
    ShapeError,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    constant,
    convert_to_tensor,
    name_scope,
)
from ...graph.sizes import known
from ...graph.tensor_type import ELEMENTS_LIMIT
from .._shared import ALL, NUMBERS
from ..math.elementwise import as_one_dtype, cast, maximum
from ..math.logic import equal, select
from .joining import concat
from .shaping import broadcast_like, broadcast_to, expand_dims, rank, reshape


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` whose every element is the scalar `value`."""
    return FILL(dims, value, name=name)


def _fill_type(dims: TensorType, value: TensorType) -> TensorType:
    value.with_rank(0, "a value")
    shape = dims.as_shape()
    is_fixed = shape is not None and known(*shape) and not any(map(ir.is_formula, shape))
    repeats = is_fixed and math.prod(shape or ()) <= ELEMENTS_LIMIT and value.elements and value.dtype.is_integer
    return TensorType(value.dtype, shape, (value.elements or ()) * math.prod(shape or ()) if repeats else None)


FILL = OpType(
    "Fill", _fill_type, lambda site, dims, value: ir.broadcast(value, site.shape), static=[0], linear=Linearity.JOINT
)


def zeros(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros. `shape` may itself be a tensor."""
    return fill(shape, _number(0, dtypes.as_dtype(dtype)), name or "zeros")


def ones(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones. `shape` may itself be a tensor."""
    return fill(shape, _number(1, dtypes.as_dtype(dtype)), name or "ones")


def _number(number: int, dtype: dtypes.DType) -> np.ndarray:
    return np.array(b"" if dtype is dtypes.string else number, dtype.numpy)


def zeros_like(tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Zeros in the shape of `tensor`, and by default in its dtype."""
    return ZEROS_LIKE(tensor, dtype=dtype and dtypes.as_dtype(dtype), name=name or "zeros_like")


def ones_like(tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Ones in the shape of `tensor`, and by default in its dtype."""
    return ONES_LIKE(tensor, dtype=dtype and dtypes.as_dtype(dtype), name=name or "ones_like")


def absent_like(tensor: Tensor) -> Tensor:
    """The zeros that stand for a missing gradient or tangent. Nothing is computed from them, not even NaN."""
    return ABSENT_LIKE(tensor, dtype=None)


def _like_type(tensor: TensorType, *, dtype: dtypes.DType | None) -> TensorType:
    return TensorType(dtype or tensor.dtype, tensor.shape)


def _filled_like(name: str, scalar: Any) -> OpType:
    def lower(site: Site, tensor: ir.Value, dtype: Any) -> ir.Value:
        return ir.broadcast(scalar(site.op.outputs[0].dtype), site.shape)

    return OpType(name, _like_type, lower, shape_only=[0], differentiable=False)


ZEROS_LIKE = _filled_like("ZerosLike", lambda dtype: ir.constant(_number(0, dtype)))
ONES_LIKE = _filled_like("OnesLike", lambda dtype: ir.constant(_number(1, dtype)))
ABSENT_LIKE = _filled_like("AbsentLike", lambda dtype: ir.absent((), dtype.numpy))

_WIDENING = [dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64]


def range(
    start: TensorLike, limit: TensorLike = None, delta: TensorLike = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """The numbers from `start` up to `limit`, `delta` apart; or from zero up to `start`.

    >>> range(7, 1, -2).shape.as_list()
    [3]
    """
    with name_scope(name, "range", [start, limit, delta]) as scope:
        bounds = [0, start, delta] if limit is None else [start, limit, delta]
        if dtype is None:
            given = [x.dtype if isinstance(x, Tensor) else dtypes.as_dtype(dtypes.to_array(x).dtype) for x in bounds]
            dtype = max(given, key=lambda each: _WIDENING.index(each) if each in _WIDENING else 0)
        tensors = [cast(x, dtype) if isinstance(x, Tensor) else constant(x, dtype) for x in bounds]
        return RANGE(*map(convert_to_tensor, tensors), name=scope)


def _bound(x: TensorType) -> Size:
    x.with_rank(0, "bounds")
    return x.elements[0] if x.elements else Unknown()


def _range_type(start: TensorType, limit: TensorType, delta: TensorType) -> TensorType:
    first, last, step = map(_bound, (start, limit, delta))
    if not known(first, last, step):
        counts_up_from_zero = start.dtype.is_integer and (first, step) == (0, 1)
        return TensorType(start.dtype, [last if counts_up_from_zero else Unknown()])
    if step == 0 or (last - first) * step < 0:
        raise ShapeError(f"needs a delta that leads from {first} to {last}, but got {step}")
    if start.dtype.is_floating:
        as_given = start.dtype.as_numpy_dtype
        return TensorType(start.dtype, [math.ceil((as_given(last) - as_given(first)) / as_given(step))])
    count = -((first - last) // step)
    describes_axes = type(count) is int and count <= ELEMENTS_LIMIT
    return TensorType(start.dtype, [count], builtins.range(first, last, step) if describes_axes else None)


def _lower_range(site: Site, start: tuple[Any], limit: tuple[Any], delta: tuple[Any]) -> ir.Value:
    steps = ir.iota(site.shape, 0, site.dtype) * delta[0]
    return steps + start[0] if start[0] else steps


RANGE = OpType("Range", _range_type, _lower_range, alike=ALL, kinds=NUMBERS, static=[0, 1, 2], differentiable=False)


def linspace(start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: int = 0) -> Tensor:
    """`num` evenly spaced numbers along a new `axis`. The first is exactly `start`, and the last exactly `stop`.

    >>> linspace(0.0, 1.0, 5).shape.as_list()
    [5]
    """
    with name_scope(name, "linspace", [start, stop, num]) as scope:
        start, stop = (cast(x, dtypes.float64) if x.dtype.is_integer else x for x in as_one_dtype(start, stop))
        count = cast(num, dtypes.int32)
        gaps = maximum(count - 1, 1)
        step = (stop - start) / cast(gaps, start.dtype)
        start, stop, step = (expand_dims(broadcast_like(x, step), axis) for x in (start, stop, step))
        places = _along(range(count), axis, step)
        return select(equal(places, gaps), stop, start + cast(places, start.dtype) * step, scope)


lin_space = linspace


def _along(vector: Tensor, axis: int, like: Tensor) -> Tensor:
    """`vector` in a shape that broadcasts along one axis of `like`."""
    if like.type.rank is None:
        return reshape(vector, select(equal(range(rank(like)), axis % rank(like)), -1, 1))
    return expand_dims(vector, [other for other in builtins.range(like.type.rank) if other != axis % like.type.rank])


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """A matrix with ones on its diagonal, or one for each position in `batch_shape`."""
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]) as scope:
        rows, columns = (cast(n, dtypes.int32) for n in (num_rows, num_rows if num_columns is None else num_columns))
        matrix = cast(equal(expand_dims(range(rows), 1), range(columns)), dtype)
        batch = cast([] if batch_shape is None else batch_shape, dtypes.int32)
        return broadcast_to(matrix, concat([batch, [rows, columns]], 0), scope)
