"""Combine the rows of a tile, and add them to the worker's subtotals. A job is a few elements, in all the lanes."""

import itertools
from typing import NamedTuple

import numpy as np

from tensorstream_py import ir

from ... import scalars
from ...general.offsets import ceil_div
from ...kernel import Scratch
from ..cells import Total
from ..code import Function
from ..memory import Memory
from ..streams import cell_offset, stream_table
from .group import Group, block_cycles

QUAD = 4  # lanes in one load

# The first tile of a worker finds garbage in both arrays, and most workers have no second.
_COMPENSATED = """\
(global float *sum, global float *error, float term, int earlier) {
  if (earlier) {
    term -= earlier > 1 ? *error : 0;
    const float before = *sum, after = before + term, lost = after - before - term;
    *error = isfinite(lost) ? lost : 0;
    term = after;
  }
  *sum = term;
}"""


class Subtotals(NamedTuple):
    """[workers, elements] of a total. A sum of float32 carries its rounding errors, since float64 is slow or absent."""

    sums: Scratch
    errors: Scratch | None

    @staticmethod
    def of(total: Total, workers: int) -> "Subtotals":
        size, is_compensated = workers * total.value.size, total.dtype == np.float32 and total.function == "add"
        return Subtotals(Scratch(total.dtype, size), Scratch(total.dtype, size) if is_compensated else None)


def emit(group: Group, memory: Memory, total: Total, subtotals: Subtotals) -> str:
    writer = _Writer(group, memory, total, subtotals)
    (writer.add_products if total.products else writer.add_terms)()
    return writer.function.call()


class _Writer:
    def __init__(self, group: Group, memory: Memory, total: Total, subtotals: Subtotals) -> None:
        self.group, self.memory, self.total, self.subtotals = group, memory, total, subtotals
        self.function, self.kind = Function(group, "total"), group.vector(total.dtype)
        for name, scratch in subtotals._asdict().items():
            if scratch:
                self.function.pointer(self.kind, name, f"{group.kernel.write(scratch)} + worker * {total.value.size}")
        self.function.parameter("int", "earlier", "LESSER(number - begin, 2)")
        self.function.parameter("int", "count", "count")

    def add_terms(self) -> None:
        function, total, lanes = self.function, self.total, self.group.lanes
        identity = scalars.literal(ir.identity_of(total.function, total.dtype), total.dtype)
        names = [
            function.pointer(self.kind, f"x{number}", f"tile + {cell_offset(self.group, self.memory, term)}")
            for number, term in enumerate(total.terms)
        ]
        with self.group.share(function, int(total.value.size)):
            function.line(f"{self.kind} sum = {identity};")
            with function.loop("lane", lanes, unroll=lanes):
                for name in names:
                    with function.block():
                        function.line(f"const {self.kind} term = {name}[job * {lanes} + lane];")
                        function.line(f"sum = lane < count ? {self._combined('sum', 'term')} : sum;")
            self._include("job", "sum")

    def add_products(self) -> None:
        function, group, lanes = self.function, self.group, self.group.lanes
        function.parameter("global char *", "tile", "tile")
        for name, factors in zip("ab", zip(*self.total.products)):
            function.parameter("global const long *", f"{name}_starts", stream_table(group, self.memory, factors))
        function.parameter("int", "streams", sum(a.shape[0] for a, _ in self.total.products))
        k, m = (factor.shape[1] for factor in self.total.products[0])

        def cycles(block: tuple[int, ...]) -> float:
            return group.rounds(ceil_div(k, block[0]) * ceil_div(m, block[1])) * block_cycles(*block)

        height, width = min(itertools.product(range(1, 5), repeat=2), key=cycles)
        down, across = ceil_div(k, height), ceil_div(m, width)
        block = list(itertools.product(range(height), range(width)))
        with group.share(function, down * across):
            function.line(f"const int i = job / {across}, j = job % {across};")
            function.line(f"{self.kind} {', '.join(f'sum{r}_{c} = 0' for r, c in block)};")
            with function.loop("s", "streams"):
                for name, index, count, apart, size in ("a", "i", height, down, k), ("b", "j", width, across, m):
                    for number in range(count):
                        start = f"{name}_starts[s]) + LESSER({index} + {number * apart}, {size - 1}) * {lanes}"
                        function.line(f"global {self.kind} *{name}{number} = (global {self.kind} *)(tile + {start};")
                with function.block(f"if (count == {lanes})"), function.loop("q", lanes // QUAD, unroll=lanes // QUAD):
                    self._multiply_quads(height, width)
                with function.block("else"), function.loop("lane", "count"):
                    for r, c in block:
                        function.line(f"sum{r}_{c} += a{r}[lane] * b{c}[lane];")
            for r, c in block:
                with function.block(f"if (i + {r * down} < {k} && j + {c * across} < {m})"):
                    self._include(f"(i + {r * down}) * {m} + j + {c * across}", f"sum{r}_{c}")

    def _multiply_quads(self, height: int, width: int) -> None:
        quad = f"{self.kind}{QUAD}"
        for name in [*(f"a{r}" for r in range(height)), *(f"b{c}" for c in range(width))]:
            self.function.line(f"const {quad} {name}_quad = ((global {quad} *){name})[q];")
        for lane, r, c in itertools.product(range(QUAD), range(height), range(width)):
            self.function.line(f"sum{r}_{c} += a{r}_quad.s{lane} * b{c}_quad.s{lane};")

    def _include(self, index: str, term: str) -> None:
        if self.subtotals.errors:
            add = self.group.define("add_compensated", "static void", _COMPENSATED)
            self.function.line(f"{add}(sums + {index}, errors + {index}, {term}, earlier);")
        else:
            self.function.line(f"sums[{index}] = earlier ? {self._combined(f'sums[{index}]', term)} : {term};")

    def _combined(self, x: str, y: str) -> str:
        return scalars.apply(self.total.function, [x, y], self.total.dtype, 1, self.group.kernel.helpers)
