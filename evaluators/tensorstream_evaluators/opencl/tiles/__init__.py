"""Row tiles: a few rows go through the whole forward and backward pass in cache, and in one kernel."""

from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py._src.ir.passes import rows
from tensorstream_py._src.ir.passes.grids import flatten_grids

from ..kernel import Region, Target
from .cells import Cells, can_lower
from .cpu import CpuTile
from .gpu import GpuTile

__all__ = ["Tiling", "schedule"]

MOST_STREAMS = 96  # in one dot; each few of them are a call in the kernel's text
LEAST_MATMULS = 2
LEAST_OPERATIONS = 50  # where there are fewer matmuls
TRANSFER_COST = 16  # of an element that enters or leaves a tile one lane at a time, in elements that stay inside

_OPERATIONS = (ir.Primitive.DOT, ir.Primitive.MAP, ir.Primitive.REDUCE)


class Tiling(NamedTuple):
    program: ir.Program  # to run in place of the one given; its inputs and the meaning of its outputs are the same
    regions: list[Region]
    declined: list[str]  # for each other region, why


def schedule(program: ir.Program, target: Target, always: bool = False) -> Tiling:
    """Tile the regions of `program` that gain by it, or with `always`, all of them.

    No choice here looks at a varying number of rows, so a new batch size gives the same kernels.
    """
    if target.is_cpu and not target.has_double:
        return Tiling(program, [], ["a CPU's tiles add up their sums in float64, which this device lacks"])
    partition = rows.partition(flatten_grids(program), can_lower)
    regions, declined = [], _outside_regions(partition)
    for region in partition.regions:
        title = f"{region.rows} rows, {len(region.values)} values"
        if _has_varying_rows(region):
            declined.append(f"{title}: the size of each row varies too")
            continue
        cells = Cells(region)
        reason = None if always else _reason_against(region, cells)
        if reason is None:
            tile = (CpuTile if target.is_cpu else GpuTile)(region, cells, target)
            reason = None if always else tile.reason_against()
            if reason is None:
                reads = [source.value for source in cells.sources if not source.counts_rows]
                description = f"{title}, in tiles of {tile.machine.lanes} rows and {tile.size}"
                regions.append(Region(reads, region.defines, tile.kernels(), description))
                continue
        declined.append(f"{title}: {reason}")
    return Tiling(partition.program if regions else program, regions, declined)


def _outside_regions(partition: rows.Partition) -> list[str]:
    """Why the products on a batch of rows are in no region at all."""
    factors = [arg for value in partition.program.values if value.primitive is ir.Primitive.DOT for arg in value.args]
    batches = {size for factor in factors for size in factor.shape if isinstance(size, ir.Varying)}
    reasons = [
        f"{size} rows: {'a single row fills no vector' if size == 1 else 'some value pairs each row with the others'}"
        for size in sorted(batches.difference(region.rows for region in partition.regions), key=ir.typical)
    ]
    return reasons if reasons or partition.regions else ["no axis is a batch of independent rows"]


def _has_varying_rows(region: rows.Region) -> bool:
    """Whether a formula would land in the tile's text, which has the place of every element of a row."""
    values = [*region.reads, *region.values]
    sizes = [size for value in values for axis, size in enumerate(value.shape) if axis != region.axes.get(value)]
    starts = [start for value in region.values if value.primitive is ir.Primitive.SLICE for start in value.attr[0]]
    return any(map(ir.is_formula, [*sizes, *starts]))


def _reason_against(region: rows.Region, cells: Cells) -> str | None:
    factors = [*cells.dots, *(a for total in cells.totals for a, _ in total.products)]
    if any(factor.shape[0] > MOST_STREAMS for factor in factors):
        return "each row is itself a large matmul"
    operations = [value for value in region.values if value.primitive in _OPERATIONS]
    if len(factors) < LEAST_MATMULS and len(operations) < LEAST_OPERATIONS:
        return "there is too little work on each row"
    if not factors and any(value.rank > 3 and region.axes[value] == value.rank - 1 for value in region.inputs):
        return "the rows are an image's channels"
    transferred = ir.typical(sum(value.size for value in region.inputs + region.outputs) // region.rows)
    if TRANSFER_COST * transferred > ir.typical(sum(value.size for value in operations) // region.rows):
        return f"to move {transferred} elements of each row in and out would cost more than tiles save"
    return None
