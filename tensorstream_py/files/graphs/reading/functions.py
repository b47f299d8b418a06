"""The functions of a graph's library, and the ops that call them: `If`, `While` and plain calls. All are inlined."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorstream_py as tf

from ....graph import Tensor, TensorShape
from ....graph.subgraphs import Subgraph, enclosure
from ....ops.branching import choose
from ... import protos
from ..attributes import FunctionName
from ..signatures import SIGNATURES
from ..wiring import CONTROL, Port, by_name


class Library:
    def __init__(self, functions: Iterable[Any], walk: Callable[..., Any]) -> None:
        self._functions, self._walk = {function.signature.name: function for function in functions}, walk
        self._active: set[str] = set()
        self.converters: dict[str, Callable[..., Any]] = {
            **{name: functools.partial(self._call, f=FunctionName(name)) for name in self._functions},
            **dict.fromkeys(["PartitionedCall", "StatefulPartitionedCall"], self._call),
            **dict.fromkeys(["If", "StatelessIf"], self._cond),
            **dict.fromkeys(["While", "StatelessWhile"], self._loop),
        }

    def _call(self, *inputs: Tensor, f: FunctionName) -> list[Tensor]:
        """The function's results, which wait for its effects. Without any results, one tensor that does."""
        if f.name not in self._functions or f.name in self._active:
            raise ValueError(f"the function {f.name!r} is missing from the library, or calls itself")
        function = self._functions[f.name]
        arguments = dict(zip((each.name for each in function.signature.input_arg), inputs, strict=True))
        nodes = by_name([*(protos.NodeDef(name=name, op="NoOp") for name in arguments), *function.node_def])
        ports = {name: [_port(text, nodes) for text in node.input] for name, node in nodes.items()}
        walk = self._walk(nodes, ports, self, {Port(name, 0): x for name, x in arguments.items()})
        self._active.add(f.name)
        try:
            with tf.name_scope(f.name):
                walk.run()
        finally:
            self._active.remove(f.name)
        results = [walk.value(_port(function.ret.get(each.name, ""), nodes)) for each in function.signature.output_arg]
        if not function.control_ret:
            return results
        with tf.control_dependencies(walk.ops[name] for name in sorted(function.control_ret.values())):
            return [tf.identity(x) for x in results or [True]]

    def _cond(
        self, pred: Tensor, *inputs: Tensor, then_branch: FunctionName, else_branch: FunctionName
    ) -> list[Tensor]:
        sides = []
        for function in (then_branch, else_branch):
            with enclosure(pred.graph) as boundary:
                sides.append((self._call(*inputs, f=function) or [tf.constant(True)], boundary))
        for results, others in (sides[0][0], sides[1][0]), (sides[1][0], sides[0][0]):
            for number, (x, other) in enumerate(zip(results, others, strict=True)):
                if x.dtype is not other.dtype and _is_nothing(x):
                    results[number] = tf.zeros([], other.dtype)
        return choose(tf.cast(pred, tf.bool), *(Subgraph.enclosing(*side) for side in sides))

    def _loop(
        self, *inputs: Tensor, cond: FunctionName, body: FunctionName, output_shapes: Sequence[TensorShape] = ()
    ) -> list[Tensor]:
        """TensorFlow's loops also carry what ours capture, variables among them. Those come back unchanged."""
        changing = [number for number in range(len(inputs)) if not _passes_on(self._functions[body.name], number)]

        def everything(carried: Sequence[Tensor]) -> list[Tensor]:
            replacements = dict(zip(changing, carried))
            return [replacements.get(number, x) for number, x in enumerate(inputs)]

        def step(*carried: Tensor) -> list[Tensor]:
            results = self._call(*everything(carried), f=body)
            return [results[number] for number in changing]

        finals = tf.while_loop(
            lambda *carried: tf.cast(self._call(*everything(carried), f=cond)[0], tf.bool),
            step,
            [inputs[number] for number in changing],
            [output_shapes[number] if output_shapes else TensorShape(None) for number in changing],
            return_same_structure=True,
        )
        return everything(finals)


def _port(text: str, nodes: dict[str, Any]) -> Port:
    """Inside a function, an input is "^node", "argument" or "node:output's name:number"."""
    if text.startswith("^") or text in nodes:
        return Port(text.removeprefix("^"), CONTROL if text.startswith("^") else 0)
    node, output, number = text.rsplit(":", 2)
    names = list(SIGNATURES[nodes[node].op].outputs) if nodes[node].op in SIGNATURES else []
    return Port(node, int(number) + (names.index(output) if output in names else 0))


def _passes_on(function: Any, number: int) -> bool:
    """Whether a result is the argument of the same number, perhaps through identities."""
    sources = {f"{node.name}:output:0": node.input[0] for node in function.node_def if node.op == "Identity"}
    text = function.ret.get(function.signature.output_arg[number].name)
    while text in sources:
        text = sources.pop(text)
    return bool(text == function.signature.input_arg[number].name)


def _is_nothing(x: Tensor) -> bool:
    return x.dtype.is_bool and x.type.shape == (0,)
