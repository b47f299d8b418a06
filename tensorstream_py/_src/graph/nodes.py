"""The nodes and edges of a graph."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from ..base.dtypes import DType
from .defaults import session_or_default
from .hooks import METHODS
from .reports import Origin
from .sizes import StaticShape, may_equal, merge_shapes
from .tensor_shape import TensorShape
from .tensor_type import TensorType

if TYPE_CHECKING:
    from .graph import Graph
    from .op_type import OpType
    from .sides import Side

OP_TYPES: dict[str, OpType] = {}  # by TensorFlow's name; each adds itself
NOTEBOOK_LIMIT = 4000  # characters of LaTeX


class Operation:
    """One node. Its `id` is its place in the order of creation, so it exceeds those of its ancestors."""

    __slots__ = (
        "__weakref__",
        "attrs",
        "control_inputs",
        "definition",
        "derived_from",
        "device",
        "gradient_override",
        "graph",
        "id",
        "inputs",
        "name",
        "origin",
        "outputs",
        "side",
    )
    graph: Graph
    id: int
    name: str
    definition: OpType
    inputs: tuple[Tensor, ...]
    control_inputs: list[Operation]
    attrs: dict[str, Any]
    outputs: list[Tensor]
    device: str
    gradient_override: str | None
    origin: Origin
    side: Side | None  # the innermost branch in which it was built
    derived_from: Operation | None  # the op whose derivative, of any order, this is part of

    @property
    def type(self) -> str:
        return self.definition.name

    def values(self) -> tuple[Tensor, ...]:
        """The op's outputs."""
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        """The value of the attribute `name`. Raises `ValueError` if the op has none."""
        if name in self.attrs:
            return self.attrs[name]
        if (value := METHODS["describe"]("attribute", self, name)) is None:
            raise ValueError(f"Operation {self.name!r} has no attribute {name!r}")
        return value

    @property
    def node_def(self) -> Any:
        """This op as a `NodeDef`."""
        return METHODS["describe"]("node_def", self)

    @property
    def op_def(self) -> Any:
        """An `OpDef` with the name of the op's type, and those of its outputs."""
        return METHODS["describe"]("op_def", self)

    @property
    def traceback(self) -> list[tuple[str, int, str, str]]:
        """The file, line number, function and text of the script's line that built the op. No more is kept."""
        path, line = self.origin
        return [(path, line, "<unknown>", linecache.getline(path, line).strip())]

    @property
    def traceback_with_start_lines(self) -> list[tuple[Any, ...]]:
        """The `traceback`, in which the line's number also stands for that of its function."""
        return [(*frame, frame[1]) for frame in self.traceback]

    def colocation_groups(self) -> list[bytes]:
        """The op's own group: a session runs on one device, so no op is tied to another."""
        return [f"loc:@{self.name}".encode()]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run this op in `session`, or else in the default session."""
        session_or_default(session, f"Running {self.name!r}").run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"


def _operator(name: str, reflected: bool = False) -> Callable[..., Tensor]:
    def method(*operands: Any) -> Tensor:
        return METHODS[name](*(operands[::-1] if reflected else operands))

    return method


class Tensor:
    """One output of an operation. It has no value until a session runs it, and `==` is identity."""

    __array_ufunc__ = None  # so that NumPy leaves `array + tensor` to us

    def __init__(self, op: Operation, value_index: int, type: TensorType) -> None:
        self.op, self.value_index, self.type = op, value_index, type

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.type.shape)

    @property
    def operation(self) -> str:
        """The lowercase name on which derivative rules dispatch."""
        return self.op.definition.operation

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.op.inputs

    def get_shape(self) -> TensorShape:
        """The same as `shape`: what is known of the shape before a run."""
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Add `shape` to what is known of this tensor's shape. The two must be compatible."""
        self._refine(TensorShape(shape)._static())

    def _refine(self, shape: StaticShape) -> None:
        """Record that this tensor has `shape`."""
        if shape == self.type.shape:
            return
        if not may_equal(self.type.shape, shape):
            raise ValueError(f"{self.name!r} has shape {self.shape}, so it cannot have shape {TensorShape(shape)}")
        self.type = TensorType(self.dtype, merge_shapes(self.type.shape, shape), self.type.elements)

    def ref(self) -> Reference:
        """A key for this tensor in a set or a dict. The tensor itself is one too."""
        return Reference(self)

    experimental_ref = ref

    def consumers(self) -> list[Operation]:
        """The ops that take this tensor as an input."""
        return [op for op in self.graph.get_operations()[self.op.id :] if self in op.inputs]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """This tensor's value, computed in `session` or else in the default session."""
        return session_or_default(session, f"Evaluating {self.name!r}").run(self, feed_dict)

    def to_math(self, latex: bool = False) -> str:
        """The formula for this tensor, in terms of placeholders, variables and constants."""
        return METHODS["to_math"](self, latex)

    def _repr_latex_(self) -> str | None:
        """What a notebook shows, unless the formula is only a name, or too long to read."""
        latex = self.to_math(latex=True)
        return f"$\\displaystyle {latex}$" if self.inputs and len(latex) <= NOTEBOOK_LIMIT else None

    def breakpoint(self, callback: Callable[[Tensor, list[Any], Any], None] | None) -> Tensor:
        """Have each run that computes this tensor call `callback(tensor, inputs, result)`. None removes it."""
        if callback is not None and not callable(callback):
            raise TypeError(f"A breakpoint needs a function of (tensor, inputs, result), but got {callback!r}")
        if not self.op.definition.is_computed:
            raise ValueError(f"No run computes the {self.operation} {self.name!r}; put the breakpoint on an op")
        self.graph._breakpoints = {**self.graph._breakpoints, self: callback}
        return self

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", reflected=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __neg__, __abs__, __invert__ = _operator("neg"), _operator("abs"), _operator("invert")
    __getitem__ = _operator("getitem")

    def __iter__(self) -> Iterator[Tensor]:
        if not self.type.shape or not isinstance(self.type.shape[0], int):
            raise TypeError(f"Cannot iterate over {self.name!r} of shape {self.shape}; use tf.map_fn")
        return (self[index] for index in range(self.type.shape[0]))

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self.name!r} has no value yet, so it is not a Python bool; use tf.cond, or `is not None`")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise SymbolicTensorError(f"{self.name!r} has no value yet, so it is not a NumPy array; use Session.run")

    def __repr__(self) -> str:
        return f"<tf.{type(self).__name__} {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


@dataclass(frozen=True)
class Reference:
    """What `Tensor.ref` gives. Two are equal if they refer to one tensor."""

    _tensor: Tensor

    def deref(self) -> Tensor:
        """The tensor."""
        return self._tensor


class SymbolicTensorError(TypeError):
    """A tensor was found where values were needed."""


def ancestors(
    roots: Iterable[Operation], parents: Callable[[Operation], Iterable[Operation]], done: Container[Operation] = ()
) -> list[Operation]:
    """`roots` and all that `parents` leads to from them, short of those `done`, in order of creation."""
    found: set[Operation] = set()
    stack = list(roots)
    while stack:
        op = stack.pop()
        if op not in found and op not in done:
            found.add(op)
            stack += parents(op)
    return sorted(found, key=lambda op: op.id)
