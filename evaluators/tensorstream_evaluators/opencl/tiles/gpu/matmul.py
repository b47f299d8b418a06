"""Multiply the streams that share a weight. A job is a few columns of all the streams, in one lane."""

import itertools
from collections.abc import Iterator, Sequence

from tensorstream_py import ir

from ... import scalars
from ..code import Function
from ..memory import Memory
from ..places import base_of, place_of
from ..streams import split, stream_offsets
from .group import Group, block_cycles

MOST_STREAMS = 8
UNROLLED_TERMS = 8  # so that many loads are under way at once


def emit(group: Group, memory: Memory, dots: Sequence[ir.Value]) -> Iterator[str]:
    sources, targets = (stream_offsets(group, memory, cells) for cells in ([dot.args[0] for dot in dots], dots))
    for run in split(len(sources), MOST_STREAMS):
        for first in range(run.start, run.end, run.size):
            stack = slice(first, first + run.size)
            yield _multiply(group, dots[0].args[1], sources[stack], targets[stack])


def _multiply(group: Group, weight: ir.Value, sources: Sequence[int], targets: Sequence[int]) -> str:
    function, kind, lanes = Function(group, "matmul"), group.vector(weight.dtype), group.lanes
    (terms, columns), place, streams = weight.shape, place_of(weight), range(len(sources))
    address = f"{group.kernel.read(base_of(weight).attr.value)} + {place.offset}"
    function.pointer(f"const {scalars.stored_type(weight.dtype)}", "w", address)
    for s in streams:
        function.pointer(kind, f"x{s}", f"tile + {sources[s]}")
        function.pointer(kind, f"y{s}", f"tile + {targets[s]}")

    def cycles(width: int) -> float:
        return group.rounds(lanes * -(-columns // width)) * block_cycles(len(streams), width)

    width = min(range(1, group.registers // len(streams) + 1), key=cycles)
    apart, block = -(-columns // width), list(itertools.product(range(width), streams))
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
