"""Loops whose bodies are pure and keep their shapes. They become values of the program, and end no stage."""

import contextlib
import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import Operation, Tensor, TensorType
from ...graph.subgraphs import Loop, with_nested
from ...ir import loop as ir_loop
from ...ir.passes import counting, hoisting, mapping
from .bodies import BodyWalk, NeedsTheHost
from .plan import Lowered
from .staging import Check
from .walk import Walk

LONGEST_COUNTED = 1 << 22  # iterations; the counters of a longer loop are not worth storing as sequences


def lower(
    walk: Walk, op: Operation, loop: Loop, given: Mapping[Tensor, ir.Value]
) -> tuple[list[ir.Value], list[ir.Value]]:
    """The last values of what `loop` carries, and the stacks of what it emits. May raise `NeedsTheHost`."""
    if loop.body.updated_variables() or any(inner.definition.host for inner in with_nested(loop.body.ops)):
        raise NeedsTheHost
    whole, checks = _traced(walk, op, loop, given)
    carried, emits, labels = list(whole.starts), list(whole.emits), walk.stager.labels
    if whole.condition is None:
        count = whole.count
    elif (found := _count(walk, op, whole, checks)) is None:
        return _while_it_holds(walk, whole, checks, carried), []
    else:
        count = found
    if count <= 0:
        raise NeedsTheHost

    verdicts = [value for check in checks for value in _verdict(check)]
    counted, lasts = counting.with_counters_as_rows(replace(whole, emits=[*emits, *verdicts]), count)
    if not counted.sequences:
        counted = replace(counted, sequences={ir.input_(np.int32, (), op): ir.iota([count], 0, np.int32)})
    emitted = counted.emits
    if loop.replays and not mapping.is_parallel(counted):
        counted, _ = hoisting.with_records(counted, labels)
    results = mapping.results_of(counted, labels)
    stacks = {x: results.stacks[y] for x, y in zip(emitted, counted.emits)}
    walk.stager.checks += _of_the_first_failure(checks, [stacks[x] for x in verdicts], whole.reverse)
    return [lasts[x] if x in lasts else results.lasts[x] for x in carried], [stacks[x] for x in emits]


def _traced(
    walk: Walk, op: Operation, loop: Loop, given: Mapping[Tensor, ir.Value]
) -> tuple[ir_loop.Loop, list[Check]]:
    """The loop in primitives, and what its body checks."""
    # A derivative's loop has the parameters of the loop that it replays, so the two bodies share their values.
    values = {x: ir.input_(given[x].dtype, given[x].shape, x) for x in loop.carried}
    values |= {x: ir.input_(given[x].dtype, given[x].shape[1:], x) for x in loop.sliced}
    if any(given[x].size == 0 for x in values) or any(x.dtype.numpy.kind not in "fiub" for x in loop.body.used()):
        raise NeedsTheHost
    parameters = {x: Lowered(value, TensorType(x.dtype, value.shape)) for x, value in values.items()}
    for x, shapes in loop.cropped.items():
        parameters[shapes] = _shape_of_every_row(given[shapes], values[x].shape)
    body = BodyWalk(walk, op, loop, parameters)
    roots = [*loop.successors, *loop.emits, *([] if loop.condition is None else [loop.condition])]
    if loop.condition is not None:
        # A condition is also tested after the last iteration, where its checks would have no body to run in.
        probe = BodyWalk(walk, op, loop, parameters)
        probe.lower([loop.condition])
        if probe.checks:
            raise NeedsTheHost
    results = dict(zip(roots, body.lower(roots)))
    successors = {values[x]: results[successor] for x, successor in zip(loop.carried, loop.successors)}
    condition = None if loop.condition is None else results[loop.condition]
    if any(x.shape != y.shape for x, y in successors.items()) or (condition is not None and condition.size != 1):
        raise NeedsTheHost
    whole = ir_loop.Loop(
        starts={values[x]: given[x] for x in loop.carried},
        successors=successors,
        sequences={values[x]: given[x] for x in loop.sliced},
        emits=[results[x] for x in loop.emits],
        condition=None if condition is None else ir.reshape(condition, ()),
        reverse=loop.reverse,
        regroups=loop.replays,
    )
    return whole, body.checks


