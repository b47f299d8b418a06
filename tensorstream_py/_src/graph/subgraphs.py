"""The parts of a graph that a branch or a loop owns.

Their ops live in the one graph and refer to the tensors around them directly. A subgraph is only a boundary drawn
round some of them, so the derivative of one can share its ops instead of copying them.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .graph import Graph
from .nodes import Operation, Tensor, ancestors

Boundary = Callable[[Operation], bool]  # whether an op is inside


@contextlib.contextmanager
def enclosure(graph: Graph, shared: Collection[Operation] = ()) -> Iterator[Boundary]:
    """A boundary round the ops that this block builds, and the `shared` ones of another subgraph."""
    first_new = graph.version

    def is_inside(op: Operation) -> bool:
        place = op.attrs.get("reader", op)  # a read on behalf of another op lies where that op does
        return place.id >= first_new or place in shared or op in shared

    with graph.as_default(), graph._scoped(control_inputs=()):  # the op that owns the subgraph does the waiting
        yield is_inside


def _belongs_to_the_graph(op: Operation) -> bool:
    """A variable, or a constant that may be fed, is the same wherever it is first mentioned."""
    if op.definition.operation == "placeholder_with_default":
        return op.inputs[0].operation == "const"
    return op.definition.operation == "variable"


@dataclass(frozen=True, eq=False)
class Subgraph:
    results: tuple[Tensor, ...]
    ops: frozenset[Operation]
    captured: tuple[Tensor, ...]  # what it takes from outside, variables included
    awaited: tuple[Operation, ...]  # its control inputs from outside

    @staticmethod
    def enclosing(results: Sequence[Tensor], boundary: Boundary, given: Collection[Tensor] = ()) -> "Subgraph":
        """The ancestors of `results` within `boundary`, short of the `given` tensors. A variable is always outside."""

        def inside(op: Operation) -> bool:
            return boundary(op) and not _belongs_to_the_graph(op)

        def parents(op: Operation) -> Iterable[Operation]:
            return filter(inside, [*(x.op for x in op.inputs if x not in given), *op.control_inputs])

        ops = ancestors(filter(inside, (x.op for x in results if x not in given)), parents)
        used = [*(x for op in ops for x in op.inputs), *results]
        captured = dict.fromkeys(x for x in used if not inside(x.op) and x not in given)
        awaited = dict.fromkeys(other for op in ops for other in op.control_inputs if not inside(other))
        return Subgraph(tuple(results), frozenset(ops), tuple(captured), tuple(awaited))

    def used(self) -> set[Tensor]:
        return {*self.results, *(x for op in self.ops for x in op.inputs)}

    def updated_variables(self) -> set[Tensor]:
        return {op.inputs[0] for op in with_nested(self.ops) if op.definition.updates_variable}


@dataclass(frozen=True, eq=False)
class Loop:
    """A body that runs while `condition` holds or, without one, once for each row of the loop's sequences.

    The op's inputs are the first values of `carried`, the sequences whose rows are `sliced`, and what is captured.
    Its outputs are the last values of `carried`, then what each iteration `emits`, stacked.
    """

    carried: tuple[Tensor, ...]
    successors: tuple[Tensor, ...]  # of `carried`
    sliced: tuple[Tensor, ...]
    emits: tuple[Tensor, ...]
    condition: Tensor | None
    body: Subgraph  # encloses all of the above
    # A value whose shape may change is padded in its stack, and cropped when a row is taken again.
    padded: Mapping[Tensor, Tensor]  # from one of `emits` to the one that holds its shape
    cropped: Mapping[Tensor, Tensor]  # likewise among `sliced`
    reverse: bool = False  # takes the last row first; each emitted value stays in the place of its row
    replays: bool = False  # repeats ops that another loop ran, so their effects must not happen again

    @property
    def parameters(self) -> tuple[Tensor, ...]:
        return (*self.carried, *self.sliced)

    def restricted(self, carried: Collection[Tensor], emits: Sequence[Tensor]) -> "Loop":
        """The loop that does no more than it must for the last values of `carried` and the stacks of `emits`."""
        always = [*emits, *([] if self.condition is None else [self.condition])]
        live = set(carried)
        while True:
            successors = {x: successor for x, successor in zip(self.carried, self.successors) if x in live}
            body = Subgraph.enclosing([*always, *successors.values()], self.body.ops.__contains__, set(self.parameters))
            needed = live | body.used().intersection(self.carried)
            if needed == live:
                kept = tuple(successors), tuple(successors.values())
                return replace(self, carried=kept[0], successors=kept[1], emits=tuple(emits), body=body)
            live = needed


def subgraphs_of(op: Operation) -> Sequence[Subgraph]:
    return [op.attrs["loop"].body] if "loop" in op.attrs else op.attrs.get("branches", ())


def with_nested(ops: Iterable[Operation]) -> Iterator[Operation]:
    """`ops`, and those of their subgraphs at any depth."""
    for op in ops:
        yield op
        for subgraph in subgraphs_of(op):
            yield from with_nested(subgraph.ops)


def predecessors(op: Operation) -> list[Operation]:
    """The ops whose results `op` takes, from outside or from its subgraphs, and those that it waits for."""
    results = (x for subgraph in subgraphs_of(op) for x in subgraph.results)
    return [*(x.op for x in [*op.inputs, *results]), *op.control_inputs]
