"""Asking from outside for what was built in a branch, such as an update that it put into `UPDATE_OPS`.

The answer is a second branch on the same predicate, which shares the ops of the first.
"""

from typing import Any

from ...graph import Operation, Tensor, building, constant
from ...graph.nodes import ancestors
from ...graph.sides import Side, is_enclosed
from ...graph.subgraphs import Subgraph, predecessors
from ..arrays.creation import zeros
from ..core.basics import identity
from ..core.debugging import checked
from .branches import choose


def guarded(element: Any) -> Any:
    """What stands for an op or a tensor outside its branches, and runs it only if they are taken.

    Where they are not, an update gives the variable as it is, and any other tensor that needs an update fails.
    """
    op = element if isinstance(element, Operation) else element.op
    if not is_enclosed(op) or (isinstance(element, Tensor) and not _needs_an_update(op)):
        return element
    variable = op.inputs[0] if op.definition.updates_variable else None
    while is_enclosed(op):
        assert op.side is not None
        if element not in op.side.guards:
            op.side.guards[element] = _guard(op.side, element, variable)
        element = op.side.guards[element]
        op = element if isinstance(element, Operation) else element.op
    return element


def _needs_an_update(op: Operation) -> bool:
    inside = ancestors([op], lambda each: filter(is_enclosed, predecessors(each)))
    return any(each.definition.updates_variable for each in inside)


def _guard(side: Side, element: Operation | Tensor, variable: Tensor | None) -> Operation | Tensor:
    graph, first_new = element.graph, element.graph.version

    def boundary(op: Operation) -> bool:
        return op.id >= first_new or side.encloses(op)

    with building.behind_the_scenes(graph), building.scoped(graph, name="guard/", side=side.outer):
        if isinstance(element, Operation):
            with building.scoped(graph, control_inputs=(element,)):
                taken, skipped = identity(side.pred), side.pred
        elif variable is not None:
            taken, skipped = element, variable
        else:
            taken = element
            skipped = checked(
                zeros([], element.dtype), constant(False), f"needs the branch of {element.name!r} to be taken"
            )
        branches = [Subgraph.enclosing([result], boundary) for result in (taken, skipped)]
        with building.scoped(graph, control_inputs=side.control_inputs):
            (chosen,) = choose(side.pred, *(branches if side.holds else branches[::-1]))
    return chosen.op if isinstance(element, Operation) else chosen
