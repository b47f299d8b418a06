"""When the collectives of a run take place.

Each waits until all the work that can do without it is done, so that averaging a loss does not part the forward pass
from the backward one. Its turn follows from its ancestors, not from its users, so ranks that fetch different
functions of the same collectives still agree on their order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...graph import Operation, Tensor
from ...graph.subgraphs import with_nested


class Round(NamedTuple):
    work: list[Operation]
    collectives: list[Operation]  # none of which waits for another


def in_rounds(ops: Sequence[Operation], parents: Callable[[Operation], Iterable[Operation]]) -> list[Round]:
    """`ops`, which come in the order of their creation, by the number of exchanges that each has to wait for."""
    if not any(op.definition.collective for op in ops):
        return [Round(list(ops), [])]
    rounds: list[Round] = []
    ready_in: dict[Operation, int] = {}  # the first round in which the op's results can be used
    last_use: dict[Tensor, int] = {}  # the round of a variable's latest update, or of a look at its outcome
    for op in ops:
        variables = _variables_named_by(op)  # whose updates keep the order of their creation
        turn = max([0, *(ready_in.get(parent, 0) for parent in parents(op)), *(last_use.get(x, 0) for x in variables)])
        last_use.update(dict.fromkeys(variables, turn))
        if op.attrs.get("initializes"):  # all later ops see that, whether or not they depend on it
            ready_in[variables[0].op] = turn
        if turn == len(rounds):
            rounds.append(Round([], []))
        (rounds[turn].collectives if op.definition.collective else rounds[turn].work).append(op)
        ready_in[op] = turn + 1 if op.definition.collective else turn
    return rounds


def _variables_named_by(op: Operation) -> list[Tensor]:
    return [each.inputs[each.definition.variable] for each in with_nested([op]) if each.definition.variable is not None]
