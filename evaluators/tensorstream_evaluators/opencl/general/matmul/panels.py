"""A product on a CPU whose b is too large to be read where it lies.

The rows of a wide matrix are far apart, and often a power of two, so that they evict each other from the cache. A
thread therefore copies a panel of b, a tile wide and some terms deep, to its stack, and runs many tiles over that.
"""

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel
from ..offsets import Offset, ceil_div
from ..products import PANEL_BYTES, size_of
from ..squares import load_transposed
from .base import Places
from .registers import CpuMultiplier

SUMS_BYTES = 96 << 10  # of unfinished tiles
LEAST_USES = 8  # tiles for each panel


class PanelMultiplier(CpuMultiplier):
    gathers_columns = True

    def write(self) -> Kernel:
        tile, kind = self.tile, scalars.register_type(self.dtype, self.width)
        inner = size_of(self.product.summed[1:])
        depth = PANEL_BYTES // self._term_bytes // inner
        depth -= 0 if self.across.b == 1 else depth % self.width
        most_tiles = SUMS_BYTES // self._term_bytes // tile.height
        tiles = self._tiles_per_block(most_tiles)
        counts = [self.matrix_count, ir.Varying(ceil_div(self.row_tiles, tiles)), self.column_tiles]
        steps = counts[0] * counts[1] * counts[2]

        self.line(f"{kind} panel[{depth * inner * tile.vectors}], *cursor;")
        self.line(f"{kind} sums[{most_tiles}][{tile.height * tile.vectors}];")
        with self.shared_loop(steps) as step:
            matrix, block, column_tile = self.unravel(step, counts)
            places, first, end = self.begin_part(matrix, self.matrices)
            columns = self.columns(column_tile)
            self.line(f"const long first = {first}, last = {end}, top = {self.text(block * tiles)};")
            self.line(f"const long bottom = LESSER(top + {self.number(tiles)}, {self.argument(self.row_tiles)});")
            with self.block(f"ROLLED for (long start = first; start < last; start += {depth})"):
                self.line(f"const long stop = LESSER(start + {depth}, last);")
                self._fill_panel(places, columns)
                with self.loop(self.row_tiles, "top", "bottom") as row_tile:
                    self._advance_tile(self.rows(places, row_tile), columns, f"sums[{self.text(row_tile)} - top]")
        return self.finish(steps, tiles * self.tile_cycles)

    @property
    def _term_bytes(self) -> int:
        return self.tile.vectors * self.width * self.dtype.itemsize

    def _tiles_per_block(self, most: int) -> int:
        """As many as will share a panel, while every thread still gets a few blocks."""
        wanted = ceil_div(4 * self.target.compute_units, self.matrix_count * self.column_tiles)
        blocks = ir.derived(max, ceil_div(self.row_tiles, most), ir.derived(min, wanted, self.row_tiles // LEAST_USES))
        return ir.Varying(ceil_div(self.row_tiles, blocks))

    def _fill_panel(self, places: Places, columns: list[Offset]) -> None:
        b_columns = self.b_pointers(places, columns)
        if self.across.b != 1:
            return self._fill_panel_from_columns(b_columns, columns)
        self.line("cursor = panel;")
        with self.terms("start", "stop") as term:
            for vector in self.b_vectors(b_columns, term):
                self.line(f"*cursor++ = {vector};")

    def _fill_panel_from_columns(self, b_columns: list[str], columns: list[Offset]) -> None:
        stride, size, count = self.number(self.across.b), self.number(self.across.size), len(columns)
        with self.block(f"ROLLED for (long k = start; k < stop; k += {self.width})"):
            for number, (b, column) in enumerate(zip(b_columns, columns)):
                source = f"{b} + k", stride, f"{size} - ({self.text(column)})"
                out = f"panel + (k - start) * {count} + {number}"
                self.line(load_transposed(*source, out, count, self.dtype, self.width, self.kernel.helpers))

    def _advance_tile(self, rows: list[Places], columns: list[Offset], sums: str) -> None:
        """Add the panel's terms to those before it, and store the tile after the last."""
        a_rows, totals = self.a_pointers(rows), self.zeros()
        with self.block("if (stop == last)"):
            self.prefetch_results(rows, columns)
        self.line("cursor = panel;")
        with self.terms("start", "stop") as term:
            self.prefetch_next_rows(a_rows[0], term)
            vectors = [self.register("*cursor++", self.dtype, self.width).text for _ in columns]
            self.add_products(totals, a_rows, term, vectors)
        with self.carried_over(totals, sums):
            self.store_tile(rows, columns, totals)
