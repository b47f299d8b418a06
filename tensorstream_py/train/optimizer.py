"""What all optimizers share."""

from collections.abc import Iterable
from typing import Any

from ..autodiff.gradients import gradients
from ..graph import Operation, Tensor, convert_to_tensor, name_scope
from ..ops.core import control_dependencies, group
from ..ops.creation import zeros
from ..ops.variables import Variable, assign_add, trainable_variables


class Optimizer:
    def __init__(self, use_locking: bool, name: str) -> None:
        self._name = name
        self._slots: dict[str, dict[Variable, Variable]] = {}

    def minimize(self, loss: Tensor, global_step: Variable | None = None, var_list: Any = None) -> Operation:
        return self.apply_gradients(self.compute_gradients(loss, var_list), global_step)

    def compute_gradients(self, loss: Tensor, var_list: Any = None) -> list[tuple[Any, Variable]]:
        variables = trainable_variables() if var_list is None else list(var_list)
        return list(zip(gradients(loss, variables), variables))

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Variable | None = None) -> Operation:
        pairs = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        if not pairs:
            raise ValueError("No gradients provided for any variable")
        self._create_slots([var for _, var in pairs])
        with name_scope(self._name) as scope:
            done = self._finish([self._apply_dense(convert_to_tensor(grad), var) for grad, var in pairs], scope)
            if global_step is None:
                return done
            with control_dependencies([done]):
                return assign_add(global_step, 1).op

    def _zeros_slot(self, var: Variable, slot_name: str) -> None:
        slot = Variable(zeros(var.shape, var.dtype), trainable=False, name=f"{var.op.name}/{self._name}")
        self._slots.setdefault(slot_name, {})[var] = slot

    def _create_slots(self, var_list: list[Variable]) -> None:
        """Make the variables that the optimizer keeps for itself."""

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        raise NotImplementedError

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        return group(update_ops, name=name_scope)
