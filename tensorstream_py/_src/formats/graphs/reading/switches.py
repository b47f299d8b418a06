"""TensorFlow 1's own `cond`: a `Switch` sends a value to one of two sides, and a `Merge` takes whichever arrives."""

from collections.abc import Iterable, Mapping
from typing import Any

from ....graph import Operation, Tensor, constant
from ....graph.subgraphs import Subgraph
from ....ops.control.branches import choose
from ..wiring import CONTROL, Port

SWITCHES = ("Switch", "RefSwitch")
MERGES = ("Merge", "RefMerge")

Guard = tuple[Port, bool]  # a predicate, and the value that it must have


class Guards:
    """Under which conditions each node runs. What a `Merge` joins is then a branch on the one that they differ in."""

    def __init__(self, nodes: Mapping[str, Any], edges: Mapping[str, list[Port]]) -> None:
        self._nodes, self._edges = nodes, edges
        self._of_node: dict[str, frozenset[Guard]] = {}
        self._of_op: dict[Operation, frozenset[Guard]] = {}
        self._predicates: dict[Port, Tensor] = {}

    def switch(self, name: str, data: Tensor, pred: Tensor) -> list[Tensor]:
        if self._nodes[self._edges[name][1].node].op == "LoopCond":
            raise NotImplementedError("this loop is not laid out as tf.while_loop does it")
        self._predicates[self._predicate(name)] = pred
        return [data, data]

    def merge(self, name: str, *inputs: Tensor) -> list[Tensor]:
        sides = [self._of_port(port) for port in self._edges[name] if port.number != CONTROL]
        deciding = [(pred, value) for pred, value in sides[0] if (pred, not value) in sides[-1]]
        if len(inputs) != 2 or len(deciding) != 1:
            raise NotImplementedError("a Merge is unsupported unless it joins the two sides of one cond")
        ((pred, first_holds),) = deciding
        indices = constant(0), constant(1)
        first, second = (
            Subgraph.enclosing([x, index], lambda op, value=value: (pred, value) in self._of_op.get(op, ()))  # type: ignore[misc]
            for x, index, value in zip(inputs, indices, (first_holds, not first_holds))
        )
        return choose(self._predicates[pred], *((first, second) if first_holds else (second, first)))

    def record(self, name: str, ops: Iterable[Operation]) -> None:
        """Note the guards of a node, and that `ops` were built for it."""
        kind, sides = self._nodes[name].op, [self._of_port(port) for port in self._edges[name]]
        guards = frozenset().union(*sides)
        if kind in MERGES:
            guards = frozenset((pred, value) for pred, value in guards if (pred, not value) not in guards)
        self._of_node[name] = guards
        if self._is_switch(name):  # It lies inside both branches, so that it reads a variable only if they do.
            guards |= {(self._predicate(name), False), (self._predicate(name), True)}
        if guards:
            self._of_op.update(dict.fromkeys(ops, guards))

    def _of_port(self, port: Port) -> frozenset[Guard]:
        guards = self._of_node[port.node]
        if self._is_switch(port.node) and port.number != CONTROL:
            return guards | {(self._predicate(port.node), port.number == 1)}
        return guards

    def _is_switch(self, name: str) -> bool:
        return self._nodes[name].op in SWITCHES and len(self._edges[name]) > 1

    def _predicate(self, switch: str) -> Port:
        port: Port = self._edges[switch][1]
        while self._nodes[port.node].op == "Identity" and self._edges[port.node]:
            port = self._edges[port.node][0]
        return port
