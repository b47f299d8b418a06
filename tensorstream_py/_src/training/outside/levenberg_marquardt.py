"""The Levenberg-Marquardt method: Gauss-Newton steps, damped by how well the last one was predicted.

A factorization costs far more than a residual, so each serves several steps. The later ones make up for the curvature
of the residuals along the first, as geodesic acceleration does, but to every order.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...base.blas import scipy_linalg
from .iterations import SlopeIsNotFinite
from .linearization import Linearization
from .problem import require_memory

CORRECTIONS_LIMIT = 12
WORTH_CORRECTING = 0.02  # the share of the gain so far that a correction must add, for another to be tried
REACH = 1.75  # how far corrections may lengthen a step
SKETCH_FROM, SKETCH_TO = 12, 4  # residuals for each weight
REJECTIONS_LIMIT = 12  # in a row, by which the damping has grown some 1e10 times


class Calls(NamedTuple):
    """The methods of a `Linearization` that all ranks call together."""

    evaluate: Callable[[np.ndarray], float]
    keep_latest: Callable[[], None]
    move: Callable[[], int]
    pulled_back: Callable[[], np.ndarray]
    gram: Callable[[int | None], np.ndarray]


class System(Protocol):
    """The damped normal equations at one point."""

    gram: np.ndarray  # its upper triangle
    gradient: np.ndarray  # J.T @ r, which is half the loss's

    def first_step(self, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The minimum of the damped linear model. `solve` divides by the damped `gram`."""

    def corrected(self, step: np.ndarray, damping: float, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The same, for the model with this J that has the true residuals at `step`, which is the latest point."""


class _AmongWeights:
    """For more residuals than weights. J need not fit in memory."""

    def __init__(self, calls: Calls, weights: int, residuals: int) -> None:
        self.gram = calls.gram(SKETCH_TO * weights if residuals >= SKETCH_FROM * weights else None)
        self._calls, self.gradient = calls, calls.pulled_back()

    def first_step(self, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return -solve(self.gradient)

    def corrected(self, step: np.ndarray, damping: float, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        # The right side is exact, so this also makes up for a sketch.
        return step - solve(self._calls.pulled_back() + damping * step)


class _AmongResiduals:
    """For more weights than residuals, on one rank."""

    def __init__(self, linearization: Linearization) -> None:
        self._linearization, self._residuals = linearization, linearization.weighted()
        self._jacobian = np.empty((len(self._residuals), len(linearization.base.x)))
        filled = 0
        for block in linearization.blocks():
            self._jacobian[filled : (filled := filled + len(block))] = block
        self.gram, self.gradient = (
            scipy_linalg().blas.dsyrk(1.0, self._jacobian.T, trans=True),
            self._pulled(self._residuals),
        )

    def _pulled(self, residuals: np.ndarray) -> np.ndarray:
        return scipy_linalg().blas.dgemv(
            1.0, self._jacobian.T, residuals
        )  # NumPy has a BLAS of its own, with other threads

    def first_step(self, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return -self._pulled(solve(self._residuals))

    def corrected(self, step: np.ndarray, damping: float, solve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        linear_part = scipy_linalg().blas.dgemv(1.0, self._jacobian.T, step, trans=True)
        return -self._pulled(solve(self._linearization.weighted() - linear_part))


class LevenbergMarquardt:
    """`x` is the best point so far, and `loss` its loss. Only a step that lowers the loss is taken."""

    def __init__(self, calls: Calls, alone: Linearization | None, start: np.ndarray, damping: float | None) -> None:
        """`alone` is the linearization behind `calls`, if there is no other rank."""
        self._calls, self._alone = calls, alone
        self.x, self.loss, self.damping = start, math.nan, damping
        self.evaluations = 0

    def begin(self) -> None:
        self.loss = self._evaluate(self.x)
        self._calls.keep_latest()

    def _evaluate(self, x: np.ndarray) -> float:
        self.evaluations += 1
        return self._calls.evaluate(x)

    def iterate(self) -> bool:
        """Take a step, or else give False: no damping has led to a lower loss."""
        system = self._system()
        scale = float(system.gram.diagonal().max(initial=0))
        if not (math.isfinite(scale) and np.isfinite(system.gradient).all()):
            raise SlopeIsNotFinite
        if not scale or not system.gradient.any():
            return False
        damping = max(self.damping or 1e-3 * scale, 1e-17 * scale)
        for rejections in range(REJECTIONS_LIMIT):
            if (solve := _factorized(system.gram, damping)) and (quality := self._try(system, damping, solve)) > 0:
                self.damping = damping * max(1 / 3, 1 - (2 * min(quality, 1) - 1) ** 3)  # Nielsen's rule
                return True
            damping *= 3 + rejections
        return False

    def _system(self) -> System:
        weights, residuals = len(self.x), self._calls.move()
        if self._alone and residuals < weights:
            _require_memory(residuals * (weights + 2 * residuals), weights, residuals)
            return _AmongResiduals(self._alone)
        _require_memory(2 * weights * weights, weights, residuals)
        return _AmongWeights(self._calls, weights, residuals)

    def _try(self, system: System, damping: float, solve: Callable[[np.ndarray], np.ndarray]) -> float:
        """Move to the best of a step and its corrections. Gives the fall of the loss over the one predicted."""
        start, before, step = self.x, self.loss, system.first_step(solve)
        predicted = damping * (step @ step) - system.gradient @ step
        previous, reach = math.inf, REACH * np.linalg.norm(step)
        for _ in range(CORRECTIONS_LIMIT + 1):
            loss = self._evaluate(start + step)
            if not loss < previous:
                break
            if loss < self.loss:
                self.x, self.loss = start + step, loss
                self._calls.keep_latest()
            if previous - loss < WORTH_CORRECTING * abs(before - loss):
                break
            previous, step = loss, system.corrected(step, damping, solve)
            if not np.linalg.norm(step) < reach:
                break
        return float((before - self.loss) / predicted)


def _factorized(gram: np.ndarray, damping: float) -> Callable[[np.ndarray], np.ndarray] | None:
    """What divides by `gram + damping * I`, unless rounding has left that indefinite."""
    blas, lapack = scipy_linalg().blas, scipy_linalg().lapack
    damped = np.array(gram, order="F")
    damped[np.diag_indices_from(damped)] += damping
    factor, failed = lapack.dpotrf(damped, overwrite_a=True, clean=False)
    return None if failed else lambda right: blas.dtrsv(factor, blas.dtrsv(factor, right, trans=True))


def _require_memory(elements: int, weights: int, residuals: int) -> None:
    require_memory(8 * elements, f"The Gauss-Newton method, for {weights:,} weights and {residuals:,} residuals,")
