"""Multiply the streams that share a weight. A job is a few columns of all the streams, in one lane."""

import itertools
from collections.abc import Iterator, Sequence

from tensorstream_py import ir

from ...general.offsets import ceil_div
from ..code import Function
from ..memory import Memory
from ..places import place_of
from ..streams import split, stacks
from .group import Group, block_cycles

MOST_STREAMS = 8
UNROLLED_TERMS = 8  # so that many loads are under way at once


def emit(group: Group, memory: Memory, dots: Sequence[ir.Value]) -> Iterator[str]:
    for function, size in stacks(group, memory, dots, split(sum(dot.shape[0] for dot in dots), MOST_STREAMS)):
        yield _multiply(group, function, dots[0].args[1], range(size))


def _multiply(group: Group, function: Function, weight: ir.Value, streams: range) -> str:
    (terms, columns), place, kind, lanes = weight.shape, place_of(weight), group.vector(weight.dtype), group.lanes

    def cycles(width: int) -> float:
        return group.rounds(lanes * ceil_div(columns, width)) * block_cycles(len(streams), width)

    width = min(range(1, group.registers // len(streams) + 1), key=cycles)
    apart, block = ceil_div(columns, width), list(itertools.product(range(width), streams))
    with group.share(function, lanes * apart):
        function.line(f"const int lane = job % {lanes}, j = job / {lanes};")
        for c in range(width):
            function.line(f"const int column{c} = LESSER(j + {c * apart}, {columns - 1}) * {place.strides[1]};")
        function.line(f"{kind} {', '.join(f'sum{c}_{s} = 0' for c, s in block)};")
        with function.loop("k", terms, unroll=UNROLLED_TERMS):
            for c, s in block:
                function.line(f"sum{c}_{s} += x{s}[k * {lanes} + lane] * w[column{c} + k * {place.strides[0]}];")
        for c in range(width):
            with function.block(f"if (j + {c * apart} < {columns})"):
                for s in streams:
                    function.line(f"y{s}[job + {c * apart * lanes}] = sum{c}_{s};")
    return function.call()
