"""Moving, keeping and joining the entries of sparse tensors."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from .._shared import either
from ..arrays import creation, shaping
from ..arrays.gathering import IndexedSlices, gather, unsorted_segment_sum
from ..arrays.joining import concat
from ..arrays.partitions import setdiff1d
from ..arrays.selection import where
from ..arrays.shaping import reshape, shape, size, transpose
from ..arrays.sorting import argsort
from ..core.basics import ensure_like
from ..core.debugging import checked
from ..math.elementwise import cast, maximum, minimum
from ..math.logic import equal, select
from ..math.reductions import reduce_all, reduce_any, reduce_max
from .entries import coordinates, ordered, picked
from .tensor import SparseTensor, as_sparse, checked_shape, positions, valid_indices


def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same entries, in row order."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseReorder", [x]):
        return ordered(x)


def sparse_retain(sp_input: Any, to_retain: TensorLike) -> SparseTensor:
    """The entries for which `to_retain` holds."""
    x = as_sparse(sp_input)
    with name_scope(None, "SparseRetain", [x]):
        return picked(x, where(ensure_like(convert_to_tensor(to_retain, dtypes.bool), x.values))[:, 0])


def sparse_reshape(sp_input: Any, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The same elements in another shape, of which one size may be -1."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseReshape", [x, shape]):
        dense_shape = checked_shape(reshape(x._outline(), cast(shape, dtypes.int64)))
        return SparseTensor(coordinates(positions(x), dense_shape), x.values, dense_shape)


def sparse_transpose(sp_input: Any, perm: TensorLike = None, name: str | None = None) -> SparseTensor:
    """The axes in the order `perm`, by default reversed, and the entries in their new row order."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseTranspose", [x]):
        indices = x.indices[:, ::-1] if perm is None else gather(x.indices, perm, axis=1)
        return ordered(SparseTensor(indices, x.values, checked_shape(transpose(x._outline(), perm))))


def expand_dims(sp_input: Any, axis: TensorLike = None, name: str | None = None) -> SparseTensor:
    """The same entries with a new axis of size 1, by default the last."""
    x = as_sparse(sp_input)
    with name_scope(name, "expand_dims", [x]):
        return sparse_reshape(x, checked_shape(shaping.expand_dims(x._outline(), -1 if axis is None else axis)))


def sparse_reset_shape(sp_input: Any, new_shape: TensorLike = None) -> SparseTensor:
    """The same entries in `new_shape`, which may only be larger; by default, in the smallest that holds them."""
    x = as_sparse(sp_input)
    with name_scope(None, "SparseResetShape", [x]):
        if new_shape is None:
            return SparseTensor(x.indices, x.values, maximum(reduce_max(x.indices, 0), -1) + 1)
        dense_shape = ensure_like(cast(new_shape, dtypes.int64), x.dense_shape)
        result = SparseTensor(
            checked(x.indices, dense_shape >= x.dense_shape, "needs a shape that is no smaller"), x.values, dense_shape
        )
        result.set_shape(static_value(cast(new_shape, dtypes.int64)))
        return result


def sparse_slice(sp_input: Any, start: TensorLike, size: TensorLike, name: str | None = None) -> SparseTensor:
    """The block of `size` from `start` on, as far as it lies inside."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSlice", [x, start, size]):
        start, size = (ensure_like(cast(each, dtypes.int64), x.dense_shape) for each in (start, size))
        inside = sparse_retain(x, reduce_all((x.indices >= start) & (x.indices - start < size), 1))
        return SparseTensor(inside.indices - start, inside.values, maximum(minimum(size, x.dense_shape - start), 0))


def sparse_split(
    keyword_required: None = None,
    sp_input: Any = None,
    num_split: int | None = None,
    axis: TensorLike = None,
    name: str | None = None,
    split_dim: TensorLike = None,
) -> list[SparseTensor]:
    """`num_split` pieces along `axis`. Where that does not divide the axis, the first pieces are longer by one."""
    axis = either("axis", axis, "split_dim", split_dim)
    if keyword_required is not None or sp_input is None or num_split is None or axis is None:
        raise ValueError("sparse_split needs sp_input, num_split and axis, as keywords")
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSplit", [x]):
        is_along = along(x, axis)
        length, extra = x.dense_shape // num_split, x.dense_shape % num_split
        bounds = [number * length + minimum(extra, number) for number in range(num_split + 1)]
        return [
            sparse_slice(x, select(is_along, start, 0), select(is_along, end - start, x.dense_shape))
            for start, end in itertools.pairwise(bounds)
        ]


def sparse_concat(
    axis: TensorLike = None,
    sp_inputs: Sequence[Any] = (),
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: TensorLike = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """The tensors joined along `axis`. The other axes must agree or, if they may expand, get the largest size."""
    pieces, axis = list(map(as_sparse, sp_inputs)), either("axis", axis, "concat_dim", concat_dim)
    if not pieces or axis is None:
        raise ValueError("sparse_concat needs an axis and at least one sparse tensor")
    with name_scope(name, "SparseConcat", pieces):
        is_along, shapes = along(pieces[0], axis), [x.dense_shape for x in pieces]
        largest = functools.reduce(maximum, shapes)
        *starts, total = itertools.accumulate(shapes, initial=creation.zeros_like(largest))
        indices = concat([valid_indices(x) + select(is_along, start, 0) for x, start in zip(pieces, starts)], 0)
        expands = expand_nonconcat_dim or expand_nonconcat_dims
        if not expands:
            agree = is_along | equal(functools.reduce(minimum, shapes), largest)
            indices = checked(indices, agree, "needs shapes that agree but for the axis to join along")
        joined = SparseTensor(indices, concat([x.values for x in pieces], 0), select(is_along, total, largest))
        if not expands:
            joined.set_shape(concat([x._outline() for x in pieces], axis).shape)
        return ordered(joined)


def sparse_fill_empty_rows(
    sp_input: Any, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """The tensor with `default_value` at the start of each row that has no entry, and which rows those are."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseFillEmptyRows", [x]):
        rows = valid_indices(x)[:, 0]
        is_empty = equal(unsorted_segment_sum(creation.ones_like(rows), rows, shape(x)[0]), 0)
        new = where(is_empty)
        indices = concat([x.indices, new * cast(along(x, 0), dtypes.int64)], 0)
        defaults = creation.fill([size(new)], convert_to_tensor(default_value, x.dtype))
        filled = x._with_entries(indices, concat([x.values, defaults], 0))
        return picked(filled, argsort(indices[:, 0], stable=True)), is_empty


def sparse_mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """`IndexedSlices` without the rows `mask_indices`."""
    with name_scope(name, "sparse_mask", [a, mask_indices]):
        indices, kept = setdiff1d(a.indices, cast(mask_indices, a.indices.dtype))
        return IndexedSlices(gather(a.values, kept), indices, a.dense_shape)


def along(x: SparseTensor, axes: TensorLike) -> Tensor:
    """For each axis of `x`, whether it is one of `axes`."""
    rank, axes = size(x.dense_shape), reshape(cast(axes, dtypes.int32), [-1])
    axes = checked(axes, (axes >= -rank) & (axes < rank), "needs axes that the sparse tensor has")
    return reduce_any(equal(shaping.expand_dims(creation.range(rank), 1), axes % rank), 1)
