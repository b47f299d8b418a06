"""Variables, and the ops that update them.

An op that takes a variable reads it: it sees the last update among its ancestors, else the value from before the run.
The updates to one variable apply in the order in which they were built.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from .. import dtypes, ir
from ..graph import (
    GraphKeys,
    Operation,
    OpType,
    Site,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from ..graph.conversion import graph_of
from ..graph.defaults import session_or_default
from ..graph.sizes import merge_shapes
from ._shared import NUMBERS
from .coordinates import tensor_scatter_nd_update
from .core import group, identity
from .creation import range as count_to
from .joining import stack
from .selection import boolean_mask
from .shaping import broadcast_like, reshape, shape, size

__all__ = [
    *["Variable", "assign", "assign_add", "assign_sub"],
    *["all_variables", "global_variables", "local_variables", "trainable_variables", "is_variable_initialized"],
    *["global_variables_initializer", "local_variables_initializer", "variables_initializer"],
    *["initialize_all_variables", "initialize_local_variables", "initialize_variables", "moving_average_variables"],
    "report_uninitialized_variables",
]


class Variable(Tensor):
    """A tensor whose value each session keeps from one run to the next."""

    initial_value: Tensor
    initializer: Operation
    trainable: bool = False
    constraint: Callable[[Tensor], Tensor] | None = None

    def __init__(
        self,
        initial_value: TensorLike = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        *,
        dtype: Any = None,
        expected_shape: Any = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        use_resource: bool | None = None,
        shape: Any = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A Variable needs an initial_value")
        graph = graph_of([initial_value])
        # A variable belongs to no loop and waits for nothing, wherever it is first mentioned.
        with graph._scoped(control_inputs=(), loop_counters=()), name_scope(name, "Variable", [initial_value]) as scope:
            initial = initial_value() if callable(initial_value) else initial_value
            self.initial_value = convert_to_tensor(initial, dtype, "initial_value")
            if shape is None and validate_shape and not self.initial_value.type.is_static:
                raise ValueError(f"{scope[:-1]!r} needs an initial value of known shape, or validate_shape=False")
            declared = self.initial_value.shape if shape is None and validate_shape else TensorShape(shape)
            self._declare(self.initial_value.dtype, declared, scope)
            self.initializer = ASSIGN.build(self, self.initial_value, validate_shape=validate_shape, initializes=True)
        self.trainable, self.constraint = trainable is None or bool(trainable), constraint
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        graph.add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * self.trainable, self)

    def _declare(self, dtype: dtypes.DType, shape: TensorShape, name: str) -> None:
        op = VARIABLE.build(dtype=dtype, shape=shape, name=name)
        super().__init__(op, 0, op.outputs[0].type)
        op.outputs[0] = self

    def read_value(self) -> Tensor:
        """The value under the control dependencies now in force."""
        return identity(self, name="read")

    value = read_value

    def initialized_value(self) -> Tensor:
        """The value, or the initial value while there is none: safe to start another variable from."""
        with self.graph.control_dependencies(None):
            return INITIALIZED_VALUE(self)

    def eval(self, session: Any = None) -> Any:  # type: ignore[override]
        return super().eval(session=session)

    def load(self, value: Any, session: Any = None) -> None:
        """Set the value without adding an op."""
        session_or_default(session, f"Loading {self.name!r}")._load({self: value})

    def __getitem__(self, key: Any) -> Tensor:  # type: ignore[override]
        """A slice, which has an `assign` of its own."""
        piece = super().__getitem__(key)
        vars(piece)["assign"] = functools.partial(_assign_slice, self, key)
        return piece

    def assign(self, value: TensorLike, use_locking: bool = False, name: str | None = None) -> Tensor:
        return assign(self, value, name=name)

    def assign_add(self, delta: TensorLike, use_locking: bool = False, name: str | None = None) -> Tensor:
        return assign_add(self, delta, name=name)

    def assign_sub(self, delta: TensorLike, use_locking: bool = False, name: str | None = None) -> Tensor:
        return assign_sub(self, delta, name=name)


def _variable_type(*, dtype: dtypes.DType, shape: TensorShape) -> TensorType:
    return TensorType(dtype, shape._static())


# The compiler reads a variable for each op that takes it, so this has no lowering.
VARIABLE = OpType("VariableV2", _variable_type, operation="variable", differentiable=False)


def _named_variable(ref: Any) -> Tensor:
    """The variable that `ref` is, or that it is the result of updating."""
    while isinstance(ref, Tensor) and ref.op.definition.updates_variable:
        ref = ref.inputs[0]
    if not isinstance(ref, Tensor) or ref.operation != "variable":
        raise TypeError(f"Only a variable can be updated, but got {ref!r}")
    return ref


def update_type(name: str, infer: Callable[..., TensorType], update: Callable[..., ir.Value], **options: Any) -> OpType:
    """An op that replaces a variable by `update(site, variable, *inputs)`, and gives its new value."""

    def lower(site: Site, variable: Tensor, *inputs: ir.Value, **attrs: Any) -> ir.Value:
        value = update(site, variable, *inputs)
        site.write(variable, value)
        return value

    options = {"alike": slice(2), "variable": 0, "updates_variable": True, "differentiable": False, **options}
    return OpType(name, infer, lower, **options)


def apply_update(definition: OpType, ref: Any, *inputs: TensorLike, **attrs: Any) -> Tensor:
    variable = _named_variable(ref)
    with variable.graph.control_dependencies([] if ref is variable else [ref]):
        return definition(variable, *inputs, **attrs)


def _assign_type(
    ref: TensorType, value: TensorType, validate_shape: bool = True, initializes: bool = False
) -> TensorType:
    wanted = ref.shape if validate_shape or ref.is_static else None
    return TensorType(ref.dtype, merge_shapes(wanted, value.shape, "a value of the variable's shape"))


def _increment(sign: str) -> Callable[..., ir.Value]:
    def update(site: Site, variable: Tensor, value: ir.Value) -> ir.Value:
        merge_shapes((current := site.latest(variable)).shape, value.shape, "a value of the variable's shape")
        return ir.apply(sign, current, value)

    return update


ASSIGN = update_type("Assign", _assign_type, lambda site, variable, value: value)
ASSIGN_ADD = update_type("AssignAdd", _assign_type, _increment("add"), kinds=NUMBERS)
ASSIGN_SUB = update_type("AssignSub", _assign_type, _increment("sub"), kinds=NUMBERS)


def assign(
    ref: Any, value: TensorLike, validate_shape: bool | None = None, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Give a variable a new value, and return it. Runs never overlap, so every update is locked."""
    if isinstance(ref, Tensor) and "assign" in vars(ref):
        return vars(ref)["assign"](value, name=name)
    return apply_update(ASSIGN, ref, value, validate_shape=validate_shape is not False, name=name)


