"""TensorFlow 1's own `while_loop`: a cycle of nodes inside a frame, which values `Enter` and `Exit`.

Each outermost frame becomes one `While` node over two functions. Frames within it follow when those are imported.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....graph import TensorShape
from ... import protos
from .. import attributes
from ..wiring import Port, forward_edges

Nodes = Mapping[str, Any]
Ports = Mapping[str, list[Port]]


class Function(NamedTuple):
    nodes: Nodes  # among them a NoOp for each argument
    ports: Ports
    arguments: Sequence[Port]
    results: Sequence[Port]
    effects: Sequence[str] = ()


def without_frames(nodes: Nodes, ports: Ports, library: dict[str, Function]) -> tuple[Nodes, Ports]:
    """The same graph with `While` nodes, whose functions are added to `library`. An irregular frame is left alone."""
    if not any(_kind(node) == "Enter" for node in nodes.values()):
        return nodes, ports
    nodes, ports = dict(nodes), dict(ports)
    for members in _outermost_frames(nodes, ports):
        try:
            replacements = _Frame(nodes, ports, members).as_while(library)
        except (LookupError, ValueError):
            continue
        for name in members:
            del nodes[name], ports[name]
        for node, inputs in replacements:
            nodes[node.name], ports[node.name] = node, inputs
    return nodes, ports


def _kind(node: Any) -> str:
    return node.op.removeprefix("Ref")


def _outermost_frames(nodes: Nodes, ports: Ports) -> list[dict[str, int]]:
    """The members of each, with the number of frames that each lies in."""
    paths: dict[str, tuple[bytes, ...]] = {}
    frames: dict[bytes, dict[str, int]] = defaultdict(dict)
    for name, inputs in forward_edges(nodes, ports).items():
        node = nodes[name]
        path = max((paths[port.node] for port in inputs), key=len, default=())
        path += (node.attr["frame_name"].s,) if _kind(node) == "Enter" and "frame_name" in node.attr else ()
        paths[name] = path[:-1] if _kind(node) == "Exit" else path
        if path:
            frames[path[0]][name] = len(path)
    return list(frames.values())


class _Frame:
    def __init__(self, nodes: Nodes, ports: Ports, depths: Mapping[str, int]) -> None:
        self.nodes, self.ports, self.members = nodes, ports, depths
        own: dict[str, list[str]] = defaultdict(list)
        for name in (name for name, depth in depths.items() if depth == 1):
            own[_kind(nodes[name])].append(name)
        (self.condition,), self.exits = own["LoopCond"], own["Exit"]
        # For each value that changes: the Merge that holds it, its Enter, and the NextIteration that replaces it.
        self.merges = [name for name in own["Merge"] if ports[name][1].node in own["NextIteration"]]
        self.firsts, self.nexts = ([ports[name][side].node for name in self.merges] for side in (0, 1))
        self.constants = [name for name in own["Enter"] if name not in self.firsts]
        self.merge_of = {name: ports[name][0].node for name in own["Switch"] if ports[name][1].node == self.condition}

    def as_while(self, library: dict[str, Function]) -> list[tuple[Any, list[Port]]]:
        """The node that runs the loop, under the name of its LoopCond, and one in the place of each Exit."""
        functions = {"cond": self._function([self.condition]), "body": self._function(self.nexts + self.constants)}
        attrs = {"output_shapes": attributes.encode(list(map(self._shape, self.merges + self.constants)))}
        for role, function in functions.items():
            library[name := f"{role}_{len(library)}"] = function
            attrs[role] = attributes.encode(attributes.FunctionName(name))
        entering = [self.ports[name] for name in self.firsts + self.constants]
        inputs = [ports[0] for ports in entering] + [port for ports in entering for port in ports[1:]]
        replacements = [(protos.NodeDef(name=self.condition, op="While", attr=attrs), inputs)]
        for name in self.exits:
            number = self.merges.index(self.merge_of[self.ports[name][0].node])
            replacements.append((protos.NodeDef(name=name, op="Identity"), [Port(self.condition, number)]))
        return replacements

    def _shape(self, name: str) -> TensorShape:
        attrs = self.nodes[name].attr
        return attributes.decode(attrs["_output_shapes"])[0] if "_output_shapes" in attrs else TensorShape(None)

    def _function(self, results: Sequence[str]) -> Function:
        arguments = self.merges + self.constants
        nodes = {name: protos.NodeDef(name=name, op="NoOp") for name in arguments}
        ports: dict[str, list[Port]] = {name: [] for name in arguments}
        stack = list(results)
        while stack:
            if (name := stack.pop()) not in nodes:
                passes_on = name == self.condition or name in self.nexts
                nodes[name] = protos.NodeDef(name=name, op="Identity") if passes_on else self.nodes[name]
                # A trigger waits only for the records that TensorFlow's own gradient of the loop would need.
                ports[name] = [self._inside(x) for x in self.ports[name] if self.nodes[x.node].op != "ControlTrigger"]
                stack += [port.node for port in ports[name]]
        in_order = {name: nodes[name] for name in self.members if name in nodes}
        return Function(in_order, ports, [Port(name, 0) for name in arguments], [Port(name, 0) for name in results])

    def _inside(self, port: Port) -> Port:
        if port.node not in self.members:
            raise LookupError(port.node)
        return Port(self.merge_of[port.node], min(port.number, 0)) if port.node in self.merge_of else port
