"""Linear algebra that is composed of other ops, and so needs no derivative rule."""

import math

import numpy as np

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from ..arrays.creation import eye
from ..arrays.joining import stack, unstack
from ..arrays.shaping import expand_dims, shape, squeeze
from ..arrays.transposing import matrix_transpose
from ..control.branches import cond
from ..control.loops import while_loop
from ..core.basics import ensure_like, identity, stop_gradient
from ..math.elementwise import abs, as_one_dtype, cast, ceil, log2, maximum
from ..math.logic import is_finite, select
from ..math.products import matmul
from ..math.reductions import reduce_max, reduce_sum
from .factorizations import cholesky, svd
from .systems import PSEUDO_INVERSE, cholesky_solve, solve

# Higham, "The scaling and squaring method for the matrix exponential revisited" (2005): by the size of a float, the
# degree of the Padé approximant, and the greatest 1-norm at which it is exact to rounding.
_PADE = {4: (7, 3.925), 8: (13, 5.371)}


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    return matrix_transpose(matrix, name or "adjoint", conjugate=True)


def identity_like(matrix: Tensor) -> Tensor:
    """The identity matrix with as many columns as `matrix`."""
    return eye(shape(matrix)[-1], dtype=matrix.dtype)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Each matrix of `a` times the vector along the last axis of `b`. The batches broadcast."""
    with name_scope(name, "MatVec", [a, b]) as scope:
        a, b = as_one_dtype(a, b)
        return squeeze(matmul(a, expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), [-1], scope)


def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross products of the vectors of three along the last axes."""
    with name_scope(name, "Cross", [a, b]) as scope:
        a, b = as_one_dtype(a, b)
        (ax, ay, az), (bx, by, bz) = unstack(a, 3, -1), unstack(ensure_like(b, a), 3, -1)
        return stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1, scope)


def lstsq(
    matrix: TensorLike, rhs: TensorLike, l2_regularizer: TensorLike = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The x of least norm among those that minimize `|matrix @ x - rhs|**2 + l2_regularizer * |x|**2`.

    `fast` solves the normal equations, which needs full rank or a regularizer. Without it the singular values are
    used, and as in TensorFlow the regularizer is not.
    """
    with name_scope(name, "matrix_solve_ls", [matrix, rhs]) as scope:
        a, b = as_one_dtype(matrix, rhs)
        if not fast:
            return matmul(pinv(a, rcond=_rounding_level(a)), b, name=scope)

        def by_normal_equations(gram: Tensor, right: Tensor) -> Tensor:
            return cholesky_solve(cholesky(gram + cast(l2_regularizer, a.dtype) * identity_like(gram)), right)

        def overdetermined() -> Tensor:
            return by_normal_equations(matmul(a, a, adjoint_a=True), matmul(a, b, adjoint_a=True))

        def underdetermined() -> Tensor:
            return matmul(a, by_normal_equations(matmul(a, a, adjoint_b=True), b), adjoint_a=True)

        rows, columns = (static_value(shape(a)[axis]) for axis in (-2, -1))
        if rows is None or columns is None:
            return identity(cond(shape(a)[-2] >= shape(a)[-1], overdetermined, underdetermined), scope)
        return identity(overdetermined() if rows >= columns else underdetermined(), scope)


def _rounding_level(a: Tensor) -> Tensor:
    """The share of the greatest singular value below which the others are rounding errors."""
    return cast(reduce_max(shape(a)[-2:]), a.dtype.real_dtype) * float(np.finfo(a.dtype.numpy).eps)


def pinv(a: TensorLike, rcond: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The pseudo-inverse of each matrix. Singular values up to `rcond` times the greatest count as zero."""
    with name_scope(name, "pinv", [a]) as scope:
        a = convert_to_tensor(a)
        share = 10 * _rounding_level(a) if rcond is None else rcond
        return PSEUDO_INVERSE(a, cast(cast(share, a.dtype.real_dtype), a.dtype), name=scope)


def matrix_rank(a: TensorLike, tol: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """How many singular values of each matrix exceed `tol`, by default the level of rounding errors."""
    with name_scope(name, "matrix_rank", [a]) as scope:
        a = convert_to_tensor(a)
        s = svd(a, compute_uv=False)
        least = _rounding_level(a) * s[..., :1] if tol is None else cast(tol, s.dtype)
        return reduce_sum(cast(s > least, "int32"), -1, name=scope)


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The exponential of each square matrix."""
    with name_scope(name, "matrix_exponential", [input]) as scope:
        a = convert_to_tensor(input)
        degree, reach = _PADE[max(a.dtype.real_dtype.size, 4)]
        norms = stop_gradient(reduce_max(reduce_sum(abs(a), -2, keepdims=True), -1, keepdims=True))
        halvings = select(is_finite(norms), ceil(log2(maximum(norms / reach, 1))), 0)
        most = reduce_max(halvings)

        def square_again(done: Tensor, power: Tensor) -> tuple[Tensor, Tensor]:
            return done + 1, select(done < halvings, matmul(power, power), power)

        root = _pade_exponential(a * cast(0.5**halvings, a.dtype), degree)
        start = convert_to_tensor(0, most.dtype)
        return identity(while_loop(lambda done, _: done < most, square_again, [start, root])[1], scope)


def _pade_exponential(a: Tensor, degree: int) -> Tensor:
    coefficients = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    a_squared = matmul(a, a)
    even, odd = (coefficient * identity_like(a) for coefficient in coefficients[:2])
    power = a_squared
    for k in range(2, degree, 2):
        even, odd = even + coefficients[k] * power, odd + coefficients[k + 1] * power
        power = matmul(power, a_squared)
    odd = matmul(a, odd)
    return solve(even - odd, even + odd)
