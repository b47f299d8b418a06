"""A product on a CPU with so few rows that it waits for b to arrive from memory.

A tile that went down all the terms would take a line or two from each row of b, which no prefetcher foresees. So a
thread cuts its rows of b into a few bands, and goes along one row of each from end to end, then along the next. Each
band is thus one long run through memory. The unfinished tiles wait on its stack.
"""

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel, Target
from ..offsets import Offset, ceil_div, varies
from ..products import LEAST_PANEL_ROWS, Product, nominal_size, size_of
from .base import Places
from .registers import BANDS, CpuMultiplier

SUMS_BYTES = 96 << 10  # of unfinished tiles
TERMS_PER_ROW = 32  # in a part, at least, so that writing its result costs little beside reading b
PARTS_PER_UNIT = 2


def part_length(product: Product, target: Target) -> int:
    """Threads share the terms out, and not the columns, so that each reads one stretch of memory."""
    parts = ceil_div(PARTS_PER_UNIT * target.compute_units, nominal_size(product.batch))
    return ir.derived(max, ceil_div(size_of(product.summed), parts), TERMS_PER_ROW * nominal_size(product.rows))


class StreamMultiplier(CpuMultiplier):
    def write(self) -> Kernel:
        tile, kind = self.tile, scalars.register_type(self.dtype, self.width)
        vectors = tile.height * tile.vectors
        row_tiles = ceil_div(LEAST_PANEL_ROWS - 1, tile.height) if varies(self.row_tiles) else self.row_tiles
        most = max(1, SUMS_BYTES // (row_tiles * vectors * self.width * self.dtype.itemsize))
        blocks = ceil_div(self.column_tiles, most)
        if not self.parts:  # then threads share the columns out
            blocks += -blocks % self.target.compute_units
        tiles, steps = ceil_div(self.column_tiles, blocks), self.matrix_count * blocks

        self.line(f"{kind} sums[{most}][{row_tiles}][{vectors}];")
        with self.shared_loop(steps) as step:
            matrix, block = self.divide(step, blocks)
            places, first, end = self.begin_part(matrix, self.matrices)
            self.line(f"const long first = {first}, bound = {end}, left = {self.text(block * tiles)};")
            self.line(f"const long band = (bound - first + {BANDS - 1}) / {BANDS}, last = first + band;")
            self.line(f"const long right = LESSER(left + {self.number(tiles)}, {self.number(self.column_tiles)});")
            with self.block("ROLLED for (long start = first; start < last; start++)"):
                self.line("const long stop = start + 1;")
                with (
                    self.loop(self.column_tiles, "left", "right") as column_tile,
                    self.loop(self.row_tiles) as row_tile,
                ):
                    rows, columns = self.rows(places, row_tile), self.columns(column_tile)
                    a_rows, b_columns, totals = self.a_pointers(rows), self.b_pointers(places, columns), self.zeros()
                    with self.loop(size_of(self.product.summed), "start", "bound", "band") as number:
                        term = self.at(Places(Offset(), Offset(), Offset()), number, self.product.summed)
                        self.add_products(totals, a_rows, term, self.b_vectors(b_columns, term))
                    with self.carried_over(totals, f"sums[{self.text(column_tile)} - left][{self.text(row_tile)}]"):
                        self.store_tile(rows, columns, totals)
        # Memory delivers a vector in about four cycles.
        return self.finish(steps, tiles * (self.row_tiles * self.tile_cycles + 4 * self.term_count * tile.vectors))
