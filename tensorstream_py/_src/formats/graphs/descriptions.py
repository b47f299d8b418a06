"""Single ops, shapes and variables as TensorFlow's protocol buffers, for scripts that look inside a graph."""

from typing import Any

from ...graph import Operation, TensorShape
from .. import protos
from . import attributes
from .signatures import SIGNATURES, Signature
from .writing.writer import PRODUCER, Writer


def node_def(op: Operation) -> Any:
    """The node that has the name of `op` in its graph's `GraphDef`, but with the op's own inputs."""
    writer = Writer(protos.GraphDef().node, {}, taken=[op.name])
    inputs = [x.name.removesuffix(":0") for x in op.inputs]
    writer.edges.update(zip(op.inputs, inputs))
    if op.type == "InitializedValue":
        start = getattr(op.inputs[0], "initial_value", op.inputs[0])
        writer.edges[start] = start.name
    writer.add(op)
    node = writer.written[op]
    node.input[:] = [*inputs, *(f"^{other.name}" for other in op.control_inputs)]
    return node


def attribute(op: Operation, name: str) -> Any:
    """An attribute that `op` has only in TensorFlow, such as its dtype "T"; or None."""
    attrs = node_def(op).attr
    return attributes.decode(attrs[name]) if name in attrs else None


def op_def(op: Operation) -> Any:
    """The name of the op's type, and its outputs."""
    outputs = SIGNATURES.get(op.type, Signature((), {})).outputs
    return protos.OpDef(name=op.type, output_arg=[{"name": name} for name in outputs])


def versions() -> Any:
    return protos.GraphDef(versions={"producer": PRODUCER}).versions


def shape_proto(shape: TensorShape) -> Any:
    return attributes.encode(shape).shape


def variable_def(variable: Any, export_scope: str | None = None) -> Any:
    prefix = f"{export_scope}/" if export_scope else ""
    if not variable.name.startswith(prefix):
        return None
    start = variable.initial_value.name if hasattr(variable, "initial_value") else ""
    return protos.VariableDef(
        variable_name=variable.name.removeprefix(prefix),
        snapshot_name=variable.name.removeprefix(prefix),
        initializer_name=variable.initializer.name.removeprefix(prefix),
        initial_value_name=start.removeprefix(prefix),
        trainable=variable.trainable,
    )
