"""Assemble a region's kernels."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from tensorstream_py import ir
from tensorstream_py.ir import rows

from ..kernel import Kernel, Scratch, Target
from . import loops, matmul, outer, steps, totals, transfers
from .cells import Cells, Output, Total
from .code import Machine
from .memory import Array, Memory, aligned
from .places import base_of, place_of

_Step = steps.Load | loops.Body | steps.Matmul | Output | Total
_PAGE = 4096  # workers keep to their own pages, since prefetchers run on to the end of one
_LEAST_CYCLES = 50_000  # for each worker


class Tile:
    """The steps that take one vector of rows through a region, and the memory that they need."""

    def __init__(self, region: rows.Region, cells: Cells, target: Target) -> None:
        self.region, self.target = region, target
        floats = [dot.dtype for dot in cells.dots] or [np.dtype(np.float32)]
        registers = 32 if target.vector_bytes == 64 else 16
        self.machine = Machine(Kernel("tiles"), min(map(target.width, floats)), registers)
        self.layouts = {total: outer.layout_of(self.machine, total) for total in cells.totals}
        self.steps: list[_Step] = [
            loops.Body(step) if isinstance(step, steps.Loop) else step
            for step in steps.order(cells)
            if not isinstance(step, steps.Loop) or step.writes
        ]
        self.memory = Memory(self._arrays())

    def kernels(self) -> list[Kernel]:
        tiles = -(-self.region.rows // self.machine.lanes)
        self.machine.kernel.cycles = cycles = tiles * sum(map(_cycles, self.steps))
        workers = ir.Varying(min(tiles, self._workers_for(cycles)))
        stride = aligned(self.memory.bytes, _PAGE)
        scratch = Scratch(np.dtype(np.uint8), workers * stride + _PAGE)
        kernels = [self._main(scratch, stride, workers)]
        if self.layouts:
            kernels.append(self._finish(scratch, stride, workers))
        return kernels

    def _workers_for(self, cycles: int) -> int:
        return min(1 + cycles // _LEAST_CYCLES, self.target.compute_units)

    def _arrays(self) -> dict[Hashable, Array]:
        """In the order in which loops meet them, since it is the loops' text that holds their offsets in a block."""
        arrays: dict[Hashable, Array] = {}
        for total, layout in self.layouts.items():
            size = layout.height * layout.vectors * self.machine.vector_bytes(total.dtype)
            arrays[total] = Array(size, -1, len(self.steps), total)
            arrays["subtotals", total] = Array(totals.subtotal_bytes(total, layout), -2, len(self.steps), total)
        times: dict[ir.Value, list[int]] = {}
        for time, step in enumerate(self.steps):
            for cell in _cells_of(step):
                times.setdefault(cell, []).append(time)
            if isinstance(step, Total):
                layout = self.layouts[step]
                size = layout.streams * layout.vectors * layout.columns * self.machine.vector_bytes(step.dtype)
                arrays["packed", step] = Array(size, time, time, step)
        in_loops = (cell for step in self.steps if isinstance(step, loops.Body) for cell in _cells_of(step))
        for cell in dict.fromkeys([*in_loops, *times]):
            size = cell.size * self.machine.vector_bytes(cell.dtype)
            arrays[cell] = Array(size, times[cell][0], times[cell][-1], cell.dtype)
        return arrays

    def _main(self, scratch: Scratch, stride: int, workers: int) -> Kernel:
        machine, kernel, lanes = self.machine, self.machine.kernel, self.machine.lanes
        kernel.groups, kernel.computes = workers, [*self.region.values, *self.region.outputs]
        kernel.line(f"const long rows = {kernel.number(self.region.rows)}, tiles = (rows + {lanes - 1}) / {lanes};")
        kernel.line("const long worker = get_group_id(0), workers = get_num_groups(0);")
        kernel.line("const long begin = tiles * worker / workers, end = tiles * (worker + 1) / workers;")
        kernel.line(f"global char *const tile = {_page_of(kernel.write(scratch))} + worker * {stride};")
        accumulators = [
            (total, layout, self.memory.address(total), self.memory.address(("subtotals", total)))
            for total, layout in self.layouts.items()
        ]
        for accumulator in accumulators:
            kernel.line(totals.start(machine, *accumulator))
        with kernel.block("for (long number = begin; number < end; number++)"):
            kernel.line(f"const long row = number * {lanes};")
            kernel.line(f"const int count = rows - row < {lanes} ? rows - row : {lanes};")
            for step in self.steps:
                kernel.line("\n".join(self._calls(step)))
            with kernel.block(f"if ((end - number) % {totals.TILES_PER_FOLD} == 1)"):
                for accumulator in accumulators:
                    kernel.line(totals.fold(machine, *accumulator))
        return kernel

    def _calls(self, step: _Step) -> Iterable[str]:
        machine, memory = self.machine, self.memory
        match step:
            case loops.Body():
                return [loops.emit(machine, memory, step)]
            case steps.Matmul(dots):
                return matmul.emit(machine, memory, dots)
            case steps.Load(cell):
                return [transfers.load(machine, cell.attr.value, cell.attr.axis, memory.address(cell))]
            case Output(cell, value, axis):
                address = memory.address(base_of(cell), place_of(cell).offset * machine.vector_bytes(cell.dtype))
                return [transfers.store(machine, value, axis, address)]
        return outer.emit(machine, memory, step, self.layouts[step], memory.address(("packed", step)))

    def _finish(self, scratch: Scratch, stride: int, workers: int) -> Kernel:
        cycles = 2 * workers * sum(total.value.size for total in self.layouts)
        kernel = Kernel("tile_totals", self._workers_for(cycles))
        kernel.cycles = cycles
        kernel.computes = [term for partial in self.region.partials for term in partial.terms]
        machine = Machine(kernel, self.machine.lanes, self.machine.registers)
        kernel.line("const long share = get_group_id(0), shares = get_num_groups(0);")
        kernel.line(f"const long workers = {kernel.number(workers)};")
        kernel.line(f"global char *const tile = {_page_of(kernel.read(scratch))};")
        for total, layout in self.layouts.items():
            kernel.line(totals.finish(machine, total, layout, self.memory.address(("subtotals", total)), stride))
        return kernel


def _cells_of(step: _Step) -> list[ir.Value]:
    """The arrays in the tile that a step reads or writes, other than accumulators."""
    match step:
        case loops.Body():
            return [array for array in step.arrays() if isinstance(array, ir.Value)]
        case steps.Matmul(dots):
            return [*(base_of(dot.args[0]) for dot in dots), *dots]
        case steps.Load() | Output():
            return [base_of(step.cell)]
    return [base_of(cell) for pair in step.products for cell in pair]


def _cycles(step: _Step) -> int:
    """Roughly, for one tile, at two vector operations a cycle."""
    match step:
        case loops.Body():
            return 1 + len(step.cells) * math.prod(step.shape) // 2
        case steps.Matmul(dots):
            return sum(dot.shape[0] * dot.args[1].size for dot in dots) // 2
        case steps.Load() | Output():
            return 16 * step.cell.size
    return sum(a.size * b.shape[1] for a, b in step.products) // 2


def _page_of(pointer: str) -> str:
    """The first page boundary from `pointer` on."""
    return f"(global char *){pointer} + (-(size_t){pointer} & {_PAGE - 1})"
