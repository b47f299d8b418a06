"""Finds a loop's counters, and from them the number of its iterations."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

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


class Bound(NamedTuple):
    """A comparison that holds until `low`, which gains `step` on `high` in each iteration, reaches or passes it."""

    low: Value
    high: Value
    step: int
    is_inclusive: bool

    def iterations(self, low: int, high: int) -> int:
        """For how many iterations it holds, given the numbers in `low` and `high`. Negative means none."""
        return (high - low + self.step - 1 + self.is_inclusive) // self.step


def bounds_of(loop: Loop) -> list[Bound] | None:
    """The comparisons that make up the loop's condition, or None unless counters alone end the loop."""
    assert loop.condition is not None
    counters, bounds, waiting = counters_of(loop), [], [loop.condition]
    while waiting:
        term = waiting.pop()
        if term.is_map("and"):
            waiting += term.args
            continue
        if not (term.is_map("lt") or term.is_map("le")):
            return None
        low, high = term.args
        if counters.get(low, 0) > 0 and high not in loop.inside:
            bounds.append(Bound(loop.starts[low], high, counters[low], term.is_map("le")))
        elif counters.get(high, 0) < 0 and low not in loop.inside:
            bounds.append(Bound(low, loop.starts[high], -counters[high], term.is_map("le")))
        else:
            return None
    return bounds


def with_counters_as_rows(loop: Loop, count: int) -> tuple[Loop, dict[Value, Value]]:
    """The loop of `count` iterations that takes its counters from sequences, and the counters' last values.

    What depends on the counters alone, such as `x[i]`, then no longer seems to wait for the iteration before.
    """
    sequences, lasts = dict(loop.sequences), {}
    for x, step in counters_of(loop).items():
        start, moves = loop.starts[x], iota([count], 0, x.dtype) * step
        sequence = moves if start.is_zero else start + moves
        sequences[x] = slice_axis(sequence, 0, count - 1, count, -1) if loop.reverse else sequence
        lasts[x] = start + full((), count, x.dtype) * step
    starts = {x: start for x, start in loop.starts.items() if x not in lasts}
    successors = {x: loop.successors[x] for x in starts}
    return replace(loop, starts=starts, successors=successors, sequences=sequences, condition=None), lasts
