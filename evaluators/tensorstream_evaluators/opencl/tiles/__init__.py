"""Row tiles, the schedule for CPUs: a vector of rows goes through the whole forward and backward pass in cache."""

from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py.ir import rows

from ..kernel import Region, Target
from .cells import Cells, can_lower
from .tile import Tile

__all__ = ["Tiling", "schedule"]

MOST_TILE_BYTES = 8 << 20
MOST_STREAMS = 64  # in one dot; each few of them are a call in the kernel's text
LEAST_MATMULS = 2
LEAST_OPERATIONS = 50  # where there are fewer matmuls


class Tiling(NamedTuple):
    program: ir.Program  # to run in place of the one given; its inputs and the meaning of its outputs are the same
    regions: list[Region]
    declined: list[str]  # for each other region, why


def schedule(program: ir.Program, target: Target, always: bool = False) -> Tiling:
    """Tile the regions of `program` that gain by it, or with `always`, all of them.

    No choice here looks at a varying number of rows, so a new batch size gives the same kernels.
    """
    if not target.is_cpu:
        return Tiling(program, [], ["row tiles are for CPUs"])
    partition = rows.partition(program, can_lower)
    regions, declined = [], []
    for region in partition.regions:
        cells = Cells(region)
        title = f"{region.rows} rows, {len(region.values)} values"
        reason = None if always else _reason_against(cells)
        if reason is None:
            tile = Tile(region, cells, target)
            size = f"{tile.memory.bytes / 1024:.0f} KiB for each worker"
            if always or tile.memory.bytes <= MOST_TILE_BYTES:
                reads = [source.value for source in cells.sources if not source.counts_rows]
                description = f"{title}, in tiles of {tile.machine.lanes} rows and {size}"
                regions.append(Region(reads, region.defines, tile.kernels(), description))
                continue
            reason = f"a tile would not stay in cache, at {size}"
        declined.append(f"{title}: {reason}")
    return Tiling(partition.program if regions else program, regions, declined)


def _reason_against(cells: Cells) -> str | None:
    dots = [cell for cell in cells.all if cell.primitive is ir.Primitive.DOT]
    factors = [*dots, *(a for total in cells.totals for a, _ in total.products)]
    if any(factor.shape[0] > MOST_STREAMS for factor in factors):
        return "each row is itself a large matmul"
    operations = sum(cell.primitive in (ir.Primitive.MAP, ir.Primitive.REDUCE) for cell in cells.all)
    if len(factors) < LEAST_MATMULS and operations < LEAST_OPERATIONS:
        return "there is too little work on each row"
    return None
