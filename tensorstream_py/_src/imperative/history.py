"""Derivatives of recorded expressions. They are `tf.gradients` on the graph that the expressions become."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from ..autodiff.gradients import gradients
from ..graph import Tensor, convert_to_tensor, reports
from ..ops.math.elementwise import add_n
from .expressions import Call, Expression, compute, known, mode, walk


class History:
    """All that was recorded on the way to some `heads`."""

    def __init__(self, heads: Sequence[Expression]) -> None:
        if not heads or not all(head.is_tracked for head in heads):
            raise ValueError(
                "Cannot differentiate an array with no history. Compute it inside `with autograd.record():` from "
                "arrays that had attach_grad called; to differentiate it twice, pass retain_graph=True the first time."
            )
        self.heads = heads
        self.expressions = walk(heads, operator.attrgetter("recorded"))

    def versions(self, variable: Expression) -> list[Expression]:
        """What the array that now holds `variable` held when it was used. Updates in place make the difference."""
        attachment = variable.attachment
        return [x for x in self.expressions if x is variable or (attachment and x.attachment is attachment)]

    def gradients(
        self, variables: Sequence[Sequence[Expression]], head_grads: Sequence[Expression | None], recorded: bool
    ) -> list[Expression]:
        """For the versions of each variable, the sum of the gradients by them."""
        given = [head_grad for head_grad in head_grads if head_grad is not None]
        layout = (tuple(head_grad is not None for head_grad in head_grads), tuple(map(len, variables)))
        origin = reports.caller()
        call = Call(_differentiate, layout, origin, differentiates=True)
        together = Expression(None, call, [*self.heads, *given, *itertools.chain(*variables)], recorded)
        return [
            Expression(versions[0].type, Call(operator.getitem, (number,), origin), [together], recorded)
            for number, versions in enumerate(variables)
        ]

    def backward(self, head_grads: Sequence[Expression | None], retain_graph: bool) -> None:
        """Hand each variable behind the heads its gradient."""
        variables: dict[Any, list[Expression]] = {}
        for expression in self.expressions:
            if expression.attachment:
                variables.setdefault(expression.attachment, []).append(expression)
        results = self.gradients(list(variables.values()), head_grads, recorded=False)
        compute(results)
        with mode(recording=False, training=False):
            for attachment, gradient in zip(variables, results):
                attachment.receive(gradient)
        if not retain_graph:
            self.forget()

    def forget(self) -> None:
        """Leave the arrays with their values only. Computing a gradient has given them those."""
        for expression in self.expressions:
            if expression.recorded and expression.value is not None and (array := expression.holder()) is not None:
                array._hold(known(expression.value))


def _differentiate(*arguments: Any) -> list[Tensor]:
    *operands, has_head_grad, version_counts = arguments
    remaining = iter(operands)
    heads = [next(remaining) for _ in has_head_grad]
    head_grads = [next(remaining) if is_given else None for is_given in has_head_grad]
    results = iter(gradients(heads, list(remaining), head_grads, unconnected_gradients="zero"))
    return [add_n([convert_to_tensor(next(results)) for _ in range(count)]) for count in version_counts]
