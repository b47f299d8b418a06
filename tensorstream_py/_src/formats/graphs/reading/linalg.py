"""TensorFlow's ops of linear algebra, complex numbers and Fourier transforms."""

from collections.abc import Callable
from typing import Any

from ....graph import Tensor
from ....ops.arrays.shaping import transpose
from ....ops.linalg import determinants, factorizations, functions, systems
from ....ops.math import complex_arithmetic, complex_parts, elementwise
from ....ops.signal import fourier


def _least_squares(matrix: Tensor, rhs: Tensor, l2_regularizer: Tensor, *, fast: bool = True) -> Tensor:
    return functions.lstsq(matrix, rhs, l2_regularizer, fast)


def _svd(x: Tensor, *, compute_uv: bool = True, full_matrices: bool = False) -> list[Tensor]:
    return factorizations.SVD.build(x, compute_uv=compute_uv, full_matrices=full_matrices).outputs


def _triangular_solve(matrix: Tensor, rhs: Tensor, *, lower: bool = True, adjoint: bool = False) -> Tensor:
    return systems.triangular_solve(matrix, rhs, lower, adjoint)


CONVERTERS: dict[str, Callable[..., Any]] = {
    "Cholesky": factorizations.cholesky,
    "Cross": functions.cross,
    "LogMatrixDeterminant": determinants.slogdet,
    "MatrixDeterminant": determinants.det,
    "MatrixInverse": lambda x, *, adjoint=False: systems.inv(x, adjoint),
    "MatrixSolve": lambda matrix, rhs, *, adjoint=False: systems.solve(matrix, rhs, adjoint),
    "MatrixSolveLs": _least_squares,
    "MatrixTriangularSolve": _triangular_solve,
    "Qr": lambda x, *, full_matrices=False: factorizations.qr(x, full_matrices),
    "SelfAdjointEigV2": lambda x, *, compute_v=True: factorizations.EIGH.build(x, compute_v=compute_v).outputs,
    "Svd": _svd,
    "Angle": complex_arithmetic.angle,
    "Complex": complex_parts.complex,
    "ComplexAbs": elementwise.abs,
    "Conj": complex_parts.conj,
    "ConjugateTranspose": lambda x, perm: transpose(x, perm, conjugate=True),
    "Imag": complex_parts.imag,
    "Real": complex_parts.real,
    **{
        name.upper(): getattr(fourier, name)
        for kind in ("fft", "ifft", "rfft", "irfft")
        for name in (kind, f"{kind}2d", f"{kind}3d")
    },
}
