"""Conditions outside which a gradient is no part of the function, and where they lie on an op's inputs.

A condition is a tensor of bools that broadcasts against its gradient. It is always safe to widen one or to drop it:
that changes no number but a NaN.
"""

import functools
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ..graph import Operation, Tensor
from ..graph.sizes import known, same_shape, same_size
from ..ops.arrays.shaping import expand_dims, transpose
from ..ops.math.logic import NARROW, kink
from ..ops.math.reductions import reduce_any
from .reads import may_broadcast

Conditions = tuple[Tensor, ...]  # all of which hold

_MOST_CONDITIONS = 6  # A longer chain of selections is joined up, so that the graph grows with its length alone.


def is_local(condition: Tensor) -> bool:
    """Whether it marks the flat side of a kink, such as relu's, rather than elements that a script threw away.

    Such a mask stays with the elementwise work around it. Across matmuls it would slow every network down.
    """
    while condition.operation in ("logical_not", "narrow"):
        condition = condition.inputs[0]
    return condition.operation == "kink"


def of_mask(gradient: Tensor) -> Conditions:
    """The conditions of a gradient that is a mask."""
    found, stack = [], [gradient.inputs[0]] if gradient.operation == "mask" else []
    while stack:
        condition = stack.pop()
        if condition.operation == "logical_and" and condition.op.derived_from:
            stack += condition.inputs[::-1]
        else:
            found.append(condition)
    return together(found)


def together(conditions: Iterable[Tensor]) -> Conditions:
    """`conditions` without repeats, and never many."""
    distinct = tuple({_meaning(condition): condition for condition in conditions}.values())
    if len(distinct) <= _MOST_CONDITIONS:
        return distinct
    local, others = by_reach(distinct)
    return (*([kink(all_of(local))] if local else []), *([NARROW(all_of(others), all_of(others))] if others else []))


def by_reach(conditions: Conditions) -> tuple[Conditions, Conditions]:
    """The local ones, and the others."""
    return tuple(filter(is_local, conditions)), tuple(each for each in conditions if not is_local(each))


def all_of(conditions: Sequence[Tensor]) -> Tensor:
    return functools.reduce(operator.and_, conditions)


def key(conditions: Conditions) -> Hashable:
    """What is equal for conditions that mean the same."""
    return frozenset(map(_meaning, conditions))


def shared(alternatives: Sequence[Conditions]) -> Conditions:
    """The conditions that all `alternatives` have."""
    common = set.intersection(*(set(map(_meaning, conditions)) for conditions in alternatives))
    return tuple(condition for condition in alternatives[0] if _meaning(condition) in common)


def either(alternatives: Sequence[Conditions]) -> Conditions:
    """Conditions that hold wherever those of any of `alternatives` do."""
    common = shared(alternatives)
    settled = set(map(_meaning, common))
    rests = list(dict.fromkeys(tuple(each for each in one if _meaning(each) not in settled) for one in alternatives))
    single = {_meaning(rest[0]) for rest in rests if len(rest) == 1}
    if not all(rests) or any((tested, not holds) in single for tested, holds in single):
        return common
    far = [by_reach(rest)[1] for rest in rests]
    joint = [_any_of(list(map(all_of, far)))] if all(far) else []
    if far != rests:
        joint.append(kink(functools.reduce(operator.or_, map(all_of, rests))))
    return together([*common, *joint])


def _any_of(conditions: Sequence[Tensor]) -> Tensor:
    """One that joins the others already will do, or every layer of a network would join them anew."""
    for widest in conditions:
        if set(map(_meaning, conditions)) <= _alternatives(widest):
            return widest
    return functools.reduce(operator.or_, conditions)


def _alternatives(condition: Tensor) -> set[tuple[Tensor, bool]]:
    """The meanings of `condition`, and of those that it joins with "or"."""
    found, stack = set(), [condition]
    while stack:
        if (meaning := _meaning(stack.pop())) not in found:
            found.add(meaning)
            tested, holds = meaning
            stack += tested.inputs if holds and tested.operation == "logical_or" and tested.op.derived_from else ()
    return found


def _meaning(condition: Tensor) -> tuple[Tensor, bool]:
    """The test behind a condition, and the outcome that it asks for."""
    holds = True
    while condition.operation == "logical_not" or _is_only_a_precaution(condition):
        condition, holds = condition.inputs[0], holds != (condition.operation == "logical_not")
    return condition, holds


def _is_only_a_precaution(condition: Tensor) -> bool:
    """Whether it narrows another only in a run that feeds a hidden tensor."""
    if condition.operation != "narrow" or condition.inputs[1].dtype.is_bool:
        return False
    return same_shape(condition.type.shape, condition.inputs[0].type.shape)


def is_uniform(condition: Tensor) -> bool:
    return condition.type.shape == ()


def on_operand(condition: Tensor, x: Tensor, op: Operation) -> Tensor:
    """A condition on the result of the elementwise `op`, for its input `x`, which may have been broadcast."""
    given, wanted = condition.type.shape, x.type.shape
    if given == ():
        return condition
    if given is not None and wanted is not None and len(given) <= len(wanted):
        pairs = list(zip(reversed(given), reversed(wanted)))
        if all(a == 1 or same_size(a, b) for a, b in pairs) and (known(*given) or not may_broadcast(op)):
            return condition
    return NARROW(condition, x)


def kept_axes(op: Operation, index: int, output: Tensor) -> dict[int, int]:
    """For the axes of `output` along which `op` moves nothing, those of its input `index` that line up with them."""
    keeps_axis, before, after = op.definition.keeps_axis, op.inputs[index].type.shape, output.type.shape
    if keeps_axis is None or before is None or after is None or any(x.type.shape is None for x in op.inputs):
        return {}
    moved = {axis: keeps_axis(op, index, axis) for axis in range(len(before))}
    return {to: axis for axis, to in moved.items() if to is not None and same_size(before[axis], after[to])}


def varying_axes(condition: Tensor, y: Tensor) -> set[int] | None:
    """The axes of `y` along which a condition on it may change, or None if a rank is unknown."""
    if is_uniform(condition):
        return set()
    if condition.type.shape is None or y.type.rank is None:
        return None
    return {axis for axis, size in enumerate(condition.type.shape, y.type.rank - len(condition.shape)) if size != 1}


def projected(condition: Tensor, y: Tensor, kept: Mapping[int, int], x: Tensor) -> Tensor:
    """A condition on `y`, for an `x` whose axes line up with it as `kept` says. Along the others, any may hold."""
    varying = varying_axes(condition, y) or set()
    if is_uniform(condition):
        return condition
    rank, shift = len(condition.shape), len(y.shape) - len(condition.shape)
    if rank <= len(x.shape) and all(kept.get(axis) == axis + len(x.shape) - len(y.shape) for axis in varying):
        return condition
    places = [kept[axis] for axis in sorted(varying) if axis in kept]
    lines = reduce_any(condition, [axis for axis in range(rank) if axis + shift not in varying & kept.keys()])
    if places != sorted(places):
        lines = transpose(lines, sorted(range(len(places)), key=places.__getitem__))
    new_axes = [axis for axis in range(len(x.shape)) if axis not in places]
    result = expand_dims(lines, new_axes) if places and new_axes else lines
    return kink(result) if is_local(condition) else result
