"""Matrices as objects that know how to multiply and solve."""

from typing import Any

from ...base.dtypes import DType
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor
from ..arrays.diagonals import matrix_band_part, matrix_diag_part, trace
from ..arrays.shaping import expand_dims, shape, squeeze
from ..math.complex_parts import real
from ..math.elementwise import abs, log
from ..math.products import matmul
from ..math.reductions import reduce_sum
from . import functions, systems
from .determinants import det, slogdet


class LinearOperatorFullMatrix:
    """A batch of matrices. The hints, such as `is_non_singular`, are kept as attributes, and change nothing."""

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self._matrix = convert_to_tensor(matrix)
        self.is_non_singular, self.is_self_adjoint = is_non_singular, is_self_adjoint
        self.is_positive_definite, self.is_square = is_positive_definite, is_square
        self.name = name or type(self).__name__

    @property
    def dtype(self) -> DType:
        return self._matrix.dtype

    @property
    def shape(self) -> TensorShape:
        return self._matrix.shape

    @property
    def batch_shape(self) -> TensorShape:
        return self.shape[:-2]

    def shape_tensor(self, name: str | None = None) -> Tensor:
        """The shape of `to_dense()`."""
        return shape(self._matrix, name)

    def to_dense(self, name: str | None = None) -> Tensor:
        """The matrices as a tensor."""
        return self._matrix

    def diag_part(self, name: str | None = None) -> Tensor:
        """The diagonal of each matrix."""
        return matrix_diag_part(self._matrix, name)

    def trace(self, name: str | None = None) -> Tensor:
        """The sum of each diagonal."""
        return trace(self._matrix, name)

    def determinant(self, name: str | None = None) -> Tensor:
        """The determinant of each matrix."""
        return det(self._matrix, name)

    def log_abs_determinant(self, name: str | None = None) -> Tensor:
        """The logarithm of the absolute value of each determinant."""
        return real(slogdet(self._matrix, name)[1])

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str | None = None) -> Tensor:
        """Each matrix, or its adjoint, times `x`, or its adjoint."""
        return matmul(self._matrix, x, adjoint_a=adjoint, adjoint_b=adjoint_arg, name=name)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
        """`matmul` for vectors."""
        return functions.matvec(self._matrix, x, adjoint_a=adjoint, name=name)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str | None = None) -> Tensor:
        """The x that `matmul` takes to `rhs`, or to its adjoint."""
        rhs = convert_to_tensor(rhs, self.dtype)
        return self._solve(functions.adjoint(rhs) if adjoint_arg else rhs, adjoint, name)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
        """`solve` for vectors."""
        return squeeze(self.solve(expand_dims(convert_to_tensor(rhs, self.dtype), -1), adjoint), [-1], name)

    def _solve(self, rhs: Tensor, adjoint: bool, name: str | None) -> Tensor:
        return systems.solve(self._matrix, rhs, adjoint, name)


class LinearOperatorLowerTriangular(LinearOperatorFullMatrix):
    """The lower triangles of `tril`."""

    def __init__(self, tril: TensorLike, *hints: Any, **named_hints: Any) -> None:
        super().__init__(matrix_band_part(tril, -1, 0), *hints, **named_hints)

    def log_abs_determinant(self, name: str | None = None) -> Tensor:
        return reduce_sum(log(abs(self.diag_part())), -1, name=name)

    def _solve(self, rhs: Tensor, adjoint: bool, name: str | None) -> Tensor:
        return systems.triangular_solve(self._matrix, rhs, adjoint=adjoint, name=name)
