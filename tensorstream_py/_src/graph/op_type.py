"""What defines a type of op: its type rule, its lowering, and what differentiation may assume of it."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .. import ir
from ..base import dtypes
from .conversion import TensorLike, constant, convert_to_tensor, first_tensor, graph_of
from .hooks import METHODS
from .nodes import OP_TYPES, Operation, Tensor
from .sides import is_enclosed
from .subgraphs import Loop, Subgraph
from .tensor_type import ELEMENTS_LIMIT, TensorType

_KIND_NAMES = {"f": "floats", "c": "complex numbers", "i": "integers", "b": "bools", "O": "strings"}


class Site(Protocol):
    """The op being lowered, with every size known, and what its lowering may ask of the compiler."""

    op: Operation

    @property
    def shape(self) -> ir.Shape:
        """Of the first output."""

    @property
    def shapes(self) -> list[ir.Shape]:
        """Of every output."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the first output."""

    def require(self, condition: ir.Value, reason: str, culprit: ir.Value | None = None) -> None:
        """Fail the run unless all of `condition` holds. `{}` in `reason` is the element of `culprit` where it fails."""

    def observe(self, values: Sequence[ir.Value], callback: Callable[..., None]) -> None:
        """Call back with the arrays of `values` once they are computed, before any variable changes."""

    def demand(self, value: ir.Value) -> np.ndarray:
        """The elements of a small value. This ends a stage, and what follows is compiled for each answer."""

    def demand_sizes(self, value: ir.Value) -> list[int]:
        """Like `demand`, for integers that will serve as sizes. What follows is compiled once for all of them."""

    def ask(self, question: Callable[[Any], Hashable]) -> Any:
        """Like `demand`, for a fact about the run's `Frame`."""

    def on_host(self, function: Callable[..., Any], *values: ir.Value) -> list[ir.Value]:
        """The op's outputs, where `function` gives a list of their arrays from those of `values`. This ends a stage."""

    def random_key(self) -> ir.Value:
        """A uint64 scalar that follows from the op's `seed` attribute, and is new in each run."""

    def latest(self, variable: Tensor) -> ir.Value:
        """The variable after all the updates that this run has made so far."""

    def is_updated(self, variable: Tensor) -> bool:
        """Whether this run has updated the variable so far."""

    def write(self, variable: Tensor, value: ir.Value) -> None:
        """Make `value` the variable's next version."""

    def inline(self, results: Sequence[Tensor]) -> list[ir.Value]:
        """Lower `results` and their ancestors here, as a branch does once it is taken."""

    def choose(self, pred: ir.Value, then: Subgraph, otherwise: Subgraph) -> list[ir.Value]:
        """The results of the side that `pred` picks. Only that side's ops have an effect, or can fail."""

    def repeat(self, loop: Loop, inputs: Sequence[ir.Value]) -> list[ir.Value | None]:
        """Have the host drive a loop."""


class Linearity(enum.Enum):
    """How an op depends on its differentiable inputs. Either way, the op itself computes its tangent."""

    JOINT = enum.auto()  # linear in all of them together, as concat is
    SEPARATE = enum.auto()  # linear in each while the others stay fixed, as matmul is


class Role(enum.Enum):
    """What an op needs of one of its inputs. `OpType` describes each."""

    VALUE = enum.auto()
    STATIC = enum.auto()
    SHAPE_ONLY = enum.auto()
    VARIABLE = enum.auto()
    LAZY = enum.auto()


