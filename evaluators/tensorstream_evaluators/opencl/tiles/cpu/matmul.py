"""Multiply the streams that share a weight, a block of results at a time in registers."""

import itertools
from collections.abc import Iterator, Sequence

from tensorstream_py import ir

from ... import scalars
from ..code import Function, Machine, affine
from ..memory import Memory
from ..places import base_of, place_of
from ..streams import Run, split, stream_offsets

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
    weight = dots[0].args[1]
    sources, targets = (stream_offsets(machine, memory, cells) for cells in ([dot.args[0] for dot in dots], dots))
    # Each block reads its streams from end to end, so they should stay in the L1 cache.
    fitting = L1_BYTES // (weight.shape[0] * machine.vector_bytes(weight.dtype))
    stacks, _ = best_blocks(len(sources), weight.shape[1], machine.registers, min(max(fitting, 3), _MOST_STREAMS))
    for run in stacks:
        for first in range(run.start, run.end, run.size):
            stack = slice(first, first + run.size)
            yield _multiply(machine, weight, sources[stack], targets[stack])


def _multiply(machine: Machine, weight: ir.Value, sources: Sequence[int], targets: Sequence[int]) -> str:
    function, vector = Function(machine, "matmul"), machine.vector(weight.dtype)
    place, streams = place_of(weight), range(len(sources))
    address = f"{machine.kernel.read(base_of(weight).attr.value)} + {place.offset}"
    function.pointer(f"const {scalars.stored_type(weight.dtype)}", "w", address)
    for s in streams:
        function.pointer(f"const {vector}", f"x{s}", f"tile + {sources[s]}")
        function.pointer(vector, f"y{s}", f"tile + {targets[s]}")
    for run in split(weight.shape[1], (machine.registers - 1) // len(sources) - 1):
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
