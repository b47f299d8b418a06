"""The update rules."""

from typing import Any

from ..graph import Operation, Tensor, TensorLike
from ..ops.core import control_dependencies, group
from ..ops.elementwise import cast, sqrt, square
from ..ops.variables import Variable
from .optimizer import Optimizer


class GradientDescentOptimizer(Optimizer):
    def __init__(self, learning_rate: TensorLike, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        return var.assign_sub(cast(self._learning_rate, var.dtype) * grad)


class AdamOptimizer(Optimizer):
    def __init__(
        self, learning_rate: TensorLike = 0.001, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8
    ) -> None:
        super().__init__(False, "Adam")
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _create_slots(self, var_list: list[Variable]) -> None:
        self._beta1_power = Variable(self._beta1, trainable=False, name="beta1_power")
        self._beta2_power = Variable(self._beta2, trainable=False, name="beta2_power")
        for var in var_list:
            self._zeros_slot(var, "m")
            self._zeros_slot(var, "v")

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        rate = cast(self._lr * sqrt(1 - self._beta2_power) / (1 - self._beta1_power), var.dtype)
        m, v = self._slots["m"][var], self._slots["v"][var]
        mean = m.assign_add((grad - m) * (1 - self._beta1))
        power = v.assign_add((square(grad) - v) * (1 - self._beta2))
        return var.assign_sub(mean * rate / (sqrt(power) + self._epsilon))

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        with control_dependencies(update_ops):
            first = self._beta1_power.assign(self._beta1_power * self._beta1)
            second = self._beta2_power.assign(self._beta2_power * self._beta2)
        return group(first, second, name=name_scope)
