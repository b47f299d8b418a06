"""The functions of a graph's library, and the ops that call them: `If`, `While` and plain calls. All are inlined."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ....base import dtypes, nest
from ....graph import Tensor, TensorShape, constant, name_scope
from ....graph.subgraphs import Subgraph, enclosure
from ....ops.control import branches as branches_ops, loops
from ....ops.control.branches import choose
from ....ops.core import basics
from ....ops.math import elementwise
from ... import protos
from ..attributes import FunctionName
from ..signatures import SIGNATURES
from ..wiring import CONTROL, Port, by_name
from .frames import Function


class Library:
    def __init__(self, definitions: Iterable[Any], walk: Callable[..., Any]) -> None:
        self._definitions, self._walk = {each.signature.name: each for each in definitions}, walk
        self._active: set[str] = set()
        self.is_reshaped = False  # whether the call that is being imported may get other shapes than the file records
        self.functions: dict[str, Function] = {}  # those that have been needed so far
        self.converters: dict[str, Callable[..., Any]] = {
            **{name: functools.partial(self._call, f=FunctionName(name)) for name in self._definitions},
            **dict.fromkeys(["PartitionedCall", "StatefulPartitionedCall"], self._call),
            **dict.fromkeys(["If", "StatelessIf"], self._cond),
            **dict.fromkeys(["Case", "StatelessCase"], self._case),
            **dict.fromkeys(["While", "StatelessWhile"], self._loop),
        }

    def _function(self, name: str) -> Function:
        if name in self._active or not (name in self.functions or name in self._definitions):
            raise ValueError(f"the function {name!r} is missing from the library, or calls itself")
        if name not in self.functions:
            self.functions[name] = _parsed(self._definitions[name])
        return self.functions[name]

    def _call(self, *inputs: Tensor, f: FunctionName) -> list[Tensor]:
        """The function's results, which wait for its effects. Without any results, one tensor that does."""
        function = self._function(f.name)
        walk = self._walk(function.nodes, function.ports, self, dict(zip(function.arguments, inputs, strict=True)))
        self._active.add(f.name)
        try:
            with name_scope(f.name):
                walk.run()
        finally:
            self._active.remove(f.name)
        results = list(map(walk.value, function.results))
        if not function.effects:
            return results
        with basics.control_dependencies(walk.ops[name] for name in function.effects):
            return [basics.identity(x) for x in results or [True]]

    def _cond(
        self, pred: Tensor, *inputs: Tensor, then_branch: FunctionName, else_branch: FunctionName
    ) -> list[Tensor]:
        sides = []
        for function in (then_branch, else_branch):
            with enclosure(pred.graph) as boundary:
                sides.append((self._call(*inputs, f=function) or [constant(True)], boundary))
        for (results, _), (others, _) in (sides, sides[::-1]):  # a missing optional value is a bool of any shape
            results[:] = [
                elementwise.cast(x, y.dtype) if x.dtype.is_bool else x for x, y in zip(results, others, strict=True)
            ]
        return choose(elementwise.cast(pred, dtypes.bool), *(Subgraph.enclosing(*side) for side in sides))

    def _case(self, index: Tensor, *inputs: Tensor, branches: Sequence[FunctionName]) -> list[Tensor]:
        return nest.flatten(
            branches_ops.switch_case(index, [functools.partial(self._call, *inputs, f=f) for f in branches])
        )

    def _loop(
        self, *inputs: Tensor, cond: FunctionName, body: FunctionName, output_shapes: Sequence[TensorShape] = ()
    ) -> list[Tensor]:
        """TensorFlow's loops also carry what ours capture, variables among them. Those come back unchanged."""
        changing = [number for number in range(len(inputs)) if not _passes_on(self._function(body.name), number)]

        def everything(carried: Sequence[Tensor]) -> list[Tensor]:
            replacements = dict(zip(changing, carried))
            return [replacements.get(number, x) for number, x in enumerate(inputs)]

        def step(*carried: Tensor) -> list[Tensor]:
            results = self._call(*everything(carried), f=body)
            return [results[number] for number in changing]

        finals = loops.while_loop(
            lambda *carried: elementwise.cast(self._call(*everything(carried), f=cond)[0], dtypes.bool),
            step,
            [inputs[number] for number in changing],
            [self._invariant(inputs[number], output_shapes[number] if output_shapes else None) for number in changing],
            return_same_structure=True,
        )
        return everything(finals)

    def _invariant(self, initial: Tensor, declared: TensorShape | None) -> TensorShape:
        """TensorFlow declares a list to be a scalar, where ours is the stack of its rows."""
        if declared is None or (declared.ndims == 0 and initial.type.rank != 0):
            return TensorShape(None)
        if self.is_reshaped:
            keeps_rank = declared.ndims is not None and declared.ndims == initial.type.rank
            return TensorShape([None] * len(declared) if keeps_rank else None)
        return declared


def _port(text: str, nodes: dict[str, Any]) -> Port:
    """Inside a function, an input is "^node", "argument" or "node:output's name:number"."""
    if text.startswith("^") and text[1:] in nodes:
        return Port(text[1:], CONTROL)
    if text in nodes:
        return Port(text, 0)
    node, output, number = text.rsplit(":", 2)
    names = list(SIGNATURES[nodes[node].op].outputs) if nodes[node].op in SIGNATURES else []
    return Port(node, int(number) + (names.index(output) if output in names else 0))


def _parsed(definition: Any) -> Function:
    arguments = [argument.name for argument in definition.signature.input_arg]
    nodes = by_name([*(protos.NodeDef(name=name, op="NoOp") for name in arguments), *definition.node_def])
    ports = {name: [_port(text, nodes) for text in node.input] for name, node in nodes.items()}
    results = [_port(definition.ret.get(result.name, ""), nodes) for result in definition.signature.output_arg]
    return Function(
        nodes, ports, [Port(name, 0) for name in arguments], results, sorted(definition.control_ret.values())
    )


def _passes_on(function: Function, number: int) -> bool:
    """Whether a result is the argument of the same number, perhaps through identities."""
    port, seen = function.results[number], set()
    while function.nodes[port.node].op == "Identity" and port not in seen:
        seen.add(port)
        port = function.ports[port.node][0]
    return port == function.arguments[number]
