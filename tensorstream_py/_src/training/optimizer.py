"""What all optimizers share. The methods with an underscore are TensorFlow's hooks for subclasses."""

from collections.abc import Callable, Iterable
from typing import Any

from ..autodiff.gradients import gradients
from ..base import nest
from ..graph import Graph, GraphKeys, Operation, Tensor, TensorLike, convert_to_tensor, get_default_graph, name_scope
from ..ops.arrays.gathering import IndexedSlices
from ..ops.core.basics import control_dependencies, ensure_like, group
from ..ops.state.updates import assign_add
from ..ops.state.variables import Variable
from .repeats import without_repeats
from .slots import create_filled_slot, create_slot

Gradient = Tensor | IndexedSlices


class Optimizer:
    """Turns gradients into updates. A subclass gives `_apply_dense`, and `_create_slots` if it keeps state.

    Every gradient sees the variables from before the step, so `gate_gradients` and `use_locking` change nothing.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("An optimizer needs a name")
        self._use_locking, self._name = use_locking, name
        self._slots: dict[str, dict[Tensor, Variable]] = {}
        self._non_slot_dict: dict[tuple[str, Graph | None], Variable] = {}

    def get_name(self) -> str:
        """The name that the optimizer's ops and slots are named after."""
        return self._name

    def minimize(
        self,
        loss: Tensor | Callable[[], Tensor],
        global_step: Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike = None,
    ) -> Operation:
        """An op that takes one step down `loss`, then adds one to `global_step`."""
        grads_and_vars = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        return self.apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Tensor | Callable[[], Tensor],
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: TensorLike = None,
    ) -> list[tuple[Any, Variable]]:
        """Each of `var_list`, by default the trainable variables, after its gradient or None."""
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be GATE_NONE, GATE_OP or GATE_GRAPH, but got {gate_gradients!r}")
        loss = convert_to_tensor(self._call_if_callable(loss))
        if not loss.dtype.is_floating:
            raise ValueError(f"The loss must be a float, but {loss.name!r} is {loss.dtype.name}")
        trainable = loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        variables = trainable if var_list is None else nest.flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize")
        return list(zip(gradients(loss, variables, grad_loss), variables))

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Variable | None = None, name: str | None = None
    ) -> Operation:
        """An op that updates each variable whose gradient is not None, then adds one to `global_step`."""
        given = list(grads_and_vars)
        if not given:
            raise ValueError("No variables provided")
        pairs = [(_checked(grad, var), var) for grad, var in given if grad is not None]
        if not pairs:
            raise ValueError(f"No gradients provided for any variable: {[var.name for _, var in given]}")
        with pairs[0][1].graph.as_default() as graph:
            with control_dependencies(None):
                self._create_slots([var for _, var in pairs])
            with name_scope(name, self._name) as scope:
                self._prepare()
                updates = [self._update(grad, var) for grad, var in pairs]
                done: Any = self._finish(updates, scope if global_step is None else "update")
                if global_step is not None:
                    with control_dependencies([done]):
                        done = assign_add(global_step, 1, name=scope)
        step = done.op if isinstance(done, Tensor) else done
        graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def _update(self, grad: Gradient, var: Variable) -> Any:
        with name_scope(f"update_{var.op.name}"):
            if isinstance(grad, IndexedSlices):
                if var.constraint is not None:
                    raise RuntimeError(f"{var.name!r} has a constraint, so it cannot take a sparse gradient")
                return self._apply_sparse_duplicate_indices(grad, var)
            update = self._apply_dense(grad, var)
            if var.constraint is None:
                return update
            with control_dependencies([update]):
                return var.assign(var.constraint(var))

    def get_slot(self, var: Tensor, name: str) -> Any:
        """The variable that this optimizer keeps for `var` under `name`, or None."""
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        """The sorted names that `get_slot` accepts, such as Adam's "m" and "v"."""
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """This optimizer's own variables in the default graph, by name."""
        own = [*self._non_slot_dict.values(), *(slot for slots in self._slots.values() for slot in slots.values())]
        return sorted((var for var in own if var.graph is get_default_graph()), key=lambda var: var.name)

    # What a subclass overrides

    def _create_slots(self, var_list: list[Variable]) -> None:
        """Make the variables that the optimizer keeps for itself."""

    def _prepare(self) -> None:
        """Make the tensors that all of a step's updates share."""

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        return self._resource_apply_dense(grad, var)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        return self._apply_sparse(without_repeats(grad), var)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        """The update for a gradient in which no index repeats."""
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _resource_apply_dense(self, grad: Tensor, handle: Variable) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_dense")

    def _resource_apply_sparse(self, grad: Tensor, handle: Variable, indices: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_sparse, which {handle.name!r} needs")

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        return group(update_ops, name=name_scope)

    # What a subclass calls

    def _slot_dict(self, slot_name: str) -> dict[Tensor, Variable]:
        return self._slots.setdefault(slot_name, {})

    def _slot(self, var: Variable, slot_name: str, create: Callable[[], Variable]) -> Variable:
        slots = self._slot_dict(slot_name)
        if var not in slots:
            slots[var] = create()
        return slots[var]

    def _filled_slot(self, var: Variable, value: float, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: create_filled_slot(var, value, op_name))

    def _zeros_slot(self, var: Variable, slot_name: str, op_name: str) -> Variable:
        return self._filled_slot(var, 0, slot_name, op_name)

    def _get_or_make_slot(self, var: Variable, val: TensorLike, slot_name: str, op_name: str) -> Variable:
        return self._slot(var, slot_name, lambda: create_slot(var, lambda: val, op_name))

    def _get_or_make_slot_with_initializer(
        self, var: Variable, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Variable:
        def initial_value() -> TensorLike:
            return initializer(shape, dtype=dtype) if callable(initializer) else initializer

        return self._slot(var, slot_name, lambda: create_slot(var, initial_value, op_name))

    def _create_non_slot_variable(self, initial_value: TensorLike, name: str, colocate_with: Variable) -> Variable:
        key = (name, colocate_with.graph)
        if key not in self._non_slot_dict:
            self._non_slot_dict[key] = Variable(initial_value, trainable=False, name=name)
        return self._non_slot_dict[key]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Any:
        return self._non_slot_dict.get((name, graph or get_default_graph()))

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param


def _checked(grad: Any, var: Any) -> Gradient:
    if not isinstance(var, Variable):
        raise TypeError(f"An optimizer updates variables, but got {var!r}")
    if not var.dtype.is_floating:
        raise ValueError(f"An optimizer updates floats, but {var.name!r} is {var.dtype.name}")
    if not isinstance(grad, (Tensor, IndexedSlices)):
        with var.graph.as_default():
            grad = convert_to_tensor(grad, var.dtype)
    if grad.dtype is not var.dtype:
        raise TypeError(f"The gradient {grad.name!r} is {grad.dtype.name}, but {var.name!r} is {var.dtype.name}")
    if isinstance(grad, IndexedSlices):
        return grad
    if not grad.shape.is_compatible_with(var.shape):
        raise ValueError(f"The gradient {grad.name!r} has shape {grad.shape}, but {var.name!r} has shape {var.shape}")
    return grad if grad.type.is_static else ensure_like(grad, var)  # or it might broadcast
