"""Products over the rows that share an id."""

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ..arrays import creation
from ..arrays.gathering import gather_or_zero, unsorted_segment_sum
from ..arrays.joining import concat
from ..arrays.shaping import rank, reshape, shape, size
from ..arrays.sorting import argsort
from ..control.loops import while_loop
from .elementwise import cast, maximum
from .logic import equal, not_equal, select
from .reductions import reduce_max, reduce_prod
from .segments import sorted_ids


def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the product of the slices of `data` whose id is k, or one if there are none."""
    with name_scope(name, "UnsortedSegmentProd", [data, segment_ids]) as scope:
        data, ids = convert_to_tensor(data), cast(segment_ids, dtypes.int64)
        sizes = shape(data)[rank(ids) :]
        members = unsorted_segment_sum(creation.ones_like(ids, dtypes.int32), ids, num_segments)
        order = argsort(reshape(ids, [-1]), stable=True)
        rows = gather_or_zero(reshape(data, [size(ids), reduce_prod(sizes)]), order)
        ids, places = gather_or_zero(reshape(ids, [-1]), order), creation.range(size(ids))

        def doubled(reach: Tensor, products: Tensor) -> tuple[Tensor, Tensor]:
            """From each row's product with the `reach - 1` rows of its segment before it, that of twice as many."""
            joins = (places >= reach) & equal(gather_or_zero(ids, places - reach), ids)
            return 2 * reach, products * select(joins[:, None], gather_or_zero(products, places - reach), 1)

        _, products = while_loop(lambda reach, _: reach < reduce_max(members), doubled, [1, rows])
        is_last = equal(places, size(ids) - 1) | not_equal(gather_or_zero(ids, places + 1), ids)
        found = unsorted_segment_sum(products, select(is_last, ids, -1), num_segments)
        return reshape(select(members[:, None] > 0, found, 1), concat([shape(members), sizes], 0), scope)


def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """`unsorted_segment_prod` for a sorted vector of ids."""
    with name_scope(name, "SegmentProd", [data, segment_ids]) as scope:
        ids = sorted_ids(segment_ids)
        return unsorted_segment_prod(data, ids, maximum(reduce_max(ids), -1) + 1, scope)
