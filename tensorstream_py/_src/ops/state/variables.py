"""Variables.

An op that takes a variable reads it: it sees the last update among its ancestors, else the value from before the run.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any

from ... import ir
from ...base import dtypes
from ...base.naming import named
from ...graph import (
    GraphKeys,
    Operation,
    OpType,
    Site,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    building,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from ...graph.conversion import graph_of
from ...graph.defaults import session_or_default
from ...graph.hooks import METHODS
from ..arrays.gathering import IndexedSlices, gather
from ..arrays.nd_indexing import gather_nd
from ..core.basics import identity
from . import combining, scatters
from .updates import ASSIGN, assign, assign_add, assign_slice, assign_sub, count_up_to


class VariableAggregation(enum.Enum):
    """How replicas of a variable would combine their updates. A session has only one, so it has no effect."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class VariableSynchronization(enum.Enum):
    """When replicas of a variable would be brought in step. `ON_READ` makes a variable untrainable by default."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


def is_trainable(trainable: bool | None, synchronization: VariableSynchronization | None) -> bool:
    return synchronization is not VariableSynchronization.ON_READ if trainable is None else bool(trainable)


def _by_slices(scatter: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(
        self: Variable, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        return scatter(self, sparse_delta.indices, sparse_delta.values, name=name)

    return named(method, scatter.__name__, f"`tf.{scatter.__name__}` with the indices and values of `sparse_delta`.")


class Variable(Tensor):
    """A tensor whose value each session keeps from one run to the next."""

    initial_value: Tensor
    initializer: Operation
    trainable: bool = False
    constraint: Callable[[Tensor], Tensor] | None = None
    synchronization = VariableSynchronization.AUTO
    aggregation = VariableAggregation.NONE

    def __init__(
        self,
        initial_value: TensorLike = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization | None = None,
        aggregation: VariableAggregation | None = None,
        shape: Any = None,
    ) -> None:
        if variable_def is not None or import_scope is not None:
            raise NotImplementedError("variable_def and import_scope are unsupported; use tf.train.import_meta_graph")
        if initial_value is None:
            raise ValueError("A Variable needs an initial_value")
        graph = graph_of([initial_value])
        # A variable belongs to no loop and waits for nothing, wherever it is first mentioned.
        with (
            building.lifted(graph),
            name_scope(name, "Variable", [initial_value]) as scope,
        ):
            initial = initial_value() if callable(initial_value) else initial_value
            self.initial_value = convert_to_tensor(initial, dtype, "initial_value")
            if shape is None and validate_shape and not self.initial_value.type.is_static:
                raise ValueError(f"{scope[:-1]!r} needs an initial value of known shape, or validate_shape=False")
            declared = self.initial_value.shape if shape is None and validate_shape else TensorShape(shape)
            self._declare(self.initial_value.dtype, declared, scope)
            self.initializer = ASSIGN.build(self, self.initial_value, validate_shape=validate_shape, initializes=True)
        self.trainable, self.constraint = is_trainable(trainable, synchronization), constraint
        self.synchronization = synchronization or self.synchronization
        self.aggregation = aggregation or self.aggregation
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
        """The variable's value in `session`, or else in the default session."""
        return super().eval(session=session)

    def load(self, value: Any, session: Any = None) -> None:
        """Set the value without adding an op."""
        session_or_default(session, f"Loading {self.name!r}")._load({self: value})

    def __getitem__(self, key: Any) -> Tensor:  # type: ignore[override]
        """A slice, which has an `assign` of its own."""
        piece = super().__getitem__(key)
        vars(piece)["assign"] = functools.partial(assign_slice, self, key)
        return piece

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """An update that sets this variable to `value`: a tensor of the new value, or without `read_value` an op."""
        return _value_or_op(assign(self, value, name=name), read_value)

    def assign_add(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Like `assign`, but the update adds `delta`."""
        return _value_or_op(assign_add(self, delta, name=name), read_value)

    def assign_sub(
        self, delta: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Like `assign`, but the update subtracts `delta`."""
        return _value_or_op(assign_sub(self, delta, name=name), read_value)

    def count_up_to(self, limit: int) -> Tensor:
        """An update that adds one and gives the value before. It raises `OutOfRangeError` once that is `limit`."""
        return count_up_to(self, limit)

    scatter_update, scatter_add = _by_slices(scatters.scatter_update), _by_slices(scatters.scatter_add)
    scatter_sub, scatter_mul = _by_slices(scatters.scatter_sub), _by_slices(combining.scatter_mul)
    scatter_div, scatter_max = _by_slices(combining.scatter_div), _by_slices(combining.scatter_max)
    scatter_min, batch_scatter_update = _by_slices(combining.scatter_min), _by_slices(combining.batch_scatter_update)

    def scatter_nd_update(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Tensor:
        """An update that replaces the slices at the coordinates `indices`."""
        return scatters.scatter_nd_update(self, indices, updates, name=name)

    def scatter_nd_add(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Tensor:
        """An update that adds to the slices at the coordinates `indices`."""
        return scatters.scatter_nd_add(self, indices, updates, name=name)

    def scatter_nd_sub(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Tensor:
        """An update that subtracts from the slices at the coordinates `indices`."""
        return scatters.scatter_nd_sub(self, indices, updates, name=name)

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The rows `indices`."""
        return gather(self, indices, name=name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The slices at the coordinates `indices`."""
        return gather_nd(self, indices, name)

    def to_proto(self, export_scope: str | None = None) -> Any:
        """This variable as a `VariableDef`, or None if it is outside `export_scope`."""
        return METHODS["describe"]("variable_def", self, export_scope)

    @staticmethod
    def from_proto(variable_def: Any, import_scope: str | None = None) -> Variable:
        """The variable of the default graph that a `VariableDef` describes."""
        prefix = f"{import_scope}/" if import_scope else ""
        return get_default_graph().get_tensor_by_name(prefix + variable_def.variable_name)  # type: ignore[return-value]


def _value_or_op(update: Tensor, read_value: bool) -> Tensor | Operation:
    return update if read_value else update.op


def _variable_type(*, dtype: dtypes.DType, shape: TensorShape) -> TensorType:
    return TensorType(dtype, building.static_shape(shape))


# The compiler reads a variable for each op that takes it, so this has no lowering.
VARIABLE = OpType(
    "VariableV2", _variable_type, operation="variable", differentiable=False, is_source=True, is_computed=False
)


def _has_value(site: Site, variable: Tensor) -> bool:
    return site.is_updated(variable) or site.ask(lambda frame: frame.has_value(variable))


def is_variable_initialized(variable: Variable) -> Tensor:
    """A bool scalar that tells whether `variable` has a value in the session."""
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
