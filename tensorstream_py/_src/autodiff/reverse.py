"""Reverse mode: one walk from the outputs back to the inputs, which visits each op once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ..graph import Operation, Tensor, building
from ..graph.nodes import ancestors
from ..graph.subgraphs import subgraphs_of
from ..ops.arrays.creation import absent_like
from ..ops.arrays.gathering import IndexedSlices
from ..ops.arrays.joining import concat
from ..ops.math.elementwise import cast
from ..ops.math.logic import kink, mask
from . import conditions
from .masks import Masks
from .user_rules import Derive, Gradient, differentiable_inputs, has_user_rule


def path_between(xs: Collection[Tensor], ys: Iterable[Tensor], stops: Collection[Tensor] = ()) -> list[Operation]:
    """The ops through which some of `ys` depend on some of `xs`, in order of creation."""
    oldest = min((x.op.id for x in xs), default=0)

    def opened(tensors: Iterable[Tensor]) -> list[Operation]:
        return [x.op for x in tensors if x not in stops and x.op.id > oldest]

    reached, path = set(xs), []
    for op in ancestors(opened(ys), lambda op: opened(op.inputs[index] for index in differentiable_inputs(op))):
        if any(op.inputs[index] in reached for index in differentiable_inputs(op)):
            reached.update(output for output in op.outputs if output not in stops)
            path.append(op)
    return path


def take_hold_of(xs: Collection[Tensor]) -> None:
    """Before a derivative by `xs`: no shortcut may pass them by."""
    for x in xs:
        building.shortcuts(x.graph).give_up_around([x])


def backpropagate(
    derive: Derive,
    ys: Sequence[Tensor],
    heads: Sequence[Gradient],
    xs: Sequence[Tensor],
    stops: Collection[Tensor] = (),
    masks: Masks | None = None,
) -> list[Gradient]:
    """The gradient of the sum of `heads * ys` by each of `xs`. Nothing flows on through `stops`.

    `masks` has the conditions of the heads, and gains those of the results.
    """
    stops, masks = set(stops), masks or Masks()
    take_hold_of([*xs, *stops])
    # A tensor with an empty list is connected to ys, but only by slopes that are zero everywhere.
    arriving: dict[Tensor, list[Any]] = defaultdict(list)
    for y, head in zip(ys, heads, strict=True):
        if head is not None:
            arriving[y].append(head)

    def total(x: Tensor) -> Gradient:
        if len(arriving.get(x, ())) > 1:
            arriving[x] = [_sum(arriving[x], masks)]
        return arriving[x][0] if arriving.get(x) else None

    for op in reversed(path_between(set(xs), ys, stops)):
        if not any(output in arriving and output not in stops for output in op.outputs):
            continue
        grads = [None if output in stops else total(output) for output in op.outputs]
        gradients: Sequence[Gradient] = [None] * len(op.inputs)
        if flows := any(grad is not None for grad in grads):
            gradients = derive(op.outputs[0], grads if len(grads) > 1 else grads[0], masks)
        for index in differentiable_inputs(op):
            if gradients[index] is not None:
                arriving[op.inputs[index]].append(gradients[index])
            elif not (flows and (has_user_rule(op) or subgraphs_of(op))):  # their None means unconnected
                arriving.setdefault(op.inputs[index], [])
    return [connected_zero(x, ys) if arriving.get(x) == [] else total(x) for x in xs]


def connected_zero(x: Tensor, ys: Sequence[Tensor]) -> Tensor:
    """A gradient of zero by `x` whose own derivatives are zero too, rather than None."""
    return mask(kink(False, *ys), absent_like(x))


def total_of(gradients: list[Any]) -> Gradient:
    """The sum of some gradients, which is sparse if they all are."""
    return _sum(gradients, Masks()) if len(gradients) > 1 else next(iter(gradients), None)


def _sum(gradients: list[Any], masks: Masks) -> Gradient:
    if all(isinstance(gradient, IndexedSlices) for gradient in gradients):
        values = concat([gradient.values for gradient in gradients], 0)
        indices = concat([cast(gradient.indices, gradients[0].indices.dtype) for gradient in gradients], 0)
        total = IndexedSlices(values, indices, gradients[0].dense_shape)
        masks.note(total, conditions.either(list(map(masks.of, gradients))))
        return total
    return masks.total(gradients)
