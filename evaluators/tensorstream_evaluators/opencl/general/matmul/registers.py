"""A product on a CPU: a tile of the result stays in vector registers while its terms go by."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel, Stored, Target
from ..offsets import Offset, ceil_div, is_one, varies
from ..products import WIDEST_TILE, Axis, Product, nominal_size, size_of
from .base import Multiplier, Parts, Places

# Runs through memory that a thread reads side by side: fewer leave it waiting, and more confuse its prefetcher.
BANDS = 6
LINE_BYTES = 64
UNCACHED_BYTES = 1 << 16  # a smaller array is likely to be in the cache, and not worth prefetching
ROW_BLOCK_BYTES = 1 << 19  # of a, which stay in the second-level cache while the columns go by


def _tiles_per_block(tile_bytes: int) -> int:
    return max(1, ROW_BLOCK_BYTES // max(1, tile_bytes))


class _Tile(NamedTuple):
    height: int
    vectors: int
    row_axes: int  # how many of the innermost ones it runs over


class CpuMultiplier(Multiplier):
    """The last tile of an axis is moved back, or repeats its last row, so that no load needs a mask."""

    gathers_columns = False  # whether it can make vectors of columns that are apart in b
    copies_rows = False  # whether it loads a tile's rows as a vector, so that they have to be neighbours in a

    def __init__(self, product: Product, out: Stored, parts: Parts | None, target: Target) -> None:
        super().__init__(product, out, parts, target)
        full = target.width(self.dtype)
        self.sums_in_lanes = product.sums_in_lanes(full)
        self.across = product.columns[-1] if product.columns else Axis(1, 0, 0, 0)
        if self.sums_in_lanes or not (self.across.b == 1 or self.gathers_columns):
            self.width = 1
        else:
            self.width = full if varies(self.across.size) else min(full, 1 << (self.across.size - 1).bit_length())
        self.lanes = full if self.sums_in_lanes else self.width
        self.tile = self._best_tile()
        split = len(product.rows) - self.tile.row_axes
        self.outer_rows, self.down = product.rows[:split], product.rows[split:]
        self.matrices = [*product.batch, *product.columns[:-1]]
        self.row_tiles = size_of(self.outer_rows) * ceil_div(size_of(self.down), self.tile.height)
        self.column_tiles = ceil_div(self.across.size, self.tile.vectors * self.width)
        self.matrix_count = (parts.total if parts else 1) * size_of(self.matrices)
        self.term_count = size_of(product.summed) // (parts.total if parts else 1)

    def write(self) -> Kernel:
        per_matrix = self.row_tiles * self.column_tiles
        with self.shared_loop(self.matrix_count * per_matrix) as step:
            matrix, step = self.divide(step, per_matrix) if self.parts or self.matrices else (Offset(), step)
            places, first, end = self.begin_part(matrix, self.matrices)
            row_tile, column_tile = self._tile_at(step)
            rows, columns = self.rows(places, row_tile), self.columns(column_tile)
            a_rows, b_columns, totals = self.a_pointers(rows), self.b_pointers(places, columns), self.zeros()
            self.prefetch_results(rows, columns)
            with self.terms(first, end if self.parts else None) as term:
                self.prefetch_next_rows(a_rows[0], term)
                self.add_products(totals, a_rows, term, self.b_vectors(b_columns, term))
            self.store_tile(rows, columns, totals)
        return self.finish(self.matrix_count * per_matrix, self.tile_cycles)

    @property
    def tile_cycles(self) -> int:
        steps = self.term_count // (self.lanes if self.sums_in_lanes else 1)
        return (steps + 8) * self.tile.height * self.tile.vectors // 2

    def _best_tile(self) -> _Tile:
        rows, registers = self.product.rows, 32 if self.target.vector_bytes == 64 else 16
        vectors = ceil_div(nominal_size([self.across]), self.width)

        def cycles(tile: _Tile) -> float:
            length = nominal_size(rows[len(rows) - tile.row_axes :])
            count = nominal_size(rows) // length * ceil_div(length, tile.height) * ceil_div(vectors, tile.vectors)
            products, loads = tile.height * tile.vectors, tile.height + tile.vectors
            return count * (max(products, loads, 8) + loads / 4 + 1)

        tiles = []
        spans = {1} if self.copies_rows else {min(1, len(rows)), len(rows)}
        for row_axes, count in itertools.product(spans, range(1, min(WIDEST_TILE, vectors) + 1)):
            down = rows[len(rows) - row_axes :]
            # Unless the rows are a known distance apart, each takes a register for its address.
            tallest = 14 if self._is_regular(down) and not varies(down[0].a) else 8
            tallest = min(tallest, nominal_size(down), (registers - count - 1) // count)
            tallest = min(tallest, BANDS) if self.sums_in_lanes and not self.product.columns else tallest
            tallest = min(tallest, self.width) if self.copies_rows else tallest
            tiles += [_Tile(height, count, row_axes) for height in range(1, tallest + 1)]
        return min(tiles, key=cycles)

    def _is_regular(self, down: Sequence[Axis]) -> bool:
        return len(down) == 1 and not varies(down[0].size)

    def _tile_at(self, step: Offset) -> tuple[Offset, Offset]:
        """Tiles go down a block of rows, then across, then on to the next block."""
        row_tiles, column_tiles, terms = self.row_tiles, self.column_tiles, self.term_count
        if is_one(column_tiles):
            return step, Offset()
        block = ir.Varying(ir.derived(_tiles_per_block, self.tile.height * terms * self.dtype.itemsize))
        number, within = self.divide(step, block * column_tiles)
        top = self.text(number * block)
        height = self.text(self.counter(f"LESSER({self.number(block)}, {self.argument(row_tiles)} - {top})", block))
        row_tile = self.counter(f"{top} + ({self.text(within)}) % {height}", row_tiles)
        return row_tile, self.counter(f"({self.text(within)}) / {height}", column_tiles)

    def rows(self, places: Places, row_tile: Offset) -> list[Places]:
        if self.outer_rows:
            outer, row_tile = self.divide(row_tile, ceil_div(size_of(self.down), self.tile.height))
            places = self.at(places, outer, self.outer_rows)
        return [self.at(places, row, self.down) for row in self._row_numbers(row_tile)]

    def _row_numbers(self, row_tile: Offset) -> list[Offset]:
        height, total = self.tile.height, size_of(self.down)
        top = self.text(row_tile * height)
        if self.sums_in_lanes and self._is_regular(self.down):  # each row of a tile then runs on through memory
            band, last = ceil_div(total, height), self.number(total - 1)
            return [self.counter(f"LESSER({self.text(row_tile + row * band)}, {last})", total) for row in range(height)]
        if self._is_regular(self.down):
            first = self.counter(f"LESSER({top}, {total - height})", total - height + 1)
            return [first + row for row in range(height)]
        last = self.number(total - 1)
        return [self.counter(f"LESSER({top} + {row}, {last})", total) for row in range(height)]

    def columns(self, column_tile: Offset) -> list[Offset]:
        size, width, count = self.across.size, self.width, self.tile.vectors
        left = column_tile * (count * width)
        if not varies(size) and size >= count * width:
            first = self.counter(f"LESSER({self.text(left)}, {size - count * width})", size)
            return [first + vector * width for vector in range(count)]
        if not varies(size):
            return [Offset(constant=max(0, min(vector * width, size - width))) for vector in range(count)]
        last = self.number((size - 1) // width * width)
        return [self.counter(f"LESSER({self.text(left + vector * width)}, {last})", size) for vector in range(count)]

    def a_pointers(self, rows: list[Places]) -> list[str]:
        return [self._pointer(self.a, row.a) for row in rows]

    def b_pointers(self, places: Places, columns: list[Offset]) -> list[str]:
        return [self._pointer(self.b, places.b + column * self.across.b) for column in columns]

    def zeros(self) -> list[list[str]]:
        height, vectors, _ = self.tile
        return [[self.register("0", self.dtype, self.lanes).text for _ in range(vectors)] for _ in range(height)]

    def terms(self, first: str, end: str | None) -> contextlib.AbstractContextManager[Places]:
        summed = list(self.product.summed)
        if self.sums_in_lanes:
            summed[-1] = Axis(summed[-1].size // self.lanes, self.lanes, self.lanes, 0)
        return self.over(summed, first, end)

    def b_vectors(self, b_columns: list[str], term: Places) -> list[str]:
        index = self.text(term.b)
        return [self.load(b, index, self.lanes) for b in b_columns]

    def prefetch_results(self, rows: list[Places], columns: list[Offset]) -> None:
        """A store to a line that is not in the cache would hold up the next tile."""
        if self.across.out == 1 and self._is_uncached([*self.product.rows, *self.product.columns]):
            for row, column in itertools.product(rows, columns[:: LINE_BYTES // self.target.vector_bytes]):
                self.line(f"PREFETCH({self.out} + {self.text(row.out + column)}, 1);")

    def prefetch_next_rows(self, a_row: str, term: Places) -> None:
        """The terms in one line of a row take turns to fetch that line of the rows below the tile."""
        summed = self.product.summed
        runs_along_rows = self.down and len(summed) == 1 and summed[0].a == 1 and not self.sums_in_lanes
        if runs_along_rows and self._is_uncached([*self.product.rows, *summed]):
            index, last_in_line = self.text(term.a), LINE_BYTES // self.dtype.itemsize - 1
            below = f"{self.tile.height} + (({index}) & {last_in_line})"
            self.line(f"PREFETCH({a_row} + ({below}) * {self.number(self.down[-1].a)} + {index}, 0);")

    def _is_uncached(self, axes: Sequence[Axis]) -> bool:
        return nominal_size([*self.product.batch, *axes]) * self.dtype.itemsize >= UNCACHED_BYTES

    def add_products(self, totals: list[list[str]], a_rows: list[str], term: Places, vectors: list[str]) -> None:
        index = self.text(term.a)
        for a, row_totals in zip(a_rows, totals):
            factor = self.load(a, index, self.lanes if self.sums_in_lanes else 1)
            for total, vector in zip(row_totals, vectors):
                self.accumulate(total, factor, vector, self.lanes)

    def load(self, pointer: str, index: str, width: int) -> str:
        loaded = scalars.load(pointer, index, self.dtype, width, self.kernel.helpers)
        return self.register(loaded, self.dtype, self.lanes).text

    @contextlib.contextmanager
    def carried_over(self, totals: list[list[str]], sums: str) -> Iterator[None]:
        """Add the terms from `start` to `stop` to those since `first`. The block runs once they reach `last`."""
        pairs = [(total, f"{sums}[{number}]") for number, total in enumerate(itertools.chain(*totals))]
        with self.block("if (start != first)"):
            self.line("\n".join(f"{total} += {saved};" for total, saved in pairs))
        with self.block("if (stop != last)"):
            self.line("\n".join(f"{saved} = {total};" for total, saved in pairs))
        with self.block("else"):
            yield

    def store_tile(self, rows: list[Places], columns: list[Offset], totals: list[list[str]]) -> None:
        dtype, across, width, helpers = self.dtype, self.across, self.width, self.kernel.helpers
        for row, row_totals in zip(rows, totals):
            for column, total in zip(columns, row_totals):
                index = self.text(row.out + column * across.out)
                if self.sums_in_lanes:
                    self.line(f"{self.out}[{index}] = {scalars.fold('add', total, dtype, self.lanes, helpers)};")
                elif width == 1 or (across.out == 1 and not varies(across.size) and across.size >= width):
                    self.line(scalars.store(self.out, index, total, dtype, width, helpers))
                else:
                    count = f"{self.number(across.size)} - ({self.text(column)})"
                    arguments = f"{self.out} + {index}", self.number(across.out), count
                    self.line(scalars.store_lanes(*arguments, total, dtype, width, helpers))

    def _pointer(self, array: str, offset: Offset) -> str:
        name = self.name("q")
        self.line(f"global const {scalars.stored_type(self.dtype)} *{name} = {array} + {self.text(offset)};")
        return name
