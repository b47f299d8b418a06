"""Determinants and their logarithms."""

from typing import Any, NamedTuple

from ... import ir
from ...graph import Site, Tensor, TensorLike, TensorType, Unknown, name_scope
from ..arrays.diagonals import matrix_diag_part
from ..math.complex_parts import real
from ..math.elementwise import log, multiply
from ..math.reductions import reduce_sum
from . import elimination, lapack
from ._matrices import batch_of, is_small, matrix_op, square_sizes, square_type
from .factorizations import cholesky


def det(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant of each matrix. Its derivatives are right at singular matrices too."""
    return DETERMINANT(input, name=name)


def _one_for_each(matrix: TensorType) -> TensorType:
    return batch_of(matrix.dtype, square_sizes(matrix)[0])


def _lower_determinant(site: Site, matrix: ir.Value) -> Any:
    if not is_small(matrix):
        return site.on_host(lapack.determinant, matrix)
    return elimination.determinant(elimination.eliminate(matrix))


DETERMINANT = matrix_op("MatrixDeterminant", _one_for_each, _lower_determinant)


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant, and the logarithm of its absolute value: 0 and -inf for a singular matrix."""
    return LogMatrixDeterminant(*LOG_DETERMINANT.build(input, name=name).outputs)


def _lower_logarithm(site: Site, matrix: ir.Value) -> Any:
    if not is_small(matrix):
        return site.on_host(lapack.sign_and_logarithm, matrix)
    return elimination.sign_and_logarithm(elimination.eliminate(matrix))


LOG_DETERMINANT = matrix_op("LogMatrixDeterminant", lambda matrix: [_one_for_each(matrix)] * 2, _lower_logarithm)


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each positive definite matrix."""
    with name_scope(name, "logdet", [matrix]) as scope:
        return multiply(2, reduce_sum(log(real(matrix_diag_part(cholesky(matrix)))), -1), scope)


# The derivatives of a determinant are built from these two; `lapack.py` describes them.


def _neighbours_type(matrix: TensorType) -> list[TensorType]:
    count = Unknown()
    offsets = TensorType(matrix.dtype, None if matrix.shape is None else (count, *matrix.shape))
    return [offsets, TensorType(matrix.dtype, [count])]


COFACTORS = matrix_op("Cofactors", square_type, host=lapack.cofactors)
REGULAR_NEIGHBOURS = matrix_op(
    "RegularNeighbours", _neighbours_type, host=lapack.regular_neighbours, differentiable=False
)
