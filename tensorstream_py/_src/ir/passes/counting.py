"""Finds a loop's counters, and from them the number of its iterations."""

import functools
from dataclasses import replace

import numpy as np

from ..arithmetic import apply, cast
from ..layout import slice_axis
from ..leaves import full, iota
from ..loop import Loop
from ..value import Value


def counters_of(loop: Loop) -> dict[Value, int]:
    """The carried integers to which each iteration adds a constant, and those constants."""
    steps = {}
    for x, successor in loop.successors.items():
        if x.shape == () and x.dtype in (np.int32, np.int64) and successor.args and x in successor.args:
            step = successor.args[successor.args[0] is x]
            if step.is_constant and not step.attr.varying:
                if successor.is_map("add"):
                    steps[x] = int(step.constant)
                elif successor.is_map("sub") and successor.args[0] is x:
                    steps[x] = -int(step.constant)
    return steps


def bounds_of(loop: Loop) -> list[Value] | None:
    """Counts of which the least, or else zero, is that of the iterations. None unless counters alone end the loop."""
    assert loop.condition is not None
    counters, bounds, waiting = counters_of(loop), [], [loop.condition]
    while waiting:
        term = waiting.pop()
        if term.is_map("and"):
            waiting += term.args
        elif (bound := _bound(term, loop, counters)) is not None:
            bounds.append(bound)
        else:
            return None
    return bounds


def _bound(term: Value, loop: Loop, counters: dict[Value, int]) -> Value | None:
    """For how many iterations a comparison of a counter with a limit holds."""
    if not (term.is_map("lt") or term.is_map("le")):
        return None
    low, high = term.args
    if counters.get(low, 0) > 0 and high not in loop.inside:
        step, low = counters[low], loop.starts[low]
    elif counters.get(high, 0) < 0 and low not in loop.inside:
        step, high = -counters[high], loop.starts[high]
    else:
        return None
    distance = _widened(high) if _is_zero(low) else _widened(high) - _widened(low)
    spare = step - 1 + term.is_map("le")
    distance = distance + spare if spare else distance
    return distance if step == 1 else apply("floor_div", distance, step)


def _widened(x: Value) -> Value:
    return cast(x, np.int64)


def _is_zero(x: Value) -> bool:
    return x.is_uniform and not x.attr.varying and not x.attr.array


def least(bounds: list[Value]) -> Value:
    """The number of iterations, from `bounds_of`. It may be negative for none."""
    return functools.reduce(functools.partial(apply, "min"), bounds)


def with_counters_as_rows(loop: Loop, count: int) -> tuple[Loop, dict[Value, Value]]:
    """The loop of `count` iterations that takes its counters from sequences, and the counters' last values.

    What depends on the counters alone, such as `x[i]`, then no longer seems to wait for the iteration before.
    """
    sequences, lasts = dict(loop.sequences), {}
    for x, step in counters_of(loop).items():
        start, moves = loop.starts[x], iota([count], 0, x.dtype) * step
        sequence = moves if _is_zero(start) else start + moves
        sequences[x] = slice_axis(sequence, 0, count - 1, count, -1) if loop.reverse else sequence
        lasts[x] = start + full((), count, x.dtype) * step
    starts = {x: start for x, start in loop.starts.items() if x not in lasts}
    successors = {x: loop.successors[x] for x in starts}
    return replace(loop, starts=starts, successors=successors, sequences=sequences, condition=None), lasts
