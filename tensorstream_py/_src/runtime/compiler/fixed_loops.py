"""Loops whose bodies are pure and keep their shapes. They become values of the program, and end no stage."""

import contextlib
import functools
import operator
from collections.abc import Collection, Mapping, Sequence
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
from .verdicts import Verdicts
from .walk import Walk

LONGEST_COUNTED = 1 << 22  # iterations; the counters of a longer loop are not worth storing as sequences
COUNTING_LIMIT = 1 << 20  # operations; to do more a second time costs more than to drive an iteration


def lower(
    walk: Walk, op: Operation, loop: Loop, given: Mapping[Tensor, ir.Value]
) -> tuple[list[ir.Value], list[ir.Value]]:
    """The last values of what `loop` carries, and the stacks of what it emits. May raise `NeedsTheHost`."""
    if loop.body.updated_variables() or any(inner.definition.host for inner in with_nested(loop.body.ops)):
        raise NeedsTheHost
    # What is only handed on, as weights among the loop variables are, would seem to tie the iterations together.
    constants = {x for x, successor in zip(loop.carried, loop.successors) if _unwrapped(successor) is x}
    whole, verdicts = _traced(walk, op, loop, given, constants)
    lasts, stacks = _results(walk, op, whole, verdicts)
    changed = iter(lasts)
    return [given[x] if x in constants else next(changed) for x in loop.carried], stacks


def _unwrapped(x: Tensor) -> Tensor:
    """The tensor whose value `x` has in every run."""
    while x.op.definition.returns_input:
        x = x.inputs[0]
    return x


def _results(
    walk: Walk, op: Operation, whole: ir_loop.Loop, verdicts: Verdicts
) -> tuple[list[ir.Value], list[ir.Value]]:
    carried, emits, labels = list(whole.starts), list(whole.emits), walk.stager.labels
    count = whole.count if whole.condition is None else _count(walk, op, whole, verdicts)
    if count is None:
        return _while_it_holds(walk, whole, verdicts, carried), []
    if count <= 0:
        return list(whole.starts.values()), [ir.full((0, *x.shape), 0, x.dtype) for x in emits]

    wanted = [*emits, *verdicts.values]
    counted, lasts = counting.with_counters_as_rows(replace(whole, emits=wanted), count)
    if not counted.sequences:
        counted = replace(counted, sequences={ir.input_(np.int32, (), op): ir.iota([count], 0, np.int32)})
    if whole.regroups and not mapping.is_parallel(counted):
        counted, _ = hoisting.with_records(counted, labels)
    results = mapping.results_of(counted, labels)
    stacks = {x: results.stacks[y] for x, y in zip(wanted, counted.emits)}
    verdicts.report_first_failure(walk.stager, stacks.__getitem__, whole.reverse)
    return [lasts[x] if x in lasts else results.lasts[x] for x in carried], [stacks[x] for x in emits]


def _traced(
    walk: Walk, op: Operation, loop: Loop, given: Mapping[Tensor, ir.Value], constants: Collection[Tensor]
) -> tuple[ir_loop.Loop, Verdicts]:
    """The loop in primitives, and what its body tests."""
    # A derivative's loop has the parameters of the loop that it replays, so the two bodies share their values.
    carried = {x: successor for x, successor in zip(loop.carried, loop.successors) if x not in constants}
    values = {x: ir.input_(given[x].dtype, given[x].shape, x) for x in carried}
    values |= {x: ir.input_(given[x].dtype, given[x].shape[1:], x) for x in loop.sliced}
    has_strings = any(x.dtype is dtypes.string for x in [*values, *loop.body.results])
    if has_strings or any(x.dtype.is_complex for x in loop.body.used()) or any(x.size == 0 for x in values.values()):
        raise NeedsTheHost
    invariants = {x: Lowered(given[x], TensorType(x.dtype, given[x].shape)) for x in constants}
    for x, shapes in loop.cropped.items():
        invariants[shapes] = _shape_of_every_row(walk, op, given[shapes], values[x].shape)
    body = BodyWalk(walk, op, loop, values, invariants)
    roots = [*loop.successors, *loop.emits, *([] if loop.condition is None else [loop.condition])]
    if loop.condition is not None:
        # A condition is also tested after the last iteration, where its checks would have no body to run in.
        probe = BodyWalk(walk, op, loop, values, invariants)
        probe.lower([loop.condition])
        if probe.checks or probe.observers:
            raise NeedsTheHost
    results = dict(zip(roots, body.lower(roots)))
    successors = {values[x]: results[successor] for x, successor in carried.items()}
    condition = None if loop.condition is None else results[loop.condition]
    if any(x.shape != y.shape for x, y in successors.items()) or (condition is not None and condition.size != 1):
        raise NeedsTheHost
    whole = ir_loop.Loop(
        starts={values[x]: given[x] for x in carried},
        successors=successors,
        sequences={values[x]: given[x] for x in loop.sliced},
        emits=[results[x] for x in loop.emits],
        condition=None if condition is None else ir.reshape(condition, ()),
        reverse=loop.reverse,
        regroups=loop.replays,
    )
    return whole, Verdicts(body.checks, body.observers)


