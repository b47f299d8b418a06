"""Variables.

An op that takes a variable reads it: it sees the last update among its ancestors, else the value from before the run.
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
    name_scope,
)
from ..graph.conversion import graph_of
from ..graph.defaults import session_or_default
from .core import identity
from .updates import ASSIGN, assign, assign_add, assign_slice, assign_sub

__all__ = ["Variable", "is_variable_initialized"]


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
        vars(piece)["assign"] = functools.partial(assign_slice, self, key)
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
