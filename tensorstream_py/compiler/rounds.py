"""When the collectives of a run take place.

Each waits until all the work that can do without it is done, so that averaging a loss does not part the forward pass
from the backward one. Its turn follows from its ancestors, not from its users, so ranks that fetch different
functions of the same collectives still agree on their order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..graph import Operation
from ..graph.subgraphs import subgraphs_of


class Round(NamedTuple):
    work: list[Operation]
    collectives: list[Operation]  # none of which waits for another


def in_rounds(ops: Sequence[Operation], parents: Callable[[Operation], Iterable[Operation]]) -> list[Round]:
    """`ops`, which come in the order of their creation, by the number of exchanges that each has to wait for."""
    if not any(op.definition.collective for op in ops):
        return [Round(list(ops), [])]
    rounds: list[Round] = []
    ready_in: dict[Operation, int] = {}  # the first round in which the op's results can be used
    last_update = 0
    for op in ops:
        turn = max((ready_in.get(parent, 0) for parent in parents(op)), default=0)
        if op.definition.variable is not None or subgraphs_of(op):  # updates keep the order of their creation
            turn = last_update = max(turn, last_update)
        if turn == len(rounds):
            rounds.append(Round([], []))
        (rounds[turn].collectives if op.definition.collective else rounds[turn].work).append(op)
        ready_in[op] = turn + op.definition.collective
    return rounds