def _shape_of_every_row(walk: Walk, op: Operation, shapes: ir.Value, shape: ir.Shape) -> Lowered:
    """The recorded shape of a row, which has to be `shape` in all iterations, so that nothing is cropped."""
    value = ir.concat([ir.full([0], 0, shapes.dtype), *(ir.full([1], size, shapes.dtype) for size in shape)], 0)
    if shapes.size and shapes is not ir.broadcast(value, shapes.shape):
        # A stack is as wide as its largest row, so rows that are all alike fill it.
        source = ir_loop.unviewed(shapes)
        if shapes.is_constant:
            is_even = (shapes.constant == shapes.constant[0]).all()
        elif source.is_uniform or source.size == len(shape) != shapes.size:
            is_even = True
        else:
            purpose = f"looks at the shapes that {op.name!r} replays"
            is_even = walk.cut(purpose, [shapes], [], lambda frame, got: bool((got[0] == got[0][0]).all()))
        if not is_even:
            raise NeedsTheHost
    return Lowered(value, TensorType(dtypes.as_dtype(shapes.dtype), value.shape, shape))


def _count(walk: Walk, op: Operation, loop: ir_loop.Loop, verdicts: Verdicts) -> int | None:
    """The number of iterations of a loop with a condition, or None if it can do without."""
    if (bounds := counting.bounds_of(loop)) is not None:
        # Inside another loop, the bounds may be known only while that runs.
        with contextlib.suppress(NeedsTheHost):
            counts = [bound.iterations(*(walk.demand_sizes(op, end)[0] for end in bound[:2])) for bound in bounds]
            count = functools.reduce(functools.partial(ir.derived, min), counts)
            return count if loop.emits or count <= LONGEST_COUNTED else None
    if not loop.emits:
        return None
    # Stacks have to be allocated, so what the condition depends on runs once by itself, if that is little.
    if mapping.operations_of(loop.restricted((), ())) > COUNTING_LIMIT:
        raise NeedsTheHost
    counter = ir.input_(np.int64, (), op)
    starts, successors = {**loop.starts, counter: ir.full((), 0, np.int64)}, {**loop.successors, counter: counter + 1}
    (bound,) = _while_it_holds(walk, replace(loop, starts=starts, successors=successors, emits=()), verdicts, [counter])
    return walk.demand_sizes(op, bound)[0]


def _while_it_holds(walk: Walk, loop: ir_loop.Loop, verdicts: Verdicts, carried: Sequence[ir.Value]) -> list[ir.Value]:
    """The last values of `carried`. The loop also stops after an iteration in which a test fails."""
    assert loop.condition is not None
    latest = {
        value: ir.input_(value.dtype, value.shape, ("latest", value, loop.condition)) for value in verdicts.values
    }
    loop = replace(
        loop,
        starts={**loop.starts, **{x: ir.full(x.shape, 1, x.dtype) for x in latest.values()}},
        successors={**loop.successors, **{x: value for value, x in latest.items()}},
        condition=functools.reduce(operator.and_, [latest[value] for value in verdicts.passed], loop.condition),
    )
    verdicts.report(walk.stager, lambda value: loop.last(latest[value]))
    return [loop.last(x) for x in carried]
