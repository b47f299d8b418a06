"""How the mask of a `where` travels with a gradient, so that a branch that was not selected gives no NaN."""

from collections.abc import Callable, Sequence
from typing import Any

from ..graph import Tensor
from ..ops.arrays.creation import ones_like, zeros_like
from ..ops.arrays.shaping import broadcast_like, sum_to
from ..ops.math.logic import mask
from ..ops.math.reductions import with_reduced_axes

Masks = dict[Tensor, Tensor]  # for gradients that one walk has masked, where they are not masked out


def unbroadcast(gradient: Tensor, x: Tensor, grad: Tensor, masks: Masks) -> Tensor:
    """What an elementwise rule gave for `x`, under the mask of `grad` and summed to the shape of `x`."""
    where = masks.get(grad)
    if gradient is not grad:
        added_by_rule = gradient.inputs[0] if gradient.operation == "mask" else None
        only_masks_grad = added_by_rule is not None and gradient.inputs[1] is grad
        if where is not None and not only_masks_grad:
            gradient = mask(where, gradient)
        if added_by_rule is not None:
            where = added_by_rule if where is None else where & added_by_rule
    summed = sum_to(gradient, x)
    if where is not None and x.inputs:
        masks[summed] = where if summed is gradient else sum_to(broadcast_like(where, gradient), x)
    return summed


def moved_masks(node: Tensor, rule: Callable[[Tensor, Any], Any], grads: list[Any], masks: Masks) -> Sequence[Any]:
    """The masks of the gradients that `rule` makes of `grads`, if they can be told."""

    def spread(grad: Tensor | None, output: Tensor) -> Tensor:
        if grad is None:
            return zeros_like(output, bool)
        return broadcast_like(masks[grad], grad) if grad in masks else ones_like(output, bool)

    if not any(grad in masks for grad in grads):
        return []
    if node.operation == "cast":
        return [masks[grads[0]]]
    if node.operation == "mean":
        return [with_reduced_axes(spread(grads[0], node), node.op)]
    if not node.op.definition.rearranges:
        return []
    wheres = list(map(spread, grads, node.op.outputs))
    return rule(node, wheres if len(wheres) > 1 else wheres[0])
