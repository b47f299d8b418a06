"""What the op types of linear algebra share: their checks of shapes, and the choice of where they run."""

from collections.abc import Callable
from typing import Any

from ... import ir
from ...base import dtypes
from ...graph import Operation, OpType, ShapeError, Site, Size, StaticShape, TensorType, Unknown
from ...graph.sizes import merge_sizes
from .._shared import ALL

UNROLLED_LIMIT = 16  # rows of the largest matrix that is eliminated in primitives

SINGULAR = "needs invertible matrices, but number {} of the batch is singular"
INDEFINITE = "needs positive definite matrices, but the Cholesky decomposition was not successful for number {}"


def matrix_op(name: str, infer: Callable[..., Any], lower: Any = None, **options: Any) -> OpType:
    """The type of an op that treats each matrix of a batch by itself."""
    return OpType(name, infer, lower, alike=ALL, kinds="fc", keeps_axis=_batch_axis, **options)


def _batch_axis(op: Operation, index: int, axis: int) -> int | None:
    rank, widest = len(op.inputs[index].shape), max(len(x.shape) for x in op.inputs)
    return axis + widest - rank if axis < rank - 2 else None


def matrix_sizes(matrix: TensorType) -> tuple[StaticShape, Size, Size]:
    """The shape of the batch, the rows and the columns."""
    if matrix.dtype is dtypes.float16:
        raise TypeError("needs more precision than float16 has; cast to float32")
    if matrix.shape is None:
        return None, Unknown(), Unknown()
    if len(matrix.shape) < 2:
        raise ShapeError(f"needs matrices, of rank 2 or more, but got shape {list(matrix.shape)}")
    return matrix.shape[:-2], matrix.shape[-2], matrix.shape[-1]


def square_sizes(matrix: TensorType) -> tuple[StaticShape, Size]:
    batch, rows, columns = matrix_sizes(matrix)
    return batch, merge_sizes(rows, columns, "as many rows as columns")


def batch_of(dtype: dtypes.DType, batch: StaticShape, *sizes: Size) -> TensorType:
    return TensorType(dtype, None if batch is None else (*batch, *sizes))


def square_type(matrix: TensorType, **attrs: Any) -> TensorType:
    batch, size = square_sizes(matrix)
    return batch_of(matrix.dtype, batch, size, size)


def is_small(matrix: ir.Value) -> bool:
    """Whether to unroll. A size that varies would need another program for each value."""
    size = matrix.shape[-1]
    return matrix.dtype.kind == "f" and not isinstance(size, ir.Varying) and 0 < size <= UNROLLED_LIMIT


def require_of_each(site: Site, holds: ir.Value, reason: str) -> None:
    """Fail the run unless `holds` for every matrix. `{}` in `reason` is the place of the first that fails."""
    site.require(holds, reason, ir.reshape(ir.iota([holds.size], 0, "int64"), holds.shape))
