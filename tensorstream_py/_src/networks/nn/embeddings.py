"""Looking up rows of a table."""

from collections.abc import Sequence

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather
from ...ops.arrays.joining import concat
from ...ops.arrays.partitions import dynamic_partition, dynamic_stitch
from ...ops.arrays.shaping import rank, reshape, shape, size
from ...ops.core.basics import identity
from ...ops.math.elementwise import add_n, cast, maximum
from ...ops.math.logic import select
from ...ops.math.norms import clip_by_norm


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
