"""Projections that an optimizer applies to weights after each step."""

from dataclasses import dataclass
from typing import Any

from ...graph import Tensor
from ...networks.nn.activations import relu
from ...ops.math.elementwise import sqrt, square
from ...ops.math.norms import clip_by_value
from ...ops.math.reductions import reduce_sum
from .settings import epsilon, look_up


class Constraint:
    """Called with weights, it gives the nearest ones that are allowed."""

    def __call__(self, w: Tensor) -> Tensor:
        return w


class NonNeg(Constraint):
    """Negative weights become zero."""

    def __call__(self, w: Tensor) -> Tensor:
        return relu(w)


@dataclass(eq=False)
class MinMaxNorm(Constraint):
    """Moves the norms along `axis` a share `rate` of the way into the range from `min_value` to `max_value`."""

    min_value: float = 0.0
    max_value: float = 1.0
    rate: float = 1.0
    axis: Any = 0

    def __call__(self, w: Tensor) -> Tensor:
        norms = sqrt(reduce_sum(square(w), self.axis, keepdims=True))
        wanted = norms + self.rate * (clip_by_value(norms, self.min_value, self.max_value) - norms)
        return w * (wanted / (norms + epsilon()))


class MaxNorm(MinMaxNorm):
    """Keeps the norms along `axis` at most `max_value`."""

    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        super().__init__(0.0, max_value, axis=axis)


class UnitNorm(MinMaxNorm):
    """Keeps the norms along `axis` at one."""

    def __init__(self, axis: Any = 0) -> None:
        super().__init__(1.0, 1.0, axis=axis)


max_norm, min_max_norm, non_neg, unit_norm = MaxNorm, MinMaxNorm, NonNeg, UnitNorm


def get(identifier: Any) -> Any:
    """The constraint of this name, with its defaults. A constraint stands for itself."""
    return look_up(identifier, {kind.__name__: kind for kind in (MaxNorm, MinMaxNorm, NonNeg, UnitNorm)}, "constraint")
