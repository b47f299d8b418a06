"""What keeps the statistics of a batch finite where the plain formula would not."""

from ... import ir
from ...base import dtypes
from ...graph import Linearity, OpType, Site, Tensor, TensorLike, convert_to_tensor
from .._shared import same_axis, same_type
from ..math.elementwise import cast


def widened(x: TensorLike) -> Tensor:
    """`x`, in float32 if it is float16, whose squares overflow from 256 on and whose sums soon after."""
    x = convert_to_tensor(x)
    return cast(x, dtypes.float32) if x.dtype is dtypes.float16 else x


def unless_empty(statistic: Tensor, batch: Tensor) -> Tensor:
    """`statistic`, or zeros if `batch` has no elements: the mean of nothing is NaN, and would spread."""
    return statistic if batch.shape.num_elements() else UNLESS_EMPTY(statistic, batch)


def _lower_unless_empty(site: Site, statistic: ir.Value, batch: ir.Value) -> ir.Value:
    return ir.full(statistic.shape, 0, statistic.dtype) if batch.size == 0 else statistic


UNLESS_EMPTY = OpType(
    "UnlessEmpty",
    same_type,
    _lower_unless_empty,
    shape_only=[1],
    linear=Linearity.JOINT,
    elementwise=True,
    keeps_axis=same_axis,
    returns_input=True,
)
