"""A product on a GPU: a work-group shares tiles of the operands in local memory, and fetches the next meanwhile."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel, Target
from ..loops import Register
from ..offsets import Offset, ceil_div, power_of_two_from
from ..products import Axis, Product, nominal_size, size_of
from .base import Multiplier, Places

QUAD = 4  # elements in one load from local memory
FETCHES = 4  # of each operand by each work-item, for which it needs registers
LEAST_DEPTH = 8  # terms in a tile, if there are so many
LARGE_RESULT, LARGE_SIDE = 1 << 18, 128  # from here on, a work-item holds 8 x 8 results and not 4 x 4


class Side(NamedTuple):
    """The rows or the columns of a tile: so many work-items, with `each` that lie `items` apart."""

    items: int
    each: int

    @property
    def length(self) -> int:
        return self.items * self.each

    @property
    def quad(self) -> int:
        return min(QUAD, self.each)

    def place(self, index: str) -> str:
        """Where an element lies in local memory, so that each quad is one work-item's."""
        items, quad = self.items, self.quad
        return f"{index} / {items * quad} * {items * quad} + {index} % {items} * {quad} + {index} / {items} % {quad}"


class Grid(NamedTuple):
    rows: Side
    columns: Side
    depth: int

    @staticmethod
    def of(product: Product, target: Target) -> "Grid":
        """As square as the result allows."""
        group_size, itemsize = target.group_size, product.a.dtype.itemsize
        sizes = [power_of_two_from(nominal_size(axes)) for axes in (product.rows, product.columns)]
        is_large = math.prod(sizes) >= LARGE_RESULT and min(*sizes, nominal_size(product.summed)) >= LARGE_SIDE
        most = 2 * QUAD if is_large and itemsize <= 4 else QUAD
        few = min(1 << (group_size.bit_length() - 1) // 2, ceil_div(min(sizes), QUAD))
        items = [few, group_size // few] if sizes[0] < sizes[1] else [group_size // few, few]
        rows, columns = (Side(count, min(most, ceil_div(size, count))) for count, size in zip(items, sizes))
        fitting = target.local_bytes // 2 // ((rows.length + columns.length + 2 * QUAD) * itemsize)
        wanted = max(LEAST_DEPTH, FETCHES * group_size // max(rows.length, columns.length))
        depth = min(wanted, power_of_two_from(nominal_size(product.summed)), power_of_two_from((fitting + 1) // 2))
        return Grid(rows, columns, depth)

    def tiles(self, product: Product) -> list[int]:
        return [
            ceil_div(size_of(product.rows), self.rows.length),
            ceil_div(size_of(product.columns), self.columns.length),
        ]


class _Operand(NamedTuple):
    name: str  # "a" or "b", in the text as in a `Product`, an `Axis` and `Places`
    side: Side
    free: Sequence[Axis]
    start: Offset  # of the tile, along those axes
    coordinate: str  # of the work-item, along its side
    shares: list[tuple[str, str]]  # the term and the index of each element that this work-item fetches
    fetched: list[Register]


class GpuMultiplier(Multiplier):
    def write(self) -> Kernel:
        product, kernel = self.product, self.kernel
        self.grid = grid = Grid.of(product, self.target)
        tiles = grid.tiles(product)
        matrices = (self.parts.total if self.parts else 1) * size_of(product.batch)
        kernel.group_size, kernel.groups = self.target.group_size, matrices * math.prod(tiles)

        self.line(f"const uint item = get_local_id(0) % {kernel.group_size};")  # which tells the compiler its range
        self.line(f"const int y = item / {grid.columns.items}, x = item % {grid.columns.items};")
        group = self.counter("get_group_id(0)", ir.Varying(kernel.groups))
        matrix, row_tile, column_tile = self.unravel(group, [matrices, *tiles])
        places, first, end = self.begin_part(matrix, product.batch)
        self.line(f"const {self.target.index_type} start = {first}, end = {end};")
        a = self._operand("a", grid.rows, product.rows, row_tile, "y")
        b = self._operand("b", grid.columns, product.columns, column_tile, "x")
        totals = [[self.register("0", self.dtype).text for _ in range(b.side.each)] for _ in range(a.side.each)]

        for operand in a, b:
            self._fetch(operand, places, "start")
        with self.loop(size_of(product.summed), "start", "end", str(grid.depth)) as term:
            for operand in a, b:
                self._share(operand)
            self.line("barrier(CLK_LOCAL_MEM_FENCE);")
            for operand in a, b:
                self._fetch(operand, places, f"{self.text(term)} + {grid.depth}")
            with self.block(f'_Pragma("unroll") for (int k = 0; k < {grid.depth}; k++)'):
                factors, columns = self._own(a), self._own(b)
                for factor, row_totals in zip(factors, totals):
                    for total, column in zip(row_totals, columns):
                        self.accumulate(total, factor, column)
            self.line("barrier(CLK_LOCAL_MEM_FENCE);")

        for row, row_totals in enumerate(totals):
            with self._inside(places, a, row) as in_row:
                for number, total in enumerate(row_totals):
                    with self._inside(in_row, b, number) as element:
                        self.line(f"{self.out}[{self.text(element.out)}] = {total};")
        return kernel

    def _operand(self, name: str, side: Side, free: Sequence[Axis], tile: Offset, coordinate: str) -> _Operand:
        """Neighbouring work-items fetch along whichever axis is closer together in memory."""
        depth, length, summed = self.grid.depth, side.length, self.product.summed
        self.line(f"local {scalars.register_type(self.dtype, side.quad)} {name}[{depth}][{length // side.quad + 1}];")
        numbers = [f"(item % {depth * length} + {first})" for first in range(0, depth * length, self.kernel.group_size)]
        if not free or (summed and getattr(summed[-1], name) == 1):
            shares = [(f"{n} % {depth}", f"({n} / {depth})") for n in numbers]
        else:
            shares = [(f"{n} / {length}", f"({n} % {length})") for n in numbers]
        fetched = [self.register("0", self.dtype) for _ in shares]
        return _Operand(name, side, free, tile * length, coordinate, shares, fetched)

    def _fetch(self, operand: _Operand, places: Places, term: str) -> None:
        """Past the last term there are zeros. Past the last row or column it repeats, for results that are dropped."""
        size, summed = size_of(operand.free), self.product.summed
        for register, (k, index) in zip(operand.fetched, operand.shares):
            number = self.counter(f"LESSER({self.text(operand.start)} + (int){index}, {self.number(size - 1)})", size)
            line = self.at(places, number, operand.free)
            element = self.at(line, self.counter(f"{term} + (int)({k})", size_of(summed)), summed)
            stored = f"{getattr(self, operand.name)}[{self.text(getattr(element, operand.name))}]"
            self.line(f"{register.text} = {term} + (int)({k}) < end ? {stored} : 0;")

    def _share(self, operand: _Operand) -> None:
        kind, count = scalars.register_type(self.dtype), self.grid.depth * operand.side.length
        with self.block(f"if (item < {count})"):
            for register, (k, index) in zip(operand.fetched, operand.shares):
                self.line(f"((local {kind} *){operand.name}[{k}])[{operand.side.place(index)}] = {register.text};")

    def _own(self, operand: _Operand) -> list[str]:
        """This work-item's elements of term `k`."""
        side = operand.side
        quads = [
            self.register(f"{operand.name}[k][{operand.coordinate} + {first}]", self.dtype, side.quad).text
            for first in range(0, side.length // side.quad, side.items)
        ]
        return [f"{quad}.s{lane}" for quad in quads for lane in range(side.quad)] if side.quad > 1 else quads

    @contextlib.contextmanager
    def _inside(self, places: Places, operand: _Operand, number: int) -> Iterator[Places]:
        """The place of this work-item's row or column with this `number`, if the result has it."""
        index = f"{self.text(operand.start + number * operand.side.items)} + {operand.coordinate}"
        size = size_of(operand.free)
        with self.block(f"if ({index} < {self.number(size)})"):
            yield self.at(places, self.counter(index, size), operand.free)
