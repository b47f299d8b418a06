"""Solving linear systems, and inverting."""

import functools
from typing import Any

import numpy as np

from ... import ir
from ...graph import Site, Tensor, TensorLike, TensorType, name_scope
from ...graph.sizes import broadcast_shapes, merge_shapes, merge_sizes
from . import elimination, lapack
from ._matrices import SINGULAR, batch_of, is_small, matrix_op, matrix_sizes, require_of_each, square_sizes, square_type


def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x for which `matrix @ x` is `rhs`, for each matrix of a batch. A singular one fails the run."""
    return SOLVE(matrix, rhs, adjoint=bool(adjoint), name=name)


def _solve_type(matrix: TensorType, rhs: TensorType, *, adjoint: bool) -> TensorType:
    (batch, size), (rhs_batch, rows, columns) = square_sizes(matrix), matrix_sizes(rhs)
    rows = merge_sizes(size, rows, "as many rows in rhs as in matrix")
    return batch_of(matrix.dtype, merge_shapes(batch, rhs_batch, "batches of one shape"), rows, columns)


def _lower_solve(site: Site, matrix: ir.Value, rhs: ir.Value, *, adjoint: bool) -> Any:
    if not is_small(matrix):
        return site.on_host(functools.partial(lapack.solve, adjoint=adjoint), matrix, rhs)
    return _solved(site, _transposed(matrix) if adjoint else matrix, rhs)


def _solved(site: Site, matrix: ir.Value, rhs: ir.Value) -> ir.Value:
    steps = elimination.eliminate(matrix)
    require_of_each(site, elimination.is_invertible(steps), SINGULAR)
    return elimination.solve(steps, rhs)


def _transposed(matrix: ir.Value) -> ir.Value:
    return ir.transpose(matrix, [*range(matrix.rank - 2), matrix.rank - 1, matrix.rank - 2])


SOLVE = matrix_op("MatrixSolve", _solve_type, _lower_solve)


def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint. A singular one fails the run."""
    return INVERSE(input, adjoint=bool(adjoint), name=name)


def _lower_inverse(site: Site, matrix: ir.Value, *, adjoint: bool) -> Any:
    if not is_small(matrix):
        return site.on_host(functools.partial(lapack.inverse, adjoint=adjoint), matrix)
    identity = ir.broadcast(ir.constant(np.eye(matrix.shape[-1], dtype=matrix.dtype)), matrix.shape)
    inverse = _solved(site, matrix, identity)
    return _transposed(inverse) if adjoint else inverse  # so that it shares its steps with a determinant


INVERSE = matrix_op("MatrixInverse", square_type, _lower_inverse)


def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, for the lower or the upper triangle of `matrix`. The rest is not read. The batches broadcast."""
    return TRIANGULAR_SOLVE(matrix, rhs, lower=bool(lower), adjoint=bool(adjoint), name=name)


def _triangular_type(matrix: TensorType, rhs: TensorType, *, lower: bool, adjoint: bool) -> TensorType:
    (batch, size), (rhs_batch, rows, columns) = square_sizes(matrix), matrix_sizes(rhs)
    rows = merge_sizes(size, rows, "as many rows in rhs as in matrix")
    return batch_of(matrix.dtype, broadcast_shapes([batch, rhs_batch]), rows, columns)


def _lower_triangular(site: Site, matrix: ir.Value, rhs: ir.Value, *, lower: bool, adjoint: bool) -> Any:
    if not is_small(matrix):
        return site.on_host(functools.partial(lapack.triangular_solve, lower=lower, adjoint=adjoint), matrix, rhs)
    matrix = ir.broadcast(_transposed(matrix) if adjoint else matrix, site.shape[:-2] + matrix.shape[-2:])
    rhs = ir.broadcast(rhs, site.shape)
    is_upper = lower == adjoint
    if is_upper:  # with the unknowns and the equations in reverse, it is a lower triangle
        matrix, rhs = _reversed(_reversed(matrix, -1), -2), _reversed(rhs, -2)
    solution, is_invertible = elimination.solve_lower(matrix, rhs)
    require_of_each(site, is_invertible, SINGULAR)
    return _reversed(solution, -2) if is_upper else solution


def _reversed(x: ir.Value, axis: int) -> ir.Value:
    return ir.slice_axis(x, x.rank + axis, x.shape[axis] - 1, x.shape[axis], step=-1)


TRIANGULAR_SOLVE = matrix_op("MatrixTriangularSolve", _triangular_type, _lower_triangular)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """Like `solve`, for the matrices whose Cholesky factors are `chol`."""
    with name_scope(name, "cholesky_solve", [chol, rhs]) as scope:
        return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=scope)


def _pseudo_inverse_type(matrix: TensorType, rcond: TensorType) -> TensorType:
    batch, rows, columns = matrix_sizes(matrix)
    return batch_of(matrix.dtype, batch, columns, rows)


# A type of its own, because its derivatives are finite where singular values repeat, unlike those of their vectors.
PSEUDO_INVERSE = matrix_op("PseudoInverse", _pseudo_inverse_type, host=lapack.pseudo_inverse)
