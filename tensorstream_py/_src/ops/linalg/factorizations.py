"""Cholesky's, QR, eigenvalue and singular value decompositions."""

from typing import Any, NamedTuple

from ... import ir
from ...graph import Site, Size, Tensor, TensorLike, TensorType, Unknown
from ...graph.sizes import known, same_size
from ..math.complex_parts import real
from . import elimination, lapack
from ._matrices import (
    INDEFINITE,
    batch_of,
    is_small,
    matrix_op,
    matrix_sizes,
    require_of_each,
    square_sizes,
    square_type,
)


def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """The lower triangular L for which `L @ adjoint(L)` is `input`, of which only the lower triangle is read.

    A matrix that is not positive definite fails the run. The gradient is symmetric.
    """
    return CHOLESKY(input, name=name)


def _lower_cholesky(site: Site, matrix: ir.Value) -> Any:
    if not is_small(matrix):
        return site.on_host(lapack.cholesky, matrix)
    factor, is_definite = elimination.cholesky(matrix)
    require_of_each(site, is_definite, INDEFINITE)
    return factor


CHOLESKY = matrix_op("Cholesky", square_type, _lower_cholesky)


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """Orthonormal columns `q` and an upper triangular `r` whose product is `input`. A full `q` is square."""
    return Qr(*QR.build(input, full_matrices=bool(full_matrices), name=name).outputs)


def _least(a: Size, b: Size) -> Size:
    return min(a, b) if known(a, b) else a if same_size(a, b) else Unknown()


def _qr_type(matrix: TensorType, *, full_matrices: bool) -> list[TensorType]:
    batch, rows, columns = matrix_sizes(matrix)
    inner = rows if full_matrices else _least(rows, columns)
    return [batch_of(matrix.dtype, batch, rows, inner), batch_of(matrix.dtype, batch, inner, columns)]


QR = matrix_op("Qr", _qr_type, host=lapack.qr)


def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of each self-adjoint matrix, and its eigenvectors as columns.

    Only the lower triangle is read.
    """
    values, vectors = EIGH.build(tensor, compute_v=True, name=name).outputs
    return values, vectors


def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of `eigh`, without the vectors."""
    return EIGH(tensor, compute_v=False, name=name)


def _eigh_type(matrix: TensorType, *, compute_v: bool) -> list[TensorType]:
    batch, size = square_sizes(matrix)
    return [batch_of(matrix.dtype, batch, size), square_type(matrix) if compute_v else TensorType(matrix.dtype, [0])]


EIGH = matrix_op("SelfAdjointEigV2", _eigh_type, host=lapack.eigh, operation="eigh")


def svd(tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """`s, u, v` such that `tensor` is `u @ diag(s) @ adjoint(v)`, with `s` descending. Without `compute_uv`, `s`."""
    s, u, v = SVD.build(tensor, compute_uv=bool(compute_uv), full_matrices=bool(full_matrices), name=name).outputs
    return (real(s), u, v) if compute_uv else real(s)


def _svd_type(matrix: TensorType, *, compute_uv: bool, full_matrices: bool) -> list[TensorType]:
    batch, rows, columns = matrix_sizes(matrix)
    count = _least(rows, columns)
    bases = [batch_of(matrix.dtype, batch, size, size if full_matrices else count) for size in (rows, columns)]
    return [batch_of(matrix.dtype, batch, count), *(bases if compute_uv else [TensorType(matrix.dtype, [0])] * 2)]


SVD = matrix_op("Svd", _svd_type, host=lapack.svd)
