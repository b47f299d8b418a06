"""A graph: its operations, their names, its collections, and the scopes in force while it is built."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..base import nest
from . import defaults, reports
from .hooks import METHODS
from .nodes import Operation, Tensor
from .shortcuts import Shortcuts
from .sides import Side, is_enclosed
from .sizes import ShapeError

if TYPE_CHECKING:
    from .op_type import OpType


class Scopes(threading.local):
    """What a thread's `with` blocks give to the ops made inside them."""

    def __init__(self) -> None:
        self.name = ""  # empty, or ends in a slash
        self.control_inputs: tuple[Operation, ...] = ()
        self.device = ""
        self.gradient_overrides: Mapping[str, str] = {}
        self.origin: reports.Origin | None = None  # a derivative is blamed on the line that built its op
        self.derived_from: Operation | None = None
        self.side: Side | None = None  # of the innermost cond that is being built
        self.loop_counters: tuple[Tensor, ...] = ()  # of the loops whose bodies are being built


class Graph:
    """A set of operations that only grows."""

    building_function = False

    def __init__(self) -> None:
        self.seed: int | None = None
        self.finalized = False
        self._operations: list[Operation] = []
        self._by_name: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._collections: dict[Any, list[Any]] = {}
        self._attachments: dict[Callable[[], Any], Any] = {}
        self._breakpoints: Mapping[Tensor, Any] = {}  # replaced, never changed, so that sessions notice
        self._unfeedable: set[Tensor] = set()
        self._unfetchable: set[Operation] = set()
        self._shortcuts = Shortcuts()
        self._scopes = Scopes()
        self._lock = threading.RLock()

    def _add(self, definition: OpType, inputs: Sequence[Tensor], attrs: dict[str, Any], name: str) -> Operation:
        """Add an op under a name that `unique_name` gave out."""
        self._check_open()
        scopes = self._scopes
        origin = scopes.origin or reports.caller()
        try:
            if any(x.op.graph is not self for x in inputs):
                raise ShapeError("needs all its inputs from one graph")
            types = definition.output_types([x.type for x in inputs], attrs)
        except (ShapeError, TypeError) as error:
            message = reports.describe(definition, name, error, ((x, x.type) for x in inputs), origin)
            raise (TypeError if isinstance(error, TypeError) else ValueError)(message) from None
        op = Operation()
        op.graph, op.name, op.definition, op.inputs, op.attrs = self, name, definition, tuple(inputs), attrs
        op.control_inputs, op.device, op.origin = list(scopes.control_inputs), scopes.device, origin
        op.gradient_override, op.derived_from = scopes.gradient_overrides.get(definition.name), scopes.derived_from
        op.side = scopes.side
        op.outputs = [Tensor(op, index, output) for index, output in enumerate(types)]
        with self._lock:
            if self._by_name.setdefault(name, op) is not op:
                raise ValueError(f"The graph already has an operation named {name!r}")
            op.id = len(self._operations)
            self._operations.append(op)
        return op

    @property
    def version(self) -> int:
        """A number that grows with each op that is added."""
        return len(self._operations)

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        """This graph as a `GraphDef`, in TensorFlow's ops."""
        return METHODS["as_graph_def"](self, add_shapes)

    @property
    def graph_def_versions(self) -> Any:
        """The `VersionDef` that `as_graph_def` writes."""
        return METHODS["describe"]("versions")

    def prevent_feeding(self, tensor: Tensor) -> None:
        """Make it an error to feed `tensor`."""
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        """Whether `tensor` may be fed, as any may until `prevent_feeding`."""
        return tensor not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        """Make it an error to fetch `op` or its outputs."""
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Tensor | Operation) -> bool:
        """Whether it may be fetched, as any may until `prevent_fetching`."""
        return getattr(tensor_or_op, "op", tensor_or_op) not in self._unfetchable

    def switch_to_thread_local(self) -> None:
        """Does nothing: each thread has scopes of its own already."""

    def finalize(self) -> None:
        """Make the graph read-only: adding an op is an error from now on."""
        self.finalized = True

    def _check_open(self) -> None:
        if self.finalized:
            raise RuntimeError("The graph is finalized and cannot be modified")

    # Finding things

    def get_operations(self) -> list[Operation]:
        """The graph's ops, in the order in which they were made."""
        return list(self._operations)

    def get_operation_by_name(self, name: str) -> Operation:
        """The op with a name such as "dense/MatMul"."""
        if ":" in name and name not in self._by_name:
            raise ValueError(f"{name!r} names a tensor, not an operation")
        return self.as_graph_element(name)

    def get_tensor_by_name(self, name: str) -> Tensor:
        """The tensor with a name such as "dense/MatMul:0"."""
        if ":" not in name:
            raise ValueError(f"{name!r} names an operation; a tensor's name looks like '{name}:0'")
        return self.as_graph_element(name)

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The tensor or operation of this graph that `obj` is or names."""
        if isinstance(obj, (str, bytes)):
            obj = self._named(obj if isinstance(obj, str) else obj.decode())
        if not ((allow_tensor and isinstance(obj, Tensor)) or (allow_operation and isinstance(obj, Operation))):
            wanted = " or ".join(["a tensor"] * allow_tensor + ["an operation"] * allow_operation)
            raise TypeError(f"Expected {wanted}, or the name of one, but got {obj!r} of type {type(obj).__name__}")
        if obj.graph is not self:
            raise ValueError(f"{obj.name!r} belongs to another graph")
        return obj

    def _named(self, name: str) -> Tensor | Operation:
        if name in self._by_name:
            return self._by_name[name]
        op_name, _, index = name.rpartition(":")
        outputs = self._by_name[op_name].outputs if op_name in self._by_name else []
        if not index.isdecimal() or int(index) >= len(outputs):
            raise KeyError(f"The graph has nothing named {name!r}")
        return outputs[int(index)]

    # Collections

    @property
    def collections(self) -> list[Any]:
        return list(self._collections)

    def get_all_collection_keys(self) -> list[str]:
        """The names of the collections."""
        return [key for key in self._collections if isinstance(key, str)]

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The collection `name` itself: a change to the list changes the collection."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of a collection, or of those of its items whose names start with the pattern `scope`."""
        items = self._collections.get(name, [])
        return [item for item in items if scope is None or (hasattr(item, "name") and re.match(scope, item.name))]

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Append `value` to the collection `name`."""
        self._check_open()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        """Append `value` once to each collection in `names`."""
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def clear_collection(self, name: Any) -> None:
        """Remove the collection `name`."""
        self._check_open()
        self._collections.pop(name, None)

    # Scopes

    def as_default(self) -> contextlib.AbstractContextManager[Graph]:
        """A context in which new ops join this graph."""
        return defaults.graphs.holding(self)

    @contextlib.contextmanager
    def _scoped(self, **settings: Any) -> Iterator[Any]:
        """Change some of the `Scopes` for a while. Yields the name scope."""
        scopes = vars(self._scopes)
        before = {key: scopes[key] for key in settings}
        scopes.update(settings)
        try:
            yield scopes["name"]
        finally:
            scopes.update(before)

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` inside the current scope, with a number if it is taken. Case tells no two names apart."""
        wanted = unique = self._scopes.name + name
        with self._lock:
            count = self._name_counts.get(wanted.lower(), 0)
            while unique.lower() in self._name_counts:
                unique, count = f"{wanted}_{count}", count + 1
            if mark_as_used:
                self._name_counts[wanted.lower()] = max(count, 1)
                self._name_counts.setdefault(unique.lower(), 1)
        return unique

    def get_name_scope(self) -> str:
        """The name scope that is open now, without its final slash."""
        return self._scopes.name[:-1]

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        """Prefix names. One that ends in a slash reopens that very scope, and None goes back to the top."""
        return self._scoped(name=f"{self._full_name(name)}/" if name else "")

    def _full_name(self, name: str) -> str:
        if not isinstance(name, str):
            raise TypeError(f"A name must be a string, but got {name!r}")
        if not name.endswith("/"):
            return self.unique_name(name)
        self._name_counts.setdefault(name[:-1].lower(), 1)
        return name[:-1]

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[Any]:
        """Make new ops wait for `control_inputs`. None lifts those in force.

        An op that was built in a branch is waited for only if that branch is taken.
        """
        if control_inputs is None:
            return self._scoped(control_inputs=(), side=None)
        items = nest.flatten(list(control_inputs), expand_composites=True)
        elements = [self.as_graph_element(getattr(item, "op", item)) for item in items]
        ops = [element.op if isinstance(element, Tensor) else element for element in elements]
        if self._scopes.derived_from is None:  # A derivative shares the ops of a branch, behind the same predicate.
            ops = [METHODS["guarded"](op) if is_enclosed(op) else op for op in ops]
        return self._scoped(control_inputs=tuple(dict.fromkeys([*self._scopes.control_inputs, *ops])))

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[Any]:
        """Record a device on new ops. It places nothing: a session runs on one device."""
        return self._scoped(device=device_name_or_function if isinstance(device_name_or_function, str) else "")

    def container(self, container_name: str) -> contextlib.AbstractContextManager[str]:
        """A context without effect: each session keeps its own state, and shares none."""
        return contextlib.nullcontext(container_name)

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[Any]:
        """A context in which new ops get the device of `op`."""
        return self.device(getattr(op, "device", None))

    def gradient_override_map(self, op_type_map: Mapping[str, str]) -> contextlib.AbstractContextManager[Any]:
        """Differentiate new ops of the given types by the rules of other names."""
        return self._scoped(gradient_overrides={**self._scopes.gradient_overrides, **op_type_map})


_global_graph = Graph()


def get_default_graph() -> Graph:
    """The graph that new ops join: that of the innermost `as_default`, or else the global one."""
    return defaults.graphs.top or _global_graph


def reset_default_graph() -> None:
    """Replace the global default graph by an empty one."""
    global _global_graph
    if defaults.graphs.top is not None:
        raise AssertionError("reset_default_graph cannot be called inside `with graph.as_default()` or a session")
    _global_graph = Graph()
