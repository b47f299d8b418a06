"""Which elements of a tangent can move at all, so that an infinite slope gives no NaN at the others.

In `sqrt(reduce_sum(relu(x) ** 2))` reverse mode meets the infinite slope first, and relu's mask then drops the NaN.
Forward mode meets the mask first, and has to remember it across the sum.
"""

import functools
from collections.abc import Sequence

from ..graph import Linearity, Operation, Tensor
from ..graph.nodes import ancestors
from ..ops.arrays.creation import ones_like
from ..ops.arrays.shaping import broadcast_like
from ..ops.math.elementwise import multiply
from ..ops.math.logic import mask, not_equal
from .user_rules import differentiable_inputs


class Supports:
    """Repeats the linear ops behind a tangent on indicators, which are zero only where it is masked or absent."""

    def __init__(self) -> None:
        self._indicators: dict[Tensor, Tensor] = {}  # there is none for a tensor that may move everywhere
        self._conditions: dict[Tensor, Tensor] = {}
        self._visited: set[Operation] = set()

    def of(self, tangent: Tensor) -> tuple[Tensor, ...]:
        """The masks, one or none, that can be put over `tangent` without changing it."""
        for op in ancestors([tangent.op], lambda op: [x.op for x in _carriers(op)], self._visited):
            self._visited.add(op)
            self._indicators.update(zip(op.outputs, self._through(op)))
        if tangent not in self._indicators:
            return ()
        if tangent not in self._conditions:
            self._conditions[tangent] = not_equal(self._indicators[tangent], 0)
        return (self._conditions[tangent],)

    def _through(self, op: Operation) -> Sequence[Tensor]:
        operation, carriers = op.definition.operation, _carriers(op)
        known = [self._indicators[x] for x in carriers if x in self._indicators]
        if operation == "absent_like":
            return op.outputs
        if operation == "mask":
            return [mask(op.inputs[0], known[0] if known else ones_like(op.inputs[1]))]
        if not known or (operation == "add_n" and len(known) < len(carriers)):
            return []
        if operation == "mul":
            return [broadcast_like(functools.reduce(multiply, known), op.outputs[0])]
        inputs = list(op.inputs)
        for index in differentiable_inputs(op):
            x = inputs[index]
            inputs[index] = self._indicators[x] if x in self._indicators else ones_like(x)
        return op.definition.build(*inputs, **op.attrs).outputs


def _carriers(op: Operation) -> list[Tensor]:
    """The inputs whose zeros the op passes on. What a user can hold, and so feed, is behind an identity."""
    definition = op.definition
    moves_or_adds = definition.linear is Linearity.JOINT and not definition.elementwise
    if op.derived_from is None or not (moves_or_adds or definition.keeps_zeros):
        return []
    return [op.inputs[index] for index in differentiable_inputs(op)]
