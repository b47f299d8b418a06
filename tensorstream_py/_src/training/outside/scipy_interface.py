"""`scipy.optimize.minimize` as an optimizer of a graph's variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import extras, logging
from .external import ExternalOptimizerInterface, Function
from .threads import one_blas_thread

_TAKE_CONSTRAINTS = ("SLSQP", "trust-constr", "COBYLA", "COBYQA")
_TAKE_BOUNDS = ("L-BFGS-B", "TNC", "Powell", "Nelder-Mead", *_TAKE_CONSTRAINTS)
_SET_HERE = {"bounds": "var_to_bounds", "callback": "step_callback", "constraints": "equalities", "jac": "the loss"}


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Further keywords, such as `options` and `tol`, go to SciPy. `method` is L-BFGS-B by default.

    After `minimize`, `result` is SciPy's report. Across ranks only rank 0 has it.

    >>> import tensorstream_py as tf
    >>> x = tf.Variable([7.0, 7.0])
    >>> optimizer = ScipyOptimizerInterface(tf.reduce_sum(x**2), var_to_bounds={x: ([1, 2], None)})
    >>> with tf.Session(evaluator="numpy"):
    ...     x.initializer.run()
    ...     optimizer.minimize()
    ...     x.eval()
    array([1., 2.], dtype=float32)
    """

    result: Any = None

    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Function,
        equality_funcs: Sequence[Function],
        equality_grad_funcs: Sequence[Function],
        inequality_funcs: Sequence[Function],
        inequality_grad_funcs: Sequence[Function],
        packed_bounds: Sequence[tuple[float, float]] | None,
        step_callback: Function,
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        optimize = extras.require("scipy.optimize", "scipy", "ScipyOptimizerInterface")
        for keyword in optimizer_kwargs.keys() & _SET_HERE.keys():
            raise ValueError(f"SciPy's {keyword!r} cannot be passed on; it follows from {_SET_HERE[keyword]}")
        options = {"method": "L-BFGS-B", **optimizer_kwargs}
        constraints = [
            *({"type": "eq", "fun": f, "jac": df} for f, df in zip(equality_funcs, equality_grad_funcs)),
            *({"type": "ineq", "fun": f, "jac": df} for f, df in zip(inequality_funcs, inequality_grad_funcs)),
        ]
        if constraints:
            _require_method(options["method"], _TAKE_CONSTRAINTS, "constraints")
        if packed_bounds is not None:
            _require_method(options["method"], _TAKE_BOUNDS, "bounds")
        stopped_at: list[np.ndarray] = []

        def after_step(x: np.ndarray, *state: Any) -> None:
            try:
                step_callback(x)
            except StopIteration:
                stopped_at.append(np.array(x))
                raise

        with one_blas_thread() as with_all_threads:
            try:
                self.result = optimize.minimize(
                    with_all_threads(loss_grad_func),
                    initial_val,
                    jac=True,
                    bounds=packed_bounds,
                    constraints=constraints,
                    callback=after_step,
                    **options,
                )
            except StopIteration:  # Some methods, such as TNC, do not catch it themselves.
                if not stopped_at:
                    raise
                x, message = stopped_at[0], "`callback` raised `StopIteration`."
                self.result = optimize.OptimizeResult(
                    x=x, fun=loss_grad_func(x)[0], success=False, status=99, message=message
                )
        logging.info(
            "Optimization ended with loss %g after %s steps: %s",
            self.result.fun,
            self.result.get("nit", "its"),
            self.result.get("message"),
        )
        return self.result.x


def _require_method(method: Any, able: Sequence[str], need: str) -> None:
    """SciPy would warn, and solve another problem."""
    if isinstance(method, str) and method.lower() not in map(str.lower, able):
        raise ValueError(f"The method {method!r} cannot keep {need}; use one of {', '.join(able)}")
