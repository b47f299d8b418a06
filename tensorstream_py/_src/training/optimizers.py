"""The update rules. Their slots, and the attributes that hold their settings, have TensorFlow's names."""

from typing import Any

from ..graph import Operation, Tensor, TensorLike, convert_to_tensor
from ..ops.arrays.gathering import IndexedSlices, gather, unsorted_segment_sum
from ..ops.arrays.shaping import shape
from ..ops.core.basics import control_dependencies, group
from ..ops.math.elementwise import cast, maximum, sqrt, square
from ..ops.state.scatters import scatter_sub, scatter_update
from ..ops.state.updates import latest
from ..ops.state.variables import Variable
from .optimizer import Optimizer
from .repeats import with_totals

State = dict[str, Tensor]  # by the slot's name


class _RowWiseOptimizer(Optimizer):
    """An optimizer with one elementwise rule, which serves for a whole variable or for some of its rows."""

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        """What to subtract from the variable, and the slots' new values."""
        raise NotImplementedError

    def _setting(self, value: Any, name: str) -> Tensor:
        return convert_to_tensor(self._call_if_callable(value), name=name)

    def _state(self, var: Variable) -> State:
        return {name: latest(slots[var]) for name, slots in self._slots.items() if var in slots}

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        step, state = self._rule(grad, **self._state(var))
        return group(var.assign_sub(step), [self.get_slot(var, name).assign(value) for name, value in state.items()])

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        if type(self)._apply_sparse is not _RowWiseOptimizer._apply_sparse:  # a subclass's own hook expects no repeats
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_sparse(with_totals(grad, var), var)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        rows = grad.indices
        step, state = self._rule(grad.values, **{name: gather(x, rows) for name, x in self._state(var).items()})
        updates = [scatter_update(self.get_slot(var, name), rows, value) for name, value in state.items()]
        return group(scatter_update(var, rows, gather(latest(var), rows) - step), updates)


def _like(grad: Tensor, *settings: Tensor) -> list[Tensor]:
    return [cast(setting, grad.dtype) for setting in settings]


