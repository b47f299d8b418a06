"""The loop that our own outside optimizers share: their options, when they stop, and what they report."""

import collections
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...base import extras, logging

PATIENCE = 20  # iterations over which `ftol` is measured


class SlopeIsNotFinite(Exception):
    """A method cannot go on from its `x`."""


class Method(Protocol):
    x: np.ndarray  # the best point so far
    loss: float
    evaluations: int

    def begin(self) -> None:
        """Find the loss at `x`."""

    def iterate(self) -> bool:
        """Move `x` to a lower loss, or else give False."""


class Limits(NamedTuple):
    maxiter: int
    ftol: float = 1e-6  # stop once the loss falls by less than this share of itself in an average iteration

    def changed_by(self, options: Mapping[str, Any] | None) -> "Limits":
        if unknown := sorted(set(options or ()) - set(self._fields)):
            raise ValueError(f"Unknown options {unknown}; this optimizer takes {' and '.join(self._fields)}")
        return self._replace(**options or {})


def run_to_the_end(method: Method, limits: Limits, step_callback: Callable[[np.ndarray], Any]) -> Any:
    """SciPy's kind of report, whose `x` is the best point."""
    optimize = extras.require("scipy.optimize", "scipy", "This optimizer")
    count, status, message = 0, 1, "The limit on iterations was reached."
    try:
        method.begin()
        if not math.isfinite(method.loss):
            raise ValueError(f"The loss is {method.loss} at the start, so there is nothing to minimize")
        losses = collections.deque([method.loss], maxlen=PATIENCE + 1)
        while count < limits.maxiter:
            if not method.iterate():
                status, message = 0, "No step lowers the loss any more."
                break
            count += 1
            step_callback(method.x.copy())
            losses.append(method.loss)
            if len(losses) > PATIENCE and losses[0] - losses[-1] < PATIENCE * limits.ftol * abs(losses[0]):
                status, message = 0, "The loss falls by less than ftol."
                break
    except SlopeIsNotFinite:
        if not count:
            raise ValueError(
                "The loss's slope is not finite at the start. tf.debugging.enable_check_numerics() names the op"
            ) from None
        status, message = 2, "The loss's slope is not finite at the last point."
        logging.warning(message)
    except StopIteration:
        status, message = 99, "A callback raised StopIteration."
    logging.info("Optimization ended with loss %g after %s steps: %s", method.loss, count, message)
    return optimize.OptimizeResult(
        x=method.x,
        fun=method.loss,
        nit=count,
        nfev=method.evaluations,
        status=status,
        success=not status,
        message=message,
    )