def _assign_slice(variable: Variable, key: Any, value: TensorLike, name: str | None = None) -> Tensor:
    with name_scope(name, "assign_slice", [variable]) as scope:
        positions = reshape(count_to(size(variable)), shape(variable))[key]
        updates = reshape(broadcast_like(convert_to_tensor(value, variable.dtype), positions), [-1])
        elements = tensor_scatter_nd_update(reshape(latest(variable), [-1]), reshape(positions, [-1, 1]), updates)
        return assign(variable, reshape(elements, shape(variable)), name=scope)


def latest(variable: Variable) -> Tensor:
    """The variable after every update that was built before this, so that two updates in one run lose neither."""
    return READ_LATEST(variable)


READ_LATEST = OpType(
    "ReadLatest",
    lambda variable: TensorType(variable.dtype, variable.shape),
    lambda site, variable: site.latest(variable),
    variable=0,
    differentiable=False,
)


def assign_add(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Tensor:
    return apply_update(ASSIGN_ADD, ref, value, name=name)


def assign_sub(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Tensor:
    return apply_update(ASSIGN_SUB, ref, value, name=name)


def _has_value(site: Site, variable: Tensor) -> bool:
    return site.is_updated(variable) or site.ask(lambda frame: frame.has_value(variable))


def is_variable_initialized(variable: Variable) -> Tensor:
    return IS_INITIALIZED(variable)


IS_INITIALIZED = OpType(
    "IsVariableInitialized",
    lambda variable: TensorType(dtypes.bool, ()),
    lambda site, variable: ir.full((), _has_value(site, variable), bool),
    variable=0,
    differentiable=False,
)


def _lower_initialized_value(site: Site, variable: Variable) -> ir.Value:
    return site.latest(variable) if _has_value(site, variable) else site.inline([variable.initial_value])[0]


INITIALIZED_VALUE = OpType(
    "InitializedValue", lambda variable: variable, _lower_initialized_value, variable=0, differentiable=False
)


def global_variables(scope: str | None = None) -> list[Variable]:
    return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    return get_default_graph().get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    return get_default_graph().get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str | None = "report_uninitialized_variables"
) -> Tensor:
    """The names of those that have no value yet."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with name_scope(name, "report_uninitialized_variables", variables):
        names = convert_to_tensor([variable.op.name for variable in variables], dtypes.string)
        return boolean_mask(names, ~stack(list(map(is_variable_initialized, variables)))) if variables else names


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    return group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())


all_variables = global_variables
initialize_variables = variables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer
