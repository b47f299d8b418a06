"""Matrix products."""

from ... import ir
from ...graph import Linearity, Operation, OpType, ShapeError, Site, Tensor, TensorLike, TensorType
from ...graph.sizes import broadcast_shapes, merge_sizes
from .._shared import ALL, NUMBERS, from_the_right
from .complex_parts import conj
from .elementwise import as_one_dtype


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of the matrices in the last two axes. The axes before them broadcast.

    >>> matmul([[1.0, 2.0]], [[3.0, 4.0]], transpose_a=True).shape.as_list()
    [2, 2]
    """
    if adjoint_a or adjoint_b:
        a, b = as_one_dtype(a, b)
        a, b = conj(a) if adjoint_a else a, conj(b) if adjoint_b else b
    return MATMUL(
        a, b, transpose_a=bool(transpose_a or adjoint_a), transpose_b=bool(transpose_b or adjoint_b), name=name
    )


def _matmul_type(a: TensorType, b: TensorType, *, transpose_a: bool, transpose_b: bool) -> TensorType:
    if a.rank in (0, 1) or b.rank in (0, 1):
        raise ShapeError("needs matrices, of rank 2 or more; use tf.expand_dims on a vector")
    if a.shape is None or b.shape is None:
        return TensorType(a.dtype, None)
    left, right = a.shape, b.shape
    rows, columns_in_a = left[-2:][:: -1 if transpose_a else 1]
    rows_in_b, columns = right[-2:][:: -1 if transpose_b else 1]
    merge_sizes(columns_in_a, rows_in_b, "as many columns in a as rows in b")
    return TensorType(a.dtype, (*(broadcast_shapes([left[:-2], right[:-2]]) or ()), rows, columns))


def _lower_matmul(site: Site, a: ir.Value, b: ir.Value, *, transpose_a: bool, transpose_b: bool) -> ir.Value:
    batch = () if b.rank == 2 else tuple(range(len(site.shape) - 2))
    if batch:
        a, b = (ir.broadcast(x, site.shape[:-2] + x.shape[-2:]) for x in (a, b))
    return ir.dot(a, b, ir.Contraction((a.rank - 1 - transpose_a,), (b.rank - 2 + transpose_b,), batch, batch))


def _axis_after_matmul(op: Operation, index: int, axis: int) -> int | None:
    rank, result_rank = len(op.inputs[index].shape), len(op.outputs[0].shape)
    if axis < rank - 2:
        return from_the_right(op, index, axis)
    free = rank - 2 + (index ^ op.attrs["transpose_b" if index else "transpose_a"])
    return result_rank - 2 + index if axis == free else None


MATMUL = OpType(
    "MatMul",
    _matmul_type,
    _lower_matmul,
    operation="matmul",
    alike=ALL,
    kinds=NUMBERS,
    linear=Linearity.SEPARATE,
    keeps_axis=_axis_after_matmul,
)