class GradientDescentOptimizer(_RowWiseOptimizer):
    """Steps by `learning_rate * gradient`."""

    def __init__(self, learning_rate: TensorLike, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _prepare(self) -> None:
        self._learning_rate_tensor = self._setting(self._learning_rate, "learning_rate")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        return grad * cast(self._learning_rate_tensor, grad.dtype), {}

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        return scatter_sub(var, grad.indices, self._rule(grad.values)[0])


class MomentumOptimizer(_RowWiseOptimizer):
    """Steps along a decaying sum of the gradients."""

    def __init__(
        self,
        learning_rate: TensorLike,
        momentum: TensorLike,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self._name)

    def _prepare(self) -> None:
        self._learning_rate_tensor = self._setting(self._learning_rate, "learning_rate")
        self._momentum_tensor = self._setting(self._momentum, "momentum")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        rate, momentum = _like(grad, self._learning_rate_tensor, self._momentum_tensor)
        velocity = slots["momentum"] * momentum + grad
        direction = grad + velocity * momentum if self._use_nesterov else velocity
        return direction * rate, {"momentum": velocity}


class AdagradOptimizer(_RowWiseOptimizer):
    """Divides each step by the root of the sum of all squared gradients so far."""

    def __init__(
        self,
        learning_rate: TensorLike,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, but got {initial_accumulator_value}")
        super().__init__(use_locking, name)
        self._learning_rate, self._initial_accumulator_value = learning_rate, initial_accumulator_value

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accumulator", self._name)

    def _prepare(self) -> None:
        self._learning_rate_tensor = self._setting(self._learning_rate, "learning_rate")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        total = slots["accumulator"] + square(grad)
        return grad * cast(self._learning_rate_tensor, grad.dtype) / sqrt(total), {"accumulator": total}


class AdadeltaOptimizer(_RowWiseOptimizer):
    """Scales each step by the ratio of recent steps to recent gradients."""

    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        rho: TensorLike = 0.95,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._rho, self._epsilon = learning_rate, rho, epsilon

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "accum", self._name)
            self._zeros_slot(var, "accum_update", self._name)

    def _prepare(self) -> None:
        self._lr_t = self._setting(self._lr, "lr")
        self._rho_t = self._setting(self._rho, "rho")
        self._epsilon_t = self._setting(self._epsilon, "epsilon")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        rate, rho, epsilon = _like(grad, self._lr_t, self._rho_t, self._epsilon_t)
        accum = slots["accum"] * rho + square(grad) * (1 - rho)
        update = sqrt(slots["accum_update"] + epsilon) / sqrt(accum + epsilon) * grad
        return update * rate, {"accum": accum, "accum_update": slots["accum_update"] * rho + square(update) * (1 - rho)}


class RMSPropOptimizer(_RowWiseOptimizer):
    """Divides each step by the root mean square of recent gradients or, if `centered`, by their deviation."""

    def __init__(
        self,
        learning_rate: TensorLike,
        decay: TensorLike = 0.9,
        momentum: TensorLike = 0.0,
        epsilon: TensorLike = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._decay, self._momentum = learning_rate, decay, momentum
        self._epsilon, self._centered = epsilon, centered

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, 1, "rms", self._name)
            if self._centered:
                self._zeros_slot(var, "mg", self._name)
            self._zeros_slot(var, "momentum", self._name)

    def _prepare(self) -> None:
        self._learning_rate_tensor = self._setting(self._learning_rate, "learning_rate")
        self._decay_tensor = self._setting(self._decay, "decay")
        self._momentum_tensor = self._setting(self._momentum, "momentum")
        self._epsilon_tensor = self._setting(self._epsilon, "epsilon")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        rate, decay = _like(grad, self._learning_rate_tensor, self._decay_tensor)
        momentum, epsilon = _like(grad, self._momentum_tensor, self._epsilon_tensor)
        state = {"rms": _averaged(slots["rms"], square(grad), decay)}
        variance = state["rms"]
        if self._centered:
            state["mg"] = _averaged(slots["mg"], grad, decay)
            variance = maximum(variance - square(state["mg"]), 0)  # rounding can take it below zero
        state["momentum"] = slots["momentum"] * momentum + grad * rate / sqrt(variance + epsilon)
        return state["momentum"], state


class AdamOptimizer(_RowWiseOptimizer):
    """Kingma and Ba's Adam, with `epsilon` outside the bias correction. A sparse gradient moves every row."""

    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        beta1: TensorLike = 0.9,
        beta2: TensorLike = 0.999,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _create_slots(self, var_list: list[Variable]) -> None:
        self._create_non_slot_variable(self._beta1, "beta1_power", var_list[0])
        self._create_non_slot_variable(self._beta2, "beta2_power", var_list[0])
        for var in var_list:
            self._zeros_slot(var, "m", self._name)
            self._zeros_slot(var, "v", self._name)

    def _get_beta_accumulators(self) -> tuple[Variable, Variable]:
        return self._get_non_slot_variable("beta1_power"), self._get_non_slot_variable("beta2_power")

    def _prepare(self) -> None:
        self._lr_t = self._setting(self._lr, "learning_rate")
        self._beta1_t = self._setting(self._beta1, "beta1")
        self._beta2_t = self._setting(self._beta2, "beta2")
        self._epsilon_t = self._setting(self._epsilon, "epsilon")

    def _rule(self, grad: Tensor, **slots: Tensor) -> tuple[Tensor, State]:
        rate, beta1, beta2, epsilon = _like(grad, self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t)
        power1, power2 = _like(grad, *map(latest, self._get_beta_accumulators()))
        m, v = _averaged(slots["m"], grad, beta1), _averaged(slots["v"], square(grad), beta2)
        step = self._direction(grad, m, beta1) * (rate * sqrt(1 - power2) / (1 - power1)) / (sqrt(v) + epsilon)
        return step, {"m": m, "v": v}

    def _direction(self, grad: Tensor, m: Tensor, beta1: Tensor) -> Tensor:
        return m

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        if type(self)._apply_sparse is not AdamOptimizer._apply_sparse:
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_sparse(grad, var)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        return AdamOptimizer._apply_dense(self, unsorted_segment_sum(grad.values, grad.indices, shape(var)[0]), var)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        powers = zip(self._get_beta_accumulators(), (self._beta1_t, self._beta2_t))
        with control_dependencies(update_ops):
            return group([power.assign(latest(power) * beta) for power, beta in powers], name=name_scope)


class NadamOptimizer(AdamOptimizer):
    """Adam with Nesterov's momentum (Dozat, 2016)."""

    def _direction(self, grad: Tensor, m: Tensor, beta1: Tensor) -> Tensor:
        return _averaged(m, grad, beta1)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        """All the averages decay, but only the gradient's own rows move."""
        step, state = self._rule(unsorted_segment_sum(grad.values, grad.indices, shape(var)[0]), **self._state(var))
        updates = [self.get_slot(var, name).assign(value) for name, value in state.items()]
        return group(scatter_sub(var, grad.indices, gather(step, grad.indices)), updates)


class LazyAdamOptimizer(AdamOptimizer):
    """An Adam for which a sparse gradient moves only its own rows, and their averages."""

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        return _RowWiseOptimizer._apply_sparse(self, grad, var)


def _averaged(average: Tensor, value: Tensor, decay: Tensor) -> Tensor:
    return average + (value - average) * (1 - decay)
