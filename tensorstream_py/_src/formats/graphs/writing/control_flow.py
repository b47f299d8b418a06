"""Branches and loops as TensorFlow's `If` and `While`, whose subgraphs are functions in the graph's library.

Each writer gives the last step, as a function and its inputs, since that step takes the op's name.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from ....base import dtypes
from ....graph import Graph, Operation, Tensor, TensorShape, TensorType, constant
from ....graph.sizes import known
from ....graph.subgraphs import Loop, Subgraph, subgraphs_of
from ....ops.arrays.creation import zeros_like
from ....ops.arrays.gathering import gather
from ....ops.arrays.joining import concat, stack as stacked
from ....ops.arrays.shaping import expand_dims, reshape, shape, size
from ....ops.arrays.slice_and_pad import pad, slice
from ....ops.control.loop_op import parameter
from ....ops.math.elementwise import maximum
from ....ops.math.logic import equal, select
from ....ops.math.reductions import reduce_prod
from ... import protos
from ..attributes import FunctionName
from .raw import raw_outputs
from .rewrites import zero_like


class Writer(Protocol):
    """What branches and loops need of the writer that calls on them."""

    library: dict[str, Any]
    edges: dict[Tensor, str]

    def function(self, nodes: Any, taken: Iterable[str]) -> Writer:
        """A writer for the nodes of a function."""

    def add(self, op: Operation) -> None:
        """Write nodes for `op`."""

    def compute(self, function: Callable[..., Any], inputs: Sequence[Tensor], name: str) -> Any:
        """Write what `function` builds from `inputs`, and give its results."""


Step = tuple[Callable[..., Sequence[Tensor]], Sequence[Tensor]]


def _function(
    outer: Writer, arguments: Sequence[Tensor], ops: Iterable[Operation], body: Callable[[Writer], Sequence[Tensor]]
) -> FunctionName:
    """Add a function to the library. `body` writes its nodes, among them `ops`, and gives its results."""
    function, taken = protos.FunctionDef(), {op.name for op in ops}
    prefix = "arg"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    writer = outer.function(function.node_def, taken)
    for number, x in enumerate(arguments):
        writer.edges[x] = function.signature.input_arg.add(name=f"{prefix}{number}", type=x.dtype.as_datatype_enum).name
    for number, x in enumerate(body(writer)):
        function.signature.output_arg.add(name=f"result{number}", type=x.dtype.as_datatype_enum)
        function.ret[f"result{number}"] = writer.edges[x]
    # Named by its contents, so that functions of two files cannot clash in one graph.
    function.signature.name = (
        f"subgraph_{hashlib.sha256(function.SerializeToString(deterministic=True)).hexdigest()[:16]}"
    )
    outer.library[function.signature.name] = function
    return FunctionName(function.signature.name)


def _written(writer: Writer, subgraph: Subgraph) -> Sequence[Tensor]:
    for op in sorted(subgraph.ops, key=lambda op: op.id):
        writer.add(op)
    return subgraph.results


def write_cond(writer: Writer, op: Operation) -> Step:
    def function(branch: Subgraph) -> FunctionName:
        return _function(writer, op.inputs[1:], branch.ops, lambda inner: _written(inner, branch))

    attrs = dict(zip(["then_branch", "else_branch"], map(function, op.attrs["branches"])))
    attrs["output_shapes"] = [x.shape for x in op.outputs]  # type: ignore[assignment]
    outputs = [x.dtype for x in op.outputs]
    return lambda pred, *captured: raw_outputs("If", [reshape(pred, []), *captured], outputs, **attrs), op.inputs


class _LoopWriter:
    """TensorFlow's loop only carries values, so ours carries more there.

    That is a count, each stack so far as a vector and the shape of its rows, then the sequences and what is captured.
    """

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.loop: Loop = op.attrs["loop"]
        used = _used_tensors(op.graph)
        stacks = op.outputs[len(self.loop.carried) :]
        self.emits = {stack: x for stack, x in zip(stacks, self.loop.emits) if stack in used}
        with Graph().as_default():
            self.count = parameter(TensorType(dtypes.int32, ()))
            vectors = [(x.dtype, dtypes.int32) for x in self.emits.values()]
            self.stacks = [parameter(TensorType(dtype, None)) for pair in vectors for dtype in pair]
        self.sequences = list(op.inputs[len(self.loop.carried) : len(self.loop.parameters)])
        # Under control dependencies the op takes a reading of each captured variable, but its body names the variable.
        self.constants = [*self.sequences, *self.loop.body.captured]
        self.arguments = [*self.loop.carried, self.count, *self.stacks, *self.constants]

    def _part(self, results: Sequence[Tensor]) -> Subgraph:
        return Subgraph.enclosing(results, self.loop.body.ops.__contains__, set(self.loop.parameters))

    def condition(self, writer: Writer) -> Sequence[Tensor]:
        if self.loop.condition is None:
            return writer.compute(lambda count, rows: count < shape(rows)[0], [self.count, self.sequences[0]], "more")
        return writer.compute(lambda x: reshape(x, []), _written(writer, self._part([self.loop.condition])), "more")

    def body(self, writer: Writer) -> Sequence[Tensor]:
        for row, sequence in zip(self.loop.sliced, self.sequences):
            writer.edges[row] = writer.edges[writer.compute(self._row, [sequence, self.count], "row")[0]]
        for row, sizes in self.loop.cropped.items():
            writer.edges[row] = writer.edges[writer.compute(_cropped, [row, sizes], "cropped")[0]]
        _written(writer, self._part([*self.loop.successors, *self.emits.values()]))
        grown = [
            result
            for x, *stack in zip(self.emits.values(), self.stacks[::2], self.stacks[1::2])
            for result in writer.compute(
                self._padded if x in self.loop.padded else self._grown, [x, *stack, self.count], "stack"
            )
        ]
        return [*self.loop.successors, *writer.compute(lambda n: n + 1, [self.count], "count"), *grown, *self.constants]

    def _row(self, sequence: Tensor, count: Tensor) -> Tensor:
        return gather(sequence, shape(sequence)[0] - 1 - count if self.loop.reverse else count)

    def _grown(self, x: Tensor, elements: Tensor, row_shape: Tensor, count: Tensor) -> list[Tensor]:
        row = reshape(x, [select(equal(count, 0), size(x), reduce_prod(row_shape))])  # fails if rows differ in size
        return [concat([row, elements] if self.loop.reverse else [elements, row], 0), shape(x)]

    def _padded(self, x: Tensor, elements: Tensor, row_shape: Tensor, count: Tensor) -> list[Tensor]:
        """Like `_grown`, where rows may differ in shape, and all are padded to the largest."""
        before = concat([row_shape, zeros_like(shape(x))], 0)[
            : size(shape(x))
        ]  # at first, even the rank may be unknown
        largest = maximum(before, shape(x))

        def padded(rows: Tensor) -> Tensor:
            extra = concat([[0], largest - shape(rows)[1:]], 0)
            return reshape(pad(rows, stacked([zeros_like(extra), extra], 1), constant_values=zero_like(x)), [-1])

        pieces = [padded(reshape(elements, concat([[count], before], 0))), padded(expand_dims(x, 0))]
        return [concat(pieces[::-1] if self.loop.reverse else pieces, 0), largest]

    def run(self, attrs: dict[str, Any], *inputs: Tensor) -> list[Tensor]:
        carried = len(self.loop.carried)
        empty = [constant(part) for x in self.emits.values() for part in (np.zeros(0, x.dtype.numpy), _known_sizes(x))]
        initial = [*inputs[:carried], constant(0), *empty, *inputs[carried:]]
        finals = raw_outputs("While", initial, [x.dtype for x in initial], **attrs)
        count, parts = finals[carried], iter(finals[carried + 1 :])
        stacks = [
            reshape(next(parts), concat([[count], next(parts)], 0)) if x in self.emits else _unused(x)
            for x in self.op.outputs[carried:]
        ]
        return [*finals[:carried], *stacks]


def _cropped(row: Tensor, sizes: Tensor) -> Tensor:
    return slice(row, zeros_like(sizes), sizes)


def write_loop(writer: Writer, op: Operation) -> Step:
    loop = _LoopWriter(op)
    attrs = {
        "cond": _function(writer, loop.arguments, loop.loop.body.ops, loop.condition),
        "body": _function(writer, loop.arguments, loop.loop.body.ops, loop.body),
        "output_shapes": [TensorShape([None]) if x in loop.stacks else x.shape for x in loop.arguments],
    }
    return lambda *inputs: loop.run(attrs, *inputs), [*op.inputs[: len(loop.loop.carried)], *loop.constants]


def _known_sizes(x: Tensor) -> np.ndarray:
    """With zeros for the others: all that a loop that never runs can tell of its rows."""
    return np.array([size if known(size) else 0 for size in x.type.shape or ()], np.int32)


def _unused(stack: Tensor) -> Tensor:
    return constant(zero_like(stack), shape=_known_sizes(stack).tolist())


def _used_tensors(graph: Graph) -> set[Tensor]:
    ops = graph.get_operations()
    return {x for op in ops for tensors in [op.inputs, *(each.results for each in subgraphs_of(op))] for x in tensors}
