"""A host op answers once in each iteration, however often derivatives replay that iteration.

A loop stacks the results of the host ops in its own body. Those in its branches and inner loops have no value in some
iterations and many in others, so the run remembers them instead.
"""

from collections.abc import Iterable, Iterator

from ...graph import Operation
from ...graph.subgraphs import Subgraph, subgraphs_of, with_nested


def replayed_among(ops: Iterable[Operation]) -> set[Operation]:
    """The host ops that a derivative's loop among `ops` would call again."""
    replays = [op.attrs["loop"].body for op in with_nested(ops) if _is_replay(op)]
    return {op for body in replays for op in host_ops_of(body)}


def host_ops_of(body: Subgraph) -> Iterator[Operation]:
    """The host ops with results, at any depth, but for those that `body` only replays."""
    for op in body.ops:
        if op.definition.host and op.outputs:
            yield op
        for subgraph in () if _is_replay(op) else subgraphs_of(op):
            yield from host_ops_of(subgraph)


def _is_replay(op: Operation) -> bool:
    return "loop" in op.attrs and op.attrs["loop"].replays
