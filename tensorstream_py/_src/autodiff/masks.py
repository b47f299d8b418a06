"""How a mask travels with a gradient, so that what a script discards gives no NaN.

A `where`, a gather or a slice starts one. From there each rule's result is masked in turn, since zero times an
infinite slope is not zero. Masks are ops like any other, so a run computes only those that some result needs, and
`ir/passes/selections.py` keeps only the last of a chain.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..graph import Linearity, Operation, Tensor, convert_to_tensor, static_value
from ..graph.sizes import known
from ..ops.arrays.creation import ones, ones_like, zeros_like
from ..ops.arrays.gathering import IndexedSlices, gather, unsorted_segment_sum
from ..ops.arrays.shaping import broadcast_like, reshape, shape
from ..ops.math.elementwise import add_n, cast
from ..ops.math.logic import kink, mask
from ..ops.math.scans import cumsum
from . import conditions
from .conditions import Conditions
from .reads import summed_to

Rule = Callable[[Any, Sequence[Tensor]], list[Any]]  # an op's built-in rule, from its head and its inputs


class Masks:
    """The conditions outside which the gradients of one walk are zero, whatever they are multiplied by."""

    def __init__(self) -> None:
        self._conditions: dict[Any, Conditions] = {}
        self._projections: dict[Any, Tensor] = {}

    def of(self, gradient: Any) -> Conditions:
        return self._conditions.get(gradient, ())

    def note(self, gradient: Any, where: Conditions) -> None:
        """Record that `gradient` is zero unless all of `where` hold."""
        if where and gradient is not None:
            self._conditions.setdefault(gradient, where)

    def dense(self, gradient: Any) -> Tensor:
        """`gradient` as a tensor. A sparse one has nothing in the rows that it does not name."""
        result = convert_to_tensor(gradient)
        if isinstance(gradient, IndexedSlices) and (self.of(gradient) or result.type.rank):
            self.note(result, self.of(gradient) or (_named_rows(gradient.indices, result),))
        return result

    def discards(self, gradient: Any, x: Tensor | None = None) -> bool:
        """Whether `gradient` has a mask that is worth taking through a branch or a loop, to `x` if that is known."""
        return bool(conditions.by_reach(self.of(gradient))[1]) and (x is None or not _is_given(x))

    def in_full(self, gradient: Any, x: Tensor) -> Tensor:
        """Bools in the shape of `x` that hold wherever its `gradient`, which may be None, matters."""
        if gradient is None:
            return zeros_like(x, bool)
        return broadcast_like(conditions.all_of(self.of(gradient)), x) if self.of(gradient) else ones_like(x, bool)

    def total(self, gradients: Sequence[Any]) -> Tensor:
        """The sum of some gradients by one tensor."""
        alike: dict[Hashable, list[Tensor]] = {}
        for gradient in map(self.dense, gradients):
            alike.setdefault(conditions.key(self.of(gradient)), []).append(gradient)
        # One mask over a sum makes those of its terms needless.
        parts = [self._masked(self.of(each[0]), add_n(each)) if len(each) > 1 else each[0] for each in alike.values()]
        if len(parts) == 1:
            return parts[0]
        total = add_n(parts)
        self.note(total, conditions.either(list(map(self.of, parts))))
        return total

    def through(self, op: Operation, rule: Rule, grads: list[Any], inputs: Sequence[Tensor]) -> list[Any]:
        """What `rule` makes of `grads`, one for each output of `op`, with the masks that the results need."""
        if op.definition.elementwise:
            return self._through_elementwise(op, rule, grads[0], inputs)
        if op.definition.linear is Linearity.JOINT or op.definition.discards:
            gradients = rule(_head(grads), inputs)
            self._move(op, rule, grads, gradients)
            return gradients
        return self._through_mixing(op, rule, grads, inputs)

    def _masked(self, where: Conditions, gradient: Tensor) -> Tensor:
        """`gradient` under `where`, and under the mask that a rule may have given it."""
        result = mask(conditions.all_of(where), gradient) if where else gradient
        self.note(result, conditions.together([*where, *conditions.of_mask(gradient)]))
        return result

    def _through_elementwise(self, op: Operation, rule: Rule, grad: Tensor, inputs: Sequence[Tensor]) -> list[Any]:
        where, results = self.of(grad), []
        for gradient, x in zip(rule(grad, inputs), op.inputs):
            if isinstance(gradient, Tensor):
                whole = grad if gradient is grad else self._masked(where, gradient)
                gradient = summed_to(whole, x, op)
                if gradient is not whole and all(map(conditions.is_uniform, self.of(whole))):
                    gradient = self._masked(self.of(whole), gradient)  # cheaper after the sum than before it
                elif gradient is not whole and not _is_given(x):
                    self.note(gradient, tuple(conditions.on_operand(each, x, op) for each in self.of(whole)))
            results.append(gradient)
        return results

    # Ops that compute each result from many elements, such as matmul

    def _through_mixing(self, op: Operation, rule: Rule, grads: list[Any], inputs: Sequence[Tensor]) -> list[Any]:
        """A line of an input matters if any result on that line does."""
        where = conditions.by_reach(self.of(grads[0]))[1] if all(grad is None for grad in grads[1:]) else ()
        reaches = [self._reach(op, index, where) if x.dtype.is_floating else () for index, x in enumerate(inputs)]
        if op.definition.linear is Linearity.SEPARATE or op.definition.operation == "cumprod":
            # The gradient by one factor sums over the lines of the others, where zero times NaN would spoil it.
            inputs = [
                mask(conditions.all_of(reach), x) if not all(map(conditions.is_uniform, reach)) else x
                for reach, x in zip(reaches, inputs)
            ]
        if any(reaches):  # so that every stream through a weight has the same form, and streams can merge
            grads = [self._masked(where, grads[0]), *grads[1:]]
        pairs = zip(reaches, rule(_head(grads), inputs))
        return [
            self._masked(reach, gradient) if isinstance(gradient, Tensor) else gradient for reach, gradient in pairs
        ]

    def _reach(self, op: Operation, index: int, where: Conditions) -> Conditions:
        """The conditions on an input of `op` that follow from those on its result, and are worth their cost."""
        x, y = op.inputs[index], op.outputs[0]
        if op.definition.operation == "cumprod" and not all(map(conditions.is_uniform, where)):
            wanted = cast(broadcast_like(conditions.all_of(where), y), dtypes.int32)
            return (cumsum(wanted, op.inputs[1], op.attrs["exclusive"], not op.attrs["reverse"]) > 0,)
        kept, reach = conditions.kept_axes(op, index, y) if where else {}, []
        for condition in where:
            varying = conditions.varying_axes(condition, y)
            if conditions.is_uniform(condition):
                reach.append(condition)
            elif varying and varying & kept.keys() and not _is_finite_by_itself(x):
                # To ask the whole batch about each column of a weight would put a halt in the middle of every step.
                asks_the_batch = not known(*((y.type.shape or ())[axis] for axis in varying - kept.keys()))
                if not (asks_the_batch and x.type.is_static):
                    reach.append(self._projected(condition, y, kept, x))
        return tuple(reach)

    def _projected(self, condition: Tensor, y: Tensor, kept: dict[int, int], x: Tensor) -> Tensor:
        key = (condition, y.type.rank, tuple(kept.items()), x.type.rank)
        if key not in self._projections:
            self._projections[key] = conditions.projected(condition, y, kept, x)
        return self._projections[key]

    # Ops that only move or add up elements. Their rules multiply by nothing, so masks only have to move along.

    def _move(self, op: Operation, rule: Rule, grads: list[Any], gradients: Sequence[Any]) -> None:
        definition, y = op.definition, op.outputs[0]
        flowing = [index for index, gradient in enumerate(gradients) if gradient is not None]
        wanted = [index for index in flowing if not _is_given(op.inputs[index]) and gradients[index] not in grads]
        discards = definition.discards or any(grad is None for grad in grads)
        if not wanted or not (discards or any(map(self.of, grads))):
            return
        kept = {index: conditions.kept_axes(op, index, y) for index in flowing}
        is_filler = {index: op.inputs[index].type.rank == 0 and index not in wanted for index in flowing}
        still = set.intersection(*(set(kept[index]) for index in flowing if not is_filler[index]))
        common = conditions.shared([self.of(grad) for grad in grads if grad is not None])
        staying = [each for each in common if (axes := conditions.varying_axes(each, y)) is not None and axes <= still]
        found = {
            index: [self._projected(each, y, kept[index], op.inputs[index]) for each in staying] for index in wanted
        }

        moving = [tuple(each for each in self.of(grad) if each not in staying) for grad in grads]
        local, far = zip(*map(conditions.by_reach, moving))
        if definition.linear is None or op.attrs.get("batch_dims"):
            still = set()  # the rule takes other tensors along, which have their full size
        if definition.rearranges and any(local):
            for index, moved in _by_rule(op, rule, grads, local, still, kept, wanted).items():
                found[index].append(kink(moved))
        if (definition.rearranges or definition.adds_up) and (discards or any(far)):
            for index, moved in _by_rule(op, rule, grads, far, still, kept, wanted).items():
                found[index].append(moved)
        for index, where in found.items():
            own = conditions.of_mask(gradients[index]) if isinstance(gradients[index], Tensor) else ()
            self.note(gradients[index], conditions.together([*where, *own]))


def _by_rule(
    op: Operation,
    rule: Rule,
    grads: Sequence[Any],
    wheres: Sequence[Conditions],
    still: set[int],
    kept: dict[int, dict[int, int]],
    wanted: Collection[int],
) -> dict[int, Tensor]:
    """Move conditions by the op's own rule. Along a `still` axis on which none changes, one line stands for all."""
    for where, y in zip(wheres, op.outputs):
        for condition in where:
            varying = conditions.varying_axes(condition, y)
            still = set() if varying is None else still - varying
    dtype = dtypes.bool if op.definition.rearranges else dtypes.float32
    heads: list[Any] = []
    for grad, where, y in zip(grads, wheres, op.outputs):
        head = _stand_in(y, still, dtype)
        if grad is None:
            head = zeros_like(head)
        elif where:
            head = broadcast_like(cast(conditions.all_of(where), dtype), head)
        heads.append(head)
    inputs = list(op.inputs)
    for index, axes in kept.items():
        inputs[index] = _stand_in(inputs[index], {axes[axis] for axis in still if axis in axes}, dtype)
    moved = rule(_head(heads), inputs)
    return {index: cast(convert_to_tensor(moved[index]), dtypes.bool) for index in wanted}


