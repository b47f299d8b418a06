"""What the matrix products of a tile have in common, on any device."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tensorstream_py import ir

from .. import scalars
from ..general.offsets import ceil_div
from .code import Function, Machine
from .memory import Memory
from .places import base_of, place_of


class Run(NamedTuple):
    """Blocks of `size` indices each, from `start` to `end`."""

    start: int
    end: int
    size: int


def split(count: int, most: int) -> list[Run]:
    """The fewest blocks of at most `most`, as equal as can be: a small last block would leave registers idle."""
    blocks = ceil_div(count, most)
    size, larger = divmod(count, blocks)
    middle = larger * (size + 1)
    return [run for run in (Run(0, middle, size + 1), Run(middle, count, size)) if run.start < run.end]


def cell_offset(machine: Machine, memory: Memory, cell: ir.Value) -> int:
    """Where in the tile a dense cell starts, in bytes."""
    return memory.offset(base_of(cell)) + place_of(cell).offset * machine.vector_bytes(cell.dtype)


def stream_offsets(machine: Machine, memory: Memory, cells: Iterable[ir.Value]) -> list[int]:
    """The same for each stream of some dense cells [streams, length]."""
    return [
        cell_offset(machine, memory, cell) + stream * cell.shape[1] * machine.vector_bytes(cell.dtype)
        for cell in cells
        for stream in range(cell.shape[0])
    ]


def stream_table(machine: Machine, memory: Memory, cells: Iterable[ir.Value]) -> str:
    """A `global const long *` to their `stream_offsets`. A kernel can count on only eight `constant` arrays."""
    table = machine.kernel.table
    start = len(table)
    table += map(int, stream_offsets(machine, memory, cells))
    return f"table + {start}"


def stacks(
    machine: Machine, memory: Memory, dots: Sequence[ir.Value], runs: Iterable[Run]
) -> Iterator[tuple[Function, int]]:
    """For each block of streams, a function of the weight `w`, `x0`, `y0` and so on, and the block's size."""
    weight, kind = dots[0].args[1], machine.vector(dots[0].dtype)
    sources, targets = (stream_offsets(machine, memory, cells) for cells in ([dot.args[0] for dot in dots], dots))
    address = f"{machine.kernel.read(base_of(weight).attr.value)} + {place_of(weight).offset}"
    for run in runs:
        for first in range(run.start, run.end, run.size):
            function = Function(machine, "matmul")
            function.pointer(f"const {scalars.stored_type(weight.dtype)}", "w", address)
            for s in range(run.size):
                function.pointer(f"{machine.read_only}{kind}", f"x{s}", f"tile + {sources[first + s]}")
                function.pointer(kind, f"y{s}", f"tile + {targets[first + s]}")
            yield function, run.size
