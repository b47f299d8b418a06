"""Sums, products and reductions of sparse tensors. The work is in proportion to the number of entries."""

from collections.abc import Callable
from typing import Any, Protocol

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from .._shared import either
from ..arrays import creation
from ..arrays.gathering import gather, gather_or_zero, unsorted_segment_sum
from ..arrays.joining import concat
from ..arrays.shaping import expand_dims, reshape, shape, size, transpose
from ..core.basics import ensure_like, ensure_shape, stop_gradient
from ..math.elementwise import abs, exp, maximum, minimum
from ..math.logic import select
from ..math.products import matmul
from ..math.reductions import reduce_any, reduce_max
from ..math.segments import sorted_ids, unsorted_segment_max, unsorted_segment_mean, unsorted_segment_sqrt_n
from .entries import coordinates, grouped
from .layout import along, sparse_retain
from .tensor import SparseTensor, SparseTensorValue, as_sparse, checked_shape, positions, valid_indices


def sparse_tensor_dense_matmul(
    sp_a: Any, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of a sparse matrix and a dense one. The entries may be in any order, and repeated ones add up.

    >>> sparse_tensor_dense_matmul(SparseTensor([[0, 1]], [2.0], [3, 2]), [[1.0], [5.0]]).shape.as_list()
    [3, 1]
    """
    a = as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [a, b]) as scope:
        b = ensure_shape(convert_to_tensor(b, a.dtype), [None, None])
        height = checked_shape(matmul(ensure_shape(a._outline(), [None, None]), b, adjoint_a, adjoint_b))[0]
        indices = valid_indices(a)
        rows, columns = indices[:, int(adjoint_a)], indices[:, int(not adjoint_a)]
        terms = expand_dims(a.values, 1) * gather_or_zero(transpose(b) if adjoint_b else b, columns)
        return unsorted_segment_sum(terms, rows, height, scope)


def sparse_matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """`matmul` of two dense matrices. The hints that they are mostly zero have no effect."""
    return matmul(a, b, transpose_a, transpose_b, name=name or "SparseMatMul")


def _on_the_union(a: SparseTensor, b: SparseTensor, combine: Callable[[Tensor, Tensor], Tensor]) -> SparseTensor:
    """`combine` of the elements of both, at each place where either has an entry."""
    dense_shape = checked_shape(ensure_like(a._outline(), b._outline()))
    a_places, b_places = (positions(SparseTensor(x.indices, x.values, dense_shape)) for x in (a, b))
    numbers, places = grouped(concat([a_places, b_places], 0))
    first = unsorted_segment_sum(a.values, numbers[: size(a_places)], size(places))
    second = unsorted_segment_sum(b.values, numbers[size(a_places) :], size(places))
    return SparseTensor(coordinates(places, dense_shape), combine(first, second), dense_shape)


def sparse_add(a: Any, b: Any, threshold: TensorLike = None, thresh: TensorLike = None) -> Any:
    """The sum, which is dense if either is. Two entries whose sum is below `threshold` in magnitude are dropped."""
    a_is_sparse, b_is_sparse = (isinstance(x, (SparseTensor, SparseTensorValue)) for x in (a, b))
    if not (a_is_sparse or b_is_sparse):
        raise TypeError("sparse_add needs at least one sparse tensor; tf.add takes two dense ones")
    x, other = (as_sparse(a), b) if a_is_sparse else (as_sparse(b), a)
    with name_scope(None, "SparseAdd", [x]):
        if not (a_is_sparse and b_is_sparse):
            dense = ensure_like(convert_to_tensor(other, x.dtype), x._outline())
            return dense + reshape(unsorted_segment_sum(x.values, positions(x), size(dense)), shape(dense))
        y, threshold = as_sparse(other), either("threshold", threshold, "thresh", thresh)
        keeps_all = threshold is None or static_value(threshold) == 0
        if keeps_all and x.indices is y.indices and x.dense_shape is y.dense_shape:  # as with attention over edges
            return x.with_values(x.values + y.values)
        total = _on_the_union(x, y, lambda first, second: first + second)
        if keeps_all:
            return total
        ones = (each.with_values(creation.ones_like(each.values, dtypes.int32)) for each in (x, y))
        is_a_sum = _on_the_union(next(ones), next(ones), minimum).values > 0
        return sparse_retain(total, ~(is_a_sum & (abs(total.values) < threshold)))


def sparse_maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The greater of two sparse tensors of one shape, element by element. What is not stored counts as zero."""
    a, b = as_sparse(sp_a), as_sparse(sp_b)
    with name_scope(name, "SparseSparseMaximum", [a, b]):
        return _on_the_union(a, b, maximum)


def sparse_minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The lesser of two sparse tensors of one shape, element by element. What is not stored counts as zero."""
    a, b = as_sparse(sp_a), as_sparse(sp_b)
    with name_scope(name, "SparseSparseMinimum", [a, b]):
        return _on_the_union(a, b, minimum)


def _collapsed(x: SparseTensor, axes: TensorLike) -> SparseTensor:
    """`x` with size 1 along `axes`, so that the entries which a reduction combines share a place."""
    dense_shape = shape(reduce_any(creation.zeros_like(x._outline(), bool), axes, True), out_type=dtypes.int64)
    indices = valid_indices(x)
    return SparseTensor(indices * 0 if axes is None else select(along(x, axes), 0, indices), x.values, dense_shape)


def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax along the last axis, of the stored values alone."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSoftmax", [x]):
        rows, count = grouped(positions(_collapsed(x, -1))).numbers, size(x.values)
        powers = exp(x.values - gather_or_zero(unsorted_segment_max(stop_gradient(x.values), rows, count), rows))
        return x.with_values(powers / gather_or_zero(unsorted_segment_sum(powers, rows, count), rows))


def _greatest_or_zero(values: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    has_entries = unsorted_segment_sum(creation.ones_like(ids), ids, count) > 0
    return select(has_entries, unsorted_segment_max(values, ids, count), 0)


class Reduction(Protocol):
    def __call__(
        self,
        sp_input: Any,
        axis: TensorLike = None,
        keepdims: bool | None = None,
        reduction_axes: TensorLike = None,
        keep_dims: bool | None = None,
    ) -> Any: ...


def _reduction(public_name: str, meaning: str, reduce: Callable[..., Tensor], stays_sparse: bool) -> Reduction:
    def function(
        sp_input: Any,
        axis: TensorLike = None,
        keepdims: bool | None = None,
        reduction_axes: TensorLike = None,
        keep_dims: bool | None = None,
    ) -> Any:
        x, axes = as_sparse(sp_input), either("axis", axis, "reduction_axes", reduction_axes)
        keeps = either("keepdims", keepdims, "keep_dims", keep_dims)
        with name_scope(None, public_name, [x]):
            collapsed = _collapsed(x, axes)
            result = reduce_any(creation.zeros_like(x._outline(), bool), axes, keeps)
            dense_shape = shape(result, out_type=dtypes.int64)
            if not stays_sparse:
                return reshape(reduce(x.values, positions(collapsed), size(result, out_type=dtypes.int64)), dense_shape)
            numbers, places = grouped(positions(collapsed))
            return SparseTensor(coordinates(places, dense_shape), reduce(x.values, numbers, size(places)), dense_shape)

    kind = "sparse" if stays_sparse else "dense"
    return named(function, public_name, f"The {meaning} of the stored values along `axis`, as a {kind} tensor.")


sparse_reduce_sum = _reduction("sparse_reduce_sum", "sum", unsorted_segment_sum, stays_sparse=False)
sparse_reduce_sum_sparse = _reduction("sparse_reduce_sum_sparse", "sum", unsorted_segment_sum, stays_sparse=True)
sparse_reduce_max = _reduction("sparse_reduce_max", "maximum", _greatest_or_zero, stays_sparse=False)
sparse_reduce_max_sparse = _reduction("sparse_reduce_max_sparse", "maximum", unsorted_segment_max, stays_sparse=True)


class SegmentReduction(Protocol):
    def __call__(
        self,
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        name: str | None = None,
        num_segments: TensorLike = None,
    ) -> Tensor: ...


def _of_rows(kind: str, reduce: Callable[..., Tensor]) -> SegmentReduction:
    def function(
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        name: str | None = None,
        num_segments: TensorLike = None,
    ) -> Tensor:
        with name_scope(name, f"sparse_segment_{kind}", [data, indices, segment_ids]) as scope:
            ids = sorted_ids(segment_ids)
            count = maximum(reduce_max(ids), -1) + 1 if num_segments is None else num_segments
            return reduce(gather(data, indices), ids, count, scope)

    return named(function, f"sparse_segment_{kind}", f"`unsorted_segment_{kind}` of the rows `indices`, by sorted ids.")


sparse_segment_sum = _of_rows("sum", unsorted_segment_sum)
sparse_segment_mean = _of_rows("mean", unsorted_segment_mean)
sparse_segment_sqrt_n = _of_rows("sqrt_n", unsorted_segment_sqrt_n)
