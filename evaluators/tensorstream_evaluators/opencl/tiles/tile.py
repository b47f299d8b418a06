"""What a region's kernel is on any device: workers that each take a range of tiles through the same steps."""

import abc
import contextlib
from collections.abc import Hashable, Iterable, Iterator

from tensorstream_py import ir
from tensorstream_py._src.ir.passes import rows

from ..general.offsets import ceil_div
from ..kernel import Kernel, Scratch, Target
from . import loops, steps
from .cells import Cells, Output, Total
from .code import Machine
from .memory import Array, Memory
from .places import base_of

Step = steps.Load | loops.Body | steps.Matmul | Output | Total


class Tile(abc.ABC):
    """The steps that take a few rows through a region, and the memory that they need."""

    memory: Memory

    def __init__(
        self, region: rows.Region, cells: Cells, target: Target, machine: Machine, sums_in_loops: bool
    ) -> None:
        self.region, self.cells, self.target, self.machine = region, cells, target, machine
        self.count = ceil_div(region.rows, machine.lanes)  # of tiles
        self.steps: list[Step] = [
            loops.Body(step) if isinstance(step, steps.Loop) else step
            for step in steps.order(cells, sums_in_loops)
            if not isinstance(step, steps.Loop) or step.writes
        ]

    @abc.abstractmethod
    def reason_against(self) -> str | None:
        """Why this device is better off without the tile."""

    @abc.abstractmethod
    def kernels(self) -> list[Kernel]:
        """That of the workers, then those that combine their totals."""

    @property
    def size(self) -> str:
        return f"{self.memory.bytes / 1024:.0f} KiB for each worker"

    def cell_arrays(self, times: Iterable[int]) -> dict[Hashable, Array]:
        """Given when each step runs. They come as loops meet them, since a loop's text has their offsets in a block."""
        lives: dict[ir.Value, list[int]] = {}
        for time, step in zip(times, self.steps):
            for cell in cells_of(step):
                lives.setdefault(cell, []).append(time)
        in_loops = (cell for step in self.steps if isinstance(step, loops.Body) for cell in cells_of(step))
        return {
            cell: Array(cell.size * self.machine.vector_bytes(cell.dtype), lives[cell][0], lives[cell][-1], cell.dtype)
            for cell in dict.fromkeys([*in_loops, *lives])
        }

    def begin(self, scratch: Scratch, stride: int, alignment: int, workers: int) -> str:
        """Declare this `worker`'s tiles, from `begin` to `end`. Gives the address of its memory."""
        kernel, lanes = self.machine.kernel, self.machine.lanes
        kernel.groups, kernel.computes = workers, [*self.region.values, *self.region.outputs]
        kernel.line(f"const long rows = {kernel.number(self.region.rows)}, tiles = (rows + {lanes - 1}) / {lanes};")
        kernel.line("const long worker = get_group_id(0), workers = get_num_groups(0);")
        kernel.line("const long begin = tiles * worker / workers, end = tiles * (worker + 1) / workers;")
        return f"{boundary_after(kernel.write(scratch), alignment)} + worker * {stride}"

    @contextlib.contextmanager
    def each_tile(self) -> Iterator[None]:
        """A loop in which tile `number` has `count` rows, from `row` on."""
        kernel, lanes = self.machine.kernel, self.machine.lanes
        with kernel.block("for (long number = begin; number < end; number++)"):
            kernel.line(f"const long row = number * {lanes};")
            kernel.line(f"const int count = rows - row < {lanes} ? rows - row : {lanes};")
            yield


def cells_of(step: Step) -> list[ir.Value]:
    """The arrays in the tile that a step reads or writes, other than accumulators."""
    match step:
        case loops.Body():
            return [array for array in step.arrays() if isinstance(array, ir.Value)]
        case steps.Matmul(dots):
            return [*(base_of(dot.args[0]) for dot in dots), *dots]
        case steps.Load() | Output():
            return [base_of(step.cell)]
    return list(map(base_of, step.cells))


def boundary_after(pointer: str, alignment: int) -> str:
    """The first multiple of `alignment` bytes from `pointer` on."""
    return f"(global char *){pointer} + (-(size_t){pointer} & {alignment - 1})"
