"""Multiply the streams that share a weight, a block of results at a time in registers."""

import itertools
from collections.abc import Iterator, Sequence

from tensorstream_py import ir

from ..code import Function, Machine, affine
from ..memory import Memory
from ..places import place_of
from ..streams import Run, split, stacks

L1_BYTES = 32 << 10
_MOST_STREAMS = 6  # each takes two of the processor's 16 address registers


def block_cycles(height: int, width: int) -> float:
    """For one update of a block of accumulators, on a core that does two loads and two multiply-adds a cycle."""
    return max(height * width / 2, (height + width) / 2, 4) + (height + width) / 8 + 0.5


def best_blocks(height: int, width: int, registers: int, tallest: int) -> tuple[list[Run], list[Run]]:
    """Cover a product by blocks whose accumulators fit in the registers, beside one column of operands and one more."""

    def cycles(runs: tuple[list[Run], list[Run]]) -> float:
        return sum(
            (a.end - a.start) // a.size * ((b.end - b.start) // b.size) * block_cycles(a.size, b.size)
            for a, b in itertools.product(*runs)
        )

    heights = range(1, min(height, tallest, (registers - 1) // 2) + 1)
    return min(((split(height, h), split(width, (registers - 1) // h - 1)) for h in heights), key=cycles)


def emit(machine: Machine, memory: Memory, dots: Sequence[ir.Value]) -> Iterator[str]:
    weight, count = dots[0].args[1], sum(dot.shape[0] for dot in dots)
    # Each block reads its streams from end to end, so they should stay in the L1 cache.
    fitting = L1_BYTES // (weight.shape[0] * machine.vector_bytes(weight.dtype))
    runs, _ = best_blocks(count, weight.shape[1], machine.registers, min(max(fitting, 3), _MOST_STREAMS))
    for function, size in stacks(machine, memory, dots, runs):
        yield _multiply(machine, function, weight, range(size))


def _multiply(machine: Machine, function: Function, weight: ir.Value, streams: range) -> str:
    place, vector = place_of(weight), machine.vector(weight.dtype)
    for run in split(weight.shape[1], (machine.registers - 1) // len(streams) - 1):
        block = list(itertools.product(range(run.size), streams))
        with function.loop("j", run.end, run.start, run.size):
            function.line(f"{vector} {', '.join(f'sum{b}_{s} = 0' for b, s in block)};")
            with function.loop("k", weight.shape[0]):
                for b, s in block:
                    index = affine(b * place.strides[1], "kj", place.strides)
                    function.line(f"sum{b}_{s} += x{s}[k] * w[{index}];")
            for b, s in block:
                function.line(f"y{s}[j + {b}] = sum{b}_{s};")
    return function.call()
