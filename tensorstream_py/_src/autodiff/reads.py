"""What a derivative takes from its op: the values that the op saw, and the shapes that it met."""

import contextlib
from collections.abc import Iterable

from ..graph import Linearity, Operation, Role, Tensor, building
from ..graph.nodes import ancestors
from ..graph.sizes import known
from ..graph.subgraphs import subgraphs_of
from ..ops.arrays.shaping import SUM_TO, broadcast_like, broadcast_to, shape, sum_to
from ..ops.core.basics import AS_READ


class Reads:
    """Stands between derivatives and variables, so that a tensor in a derivative has one value in a run.

    Which value of a variable an op sees depends on the op's ancestors, and on the branch or the loop that it is in. Its
    derivative has other ancestors, and may be built anywhere.
    """

    def __init__(self) -> None:
        self._reads: dict[tuple[Operation, Tensor], Tensor] = {}
        self._updated: dict[Operation, frozenset[Tensor]] = {}  # the variables that an op or its ancestors update

    def inputs(self, op: Operation) -> tuple[Tensor, ...]:
        """The inputs of `op`, with each variable as `op` read it."""
        if op.definition.linear is Linearity.JOINT:  # its rule looks at no values
            return op.inputs
        pairs = zip(op.inputs, op.definition.roles(len(op.inputs)))
        return tuple(self._read(op, x) if x.operation == "variable" and role is Role.VALUE else x for x, role in pairs)

    def after_updates(self, op: Operation) -> contextlib.AbstractContextManager[str]:
        """New ops wait for the updates that `op` saw of its variables."""
        reads_values = op.definition.linear is not Linearity.JOINT
        awaited = self._awaited(op, (x for x in op.inputs if x.operation == "variable" and reads_values))
        return building.scoped(op.graph, control_inputs=(*building.scopes(op.graph).control_inputs, *awaited))

    def _awaited(self, op: Operation, variables: Iterable[Tensor]) -> list[Operation]:
        """What to wait for, in order to see the updates of `variables` that `op` saw."""
        if not (variables := set(variables)):
            return []
        for ancestor in ancestors(_parents(op), _parents, self._updated):
            self._updated[ancestor] = self._updated_up_to(ancestor)
        inputs = [self._read(op, x).op for x in _computed_inputs(op) if variables & self._updated[x.op]]
        return inputs + [other for other in op.control_inputs if variables & self._updated[other]]

    def _read(self, op: Operation, x: Tensor) -> Tensor:
        if (op, x) not in self._reads:
            awaited = self._awaited(op, [x]) if x.operation == "variable" else []
            with building.scoped(op.graph, control_inputs=(), gradient_overrides={}), building.deriving(op):
                self._reads[op, x] = AS_READ(x, reader=op)
            self._reads[op, x].op.control_inputs += awaited
        return self._reads[op, x]

    def _updated_up_to(self, op: Operation) -> frozenset[Tensor]:
        parts = [self._updated[parent] for parent in _parents(op)]
        parts += [frozenset(subgraph.updated_variables()) for subgraph in subgraphs_of(op)]
        if op.definition.updates_variable:
            parts.append(frozenset(op.inputs[:1]))
        largest = max(parts, key=len, default=frozenset())  # Most ops add nothing, and share their parent's set.
        return largest if all(part is largest or part <= largest for part in parts) else largest.union(*parts)


def reads_of(op: Operation) -> Reads:
    return building.attachment(op.graph, Reads)


def _computed_inputs(op: Operation) -> list[Tensor]:
    """The inputs that must be computed before `op`. A shape that is known in advance needs no computing."""
    pairs = zip(op.inputs, op.definition.roles(len(op.inputs)))
    return [x for x, role in pairs if role is not Role.SHAPE_ONLY or not x.type.is_static]


def _parents(op: Operation) -> list[Operation]:
    return [*(x.op for x in _computed_inputs(op)), *op.control_inputs]


def may_broadcast(op: Operation) -> bool:
    """Whether `op` is, or is derived from, an op in which two tensors of unknown size meet.

    A proof that their sizes are equal does not hold in a run that feeds one of them, perhaps with a single row.
    """
    unsized = {x for x in (op.derived_from or op).inputs if x.type.shape is None or not known(*x.type.shape)}
    return len(unsized) > 1


def summed_to(gradient: Tensor, x: Tensor, op: Operation) -> Tensor:
    """Undo what broadcasting did to the input `x` of `op`."""
    return surely_summed_to(gradient, x) if may_broadcast(op) else sum_to(gradient, x)


def surely_summed_to(gradient: Tensor, x: Tensor) -> Tensor:
    """`sum_to`, without trusting any proof about unknown sizes."""
    return sum_to(gradient, x) if x.type.is_static else SUM_TO(gradient, x)


def spread_over(tangent: Tensor, y: Tensor) -> Tensor:
    """Do to a tangent what broadcasting did to an input on the way to `y`."""
    return broadcast_to(tangent, shape(y)) if may_broadcast(y.op) else broadcast_like(tangent, y)
