"""A tile on a GPU: a work-group shares out each step, and meets at a barrier wherever one needs another."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from tensorstream_py._src.ir.passes import rows
from tensorstream_py.ir import Varying, derived

from ... import general
from ...kernel import Kernel, Scratch, Target
from .. import loops, steps
from ..cells import Cells, Output, Total
from ..memory import Memory, aligned
from ..streams import cell_offset
from ..tile import Step, Tile, cells_of
from . import elementwise, matmul, totals
from .group import Group

LANES = 16
ACCUMULATORS = 32  # in the registers of a work-item
WORKERS_PER_UNIT = 8
MOST_WEIGHTS = 1 << 16  # every tile reads them all, and every worker has its own gradients of them
MOST_TILE_BYTES = 1 << 20
UNIT_BYTES = 4 << 20  # for the tiles and subtotals of the workers of one compute unit

_CACHE_LINE = 128
_SUBTOTAL_BYTES = 8  # at most


class GpuTile(Tile):
    machine: Group

    def __init__(self, region: rows.Region, cells: Cells, target: Target) -> None:
        kernel = Kernel("tiles", group_size=target.group_size, looks_up_late=True)
        super().__init__(region, cells, target, Group(kernel, LANES, 1, ACCUMULATORS), sums_in_loops=False)
        self._phases = _phases(self.steps)
        self.memory = Memory(self.cell_arrays(self._phases))

    def reason_against(self) -> str | None:
        if self.memory.bytes > MOST_TILE_BYTES:
            return f"a tile would not stay in cache, at {self.size}"
        if (weights := max(self._sums, self.cells.weights)) > MOST_WEIGHTS:
            return f"{weights} weights are too many for every tile to go through"
        return None

    @property
    def _sums(self) -> int:
        return sum(total.value.size for total in self.cells.totals)

    def kernels(self) -> list[Kernel]:
        group, stride = self.machine, aligned(self.memory.bytes, _CACHE_LINE)
        per_unit = max(1, min(WORKERS_PER_UNIT, UNIT_BYTES // (stride + _SUBTOTAL_BYTES * self._sums)))
        workers = Varying(derived(min, self.count, per_unit * self.target.compute_units))
        subtotals = {total: totals.Subtotals.of(total, workers) for total in self.cells.totals}
        own = self.begin(Scratch(np.dtype(np.uint8), workers * stride + _CACHE_LINE), stride, _CACHE_LINE, workers)
        # From a register, a compiler would work out the address of every array in advance, and run out of registers.
        group.kernel.line(
            f"local Address tile;\nif (get_local_id(0) == 0) tile = {own};\nbarrier(CLK_LOCAL_MEM_FENCE);"
        )
        with self.each_tile():
            for step, phase, following in zip(self.steps, self._phases, [*self._phases[1:], None]):
                group.kernel.line("\n".join(self._calls(step, subtotals)))
                if following != phase:
                    group.barrier()
        kernels = [group.kernel]
        for total, partial in zip(self.cells.totals, self.region.partials):
            kernels.append(general.combine(subtotals[total].sums, total.function, total.value, workers, self.target))
            kernels[-1].computes += partial.terms
        return kernels

    def _calls(self, step: Step, subtotals: Mapping[Total, totals.Subtotals]) -> Iterable[str]:
        group, memory = self.machine, self.memory
        match step:
            case loops.Body():
                return [elementwise.Writer(group, memory, step).call()]
            case steps.Matmul(dots):
                return matmul.emit(group, memory, dots)
            case steps.Load(cell):
                return [elementwise.load(group, cell.attr.value, cell.attr.axis, memory.address(cell))]
            case Output(cell, value, axis):
                return [elementwise.store(group, value, axis, f"tile + {cell_offset(group, memory, cell)}")]
        return [totals.emit(group, memory, step, subtotals[step])]


def _phases(ordered: Iterable[Step]) -> list[int]:
    """For each step, how many barriers come before it."""
    phases, phase, written = [], 0, set[Hashable]()
    for step in ordered:
        if not written.isdisjoint(cells_of(step)):
            phase, written = phase + 1, set()
        phases.append(phase)
        written.update(_written_by(step))
    return phases


def _written_by(step: Step) -> Iterable[Hashable]:
    match step:
        case loops.Body():
            return [write.place.array for write in step.writes]
        case steps.Matmul(dots):
            return dots
        case steps.Load(cell):
            return [cell]
    return []
