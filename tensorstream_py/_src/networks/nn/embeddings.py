"""Looking up rows of a table."""

from collections.abc import Sequence

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather, unsorted_segment_sum
from ...ops.arrays.joining import concat
from ...ops.arrays.partitions import dynamic_partition, dynamic_stitch
from ...ops.arrays.shaping import rank, reshape, shape, size
from ...ops.core.basics import ensure_like, identity
from ...ops.math.elementwise import add_n, cast, maximum, sqrt, square
from ...ops.math.logic import equal, select
from ...ops.math.norms import clip_by_norm
from ...ops.math.reductions import reduce_max, reduce_prod
from ...ops.sparse.layout import sparse_fill_empty_rows, sparse_reshape, sparse_retain
from ...ops.sparse.tensor import SparseTensor, as_sparse, valid_indices


def embedding_lookup(
    params: TensorLike,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: TensorLike = None,
) -> Tensor:
    """The row of the table for each id, shortened to `max_norm` if that is given. The table's gradient is sparse.

    A list is a table in shards. The rows are dealt out to them in turn ("mod"), or cut into runs ("div").
    """
    shards = list(params) if isinstance(params, (list, tuple)) else [params]
    if params is None or not shards:
        raise ValueError("embedding_lookup needs a table, or a list of at least one shard")
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"partition_strategy must be 'mod' or 'div', but got {partition_strategy!r}")
    with name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        shards, ids = [convert_to_tensor(shard) for shard in shards], convert_to_tensor(ids, name="ids")
        rows = gather(shards[0], ids, name=scope) if len(shards) == 1 else _sharded(shards, ids, partition_strategy)
        if max_norm is not None:
            rows = clip_by_norm(rows, max_norm, creation.range(rank(ids), rank(rows)))
        return identity(rows)


def embedding_lookup_sparse(
    params: TensorLike,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: TensorLike = None,
) -> Tensor:
    """For each row of `sp_ids` up to the last that has any, the weighted sum of the table's rows for its ids.

    The `combiner` "mean", which is the default, divides that by the sum of the weights, "sqrtn" by their length, and
    "sum" by nothing. A row without ids gives zeros.
    """
    ids = as_sparse(sp_ids)
    with name_scope(name, "embedding_lookup_sparse", [params, ids]) as scope:
        rows = valid_indices(ids)[:, 0]
        found = embedding_lookup(params, ids.values, partition_strategy, max_norm=max_norm)
        weights = None if sp_weights is None else as_sparse(sp_weights).values
        return identity(_combined(found, weights, rows, maximum(reduce_max(rows), -1) + 1, combiner or "mean"), scope)


def safe_embedding_lookup_sparse(
    embedding_weights: TensorLike,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: TensorLike = None,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis of ids of any rank, with a result for every row.

    Negative ids are left out and, unless the combiner is "sum", so are those whose weight is not positive. A row
    that has none left gives the table's row `default_id`, or zeros.
    """
    ids = as_sparse(sparse_ids)
    with name_scope(name, "embedding_lookup", [embedding_weights, ids]) as scope:
        outer = shape(ids)[:-1]
        flat = sparse_reshape(ids, [reduce_prod(outer), shape(ids)[-1]])
        weights = creation.ones_like(ids.values) if sparse_weights is None else as_sparse(sparse_weights).values
        is_valid = ids.values >= 0 if combiner == "sum" else (ids.values >= 0) & (weights > 0)
        kept, shares = (sparse_retain(x, is_valid) for x in (flat, flat.with_values(weights)))
        if default_id is not None:
            kept, shares = sparse_fill_empty_rows(kept, default_id)[0], sparse_fill_empty_rows(shares, 1)[0]
        found = embedding_lookup(embedding_weights, kept.values, partition_strategy, max_norm=max_norm)
        combined = _combined(found, shares.values, kept.indices[:, 0], shape(flat)[0], combiner or "mean")
        return reshape(combined, concat([outer, shape(found)[1:]], 0), scope)


def _combined(found: Tensor, weights: Tensor | None, rows: Tensor, count: Tensor, combiner: str) -> Tensor:
    if combiner not in ("sum", "mean", "sqrtn"):
        raise ValueError(f"combiner must be 'sum', 'mean' or 'sqrtn', but got {combiner!r}")
    weights = (
        creation.ones_like(rows, found.dtype) if weights is None else ensure_like(cast(weights, found.dtype), rows)
    )
    weights = reshape(weights, concat([shape(rows), creation.ones([rank(found) - 1], dtypes.int32)], 0))
    total = unsorted_segment_sum(found * weights, rows, count)
    if combiner == "sum":
        return total
    divisor = unsorted_segment_sum(weights if combiner == "mean" else square(weights), rows, count)
    is_zero = equal(divisor, 0)
    divisor = select(is_zero, 1, divisor)
    return select(is_zero, 0, total / (divisor if combiner == "mean" else sqrt(divisor)))


def _sharded(shards: Sequence[Tensor], ids: Tensor, partition_strategy: str) -> Tensor:
    flat, count = reshape(cast(ids, dtypes.int64), [-1]), len(shards)
    if partition_strategy == "mod":
        owners, rows = flat % count, flat // count
    else:
        total = add_n([shape(shard, out_type=dtypes.int64)[0] for shard in shards])
        length, longer = total // count, total % count  # the first `longer` shards have one row more
        owners = maximum(flat // (length + 1), (flat - longer) // maximum(length, 1))
        rows = flat - owners * length - select(owners < longer, owners, longer)
    owners = cast(owners, dtypes.int32)
    places = dynamic_partition(creation.range(size(flat)), owners, count)
    found = dynamic_stitch(places, list(map(gather, shards, dynamic_partition(rows, owners, count))))
    return reshape(found, concat([shape(ids), shape(shards[0])[1:]], 0))
