"""A product on a CPU in which the terms of both operands lie far apart, as in the gradient of a weight.

A tile would take a few bytes from each of many lines that evict each other. A thread therefore copies some terms of a
block of rows and of a block of columns to its stack, tile by tile, and multiplies every pair of tiles from there.
"""

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel
from ..offsets import Offset, ceil_div
from ..products import size_of
from .base import Places
from .registers import CpuMultiplier

DEPTH = 128  # terms that are copied at a time
AHEAD = 12  # terms between the one that is prefetched and the one that is copied
BLOCK_ROWS = 132
BLOCK_ROW_BYTES = 512  # of a block's columns


class BlockMultiplier(CpuMultiplier):
    copies_rows = True

    def write(self) -> Kernel:
        tile, kind = self.tile, scalars.register_type(self.dtype, self.width)
        most = BLOCK_ROWS // tile.height, BLOCK_ROW_BYTES // (tile.vectors * self.width * self.dtype.itemsize)
        counts = [self.matrix_count, ceil_div(self.row_tiles, most[0]), ceil_div(self.column_tiles, most[1])]
        height, breadth = ceil_div(self.row_tiles, counts[1]), ceil_div(self.column_tiles, counts[2])
        steps, inner = counts[0] * counts[1] * counts[2], self.number(size_of(self.product.summed[1:]))

        # Two spare terms keep the tiles from lying a power of two apart.
        self.line(f"{kind} a_block[{most[0]}][{DEPTH + 2}], b_block[{most[1]}][{DEPTH + 2}][{tile.vectors}];")
        self.line(f"{kind} sums[{most[1]}][{most[0]}][{tile.height * tile.vectors}];")
        self.line(f"long row_starts[{most[0]}];")
        with self.shared_loop(steps) as step:
            matrix, down, across = self.unravel(step, counts)
            places, first, end = self.begin_part(matrix, self.matrices)
            self.line(f"const long first = ({first}) * {inner}, last = ({end}) * {inner};")
            self.line(f"const long top = {self.text(down * height)}, left = {self.text(across * breadth)};")
            self.line(f"const long bottom = LESSER(top + {self.number(height)}, {self.number(self.row_tiles)});")
            self.line(f"const long right = LESSER(left + {self.number(breadth)}, {self.number(self.column_tiles)});")
            with self.loop(self.row_tiles, "top", "bottom") as row_tile:
                self.line(f"row_starts[{self.text(row_tile)} - top] = {self.text(self.rows(places, row_tile)[0].a)};")
            with self.block(f"ROLLED for (long start = first; start < last; start += {DEPTH})"):
                self.line(f"const long stop = LESSER(start + {DEPTH}, last);")
                self._copy_terms(places)
                with (
                    self.loop(self.column_tiles, "left", "right") as column_tile,
                    self.loop(self.row_tiles, "top", "bottom") as row_tile,
                ):
                    self._advance_tile(places, row_tile, column_tile)
        return self.finish(steps, ir.Varying(height * breadth) * self.tile_cycles)

    def _copy_terms(self, places: Places) -> None:
        """One term after the other, so that both operands are read along their rows."""
        summed = self.product.summed
        with self.loop(size_of(summed), "start", "stop") as number:
            term, k = self.at(Places(Offset(), Offset(), Offset()), number, summed), f"{self.text(number)} - start"
            ahead = term.moved([Offset(constant=AHEAD)], summed[-1:])
            with self.block("ROLLED for (long n = 0; n < bottom - top; n++)"):
                self.line(f"PREFETCH({self.a} + row_starts[n] + {self.text(ahead.a)}, 0);")
                self.line(f"a_block[n][{k}] = {self.load(self.a, f'row_starts[n] + {self.text(term.a)}', self.width)};")
            with self.loop(self.column_tiles, "left", "right") as column_tile:
                b_columns = self.b_pointers(places, self.columns(column_tile))
                self.line("\n".join(f"PREFETCH({b} + {self.text(ahead.b)}, 0);" for b in b_columns))
                for place, vector in enumerate(self.b_vectors(b_columns, term)):
                    self.line(f"b_block[{self.text(column_tile)} - left][{k}][{place}] = {vector};")

    def _advance_tile(self, places: Places, row_tile: Offset, column_tile: Offset) -> None:
        down, across, totals = f"{self.text(row_tile)} - top", f"{self.text(column_tile)} - left", self.zeros()
        with self.block("ROLLED for (long k = 0; k < stop - start; k++)"):
            vectors = [
                self.register(f"b_block[{across}][k][{place}]", self.dtype, self.width).text
                for place in range(self.tile.vectors)
            ]
            for row, row_totals in enumerate(totals):
                element = f"(({scalars.register_type(self.dtype)} *)&a_block[{down}][k])[{row}]"
                factor = self.register(element, self.dtype, self.width).text
                for total, vector in zip(row_totals, vectors):
                    self.accumulate(total, factor, vector, self.width)
        with self.carried_over(totals, f"sums[{across}][{down}]"):
            self.store_tile(self.rows(places, row_tile), self.columns(column_tile), totals)