def _shape_of_every_row(shapes: ir.Value, shape: ir.Shape) -> Lowered:
    """The recorded shape of a row, which has to be `shape` in all iterations, so that nothing is cropped."""
    source = ir_loop.unviewed(shapes)
    if shapes.is_constant and not shapes.is_uniform:
        recorded = shapes.constant.tolist()
    elif source.is_uniform:
        recorded = [[source.attr.array.item()] * len(shape)]
    elif source.size == len(shape):
        flat = ir.reshape(source, [len(shape)])
        recorded = [[ir.size_in(ir.slice_axis(flat, 0, axis, 1)) for axis in range(len(shape))]]
    else:
        raise NeedsTheHost
    if any(row != list(shape) for row in recorded):
        raise NeedsTheHost
    value = ir.concat([ir.full([0], 0, shapes.dtype), *(ir.full([1], size, shapes.dtype) for size in shape)], 0)
    return Lowered(value, TensorType(dtypes.as_dtype(shapes.dtype), value.shape, shape))


def _count(walk: Walk, op: Operation, loop: ir_loop.Loop, checks: Sequence[Check]) -> int | None:
    """The number of iterations of a loop with a condition, or None if it can do without."""
    if (bounds := counting.bounds_of(loop)) is not None:
        # Inside another loop, the bounds may be known only while that runs.
        with contextlib.suppress(NeedsTheHost):
            counts = [bound.count(*(walk.demand_sizes(op, end)[0] for end in bound[:2])) for bound in bounds]
            count = functools.reduce(functools.partial(ir.derived, min), counts)
            return count if loop.emits or count <= LONGEST_COUNTED else None
    if not loop.emits:
        return None
    # Stacks have to be allocated, so what the condition depends on runs once by itself.
    counter = ir.input_(np.int64, (), op)
    starts, successors = {**loop.starts, counter: ir.full((), 0, np.int64)}, {**loop.successors, counter: counter + 1}
    (bound,) = _while_it_holds(walk, replace(loop, starts=starts, successors=successors, emits=()), checks, [counter])
    return walk.demand_sizes(op, bound)[0]


def _while_it_holds(
    walk: Walk, loop: ir_loop.Loop, checks: Sequence[Check], carried: Sequence[ir.Value]
) -> list[ir.Value]:
    """The last values of `carried`. The loop also stops after an iteration in which a check fails."""
    assert loop.condition is not None
    verdicts = [value for check in checks for value in _verdict(check)]
    latest = [ir.input_(value.dtype, (), ("latest", number, loop.condition)) for number, value in enumerate(verdicts)]
    loop = replace(
        loop,
        starts={**loop.starts, **{x: ir.full((), 1, x.dtype) for x in latest}},
        successors={**loop.successors, **dict(zip(latest, verdicts))},
        condition=functools.reduce(operator.and_, latest[::2], loop.condition),
    )
    for check, passed, culprit in zip(checks, latest[::2], latest[1::2]):
        walk.stager.checks.append(check._replace(condition=loop.last(passed), culprit=loop.last(culprit)))
    return [loop.last(x) for x in carried]


def _verdict(check: Check) -> tuple[ir.Value, ir.Value]:
    """Whether a check passes in one iteration, and else its first culprit. That is computed only after a failure."""
    passed = ir.reduce("and", check.condition)
    if check.culprit is None:
        return passed, passed
    flat = [ir.reshape(ir.broadcast(x, check.condition.shape), [check.condition.size]) for x in check[1:3]]
    return passed, ir.gather(flat[1], ir.arg_reduce("min", ir.cast(flat[0], np.int32), 0))


def _of_the_first_failure(checks: Sequence[Check], verdicts: Sequence[ir.Value], reverse: bool) -> list[Check]:
    """The checks of a whole loop, from the stacks of their verdicts. What fails after a failure is no news."""
    if not checks:
        return []
    all_passed = functools.reduce(operator.and_, verdicts[::2])
    count = all_passed.shape[0]
    places = ir.iota([count], 0, np.int64)
    times = -places if reverse else places
    is_later = times > ir.reduce("min", ir.select(all_passed, count, times))
    pairs = zip(checks, verdicts[::2], verdicts[1::2])
    return [check._replace(condition=passed | is_later, culprit=culprits) for check, passed, culprits in pairs]
