"""Sparse tensors to and from dense ones."""

from collections.abc import Sequence
from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from .._shared import zero_of
from ..arrays import creation
from ..arrays.gathering import gather_or_zero
from ..arrays.joining import concat, stack
from ..arrays.nd_indexing import gather_nd, tensor_scatter_nd_update
from ..arrays.selection import where
from ..arrays.shaping import broadcast_to, expand_dims, reshape, shape, size
from ..core.basics import ensure_shape
from ..core.debugging import checked
from ..math.elementwise import cast, minimum
from ..math.logic import equal, not_equal
from .entries import ordered
from .tensor import SparseTensor, as_sparse, positions


def sparse_tensor_to_dense(
    sp_input: Any, default_value: TensorLike = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor, with `default_value` where nothing is stored. The entries may be in any order.

    Two entries for one place are an error. Without `validate_indices`, the later one wins.
    """
    x = as_sparse(sp_input)
    with name_scope(name, "SparseToDense", [x]) as scope:
        is_zero = default_value is None or (isinstance(default_value, int) and default_value == 0)
        default = convert_to_tensor(zero_of(x.dtype) if is_zero else default_value, x.dtype)
        count, places = size(x, out_type=dtypes.int64), positions(x)
        if validate_indices:
            numbers = creation.range(size(places))
            writers = tensor_scatter_nd_update(creation.zeros([count], dtypes.int32), places[:, None], numbers)
            places = checked(
                places, equal(gather_or_zero(writers, places), numbers), "needs indices that do not repeat"
            )
        elements = tensor_scatter_nd_update(creation.fill([count], default), places[:, None], x.values)
        return ensure_shape(reshape(elements, x.dense_shape), x.shape, scope)


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """`sparse_tensor_to_dense` of the parts. One value may serve all indices, which for a vector may be numbers."""
    with name_scope(name, "SparseToDense", [sparse_indices, output_shape, sparse_values]) as scope:
        dense_shape = cast(output_shape, dtypes.int64)
        indices = reshape(cast(sparse_indices, dtypes.int64), [-1, size(dense_shape)])
        x = SparseTensor(indices, broadcast_to(sparse_values, shape(indices)[:1]), dense_shape)
        return sparse_tensor_to_dense(x, default_value, validate_indices, scope)


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The elements of `tensor` that are not zero, False or the empty string."""
    with name_scope(name, "dense_to_sparse", [tensor]):
        tensor = convert_to_tensor(tensor)
        indices = where(not_equal(tensor, zero_of(tensor.dtype)))
        return SparseTensor(indices, reshape(gather_nd(tensor, indices), [-1]), shape(tensor, out_type=dtypes.int64))


def eye(
    num_rows: TensorLike, num_columns: TensorLike = None, dtype: Any = dtypes.float32, name: str | None = None
) -> SparseTensor:
    """A sparse matrix with ones on its diagonal."""
    with name_scope(name, "eye", [num_rows, num_columns]):
        rows, columns = (cast(n, dtypes.int64) for n in (num_rows, num_rows if num_columns is None else num_columns))
        diagonal = creation.range(minimum(rows, columns), dtype=dtypes.int64)
        return SparseTensor(stack([diagonal, diagonal], 1), creation.ones_like(diagonal, dtype), [rows, columns])


def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    """The values of `sp_values`, each with its id as its last coordinate. Several tensors of ids give several."""
    is_several = isinstance(sp_ids, Sequence) and not hasattr(sp_ids, "dense_shape")
    all_ids = list(map(as_sparse, sp_ids if is_several else [sp_ids]))
    with name_scope(name, "SparseMerge", all_ids):
        columns = [expand_dims(cast(ids.values, dtypes.int64), 1) for ids in all_ids]
        sizes = [cast(each, dtypes.int64) for each in (vocab_size if is_several else [vocab_size])]
        first = all_ids[0]
        indices, dense_shape = concat([first.indices[:, :-1], *columns], 1), concat([first.dense_shape[:-1], sizes], 0)
        merged = SparseTensor(indices, as_sparse(sp_values).values, dense_shape)
        return merged if already_sorted else ordered(merged)


def sparse_to_indicator(sp_input: Any, vocab_size: TensorLike, name: str | None = None) -> Tensor:
    """A dense tensor of bools whose last axis tells, for each row of ids, which ids it holds."""
    ids = as_sparse(sp_input)
    with name_scope(name, "SparseToIndicator", [ids]) as scope:
        trues = ids.with_values(creation.ones_like(ids.values, dtypes.bool))
        return sparse_tensor_to_dense(sparse_merge(ids, trues, vocab_size, already_sorted=True), False, False, scope)
