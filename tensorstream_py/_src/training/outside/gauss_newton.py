"""The Gauss-Newton method as an optimizer of a graph's variables."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...graph import Tensor, name_scope
from ...ops.state.variables import Variable
from ..distributed.objects import follow_rank_zero
from ..distributed.world import ReduceOp
from .draws import with_one_draw
from .external import ExternalOptimizerInterface, Function
from .iterations import Limits, run_to_the_end
from .levenberg_marquardt import Calls, LevenbergMarquardt
from .linearization import Linearization, Residuals
from .problem import Problem
from .threads import with_one_blas_thread

DEFAULT_LIMITS = Limits(maxiter=300)


class GaussNewtonOptimizerInterface(ExternalOptimizerInterface):
    """Minimizes a weighted sum of squares, whose residuals it finds in the graph, by damped Gauss-Newton steps.

    `options` may set `maxiter` and `ftol`. The damping lasts from one `minimize` to the next, so a script may draw new
    points between them. After `minimize`, `result` is a report like SciPy's. Across ranks only rank 0 has it.

    >>> import tensorstream_py as tf
    >>> x = tf.Variable([-1.2, 1.0])
    >>> optimizer = GaussNewtonOptimizerInterface(100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2)
    >>> with tf.Session(evaluator="numpy"):
    ...     x.initializer.run()
    ...     optimizer.minimize()
    ...     x.eval()
    array([1., 1.], dtype=float32)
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
        with name_scope("gauss_newton", values=[self._loss]):
            self._residuals = Residuals(self._loss, self._vars)
        self._damping: float | None = None
        self._random = np.random.default_rng(0)  # for sketches

    def _solve(self, problem: Problem, start: np.ndarray, step_callback: Function) -> np.ndarray:
        problem, step_callback = with_one_draw(problem), with_one_blas_thread(step_callback)
        if problem.loss_callback:
            problem = dataclasses.replace(problem, loss_callback=with_one_blas_thread(problem.loss_callback))
        linearization = Linearization(self._residuals, problem, self._random)

        def drive(on_step: Function, *calls: Any) -> np.ndarray:
            alone = linearization if problem.world.size == 1 else None
            method = LevenbergMarquardt(Calls(*calls), alone, start, self._damping)
            self.result = run_to_the_end(method, DEFAULT_LIMITS.changed_by(self.optimizer_kwargs["options"]), on_step)
            self._damping = method.damping
            return method.x

        calls = [getattr(linearization, name) for name in Calls._fields]
        return follow_rank_zero(problem.world, drive, [step_callback, *calls])
