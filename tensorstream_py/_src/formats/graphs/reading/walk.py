"""The walk over the nodes of a graph or a function, which builds ops under the nodes' names."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ....base.dtypes import float64
from ....graph import Operation, Tensor, TensorShape, building, get_default_graph
from ....graph.hooks import METHODS
from ....graph.sizes import may_equal
from ....ops.state.variables import Variable
from .. import attributes, wiring
from ..wiring import CONTROL, Port
from . import arrays, linalg, lists, networks, saving, state, vision
from .frames import without_frames
from .functions import Library
from .stand_ins import likely_dtypes, stand_in
from .switches import MERGES, SWITCHES, Guards

# Each takes a node's inputs by position and its attributes by keyword, and gives its outputs.
CONVERTERS: dict[str, Callable[..., Any]] = {
    **arrays.CONVERTERS,
    **linalg.CONVERTERS,
    **lists.CONVERTERS,
    **networks.CONVERTERS,
    **state.CONVERTERS,
    **vision.CONVERTERS,
}

_RESOURCE = 20  # the dtype of a variable's handle
_WITHOUT_EFFECT = {
    *["N", "allowed_devices", "container", "debug_name", "shared_name", "use_locking", "use_cudnn_on_gpu"],
    *["grad_a", "grad_b", "grad_x", "grad_y", "incompatible_shape_error", "validate_indices", "message"],
    *["config", "config_proto", "executor_type", "output_shapes", "parallel_iterations"],
    *["clear_after_read", "element_shape", "identical_element_shapes", "tensor_array_name"],
}

_OF_LOOP_GRADIENTS = {"Enter", "StackV2", "TensorArrayGradV3", "TensorListPopBack", "TensorListPushBack"}
_LOOP_GRADIENT_REMEDY = ". If this is TensorFlow's gradient of a loop, build a new one with tf.gradients or minimize"


class Walk:
    """Imports nodes into the default graph. `given` tensors take the place of some of their outputs."""

    def __init__(
        self,
        nodes: Mapping[str, Any],
        ports: Mapping[str, list[Port]],
        library: Library,
        given: Mapping[Port, Tensor | Operation],
    ) -> None:
        nodes, ports = without_frames(nodes, ports, library.functions)
        self._nodes, self._edges = nodes, wiring.forward_edges(nodes, ports)
        self._library, self._given = library, given
        self._graph = get_default_graph()
        self._guards = Guards(nodes, self._edges)
        self._variables: dict[str, Tensor] = {}  # by the names of the nodes that only pass them on
        self._direct: dict[Port, Tensor] = {}  # outputs that bypass their node's op
        self._reshaped: set[str] = set()  # the nodes for which the shapes that the file records may no longer hold
        self.ops: dict[str, Operation] = {}

    def run(self) -> None:
        names, is_call_reshaped = self._reserved_names(), self._library.is_reshaped
        for name, ports in self._edges.items():
            first_new = self._graph.version
            self._library.is_reshaped = is_call_reshaped or any(map(self._is_reshaped, ports))
            if self._library.is_reshaped:
                self._reshaped.add(name)
            self.ops[name] = self._import(self._nodes[name], names[name], first_new)
            self._guards.record(name, building.ops_since(self._graph, first_new))
        self._library.is_reshaped = is_call_reshaped

    def _is_reshaped(self, port: Port) -> bool:
        """Whether `port` may bring another shape than it did in the graph that was saved."""
        given, outputs = self._given.get(port), self.ops[port.node].outputs
        if not isinstance(given, Tensor) or port.number not in range(len(outputs)):  # a function's argument has none
            return port.number != CONTROL and port.node in self._reshaped
        original = outputs[port.number].shape
        return original.ndims is not None and not _is_within(given.shape, original)

    def _reserved_names(self) -> dict[str, str]:
        """Each node's name in the current scope, numbered if the graph has it. No op built on the way can take one."""
        free = {name: building.reserve_name(self._graph, name) for name in self._nodes}
        return {name: free[name] or self._graph.unique_name(name) for name in self._nodes}

    def output(self, port: Port) -> Tensor:
        if port in self._direct:
            return self._direct[port]
        outputs = self.ops[port.node].outputs if port.node in self.ops else []
        if port.number >= len(outputs):
            raise ValueError(f"{port.node!r} has no output {port.number}")
        return outputs[port.number]

    def value(self, port: Port) -> Any:
        """What a node that takes `port` gets."""
        if port in self._given:
            return self._given[port]
        return self._variables[port.node] if port.node in self._variables else self.output(port)

    # One node

    def _import(self, node: Any, name: str, first_new: int) -> Operation:
        taken = [port for port in self._edges[node.name] if port.number != CONTROL]
        awaited = [self._given.get(port, self.ops[port.node]) for port in self._edges[node.name] if port not in taken]
        inputs = [self._input(port, waits=bool(awaited)) for port in taken]
        awaited += [self.ops[port.node] for port in taken if port.node in self._variables]
        with (
            building.scoped(self._graph, name=f"{name}/", device=node.device),
            self._graph.control_dependencies(awaited),
        ):
            op = wiring.one_op(self._outputs(node, inputs), first_new)
        building.rename(op, name)
        if "_gradient_op_type" in node.attr and not _is_only_more_accurate(node, inputs):
            op.gradient_override = str(attributes.decode(node.attr["_gradient_op_type"]))
        if inputs and isinstance(inputs[0], Variable):
            self._note_use_of_variable(node, op, inputs[0])
        if node.name not in self._reshaped:
            _refine_shapes(op, node)
        return op

    def _input(self, port: Port, waits: bool) -> Tensor:
        x = self.value(port)
        # TensorFlow's "w/read" shares the variable's memory, so whatever waits for an update sees it.
        is_snapshot = x.operation == "identity" and x.op.name == f"{x.inputs[0].op.name}/read"
        return x.inputs[0] if waits and is_snapshot and isinstance(x.inputs[0], Variable) else x

    def _outputs(self, node: Any, inputs: list[Tensor]) -> Sequence[Tensor] | Operation:
        try:
            if node.op in (*SWITCHES, *MERGES):
                return (self._guards.switch if node.op in SWITCHES else self._guards.merge)(node.name, *inputs)
            if _is_only_more_accurate(node, inputs):
                self._direct.update((Port(node.name, number), x) for number, x in enumerate(inputs) if number)
                return inputs[:1]  # with one output, forward mode can pass through it
            if node.op in saving.OPS:
                return saving.build(node, inputs)
            converter = CONVERTERS.get(node.op) or self._library.converters.get(node.op)
            converter = converter or METHODS["converter_of_inputs"](node.op)
            if converter is None:
                remedy = _LOOP_GRADIENT_REMEDY if node.op in _OF_LOOP_GRADIENTS else ""
                raise NotImplementedError(f"the op {node.op} is unsupported{remedy}")
            result = converter(*inputs, **_arguments(node, converter))
            if node.op.endswith("While"):  # taking one of its results must not run the rest
                self._direct.update((Port(node.name, number), x) for number, x in enumerate(result))
            return [result] if isinstance(result, Tensor) else result
        except Exception as error:  # a file can hold anything, and a node that nothing needs must not stop the rest
            outputs = likely_dtypes(node, self._uses[node.name])
            return stand_in(node, inputs, outputs, f"cannot run here: {_first_line(error)}").outputs

    def _note_use_of_variable(self, node: Any, op: Operation, variable: Variable) -> None:
        passes_handle = node.op in ("Identity", *SWITCHES) and "T" in node.attr and node.attr["T"].type == _RESOURCE
        if passes_handle or node.op in ("RefSwitch", "RefIdentity"):
            self._variables[node.name] = variable
        elif op.type == "Assign" and node.name == f"{self._edges[node.name][0].node}/Assign":
            state.set_initializer(variable, op)

    @functools.cached_property
    def _uses(self) -> Mapping[str, list[tuple[int, Any, int]]]:
        uses = defaultdict(list)
        for name, ports in self._edges.items():
            for position, port in enumerate(ports):
                if port.number != CONTROL:
                    uses[port.node].append((port.number, self._nodes[name], position))
        return uses


