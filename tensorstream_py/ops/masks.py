"""How the mask of a `where` travels with a gradient, so that a branch that was not selected gives no NaN."""

from collections.abc import Callable, Sequence
from typing import Any

from ..graph import Tensor
from .creation import ones_like, zeros_like
from .logic import mask
from .reductions import with_reduced_axes
from .shaping import broadcast_like, sum_to

Masks = dict[Tensor, Tensor]  # for gradients that one walk has masked, where they are not masked out

# The rules of these ops only move, repeat or add up elements, so they move a mask just as well.
_REARRANGING = frozenset(
    [
        *["reshape", "expand_dims", "squeeze", "transpose", "reverse", "roll", "concat", "split", "stack", "unstack"],
        *["index", "unslice", "slice", "tile", "untile", "broadcast_to", "sum_to", "sum"],
    ]
)


def unbroadcast(gradient: Tensor, x: Tensor, grad: Tensor, masks: Masks) -> Tensor:
    """What an elementwise rule gave for `x`, under the mask of `grad` and summed to the shape of `x`."""
    where = masks.get(grad)
    if gradient is not grad:
        own = gradient.inputs[0] if gradient.operation == "mask" else None
        if where is not None and (own is None or gradient.inputs[1] is not grad):
            gradient = mask(where, gradient)
        where = own if where is None else where if own is None else where & own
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
    if node.operation not in _REARRANGING:
        return []
    wheres = list(map(spread, grads, node.op.outputs))
    return rule(node, wheres if len(wheres) > 1 else wheres[0])
