"""Update rules with an L1 penalty, which sets weights to exactly zero. Their slots have TensorFlow's names."""

from typing import Any

from ..graph import Tensor, TensorLike, convert_to_tensor
from ..ops.arrays.gathering import IndexedSlices, gather
from ..ops.core.basics import group
from ..ops.math.elementwise import abs, cast, maximum, rsqrt, sign, square
from ..ops.math.logic import select
from ..ops.state.scatters import scatter_update
from ..ops.state.updates import latest
from ..ops.state.variables import Variable
from .optimizer import Optimizer
from .optimizers import State
from .repeats import with_totals


class _PenalizedOptimizer(Optimizer):
    """An optimizer with one elementwise rule for the new weights, of a whole variable or of some of its rows."""

    def __init__(self, learning_rate: TensorLike, l1: TensorLike, l2: TensorLike, use_locking: bool, name: str) -> None:
        if any(isinstance(strength, (int, float)) and strength < 0 for strength in (l1, l2)):
            raise ValueError(f"The strengths of regularization cannot be negative, but got {l1} and {l2}")
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength, self._l2_regularization_strength = l1, l2

    def _rule(self, grad: Tensor, weights: Tensor, slots: State) -> tuple[Tensor, State]:
        """The new weights, and the slots' new values."""
        raise NotImplementedError

    def _settings(self, like: Tensor) -> list[Tensor]:
        """The learning rate, and the strengths of L1 and L2."""
        given = self._learning_rate, self._l1_regularization_strength, self._l2_regularization_strength
        tensors = (convert_to_tensor(self._call_if_callable(each), preferred_dtype=like.dtype) for each in given)
        return [cast(each, like.dtype) for each in tensors]

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        weights, state = self._rule(grad, latest(var), {name: latest(self.get_slot(var, name)) for name in self._slots})
        return group(var.assign(weights), [self.get_slot(var, name).assign(value) for name, value in state.items()])

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        rows = grad.indices
        slots = {name: gather(latest(self.get_slot(var, name)), rows) for name in self._slots}
        weights, state = self._rule(with_totals(grad, var).values, gather(latest(var), rows), slots)
        updates = [scatter_update(self.get_slot(var, name), rows, value) for name, value in state.items()]
        return group(scatter_update(var, rows, weights), updates)


def _shrunk(x: Tensor, amount: Tensor) -> Tensor:
    """`x`, moved towards zero by `amount`, but not past it."""
    return sign(x) * maximum(abs(x) - amount, 0)


class ProximalGradientDescentOptimizer(_PenalizedOptimizer):
    """Takes a step of gradient descent, then shrinks the weights as the penalties ask."""

    def __init__(
        self,
        learning_rate: TensorLike,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name)

    def _rule(self, grad: Tensor, weights: Tensor, slots: State) -> tuple[Tensor, State]:
        rate, l1, l2 = self._settings(grad)
        return _shrunk(weights - rate * grad, rate * l1) / (1 + rate * l2), {}


class ProximalAdagradOptimizer(_PenalizedOptimizer):
    """Takes a step of Adagrad, then shrinks the weights as the penalties ask."""

    def __init__(
        self,
        learning_rate: TensorLike,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, but got {initial_accumulator_value}")
        super().__init__(learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name)
        self._initial_accumulator_value = initial_accumulator_value

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accumulator", self._name)

    def _rule(self, grad: Tensor, weights: Tensor, slots: State) -> tuple[Tensor, State]:
        rate, l1, l2 = self._settings(grad)
        total = slots["accumulator"] + square(grad)
        rate *= rsqrt(total)
        return _shrunk(weights - rate * grad, rate * l1) / (1 + rate * l2), {"accumulator": total}


class FtrlOptimizer(_PenalizedOptimizer):
    """Follow the regularized leader (McMahan et al. 2013): the weights are those that suit all gradients so far."""

    def __init__(
        self,
        learning_rate: TensorLike,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        if initial_accumulator_value < 0 or learning_rate_power > 0 or l2_shrinkage_regularization_strength < 0:
            raise ValueError("Ftrl needs a learning_rate_power of at most 0, and no other setting that is negative")
        super().__init__(learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name)
        self._learning_rate_power, self._initial_accumulator_value = learning_rate_power, initial_accumulator_value
        self._accum_name, self._linear_name = accum_name, linear_name
        self._l2_shrinkage_regularization_strength = l2_shrinkage_regularization_strength

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accum", self._accum_name or self._name)
            self._zeros_slot(var, "linear", self._linear_name or self._name)

    def _rule(self, grad: Tensor, weights: Tensor, slots: State) -> tuple[Tensor, State]:
        rate, l1, l2 = self._settings(grad)
        total = slots["accum"] + square(grad)
        before, stiffness = (each**-self._learning_rate_power / rate for each in (slots["accum"], total))
        linear = (
            slots["linear"] + grad + (2 * self._l2_shrinkage_regularization_strength + before - stiffness) * weights
        )
        return select(abs(linear) <= l1, 0, -_shrunk(linear, l1) / (stiffness + 2 * l2)), {
            "accum": total,
            "linear": linear,
        }