def _arguments(node: Any, converter: Callable[..., Any]) -> dict[str, Any]:
    """The attributes that `converter` takes. Any other one that is set might change the result, so it is refused."""
    wanted, arguments = keywords_of(converter), {}
    for key, attr in node.attr.items():
        if key in wanted:
            arguments[key] = attributes.decode(attr)
        elif key.startswith("_") or key in _WITHOUT_EFFECT or attributes.holds_dtypes(attr):
            continue
        elif value := attributes.decode(attr):
            raise NotImplementedError(f"{node.op} with {key}={value!r} is unsupported")
    return arguments


def _is_only_more_accurate(node: Any, inputs: Sequence[Tensor]) -> bool:
    """Whether this is one of the custom gradients in which TensorFlow itself wraps float64 `tanh`, and `swish`.

    Their rules are Python, and so not in the file, but they are the true derivatives.
    """
    is_custom = "_gradient_op_type" in node.attr and node.attr["_gradient_op_type"].s.startswith(b"CustomGradient")
    if node.op != "IdentityN" or not is_custom or len(inputs) < 2:
        return False
    y, x = inputs[:2]
    if y.operation == "tanh":
        return y.inputs == (x,) and x.dtype is float64
    return y.operation == "mul" and y.inputs[0] is x and y.inputs[1].operation == "sigmoid"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")


def keywords_of(converter: Callable[..., Any]) -> Iterable[str]:
    code = getattr(inspect.unwrap(converter), "__code__", None)
    return code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()


def _is_within(shape: TensorShape, wider: TensorShape) -> bool:
    return shape.ndims == wider.ndims and all(b in (a, None) for a, b in zip(shape.as_list(), wider.as_list()))


def _refine_shapes(op: Operation, node: Any) -> None:
    """TensorFlow takes handles and lists for scalars, so a scalar shape tells nothing of what they are here."""
    for x, proto in zip(op.outputs, node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()):
        shape = attributes.to_shape(proto)
        if shape.ndims and may_equal(x.type.shape, building.static_shape(shape)):
            merged = x.shape.merge_with(shape)
            if x.type.rank is None or merged.as_list() != x.shape.as_list():  # else keep what is known of its unknowns
                x.set_shape(merged)
