"""A product on a GPU: a work-group shares tiles of the operands in local memory."""

import contextlib
import math
from collections.abc import Iterator, Sequence

from tensorstream_py import ir

from ... import scalars
from ...kernel import Kernel
from ..offsets import Offset, ceil_div
from ..products import Axis, nominal_size, size_of
from .base import Multiplier, Places


class GpuMultiplier(Multiplier):
    """A square of work-items, each with up to four by four results that lie a side of the square apart."""

    def write(self) -> Kernel:
        product, kernel, kind = self.product, self.kernel, scalars.stored_type(self.dtype)
        side = 1 << (self.target.group_size.bit_length() - 1) // 2
        height, width = (min(4, ceil_div(nominal_size(axes), side)) for axes in (product.rows, product.columns))
        depth = max(1, min(16, self.target.local_bytes // 2 // (((height + width) * side + 2) * self.dtype.itemsize)))
        tiles = [ceil_div(size_of(product.rows), height * side), ceil_div(size_of(product.columns), width * side)]
        matrices = (self.parts.total if self.parts else 1) * size_of(product.batch)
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
    def _inside(self, places: Places, index: str, axes: Sequence[Axis], also: str = "") -> Iterator[Places]:
        with self.block(f"if ({index} < {self.number(size_of(axes))}{also})"):
            yield self.at(places, self.counter(index, size_of(axes)), axes)

    def _load_tile(self, name: str, places: Places, start: Offset, term: Offset, shape: tuple[int, int]) -> None:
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
