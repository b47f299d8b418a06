"""Linear algebra on the host, by the LAPACK in NumPy and SciPy. Each function gives the list of an op's outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base.blas import scipy_linalg
from ...graph import ShapeError
from ._matrices import INDEFINITE, SINGULAR

_NOT_FINITE = "needs finite matrices, but number {} of the batch is not"


def _naming_the_culprit(reason: str, function: Callable[..., Any], *batches: np.ndarray) -> Any:
    """`function` of whole batches. LAPACK does not say which matrix it failed on, so then each is tried alone."""
    try:
        return function(*batches)
    except np.linalg.LinAlgError:
        for number, place in enumerate(np.ndindex(batches[0].shape[:-2])):
            try:
                function(*(batch[place] for batch in batches))
            except np.linalg.LinAlgError:
                raise ShapeError(reason.format(number)) from None
        raise


def _require_of_each(holds: np.ndarray | np.bool, reason: str) -> None:
    if not holds.all():
        raise ShapeError(reason.format(holds.argmin()))


def _finite(matrices: np.ndarray) -> np.ndarray:
    """Some of LAPACK's iterations never end on an infinity."""
    _require_of_each(np.isfinite(matrices).all((-2, -1)), _NOT_FINITE)
    return matrices


def _adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.mT.conj()


def solve(matrices: np.ndarray, rhs: np.ndarray, *, adjoint: bool) -> list[np.ndarray]:
    return [_naming_the_culprit(SINGULAR, np.linalg.solve, _adjoint(matrices) if adjoint else matrices, rhs)]


def inverse(matrices: np.ndarray, *, adjoint: bool) -> list[np.ndarray]:
    return [_naming_the_culprit(SINGULAR, np.linalg.inv, _adjoint(matrices) if adjoint else matrices)]


def pseudo_inverse(matrices: np.ndarray, rcond: np.ndarray) -> list[np.ndarray]:
    return [np.linalg.pinv(_finite(matrices), rcond.real)]


def triangular_solve(matrices: np.ndarray, rhs: np.ndarray, *, lower: bool, adjoint: bool) -> list[np.ndarray]:
    _require_of_each(np.diagonal(matrices, axis1=-2, axis2=-1).all(-1), SINGULAR)
    trsm = scipy_linalg().get_blas_funcs("trsm", [matrices])
    batch = np.broadcast_shapes(matrices.shape[:-2], rhs.shape[:-2])
    matrices = np.broadcast_to(matrices.conj() if adjoint else matrices, batch + matrices.shape[-2:])
    solution = np.array(np.broadcast_to(rhs, batch + rhs.shape[-2:]), order="C")
    for place in np.ndindex(batch) if solution.size else ():
        # BLAS reads our rows as its columns. So it solves the transposed system, in place and with no copy.
        trsm(1, matrices[place].T, solution[place].T, side=1, lower=not lower, trans_a=adjoint, overwrite_b=True)
    return [solution]


def cholesky(matrices: np.ndarray) -> list[np.ndarray]:
    potrf = scipy_linalg().get_lapack_funcs("potrf", [matrices])
    factors = np.array(matrices, order="C")
    for number, place in enumerate(np.ndindex(factors.shape[:-2]) if factors.size else ()):
        _, failed = potrf(factors[place].T, lower=False, overwrite_a=True)  # transposed, as above
        if failed or np.isnan(factors[place][-1, -1]):
            raise ShapeError(INDEFINITE.format(number))
    return [factors]


def determinant(matrices: np.ndarray) -> list[np.ndarray]:
    with np.errstate(all="ignore"):
        return [np.linalg.det(matrices)]


def sign_and_logarithm(matrices: np.ndarray) -> list[np.ndarray]:
    with np.errstate(all="ignore"):
        return list(np.linalg.slogdet(matrices))


def qr(matrices: np.ndarray, *, full_matrices: bool) -> list[np.ndarray]:
    return list(np.linalg.qr(matrices, "complete" if full_matrices else "reduced"))


def eigh(matrices: np.ndarray, *, compute_v: bool) -> list[np.ndarray]:
    lower = _finite(np.tril(matrices))
    return list(np.linalg.eigh(lower)) if compute_v else [np.linalg.eigvalsh(lower), np.empty(0)]


def svd(matrices: np.ndarray, *, compute_uv: bool, full_matrices: bool) -> list[np.ndarray]:
    if not compute_uv:
        return [np.linalg.svdvals(_finite(matrices)), np.empty(0), np.empty(0)]
    u, s, v_adjoint = np.linalg.svd(_finite(matrices), full_matrices)
    return [s, u, _adjoint(v_adjoint)]


def cofactors(matrices: np.ndarray) -> list[np.ndarray]:
    """The conjugate of each matrix's cofactors, which is the gradient of its determinant."""
    with np.errstate(all="ignore"):
        determinants = np.linalg.det(matrices)
        is_singular = determinants == 0
        result = np.empty_like(matrices)
        regular = determinants[~is_singular][:, None, None] * np.linalg.inv(matrices[~is_singular]).mT
        result[~is_singular] = regular.conj()
        # Along its singular vectors a matrix is diagonal, and each cofactor is the product of the other values.
        u, s, v_adjoint = np.linalg.svd(_finite(matrices[is_singular]))
        others = np.where(np.eye(s.shape[-1], dtype=bool), 1, s[:, None, :]).prod(-1)
        phases = np.linalg.det(u) * np.linalg.det(v_adjoint)
        result[is_singular] = phases.conj()[:, None, None] * (u * others[:, None, :]) @ v_adjoint
    return [result]


def regular_neighbours(matrices: np.ndarray) -> list[np.ndarray]:
    """Offsets and weights, such that the weighted determinants of `matrices + offsets` add up to their own.

    The offsets lift the r singular values that lie below a wide gap. Along a direction of rank r a determinant is a
    polynomial of degree r, so its values at more than r of Chebyshev's points give the one in the middle. That holds
    for all matrices nearby too, and so for every derivative.
    """
    u, s, v_adjoint = np.linalg.svd(np.nan_to_num(matrices, nan=0, posinf=0, neginf=0))
    before = np.concatenate([np.where(s[..., :1] > 0, s[..., :1], 1), s[..., :-1]], -1)
    is_gap = s < before * np.finfo(s.dtype).eps ** 0.25
    is_lifted = np.cumsum(is_gap, -1) > 0
    degree = is_lifted.sum(-1).max(initial=0)
    if degree == 0:
        return [np.zeros((1, *matrices.shape)), np.ones(1)]
    height = np.where(is_gap, before, 0).max(-1, keepdims=True)
    direction = (u * (is_lifted * height)[..., None, :]) @ v_adjoint
    count = degree + 2 - degree % 2  # even, so that no point is the middle itself
    angles = np.pi * (np.arange(count) + 0.5) / count
    weights = (-1) ** np.arange(count) * np.tan(angles)
    return [np.multiply.outer(np.cos(angles), direction), weights / weights.sum()]