@dataclass(eq=False)
class OpType:
    """A type of op. Calling it adds one to the graph of its inputs; keywords other than `name` are attributes.

    `infer(*types, **attrs)` gives the type of the output, or a list of them. It runs while the graph is built, and
    again when every size is known. It raises `ShapeError` or `TypeError` with a reason that starts "needs".

    `lower(site, *values, **attrs)` gives the outputs in primitives. An op has none if `infer` finds all its elements,
    or if `host(*arrays, **attrs)` computes it outside the evaluator.
    """

    name: str  # TensorFlow's
    infer: Callable[..., Any]
    lower: Callable[..., Any] | None = None
    host: Callable[..., Any] | None = None
    collective: bool = False  # a host op that all ranks run together, and so in one order
    operation: str = ""  # what rules dispatch on; by default, the name in snake case
    alike: slice | None = None  # the inputs that share one dtype
    kinds: str = "fiubcO"  # the NumPy kinds that this dtype may have
    static: Sequence[int] = ()  # inputs whose elements decide sizes; `lower` gets them as tuples
    shape_only: Sequence[int] = ()  # inputs whose elements do not matter
    variable: int | None = None  # the input that names a variable instead of reading it; `lower` gets the variable
    updates_variable: bool = False
    lazy: slice | None = None  # inputs that only the op's subgraphs read; `lower` does not get them
    differentiable: bool = True
    elementwise: bool = False  # inputs broadcast, and each output element depends on its own input elements alone
    linear: Linearity | None = None
    # Given (op, input number, axis): the output axis along which element i depends only on element i along that
    # input's axis, and which is as long. None if the op mixes or moves elements along it. Ranks are known.
    keeps_axis: Callable[[Operation, int, int], int | None] | None = None
    # It only moves, repeats or adds up elements, and so does its rule, which can therefore move a gradient's mask too.
    rearranges: bool = False
    adds_up: bool = False  # likewise, but its rule takes only numbers, so it moves a mask as zeros and ones
    discards: bool = False  # it may pass over some elements, as a slice does, and so starts a mask
    # It is elementwise, and a sum or a product of its differentiable inputs, so their zeros tell where it is zero.
    keeps_zeros: bool = False
    # Given the op: whether its slope can be infinite where its value is finite, as that of sqrt is at 0.
    has_vertical_points: Callable[[Operation], bool] = lambda op: False
    # Given the op: whether its slope is as large as its value, however large that is.
    grows_exponentially: Callable[[Operation], bool] = lambda op: False
    returns_input: bool = False  # the result is always the first input, so a formula leaves the op out
    returns_input_if_same_shape: bool = False  # likewise, but only if the result has that input's shape
    is_source: bool = False  # it stands for a value that the user gives, so a formula calls it by its name
    is_computed: bool = True  # False if its value can only come from a feed or from the session's state
    # Given complex inputs and the attributes, the result in other ops. `ops/math/complex_arithmetic.py` sets it.
    on_complex: Callable[..., Tensor] | None = None

    def __post_init__(self) -> None:
        self.operation = self.operation or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).lower()
        assert OP_TYPES.setdefault(self.name, self) is self, f"{self.name} is defined twice"

    def __call__(self, *inputs: TensorLike, name: str | None = None, **attrs: Any) -> Tensor:
        return self.build(*inputs, name=name, **attrs).outputs[0]

    def build(self, *inputs: TensorLike, name: str | None = None, **attrs: Any) -> Operation:
        graph = graph_of(inputs)
        name = graph._full_name(name or self.name)
        if graph._scopes.control_inputs or not all(isinstance(x, Tensor) for x in inputs):
            with graph.as_default(), graph._scoped(name=f"{name}/"):
                inputs = self._converted(inputs)
        if any(_is_update_in_a_branch(x) for x in inputs) and graph._scopes.derived_from is None:
            inputs = tuple(METHODS["guarded"](x) if _is_update_in_a_branch(x) else x for x in inputs)
        if self.on_complex and self._takes_complex(inputs, attrs):
            with graph.as_default(), graph._scoped(name=f"{name}/"):
                return graph._add(OP_TYPES["Identity"], [self.on_complex(*inputs, **attrs)], {}, name)
        return graph._shortcuts.offered(graph._add(self, inputs, attrs, name))

    def _takes_complex(self, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> bool:
        """Inputs of different dtypes are left for the type rule to refuse."""
        if not any(x.type.dtype.is_complex for x in inputs):
            return getattr(attrs.get("dtype"), "is_complex", False)
        return not self.alike or len({x.dtype for x in inputs[self.alike]}) == 1

    def _converted(self, inputs: Sequence[TensorLike]) -> tuple[Tensor, ...]:
        alike = range(len(inputs))[self.alike] if self.alike else range(0)
        leader = first_tensor(inputs[index] for index in alike)
        dtype, tensors = getattr(leader, "dtype", None), []
        for index, (x, role) in enumerate(zip(inputs, self.roles(len(inputs)))):
            if isinstance(x, Tensor):
                reads_variable = x.operation == "variable" and role is Role.VALUE and self.name != "Identity"
                if reads_variable and x.graph._scopes.control_inputs:
                    x = OP_TYPES["Identity"](x, name="read")  # so that the op's derivative sees the same version
            elif index in alike:
                x = convert_to_tensor(x, dtype)
                dtype = x.dtype
            elif role is Role.STATIC and isinstance(x, (list, tuple, range)) and not x:
                x = constant([], dtypes.int32)
            else:
                x = convert_to_tensor(x)
            tensors.append(x)
        return tuple(tensors)

    @functools.cache  # noqa: B019 (op types live for ever)
    def roles(self, count: int) -> tuple[Role, ...]:
        """The role of each of `count` inputs."""
        roles = [Role.VALUE] * count
        for role, positions in {
            Role.STATIC: self.static,
            Role.SHAPE_ONLY: self.shape_only,
            Role.VARIABLE: [] if self.variable is None else [self.variable],
            Role.LAZY: range(count)[self.lazy] if self.lazy else [],
        }.items():
            for position in positions:
                roles[position] = role
        return tuple(roles)

    def output_types(self, types: Sequence[TensorType], attrs: dict[str, Any]) -> list[TensorType]:
        if self.alike and (alike := types[self.alike]):
            dtype = alike[0].dtype
            for other in alike:
                if other.dtype is not dtype:
                    raise TypeError(f"needs inputs of one dtype, but got {dtype.name} and {other.dtype.name}")
            if dtype.numpy.kind not in self.kinds:
                wanted = " or ".join(_KIND_NAMES[kind] for kind in self.kinds if kind in _KIND_NAMES)
                raise TypeError(f"needs {wanted}, but got {dtype.name}")
        outputs = self.infer(*types, **attrs)
        return [outputs] if isinstance(outputs, TensorType) else list(outputs)


def _constant_type(*, value: np.ndarray) -> TensorType:
    describes_sizes = value.dtype.kind in "fi" and value.size <= ELEMENTS_LIMIT
    return TensorType(dtypes.as_dtype(value.dtype), value.shape, value.ravel().tolist() if describes_sizes else None)


def _lower_constant(site: Site, *, value: np.ndarray) -> ir.Value:
    if value.size and not any(value.strides):
        return ir.broadcast(ir.constant(np.array(value.flat[0], value.dtype)), value.shape)
    return ir.constant(value)


CONST = OpType("Const", _constant_type, _lower_constant, differentiable=False, is_source=True)


def _is_update_in_a_branch(x: Any) -> bool:
    """Whether an op that is built now may take `x` only if the branch that made it is taken."""
    side = x.graph._scopes.side  # a complete one while a guard is built
    return is_enclosed(x.op) and x.op.definition.updates_variable and not (side and side.is_complete)
