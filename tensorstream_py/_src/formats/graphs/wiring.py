"""How the nodes of a `GraphDef` refer to each other."""

import heapq
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...graph import Operation, Tensor
from ...ops.core.barriers import identity_n
from ...ops.core.basics import identity, no_op

CONTROL = -1
OUTPUTS_LIMIT = 2**16  # a file may not make us build more for one node

_BACK_EDGES = ("NextIteration", "RefNextIteration")  # the only nodes that may close a cycle


class Port(NamedTuple):
    """An output of a node, or its having run."""

    node: str
    number: int

    @staticmethod
    def parse(text: str, nodes: Container[str]) -> "Port":
        """A caret marks a control input, unless only the name of one of `nodes` explains it."""
        node, colon, number = text.rpartition(":")
        output = Port(node, int(number)) if colon and number.isdecimal() else Port(text, 0)
        is_control = text.startswith("^") and (text[1:] in nodes or output.node not in nodes)
        return Port(text[1:], CONTROL) if is_control else output


def inputs_of(nodes: Mapping[str, Any]) -> dict[str, list[Port]]:
    return {name: [Port.parse(text, nodes) for text in node.input] for name, node in nodes.items()}


def by_name(nodes: Iterable[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for node in nodes:
        if not node.name or node.name.endswith("/") or not node.op:
            raise ValueError(f"The graph is malformed: it has a node named {node.name!r} of type {node.op!r}")
        if node.name in found:
            raise ValueError(f"The graph is malformed: it has two nodes named {node.name!r}")
        found[node.name] = node
    return found


def forward_edges(nodes: Mapping[str, Any], ports: Mapping[str, list[Port]]) -> dict[str, list[Port]]:
    """Each node's inputs, but for those that close a loop. The nodes come in an order that they can be built in.

    Where that leaves a choice it is the order of the file, which decides how the updates of a variable chain.
    """
    names, edges = list(nodes), {}
    consumers: dict[str, list[int]] = {name: [] for name in names}
    for position, name in enumerate(names):
        for port in ports[name]:
            if port.node not in nodes or port.number >= OUTPUTS_LIMIT:
                raise ValueError(f"The graph is malformed: {name!r} takes {port.node}:{port.number}, which it lacks")
        edges[name] = [port for port in ports[name] if nodes[port.node].op not in _BACK_EDGES]
        for port in edges[name]:
            consumers[port.node].append(position)

    waiting = [len(edges[name]) for name in names]
    ready, ordered = [position for position, count in enumerate(waiting) if not count], {}
    while ready:
        name = names[heapq.heappop(ready)]
        ordered[name] = edges[name]
        for position in consumers[name]:
            waiting[position] -= 1
            if not waiting[position]:
                heapq.heappush(ready, position)
    if stuck := [name for name in names if name not in ordered]:
        raise ValueError(f"The graph is malformed: {stuck[0]!r} depends on a cycle")
    return ordered


def one_op(outputs: Sequence[Tensor] | Operation, first_new: int) -> Operation:
    """An op with exactly these outputs and an id from `first_new` on, so that it can take a node's name."""
    if isinstance(outputs, Operation):
        return outputs
    if not outputs:
        return no_op()
    if outputs[0].op.id >= first_new and outputs[0].op.outputs == list(outputs):
        return outputs[0].op
    return (identity(outputs[0]) if len(outputs) == 1 else identity_n(outputs)[0]).op