def _stand_in(x: Tensor, single: Collection[int], dtype: dtypes.DType) -> Tensor:
    """Ones in the shape of `x`, but of size one along some axes."""
    if not single:
        return ones_like(x, dtype)
    sizes = enumerate(x.type.shape or ())
    return ones(
        [1 if axis in single else size if known(size) else gather(shape(x), axis) for axis, size in sizes], dtype
    )


def _named_rows(indices: Tensor, x: Tensor) -> Tensor:
    named = unsorted_segment_sum(ones_like(indices), indices, shape(x)[0]) > 0
    return reshape(named, [-1, *[1] * (len(x.shape) - 1)])


def _head(grads: list[Any]) -> Any:
    return grads if len(grads) > 1 else grads[0]


def _source(x: Tensor) -> Tensor:
    while x.operation == "identity":
        x = x.inputs[0]
    return x


def _is_given(x: Tensor) -> bool:
    """Whether no rule lies behind `x`, so that a mask has nowhere to go."""
    return _source(x).operation in ("variable", "placeholder", "const")


def _is_finite_by_itself(x: Tensor) -> bool:
    """Whether `x` is a finite constant, or weights. Once those hold a NaN, there is nothing left to save."""
    x = _source(x)
    return x.operation == "variable" or (x.operation == "const" and bool(np.isfinite(static_value(x)).all()))  # type: ignore[arg-type]
