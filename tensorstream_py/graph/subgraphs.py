"""The parts of a graph that a branch or a loop owns.

Their ops live in the one graph and refer to the tensors around them directly. A subgraph is only a boundary drawn
round some of them, so the derivative of one can share its ops instead of copying them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .nodes import Operation, Tensor, ancestors


@dataclass(frozen=True, eq=False)
class Subgraph:
    results: tuple[Tensor, ...]
    ops: frozenset[Operation]
    captured: tuple[Tensor, ...]  # what it takes from outside, variables included
    awaited: tuple[Operation, ...]  # its control inputs from outside

    @staticmethod
    def enclosing(results: Sequence[Tensor], is_inside: Callable[[Operation], bool]) -> "Subgraph":
        """The ancestors of `results` that are inside. A variable never is."""

        def inside(op: Operation) -> bool:
            return is_inside(op) and op.definition.operation != "variable"

        def parents(op: Operation) -> Iterable[Operation]:
            return filter(inside, [*(x.op for x in op.inputs), *op.control_inputs])

        ops = ancestors(filter(inside, (result.op for result in results)), parents)
        used = [*(x for op in ops for x in op.inputs), *results]
        captured = dict.fromkeys(x for x in used if not inside(x.op))
        awaited = dict.fromkeys(other for op in ops for other in op.control_inputs if not inside(other))
        return Subgraph(tuple(results), frozenset(ops), tuple(captured), tuple(awaited))


@dataclass(frozen=True, eq=False)
class Loop:
    """A body that runs while `condition` holds or, without one, once for each row of the loop's sequences.

    The op's inputs are the first values of `carried`, the sequences whose rows are `sliced`, and what is captured.
    Its outputs are the last values of `carried`, then what each iteration `emits`, stacked.
    """

    carried: tuple[Tensor, ...]
    sliced: tuple[Tensor, ...]
    condition: Tensor | None
    successors: tuple[Tensor, ...]  # of `carried`
    emits: tuple[Tensor, ...]
    body: Subgraph  # encloses all of the above
    reverse: bool = False  # takes the last row first; each emitted value stays in the place of its row
    replays: bool = False  # repeats ops that another loop ran, so their effects must not happen again


def subgraphs_of(op: Operation) -> Sequence[Subgraph]:
    return [op.attrs["loop"].body] if "loop" in op.attrs else op.attrs.get("branches", ())


def with_nested(ops: Iterable[Operation]) -> Iterator[Operation]:
    """`ops`, and those of their subgraphs at any depth."""
    for op in ops:
        yield op
        for subgraph in subgraphs_of(op):
            yield from with_nested(subgraph.ops)
