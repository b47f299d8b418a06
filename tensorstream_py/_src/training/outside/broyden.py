"""The self-scaled Broyden method, after Al-Baali (1998), which Urbán, Stefanou and Pons (2025) brought to PDEs."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...base import extras
from ...base.blas import scipy_linalg
from ...graph import Tensor
from ...ops.state.variables import Variable
from ..distributed.world import ReduceOp
from .draws import with_one_draw
from .external import ExternalOptimizerInterface, Function
from .iterations import Limits, SlopeIsNotFinite, run_to_the_end
from .problem import Problem, require_memory
from .threads import one_blas_thread

DEFAULT_LIMITS = Limits(maxiter=15_000)


class BroydenOptimizerInterface(ExternalOptimizerInterface):
    """Minimizes any smooth loss by a quasi-Newton method that keeps a whole inverse Hessian, and rescales it each step.

    `options` may set `maxiter` and `ftol`. The matrix lasts from one `minimize` to the next, so a script may draw new
    points between them. After `minimize`, `result` is a report like SciPy's. Across ranks only rank 0 has it.
    """

    result: Any = None

    def __init__(
        self,
        loss: Tensor,
        var_list: Iterable[Variable] | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        op: ReduceOp = ReduceOp.Average,
        across_ranks: bool = True,
    ) -> None:
        DEFAULT_LIMITS.changed_by(options)
        super().__init__(loss, var_list, op=op, across_ranks=across_ranks, options=options)
        self._inverse = InverseHessian(self._packing.size)

    def _solve(self, problem: Problem, start: np.ndarray, step_callback: Function) -> np.ndarray:
        return super()._solve(with_one_draw(problem), start, step_callback)

    def _drive(self, start: np.ndarray, loss_and_gradient: Function, on_step: Function, *constraints: Function) -> Any:
        limits = DEFAULT_LIMITS.changed_by(self.optimizer_kwargs["options"])
        with one_blas_thread() as with_all_threads:
            method = _Broyden(with_all_threads(loss_and_gradient), start, self._inverse)
            self.result = run_to_the_end(method, limits, on_step)
        return method.x


class InverseHessian:
    """`scale` times a symmetric matrix, of which BLAS keeps one triangle. So rescaling costs nothing."""

    def __init__(self, size: int) -> None:
        require_memory(8 * size * size, f"The Broyden method, for {size:,} weights,")
        self._size, self._scale = size, 1.0
        self._matrix: np.ndarray | None = None  # stands for the identity

    @property
    def is_fresh(self) -> bool:
        return self._matrix is None

    def forget(self) -> None:
        self._matrix, self._scale = None, 1.0

    def times(self, vector: np.ndarray) -> np.ndarray:
        return vector if self._matrix is None else scipy_linalg().blas.dsymv(self._scale, self._matrix, vector)

    def learn(self, s: np.ndarray, y: np.ndarray, expected_curvature: float) -> None:
        """From a step `s` and the change `y` of the gradient. `expected_curvature` is s.T @ Hessian @ s as it was."""
        hy = self.times(y)
        ys, yhy = float(y @ s), float(y @ hy)
        if not (ys > 0 and yhy > 0):
            return
        tau, phi = _self_scaling(expected_curvature / ys, yhy / ys, self._size)
        if self._matrix is None:
            self._matrix = np.eye(self._size, order="F")
        # H - hy hy.T / yhy + phi yhy v v.T, over tau, plus s s.T / ys; where v = s / ys - hy / yhy.
        by_s = (phi * yhy / ys + tau) / (2 * ys) * s - phi / ys * hy
        scipy_linalg().blas.dsyr2(1 / self._scale, s, by_s, a=self._matrix, overwrite_a=True)
        scipy_linalg().blas.dsyr((phi - 1) / (yhy * self._scale), hy, a=self._matrix, overwrite_a=True)
        self._scale /= tau
        if not 1e-100 < self._scale < 1e100:
            self._matrix *= self._scale
            self._scale = 1.0


def _self_scaling(b: float, h: float, size: int) -> tuple[float, float]:
    """The factor tau by which to divide the matrix, and the member phi of Broyden's family, in the papers' letters."""
    a = b * h - 1
    if a < 1e-12 or size == 1:  # the step had the expected direction, and all members agree
        return min(1, 1 / b), 1.0
    least_rho = min(1, h * (1 - math.sqrt(a / (1 + a))))
    theta = max((least_rho - 1) / a, min(1 / least_rho, (1 - b) / b))
    sigma, rho = 1 + a * theta, min(1, 1 / b)
    root = sigma ** (1 / (1 - size))
    return min(rho * root, sigma) if theta <= 0 else rho * min(root, 1 / theta), (1 - theta) / sigma


class _Point(NamedTuple):
    x: np.ndarray
    loss: float
    gradient: np.ndarray


class _Broyden:
    def __init__(self, loss_and_gradient: Function, start: np.ndarray, inverse: InverseHessian) -> None:
        self._function, self._inverse = loss_and_gradient, inverse
        self.x, self.loss, self.evaluations = start, math.nan, 0

    def _evaluate(self, x: np.ndarray) -> _Point:
        self.evaluations += 1
        loss, gradient = self._function(x)
        return _Point(x, float(loss), gradient)

    def begin(self) -> None:
        _, self.loss, self._gradient = self._evaluate(self.x)

    def iterate(self) -> bool:
        if not np.isfinite(self._gradient).all():
            raise SlopeIsNotFinite
        while not self._step():
            if self._inverse.is_fresh:
                return False
            self._inverse.forget()
        return True

    def _step(self) -> bool:
        direction = -self._inverse.times(self._gradient)
        slope = float(direction @ self._gradient)
        if not slope < 0:
            return False
        x, loss, gradient = self._line_search(direction, slope)
        if not loss < self.loss:
            return False
        step = x - self.x
        self._inverse.learn(step, gradient - self._gradient, -(float(step @ self._gradient) ** 2) / slope)
        self.x, self.loss, self._gradient = x, loss, gradient
        return True

    def _line_search(self, direction: np.ndarray, slope: float) -> _Point:
        """The lowest point that SciPy tries, which is of use even if none meets Wolfe's conditions."""
        optimize = extras.require("scipy.optimize", "scipy", "BroydenOptimizerInterface")
        tried = [_Point(self.x, self.loss, self._gradient)]

        def at(x: np.ndarray) -> _Point:
            if not np.array_equal(x, tried[-1].x):  # it asks for the loss and the gradient apart
                point = self._evaluate(x)
                tried.append(point if math.isfinite(point.loss) else point._replace(loss=math.inf))
            return tried[-1]

        # SciPy tries a length of one, unless an earlier loss suggests less. With no curvature known, try a unit step.
        earlier_loss = self.loss + math.sqrt(-slope) / 2 if self._inverse.is_fresh else None
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            start = self.x, direction, self._gradient, self.loss
            optimize.line_search(lambda x: at(x).loss, lambda x: at(x).gradient, *start, earlier_loss, maxiter=30)
        return min(tried, key=lambda point: point.loss)
