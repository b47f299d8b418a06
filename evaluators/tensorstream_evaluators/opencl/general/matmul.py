"""The kernels of a product: a tile of the result in registers, and on a GPU tiles of the operands in local memory."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel, Stored, Target
from .loops import Loops
from .offsets import Offset, ceil_div, is_one, varies, weighted
from .products import Axis, Product, nominal_size, size_of

ROW_BLOCK_BYTES = 1 << 19  # of a, which stay in the second-level cache while the columns go by


class Parts(NamedTuple):
    """The outermost summed axis cut into `count` parts of `length`, each with a result of its own, `stride` apart."""

    count: int
    length: int
    stride: int


class _Places(NamedTuple):
    a: Offset
    b: Offset
    out: Offset

    def moved(self, coordinates: Sequence[Offset], axes: Sequence[Axis]) -> "_Places":
        strides = [[axis[array] for axis in axes] for array in (1, 2, 3)]
        return _Places(*(place + weighted(coordinates, along) for place, along in zip(self, strides)))


class _Multiplier(Loops):
    def __init__(self, product: Product, out: Stored, parts: Parts | None, target: Target) -> None:
        super().__init__("matmul", target)
        self.product, self.parts, self.dtype = product, parts, out.dtype
        self.a, self.b, self.out = self.kernel.read(product.a), self.kernel.read(product.b), self.kernel.write(out)

    def at(self, places: _Places, number: Offset, axes: Sequence[Axis]) -> _Places:
        return places.moved(self.unravel(number, [axis.size for axis in axes]), axes)

    def begin_part(self, number: Offset, outer: list[Axis]) -> tuple[_Places, str, str]:
        """Where matrix `number` starts, and its range of the outermost summed axis."""
        places = _Places(*(Offset(constant=start) for start in self.product.starts[1:]))
        end = self.number(size_of(self.product.summed[:1]))
        if not self.parts:
            return self.at(places, number, outer), "0", end
        part, number = self.divide(number, size_of(outer))
        first, length = self.text(part * ir.Varying(self.parts.length)), self.argument(self.parts.length)
        places = places._replace(out=places.out + part * self.parts.stride)
        return self.at(places, number, outer), first, f"LESSER({first} + {length}, {end})"

    def accumulate(self, total: str, a: str, b: str, width: int = 1) -> None:
        if self.dtype.kind == "f":
            return self.line(f"{total} += {a} * {b};")
        term = scalars.apply("mul", [a, b], self.dtype, width, self.kernel.helpers)
        self.line(f"{total} = {scalars.apply('add', [total, term], self.dtype, width, self.kernel.helpers)};")


class _Tile(NamedTuple):
    height: int
    vectors: int
    row_axes: int  # how many of the innermost ones it runs over


class _CpuMultiplier(_Multiplier):
    """The last tile of an axis is moved back, or repeats its last row, so that no load needs a mask."""

    def write(self) -> Kernel:
        product, full = self.product, self.target.width(self.dtype)
        self.sums_in_lanes = product.sums_in_lanes(full)
        self.across = product.columns[-1] if product.columns else Axis(1, 0, 0, 0)
        if self.sums_in_lanes or self.across.b != 1:
            self.width = 1
        else:
            self.width = full if varies(self.across.size) else min(full, 1 << (self.across.size - 1).bit_length())
        tile = self.tile = self._best_tile()
        split = len(product.rows) - tile.row_axes
        self.down = product.rows[split:]
        matrices = [*product.batch, *product.columns[:-1]]
        row_tiles = [size_of(product.rows[:split]), ceil_div(size_of(self.down), tile.height)]
        column_tiles = ceil_div(self.across.size, tile.vectors * self.width)
        per_matrix = math.prod(row_tiles) * column_tiles
        steps = (self.parts.count if self.parts else 1) * size_of(matrices) * per_matrix
        terms = size_of(product.summed) // (self.parts.count if self.parts else 1)

        with self.shared_loop(steps) as step:
            matrix, step = self.divide(step, per_matrix) if self.parts or matrices else (Offset(), step)
            places, first, end = self.begin_part(matrix, matrices)
            row_tile, column_tile = self._tile_at(step, math.prod(row_tiles), column_tiles, terms)
            outer_row, row_tile = self.divide(row_tile, row_tiles[1]) if split else (Offset(), row_tile)
            self._write_tile(self.at(places, outer_row, product.rows[:split]), row_tile, column_tile, first, end)
        return self.finish(steps, (terms / (full if self.sums_in_lanes else 1) + 8) * tile.height * tile.vectors / 2)

    def _best_tile(self) -> _Tile:
        rows, registers = self.product.rows, 32 if self.target.vector_bytes == 64 else 16
        vectors = ceil_div(nominal_size([self.across]), self.width)

        def cycles(tile: _Tile) -> float:
            length = nominal_size(rows[len(rows) - tile.row_axes :])
            count = nominal_size(rows) // length * ceil_div(length, tile.height) * ceil_div(vectors, tile.vectors)
            products, loads = tile.height * tile.vectors, tile.height + tile.vectors
            return count * (max(products, loads, 8) + loads / 4 + 1)

        tiles = []
        for row_axes, count in itertools.product({min(1, len(rows)), len(rows)}, range(1, min(4, vectors) + 1)):
            down = rows[len(rows) - row_axes :]
            # Unless the rows are a known distance apart, each takes a register for its address.
            tallest = 14 if self._is_regular(down) and not varies(down[0].a) else 8
            tallest = min(tallest, nominal_size(down), (registers - count - 1) // count)
            tiles += [_Tile(height, count, row_axes) for height in range(1, tallest + 1)]
        return min(tiles, key=cycles)

    def _is_regular(self, down: Sequence[Axis]) -> bool:
        return len(down) == 1 and not varies(down[0].size)

    def _tile_at(self, step: Offset, row_tiles: int, column_tiles: int, terms: int) -> tuple[Offset, Offset]:
        """Tiles go down a block of rows, then across, then on to the next block."""
        if is_one(column_tiles):
            return step, Offset()
        block = ir.Varying(max(1, ROW_BLOCK_BYTES // (self.tile.height * max(1, terms) * self.dtype.itemsize)))
        number, within = self.divide(step, block * column_tiles)
        top = self.text(number * block)
        height = self.text(self.counter(f"LESSER({self.number(block)}, {self.argument(row_tiles)} - {top})", block))
        row_tile = self.counter(f"{top} + ({self.text(within)}) % {height}", row_tiles)
        return row_tile, self.counter(f"({self.text(within)}) / {height}", column_tiles)

    def _rows(self, row_tile: Offset) -> list[Offset]:
        height, total = self.tile.height, size_of(self.down)
        top = self.text(row_tile * height)
        if self._is_regular(self.down):
            first = self.counter(f"LESSER({top}, {total - height})", total - height + 1)
            return [first + row for row in range(height)]
        last = self.number(total - 1)
        return [self.counter(f"LESSER({top} + {row}, {last})", total) for row in range(height)]

    def _columns(self, column_tile: Offset) -> list[Offset]:
        size, width, count = self.across.size, self.width, self.tile.vectors
        left = column_tile * (count * width)
        if not varies(size) and size >= count * width:
            first = self.counter(f"LESSER({self.text(left)}, {size - count * width})", size)
            return [first + vector * width for vector in range(count)]
        if not varies(size):
            return [Offset(constant=max(0, min(vector * width, size - width))) for vector in range(count)]
        last = self.number((size - 1) // width * width)
        return [self.counter(f"LESSER({self.text(left + vector * width)}, {last})", size) for vector in range(count)]

    def _write_tile(self, places: _Places, row_tile: Offset, column_tile: Offset, first: str, end: str) -> None:
        dtype, helpers = self.dtype, self.kernel.helpers
        lanes = self.target.width(dtype) if self.sums_in_lanes else self.width
        rows = [self.at(places, row, self.down) for row in self._rows(row_tile)]
        columns = self._columns(column_tile)
        a_rows = [self._pointer(self.a, row.a) for row in rows]
        b_columns = [self._pointer(self.b, places.b + column * self.across.b) for column in columns]
        totals = [[self.register("0", dtype, lanes).text for _ in columns] for _ in rows]

        summed = list(self.product.summed)
        if self.sums_in_lanes:
            summed[-1] = Axis(summed[-1].size // lanes, lanes, lanes, 0)
        with contextlib.ExitStack() as loops:
            coordinates = [
                loops.enter_context(self.loop(axis.size, *((first, end) if self.parts and not depth else ())))
                for depth, axis in enumerate(summed)
            ]
            term = _Places(Offset(), Offset(), Offset()).moved(coordinates, summed)
            in_a, in_b = self.text(term.a), self.text(term.b)
            vectors = [self.register(scalars.load(b, in_b, dtype, lanes, helpers), dtype, lanes) for b in b_columns]
            for a, row_totals in zip(a_rows, totals):
                loaded = scalars.load(a, in_a, dtype, lanes if self.sums_in_lanes else 1, helpers)
                factor = self.register(loaded, dtype, lanes)
                for total, vector in zip(row_totals, vectors):
                    self.accumulate(total, factor.text, vector.text, lanes)
        self._store_tile(rows, columns, totals, lanes)

    def _store_tile(self, rows: list[_Places], columns: list[Offset], totals: list[list[str]], lanes: int) -> None:
        dtype, across, width, helpers = self.dtype, self.across, self.width, self.kernel.helpers
        for row, row_totals in zip(rows, totals):
            for column, total in zip(columns, row_totals):
                index = self.text(row.out + column * across.out)
                if self.sums_in_lanes:
                    self.line(f"{self.out}[{index}] = {scalars.fold('add', total, dtype, lanes, helpers)};")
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


class _GpuMultiplier(_Multiplier):
    """A square of work-items, each with up to four by four results that lie a side of the square apart."""

    def write(self) -> Kernel:
        product, kernel, kind = self.product, self.kernel, scalars.stored_type(self.dtype)
        side = 1 << (self.target.group_size.bit_length() - 1) // 2
        height, width = (min(4, ceil_div(nominal_size(axes), side)) for axes in (product.rows, product.columns))
        depth = max(1, min(16, self.target.local_bytes // 2 // (((height + width) * side + 2) * self.dtype.itemsize)))
        tiles = [ceil_div(size_of(product.rows), height * side), ceil_div(size_of(product.columns), width * side)]
        matrices = (self.parts.count if self.parts else 1) * size_of(product.batch)
        kernel.group_size, kernel.groups = side * side, int(matrices * math.prod(tiles))

        self.line(f"local {kind} a[{depth}][{height * side + 1}], b[{depth}][{width * side + 1}];")
        self.line(f"const int y = get_local_id(0) / {side}, x = get_local_id(0) % {side};")
        group = self.counter("get_group_id(0)", ir.Varying(kernel.groups))
        matrix, row_tile, column_tile = self.unravel(group, [matrices, *tiles])
        places, first, end = self.begin_part(matrix, product.batch)
        top, left = row_tile * (height * side), column_tile * (width * side)
        totals = [[self.register("0", self.dtype).text for _ in range(width)] for _ in range(height)]

        inner = self.number(size_of(product.summed[1:]))
        self.line(f"const {self.target.index_type} end = {end} * {inner};")
        with self.loop(size_of(product.summed), f"{first} * {inner}", "end", str(depth)) as term:
            self._load_tile("a", places, top, term, (depth, height * side))
            self._load_tile("b", places, left, term, (depth, width * side))
            self.line("barrier(CLK_LOCAL_MEM_FENCE);")
            with self.block(f"for (int k = 0; k < {depth}; k++)"):
                columns = [self.register(f"b[k][x + {column * side}]", self.dtype) for column in range(width)]
                for row, row_totals in enumerate(totals):
                    factor = self.register(f"a[k][y + {row * side}]", self.dtype)
                    for total, column in zip(row_totals, columns):
                        self.accumulate(total, factor.text, column.text)
            self.line("barrier(CLK_LOCAL_MEM_FENCE);")

        for row, row_totals in enumerate(totals):
            with self._inside(places, f"{self.text(top + row * side)} + y", product.rows) as in_row:
                for number, total in enumerate(row_totals):
                    with self._inside(in_row, f"{self.text(left + number * side)} + x", product.columns) as element:
                        self.line(f"{self.out}[{self.text(element.out)}] = {total};")
        return kernel

    @contextlib.contextmanager
    def _inside(self, places: _Places, index: str, axes: Sequence[Axis], also: str = ""):  # type: ignore[no-untyped-def]
        with self.block(f"if ({index} < {self.number(size_of(axes))}{also})"):
            yield self.at(places, self.counter(index, size_of(axes)), axes)

    def _load_tile(self, name: str, places: _Places, start: Offset, term: Offset, shape: tuple[int, int]) -> None:
        """Neighbouring work-items load along whichever axis is closer together in memory."""
        (depth, length), summed = shape, self.product.summed
        free = self.product.rows if name == "a" else self.product.columns
        along_terms = not free or (summed and getattr(summed[-1], name) == 1)
        k, i = (f"e % {depth}", f"e / {depth}") if along_terms else (f"e / {length}", f"e % {length}")
        with self.block(f"for (int e = get_local_id(0); e < {depth * length}; e += {self.kernel.group_size})"):
            loaded, index = self.register("0", self.dtype).text, f"{self.text(term)} + {k}"
            with self._inside(places, f"{self.text(start)} + {i}", free, f" && {index} < end") as line:
                element = self.at(line, self.counter(index, size_of(summed)), summed)
                self.line(f"{loaded} = {getattr(self, name)}[{self.text(getattr(element, name))}];")
            self.line(f"{name}[{k}][{i}] = {loaded};")


def multiply(product: Product, out: Stored, parts: Parts | None, target: Target) -> Kernel:
    return (_CpuMultiplier if target.is_cpu else _GpuMultiplier)(product, out, parts, target).write()
