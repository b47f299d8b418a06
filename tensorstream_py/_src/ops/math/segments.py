"""Reductions over the rows that share an id."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from ... import ir
from ...base import dtypes
from ...base.naming import named
from ...graph import OpType, Site, Tensor, TensorLike, convert_to_tensor, name_scope
from .._shared import FIRST, NUMBERS
from ..arrays import creation
from ..arrays.gathering import SEGMENT_SUM, checked_segment_ids, unsorted_segment_sum
from ..arrays.joining import concat, stack
from ..arrays.nd_indexing import scatter_nd
from ..arrays.shaping import reshape
from ..arrays.sorting import along_rows, order_of
from ..core.basics import ensure_shape
from ..core.debugging import checked
from .elementwise import cast, maximum, minimum, sqrt, truediv
from .logic import select
from .reductions import reduce_max


def _members(data: Tensor, segment_ids: TensorLike, num_segments: TensorLike) -> Tensor:
    """How many elements go into each element of the result."""
    return unsorted_segment_sum(creation.ones_like(data, dtypes.int32), segment_ids, num_segments)


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the mean of the slices of `data` whose id is k, or zero if there are none."""
    with name_scope(name, "UnsortedSegmentMean", [data, segment_ids]) as scope:
        data = convert_to_tensor(data)
        count = cast(maximum(_members(data, segment_ids, num_segments), 1), data.dtype)
        return truediv(unsorted_segment_sum(data, segment_ids, num_segments), count, scope)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the sum of the slices of `data` whose id is k, over the root of their number."""
    with name_scope(name, "UnsortedSegmentSqrtN", [data, segment_ids]) as scope:
        data = convert_to_tensor(data)
        count = cast(maximum(_members(data, segment_ids, num_segments), 1), data.dtype)
        return truediv(unsorted_segment_sum(data, segment_ids, num_segments), sqrt(count), scope)


def _segment_extreme(name: str, greatest: bool) -> OpType:
    def lower(site: Site, data: ir.Value, segment_ids: ir.Value, num_segments: Any) -> ir.Value:
        """Each column is written in sorted order, so that the extreme of a segment is the last to be written."""
        ids, width = checked_segment_ids(site, segment_ids), math.prod(site.shape[1:])
        columns = ir.transpose(ir.reshape(data, [ids.size, width]), [1, 0])
        order = order_of(columns, ascending=greatest)
        places = ir.gather(ids, order) * width + ir.iota(order.shape, 0, order.dtype)
        dtype = site.op.outputs[0].dtype
        blank = ir.full([math.prod(site.shape)], dtype.min if greatest else dtype.max, site.dtype)
        places, values = (ir.reshape(x, [data.size]) for x in (places, along_rows(columns, order)))
        return ir.reshape(ir.scatter("set", blank, places, values), site.shape)

    return OpType(name, SEGMENT_SUM.infer, lower, alike=FIRST, kinds=NUMBERS, static=[2])


SEGMENT_MAX = _segment_extreme("UnsortedSegmentMax", greatest=True)
SEGMENT_MIN = _segment_extreme("UnsortedSegmentMin", greatest=False)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the maximum of the slices of `data` whose id is k, or the dtype's least value if there are none."""
    return SEGMENT_MAX(data, segment_ids, num_segments, name=name)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the minimum of the slices of `data` whose id is k, or the dtype's greatest value if there are none."""
    return SEGMENT_MIN(data, segment_ids, num_segments, name=name)


class SegmentReduction(Protocol):
    def __call__(self, data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor: ...


def sorted_ids(segment_ids: TensorLike) -> Tensor:
    ids = ensure_shape(segment_ids, [None])
    return checked(ids, ids >= concat([[0], ids], 0)[:-1], "needs segment ids that are sorted and not negative")


def _sorted(op_name: str, public_name: str, reduce: Callable[..., Tensor]) -> SegmentReduction:
    def function(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
        with name_scope(name, op_name, [data, segment_ids]) as scope:
            data, ids = convert_to_tensor(data), sorted_ids(segment_ids)
            count = maximum(reduce_max(ids), -1) + 1
            return select(_members(data, ids, count) > 0, reduce(data, ids, count), 0, scope)

    return named(
        function,
        public_name,
        f"`unsorted_{public_name}` for a sorted vector of ids. A segment without rows gives zero.",
    )


def _mean_in_dtype(data: Tensor, segment_ids: Tensor, num_segments: Tensor) -> Tensor:
    return cast(unsorted_segment_mean(data, segment_ids, num_segments), data.dtype)


segment_sum = _sorted("SegmentSum", "segment_sum", unsorted_segment_sum)
segment_mean = _sorted("SegmentMean", "segment_mean", _mean_in_dtype)
segment_max = _sorted("SegmentMax", "segment_max", unsorted_segment_max)
segment_min = _sorted("SegmentMin", "segment_min", unsorted_segment_min)


def bincount(
    arr: TensorLike,
    weights: TensorLike = None,
    minlength: TensorLike = None,
    maxlength: TensorLike = None,
    dtype: Any = dtypes.int32,
) -> Tensor:
    """Element k is how often k occurs in `arr`, or the sum of the `weights` there."""
    with name_scope(None, "bincount", [arr, weights]):
        ids = reshape(cast(arr, dtypes.int32), [-1])
        count = maximum(reduce_max(ids) + 1, 0 if minlength is None else minlength)
        ids = checked(ids, ids >= 0, "needs numbers that are not negative")
        if maxlength is not None:
            count = minimum(count, maxlength)
            ids = select(ids < count, ids, -1)
        amounts = creation.ones_like(ids, dtype) if weights is None else reshape(weights, [-1])
        return unsorted_segment_sum(amounts, ids, count)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: TensorLike = None,
) -> Tensor:
    """Element [i, j] is how often the label i was predicted as j, or the sum of the `weights` there."""
    with name_scope(name, "confusion_matrix", [labels, predictions, num_classes, weights]) as scope:
        pairs = stack([reshape(cast(x, dtypes.int64), [-1]) for x in (labels, predictions)], 1)
        count = reduce_max(pairs) + 1 if num_classes is None else cast(num_classes, dtypes.int64)
        amounts = creation.ones_like(pairs[:, 0], dtype) if weights is None else reshape(cast(weights, dtype), [-1])
        return scatter_nd(pairs, amounts, [count, count], scope)
