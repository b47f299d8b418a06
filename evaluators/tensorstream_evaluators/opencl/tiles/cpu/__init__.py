"""A tile on a CPU: one thread takes it through every step, with a row in each lane of its vectors."""

import dataclasses
import math
from collections.abc import Hashable, Iterable

import numpy as np

from tensorstream_py._src.ir.passes import rows
from tensorstream_py.ir import Varying, derived

from ...kernel import Kernel, Scratch, Target
from .. import loops, steps
from ..cells import Cells, Output, Total
from ..code import Machine
from ..memory import Array, Memory, aligned
from ..streams import cell_offset
from ..tile import Step, Tile, boundary_after
from . import matmul, outer, totals, transfers

MOST_TILE_BYTES = 8 << 20
MANY_STREAMS = 2.5  # on average, as a second derivative has: they hide the wait for weights in the L3 cache
SHARED_CACHE_BYTES = 5 << 20  # a thread's share of that

_PAGE = 4096  # workers keep to their own pages, since prefetchers run on to the end of one
_LEAST_CYCLES = 50_000  # for each worker


class CpuTile(Tile):
    def __init__(self, region: rows.Region, cells: Cells, target: Target) -> None:
        lanes = min(map(target.width, [dot.dtype for dot in cells.dots] or [np.dtype(np.float32)]))
        machine = Machine(Kernel("tiles"), lanes, lanes, registers=32 if target.vector_bytes == 64 else 16)
        super().__init__(region, cells, target, machine, sums_in_loops=True)
        self.layouts = {total: outer.layout_of(machine, total) for total in cells.totals}
        self.memory = Memory(self._accumulators() | self.cell_arrays(range(len(self.steps))))

    def reason_against(self) -> str | None:
        """Past the L2 cache a tile fetches every weight again, which only enough streams through it can repay."""
        cache = min(max(self.target.local_bytes, 512 << 10), 2 << 20)  # PoCL reports a core's cache as local memory
        streams = self.cells.streams
        allowed = max(1.5 * cache * streams, SHARED_CACHE_BYTES if streams >= MANY_STREAMS else 0)
        if self.memory.bytes > min(allowed, MOST_TILE_BYTES):
            return f"a tile would not stay in cache, at {self.size}"
        return None

    def kernels(self) -> list[Kernel]:
        self.machine.kernel.cycles = cycles = self.count * sum(map(_cycles, self.steps))
        workers = Varying(derived(min, self.count, self._workers_for(cycles)))
        stride = aligned(self.memory.bytes, _PAGE)
        scratch = Scratch(np.dtype(np.uint8), workers * stride + _PAGE)
        kernels = [self._main(scratch, stride, workers)]
        if self.layouts:
            kernels.append(self._finish(scratch, stride, workers))
        return kernels

    def _workers_for(self, cycles: int) -> int:
        return derived(min, 1 + cycles // _LEAST_CYCLES, self.target.compute_units)

    def _accumulators(self) -> dict[Hashable, Array]:
        arrays: dict[Hashable, Array] = {}
        for total, layout in self.layouts.items():
            size = layout.height * layout.vectors * self.machine.vector_bytes(total.dtype)
            arrays[total] = Array(size, -1, len(self.steps), total)
            arrays["subtotals", total] = Array(totals.subtotal_bytes(total, layout), -2, len(self.steps), total)
        for time, step in enumerate(self.steps):
            if isinstance(step, Total):
                layout = self.layouts[step]
                size = layout.streams * layout.vectors * layout.columns * self.machine.vector_bytes(step.dtype)
                arrays["packed", step] = Array(size, time, time, step)
        return arrays

    def _main(self, scratch: Scratch, stride: int, workers: int) -> Kernel:
        machine, kernel = self.machine, self.machine.kernel
        kernel.line(f"global char *const tile = {self.begin(scratch, stride, _PAGE, workers)};")
        accumulators = [
            (total, layout, self.memory.address(total), self.memory.address(("subtotals", total)))
            for total, layout in self.layouts.items()
        ]
        for accumulator in accumulators:
            kernel.line(totals.start(machine, *accumulator))
        with self.each_tile():
            for step in self.steps:
                kernel.line("\n".join(self._calls(step)))
            with kernel.block(f"if ((end - number) % {totals.TILES_PER_FOLD} == 1)"):
                for accumulator in accumulators:
                    kernel.line(totals.fold(machine, *accumulator))
        return kernel

    def _calls(self, step: Step) -> Iterable[str]:
        machine, memory = self.machine, self.memory
        match step:
            case loops.Body():
                return [loops.Writer(machine, memory, step).call()]
            case steps.Matmul(dots):
                return matmul.emit(machine, memory, dots)
            case steps.Load(cell):
                return [transfers.load(machine, cell.attr.value, cell.attr.axis, memory.address(cell))]
            case Output(cell, value, axis):
                return [transfers.store(machine, value, axis, f"tile + {cell_offset(machine, memory, cell)}")]
        return outer.emit(machine, memory, step, self.layouts[step], memory.address(("packed", step)))

    def _finish(self, scratch: Scratch, stride: int, workers: int) -> Kernel:
        cycles = 2 * workers * sum(total.value.size for total in self.layouts)
        kernel = Kernel("tile_totals", self._workers_for(cycles))
        kernel.cycles = cycles
        kernel.computes = [term for partial in self.region.partials for term in partial.terms]
        machine = dataclasses.replace(self.machine, kernel=kernel)
        kernel.line("const long share = get_group_id(0), shares = get_num_groups(0);")
        kernel.line(f"const long workers = {kernel.number(workers)};")
        kernel.line(f"global char *const tile = {boundary_after(kernel.read(scratch), _PAGE)};")
        for total, layout in self.layouts.items():
            kernel.line(totals.finish(machine, total, layout, self.memory.address(("subtotals", total)), stride))
        return kernel


def _cycles(step: Step) -> int:
    """Roughly, for one tile, at two vector operations a cycle."""
    match step:
        case loops.Body():
            return 1 + len(step.cells) * math.prod(step.shape) // 2
        case steps.Matmul(dots):
            return sum(dot.shape[0] * dot.args[1].size for dot in dots) // 2
        case steps.Load() | Output():
            return 16 * step.cell.size
    return sum(a.size * b.shape[1] for a, b in step.products) // 2
