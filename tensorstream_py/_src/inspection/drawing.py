"""A graph as a file for Graphviz, or for the tools that read GraphML. Names only ever appear as quoted text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..base import nest
from ..graph import Graph, Operation, get_default_graph
from ..graph.nodes import ancestors
from ..graph.reports import visible
from ..graph.subgraphs import predecessors, subgraphs_of

_LINE_STYLES = {"data": "solid", "control": "dashed", "subgraph": "dotted"}
_NODE_SHAPES = {"placeholder": "ellipse", "variable": "cylinder", "const": "plain"}
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


class _Edge(NamedTuple):
    source: Operation
    target: Operation
    kind: str
    label: str


def to_graphviz(source: Any = None) -> str:
    """The DOT text for a graph, by default the default one, or for what some tensors and operations depend on."""
    ops = _operations(source)
    lines = ["digraph {", '  node [fontname="Helvetica"]', '  edge [fontname="Helvetica", fontsize=10]']
    for op in ops:
        shape = _NODE_SHAPES.get(op.definition.operation, "box")
        lines.append(f"  n{op.id} [label={_quoted(op.name, op.type)}, shape={shape}]")
    for source, target, kind, label in _edges(ops):
        lines.append(f"  n{source.id} -> n{target.id} [label={_quoted(label)}, style={_LINE_STYLES[kind]}]")
    return "\n".join([*lines, "}\n"])


def to_graphml(source: Any = None) -> str:
    """Like `to_graphviz`, in GraphML. Nodes have a `label`, a `type` and an `origin`; edges a `kind` and a `tensor`."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring  # too slow for every import of the library

    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for domain, keys in {"node": ["label", "type", "origin"], "edge": ["kind", "tensor"]}.items():
        for key in keys:
            SubElement(root, "key", {"id": key, "for": domain, "attr.name": key, "attr.type": "string"})
    graph = SubElement(root, "graph", edgedefault="directed")

    def add(tag: str, identity: dict[str, str], **data: str) -> None:
        element = SubElement(graph, tag, identity)
        for key, text in data.items():
            SubElement(element, "data", key=key).text = visible(text)

    ops = _operations(source)
    for op in ops:
        add("node", {"id": f"n{op.id}"}, label=op.name, type=op.type, origin=str(op.origin))
    for source, target, kind, label in _edges(ops):
        add("edge", {"source": f"n{source.id}", "target": f"n{target.id}"}, kind=kind, tensor=label)
    indent(root)
    return tostring(root, "us-ascii", xml_declaration=True).decode() + "\n"


def _operations(source: Any) -> list[Operation]:
    if source is None or isinstance(source, Graph):
        return (source or get_default_graph()).get_operations()
    leaves = nest.flatten(source)
    graph = next((leaf.graph for leaf in leaves if hasattr(leaf, "graph")), get_default_graph())
    elements = [graph.as_graph_element(getattr(leaf, "op", leaf)) for leaf in leaves]
    return ancestors([getattr(element, "op", element) for element in elements], predecessors)


def _edges(ops: list[Operation]) -> Iterator[_Edge]:
    for op in ops:
        yield from (_Edge(x.op, op, "data", str(x.type)) for x in op.inputs)
        yield from (_Edge(x.op, op, "subgraph", str(x.type)) for each in subgraphs_of(op) for x in each.results)
        yield from (_Edge(other, op, "control", "") for other in op.control_inputs)


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(visible(line).translate(_DOT_ESCAPES) for line in lines) + '"'
