"""Cutting a `GraphDef` down, and turning its variables into constants. This works on nodes of any type."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...runtime.session import Session
from .. import protos
from . import attributes
from .wiring import Port, by_name, inputs_of

_VARIABLES = ("Variable", "VariableV2")


def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    """The named nodes, and all that they need."""
    if isinstance(dest_nodes, str):
        raise TypeError(f"The names of the nodes to keep must be a list, but got {dest_nodes!r}")
    nodes = by_name(graph_def.node)
    needed, stack = set(), list(dest_nodes)
    while stack:
        if (name := stack.pop()) not in nodes:
            hint = "; name the op, without ':0'" if Port.parse(name, nodes).node in nodes else ""
            raise AssertionError(f"{name} is not in graph{hint}")
        if name not in needed:
            needed.add(name)
            stack += [Port.parse(text, nodes).node for text in nodes[name].input]
    kept = protos.GraphDef(node=[node for node in graph_def.node if node.name in needed], versions=graph_def.versions)
    if functions := _called(kept.node, graph_def.library.function):
        kept.library.function.extend(functions)
    return kept


def _called(nodes: Iterable[Any], library: Iterable[Any]) -> list[Any]:
    unused, called, stack = {function.signature.name: function for function in library}, [], list(nodes)
    while stack and unused:
        node = stack.pop()
        for name in [node.op, *(each.name for attr in node.attr.values() for each in [attr.func, *attr.list.func])]:
            if name in unused:
                called.append(unused.pop(name))
                stack += called[-1].node_def
    return called


def remove_training_nodes(input_graph: Any, protected_nodes: Collection[str] | None = None) -> Any:
    """The graph without its `CheckNumerics` and `Identity` nodes, but for those that are protected or order others."""
    nodes = by_name(input_graph.node)
    kept = {text[1:] for node in input_graph.node for text in node.input if text.startswith("^")}
    kept.update(protected_nodes or ())
    sources = {
        name: node.input[0]
        for name, node in nodes.items()
        if node.op in ("CheckNumerics", "Identity") and len(node.input) == 1 and name not in kept
    }

    def source(text: str) -> str:
        for _ in sources:  # no chain is longer, unless it is a cycle
            if (name := Port.parse(text, nodes).node) not in sources:
                break
            text = sources[name]
        return text

    graph_def = protos.GraphDef(versions=input_graph.versions, library=input_graph.library)
    graph_def.node.extend(node for node in input_graph.node if node.name not in sources)
    for node in graph_def.node:
        node.input[:] = map(source, list(node.input))
        node.attr.pop("_class", None)  # it names nodes to share a device with, which may be gone
    return graph_def


def convert_variables_to_constants(
    sess: Session,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """What the named nodes need, with a constant of its present value in the place of each variable."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    variables = {
        node.name: node
        for node in graph_def.node
        if node.op in (*_VARIABLES, "VarHandleOp")
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    }
    nodes = by_name(graph_def.node)
    certain = _needed_in_every_run(nodes, output_node_names)
    for name, ports in inputs_of(nodes).items():
        node = nodes[name]
        taken = [variables[port.node] for port in ports if port.node in variables and port.number == 0]
        if node.op != "ReadVariableOp" and any(variable.op == "VarHandleOp" for variable in taken):
            raise ValueError(f"Cannot freeze this GraphDef at {node.name!r}; import it, and freeze sess.graph_def")
        if taken and ports[0].node == taken[0].name:
            _take_a_value(node, taken[0].name, is_certain=name in certain)
    for name, value in sess.run({name: f"{name}:0" for name in variables}).items():
        array = np.asarray(value, object if isinstance(value, bytes) else None)
        node = variables[name]
        _retype(node, "Const", dtype=node.attr["dtype"], value=array)
    return graph_def


def _needed_in_every_run(nodes: Mapping[str, Any], outputs: Sequence[str]) -> set[str]:
    """What the outputs need whichever way their branches go."""
    inputs, needed, stack = inputs_of(nodes), set(), list(outputs)
    while stack:
        if (name := stack.pop()) not in needed:
            needed.add(name)
            ports = {"If": inputs[name][:1], "Merge": []}.get(nodes[name].op, inputs[name])
            stack += [port.node for port in ports]
    return needed


def _take_a_value(node: Any, variable: str, is_certain: bool) -> None:
    """Adapt a node whose first input is about to become a constant. An update in a branch fails only if it runs."""
    if node.op == "ReadVariableOp":
        _retype(node, "Identity", T=node.attr["dtype"])
    elif node.op == "RefSwitch":
        node.op = "Switch"
    elif is_certain and node.op.startswith(("Assign", "Scatter", "Apply", "SparseApply")):
        raise ValueError(f"Cannot freeze {variable!r}, as the outputs need {node.name!r}, which updates it")
    elif node.op == "IsVariableInitialized":
        _retype(node, "Const", dtype=dtypes.bool, value=np.array(True))
        node.input[0] = f"^{variable}"


def _retype(node: Any, op: str, **attrs: Any) -> None:
    replacement = protos.NodeDef(attr={key: attributes.encode(value) for key, value in attrs.items()})
    node.op = op
    node.ClearField("attr")
    node.MergeFrom(replacement)
