"""The writer of the nodes of one graph or function."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ....base import dtypes
from ....graph import Graph, Operation, Tensor, TensorType
from ....graph.nodes import ancestors
from ....ops.core.basics import PLACEHOLDER
from ... import protos
from .. import attributes
from ..signatures import OURS_ALONE, SIGNATURES, Signature, spread
from ..wiring import one_op
from . import control_flow, convolutions, effects, inputs as of_inputs, linalg, networks, rewrites
from .raw import RAW

REWRITES = {
    **rewrites.REWRITES,
    **linalg.REWRITES,
    **networks.REWRITES,
    **convolutions.REWRITES,
    **effects.REWRITES,
    **of_inputs.REWRITES,
}
CONTROL_FLOW = {"If": control_flow.write_cond, "While": control_flow.write_loop}

# These call Python or MPI, which a file cannot hold.
REFUSED = {"PyFunc", "EncodeJpeg", "HorovodAllgather", "HorovodAllreduce", "HorovodBroadcast"}
REFUSED |= {"AudioSummaryV2", "RegexReplace", "WithinLimit"}  # written in Python too

PRODUCER = 134  # the GraphDef version of TensorFlow 1.15
_TENSORFLOW_DEVICE = re.compile(r"/|[cg]pu", re.IGNORECASE)


class Writer:
    """Appends to `nodes`. `library` collects the functions that they call, by name."""

    def __init__(self, nodes: Any, library: dict[str, Any], taken: Iterable[str], in_function: bool = False) -> None:
        self._nodes, self.library, self._taken, self._in_function = nodes, library, set(taken), in_function
        self.edges: dict[Tensor, str] = {}  # how nodes refer to each tensor, whatever graph it is from
        self.written: dict[Operation, Any] = {}  # the node with each op's name

    def function(self, nodes: Any, taken: Iterable[str]) -> Writer:
        return Writer(nodes, self.library, taken, in_function=True)

    def add(self, op: Operation, name: str | None = None, waits: Sequence[str] = ()) -> None:
        """Write nodes for `op`, of which the last has its name and its outputs."""
        name = name or op.name
        # What a subgraph awaits outside itself is awaited by the op that owns it.
        waits = [*waits, *(f"^{self.written[other].name}" for other in op.control_inputs if other in self.written)]
        inputs = list(op.inputs)
        if op.type == "InitializedValue":
            inputs.append(getattr(inputs[0], "initial_value", inputs[0]))
        if op.definition is RAW or "node" in op.attrs:
            final = self._write(op, name, waits)
        elif op.type in CONTROL_FLOW:
            final = self._finish(*CONTROL_FLOW[op.type](self, op), name, waits)
        else:
            final = self._rewritten(op, inputs, name, waits)
        self.written[op] = node = self.written[final]
        is_gathered = op.type == "While" and final.type == "IdentityN"  # taking one result must not need the rest
        for x, result in zip(op.outputs, final.inputs if is_gathered else final.outputs):
            self.edges.setdefault(x, self.edges[result])
        if op.gradient_override:
            node.attr["_gradient_op_type"].s = op.gradient_override.encode()
        if _TENSORFLOW_DEVICE.match(op.device):
            node.device = op.device

    def _rewritten(self, op: Operation, inputs: Sequence[Tensor], name: str, waits: Sequence[str]) -> Operation:
        if op.type in REWRITES:
            final = self._finish(functools.partial(_rewrite, op), inputs, name, waits)
            return final or self._write(op, name, waits)
        if op.type in SIGNATURES and op.type not in REFUSED:
            return self._write(op, name, waits)
        return self._finish(functools.partial(_refusal, op), inputs, name, waits)

    def compute(self, function: Callable[..., Any], inputs: Sequence[Tensor], name: str) -> Any:
        """Write what `function` builds from `inputs`, under a new name like `name`, and give its results."""
        return self._finish(function, inputs, self._unique(name), ()).outputs

    def _finish(self, function: Callable[..., Any], inputs: Sequence[Tensor], name: str, waits: Any) -> Any:
        """Build `function` in a graph of its own, and write that. Gives the op that gets `name`."""
        with Graph().as_default():
            proxies = [self._proxy(x) for x in inputs]
            results = function(*proxies)
            if results is None:
                return None
            final = one_op([results] if isinstance(results, Tensor) else results, first_new=len(proxies))
        needed = ancestors(
            [final], lambda op: [*(x.op for x in op.inputs), *op.control_inputs], {x.op for x in proxies}
        )
        for op in needed:
            self.add(op, name if op is final else self._unique(f"{name}/{op.name}"), waits)
        return final

    def _proxy(self, x: Tensor) -> Tensor:
        proxy = PLACEHOLDER(dtype=x.dtype, shape=x.shape, name="input")
        proxy.type = TensorType(x.dtype, x.type.shape, x.type.elements)
        self.edges[proxy] = self.edges[x]
        return proxy

    def _unique(self, wanted: str) -> str:
        name, count = wanted, 0
        while name in self._taken:
            name = f"{wanted}_{(count := count + 1)}"
        self._taken.add(name)
        return name

    def _write(self, op: Operation, name: str, waits: Sequence[str]) -> Operation:
        node = self.written[op] = self._nodes.add(name=name)
        node.input.extend([*(self.edges[x] for x in op.inputs), *dict.fromkeys(waits)])
        node.op, attrs = (op.attrs["op"], op.attrs["attrs"]) if op.definition is RAW else (op.type, op.attrs)
        signature = SIGNATURES.get(node.op, Signature((), {}))
        if "node" in op.attrs:  # It was imported but is unsupported, so it goes back as it came.
            attrs = {key: attr for key, attr in op.attrs["node"].attr.items() if key != "_class"}
        else:
            attrs = {**_type_attributes(signature, op), **attrs}
        for key, value in attrs.items():
            node.attr[key].CopyFrom(attributes.encode(value))
        names = list(signature.outputs) or ["output"]
        for number, x in enumerate(op.outputs):
            if not self._in_function:
                self.edges[x] = f"{name}:{number}" if number or ":" in name or name.startswith("^") else name
            elif len(names) > 1:
                self.edges[x] = f"{name}:{names[number]}:0"
            else:
                self.edges[x] = f"{name}:{names[0]}:{number}"
        return op


def _type_attributes(signature: Signature, op: Operation) -> dict[str, Any]:
    attrs: dict[str, Any] = {}
    for arguments, tensors in [(signature.inputs, op.inputs), (tuple(signature.outputs.values()), op.outputs)]:
        keys = spread(arguments, len(tensors))
        for argument in arguments:
            found = [x.dtype for key, x in zip(keys, tensors) if key == argument]
            if (key := argument.rstrip("*+")) not in dtypes.NAMES:
                attrs[key] = found if argument.endswith("+") else next(iter(found), attrs.get(key))
            if argument.endswith("*") and tensors is op.inputs:
                attrs["N"] = len(found)
    return attrs


def _rewrite(op: Operation, *inputs: Tensor) -> Any:
    try:
        return REWRITES[op.type](*inputs, **op.attrs)
    except ValueError:  # as where it needs a rank that is unknown; one op must not keep a model from being saved
        return _refusal(op, *inputs)


def _refusal(op: Operation, *inputs: Tensor) -> Operation:
    """A call to Python that nothing answers. The graph still opens everywhere, and only running this op fails."""
    attrs = {"token": f"tensorstream_py cannot export {op.type}"}
    if op.type in OURS_ALONE:
        attrs |= {"_tensorstream_op": op.type, "_settings": json.dumps(op.attrs, default=int)}
    return RAW.build(*inputs, op="PyFunc", outputs=[x.dtype for x in op.outputs], attrs=attrs)


def graph_to_proto(graph: Graph, add_shapes: bool = False) -> Any:
    """Every op of `graph`, under TensorFlow's types."""
    graph_def, ops = protos.GraphDef(versions={"producer": PRODUCER}), graph.get_operations()
    writer = Writer(graph_def.node, {}, taken=(op.name for op in ops))
    for op in ops:
        writer.add(op)
        if add_shapes and op.outputs and op.type != "InitializedValue":
            writer.written[op].attr["_output_shapes"].CopyFrom(attributes.encode([x.shape for x in op.outputs]))
    if writer.library:
        graph_def.library.function.extend(writer.library.values())
    return graph_def
