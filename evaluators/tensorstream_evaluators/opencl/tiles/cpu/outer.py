"""Add up a weight's gradient: aᵀb over the rows of a tile, and over its streams.

With one row in each lane, every element of the gradient would need a whole vector of partial sums, and those would
crowd the cache. So `b` is first transposed in part: a vector then holds `columns` columns of `lanes / columns` rows
each, and is multiplied by the same few rows of `a`, which one load repeats across a register.
"""

import itertools
import math
from typing import NamedTuple

from ... import scalars
from ..cells import Total
from ..code import Function, Machine
from ..memory import Memory
from ..streams import stream_table
from .matmul import best_blocks

_CYCLES_PER_ACCUMULATOR = 3  # to fetch it from the L2 cache and put it back


class Layout(NamedTuple):
    """A total's accumulators: [height, vectors] vectors, which hold `columns` columns each."""

    height: int
    width: int
    columns: int
    streams: int = 0
    transposed: bool = False  # whether they hold bᵀa

    @property
    def vectors(self) -> int:
        return -(-self.width // self.columns)

    def cycles(self) -> float:
        packed = self.streams * self.vectors * self.columns
        packing = packed * (1 + math.log2(self.columns))
        return packed * self.height / 2 + packing + self.height * self.vectors * _CYCLES_PER_ACCUMULATOR


def layout_of(machine: Machine, total: Total) -> Layout:
    if not total.products:
        return Layout(1, int(total.value.size), 1)
    streams = sum(a.shape[0] for a, _ in total.products)
    k, m = (factor.shape[1] for factor in total.products[0])
    choices = [1 << power for power in range(machine.lanes.bit_length())]
    layouts = [Layout(k, m, columns, streams) for columns in choices]
    return min(layouts + [Layout(m, k, columns, streams, True) for columns in choices], key=Layout.cycles)


def emit(machine: Machine, memory: Memory, total: Total, layout: Layout, packed: str) -> list[str]:
    """`packed` is the address of room for `b`, with its width rounded up to whole vectors."""
    a, b = (stream_table(machine, memory, factors) for factors in zip(*total.products))
    if layout.transposed:
        a, b = b, a
    return [
        f"if (count < {machine.lanes}) {_clear_unused_lanes(machine, total, a, layout.streams, layout.height)}",
        f"if (count < {machine.lanes}) {_clear_unused_lanes(machine, total, b, layout.streams, layout.width)}",
        _pack(machine, total, layout, b, packed),
        _accumulate(machine, total, layout, a, packed, memory.address(total)),
    ]


def _over_streams(machine: Machine, prefix: str, table: str, streams: int) -> Function:
    function = Function(machine, prefix)
    function.parameter("global char *", "tile", "tile")
    function.parameter("global const long *", "starts", table)
    function.parameter("int", "streams", streams)
    return function


def _clear_unused_lanes(machine: Machine, total: Total, table: str, streams: int, length: int) -> str:
    """Both factors need it, since zero times infinity is NaN."""
    function, vector = _over_streams(machine, "clear", table, streams), machine.vector(total.dtype)
    function.parameter("int", "length", length)
    function.parameter("int", "count", "count")
    function.line(f"const int{machine.lanes} live = {machine.lane_numbers()} < count;")
    with function.loop("s", "streams"), function.loop("j", "length"):
        function.line(f"global {vector} *x = (global {vector} *)(tile + starts[s]) + j;")
        operands = ["live", "*x", scalars.literal(0, total.dtype, machine.lanes)]
        function.line(f"*x = {scalars.apply('select', operands, total.dtype, machine.lanes, machine.kernel.helpers)};")
    return function.call()


def _pack(machine: Machine, total: Total, layout: Layout, table: str, packed: str) -> str:
    """Write `b` as [streams, columns, vectors], where the middle index counts groups of rows."""
    function, vector = _over_streams(machine, "pack", table, layout.streams), machine.vector(total.dtype)
    function.pointer(vector, "packed", packed)
    function.parameter("long", "width", layout.width)
    function.parameter("long", "vectors", layout.vectors)
    columns, lanes = layout.columns, machine.lanes
    with function.loop("s", "streams"), function.loop("j", "vectors"):
        function.line(f"global const {vector} *b = (global const {vector} *)(tile + starts[s]);")
        for c in range(columns):
            column = f"j * {columns} + {c}"
            index = f"{column} < width ? {column} : 0" if c and layout.width % columns else column
            function.line(f"{vector} v{c} = b[{index}];")
        distance = columns // 2
        while distance:
            run = distance * lanes // columns
            for c in (c for c in range(columns) if not c & distance):
                pair = f"v{c}", f"v{c + distance}"
                low, high = (_interleaved(vector, pair, range(first, lanes, 2 * run), run) for first in (0, run))
                function.line(f"{{ {vector} low = {low}; {pair[1]} = {high}; {pair[0]} = low; }}")
            distance //= 2
        for c in range(columns):
            function.line(f"packed[(s * {columns} + {c}) * vectors + j] = v{c};")
    return function.call()


def _interleaved(vector: str, names: tuple[str, str], starts: range, run: int) -> str:
    parts = [f"{name}.s{_digits(range(start, start + run))}" for start in starts for name in names]
    return f"({vector})({', '.join(parts)})"


def _digits(lanes: range) -> str:
    return "".join(f"{lane:x}" for lane in lanes)


def _accumulate(machine: Machine, total: Total, layout: Layout, table: str, packed: str, sums: str) -> str:
    function, vector = _over_streams(machine, "outer", table, layout.streams), machine.vector(total.dtype)
    function.pointer(f"const {vector}", "packed", packed)
    function.pointer(vector, "sums", sums)
    columns, vectors = layout.columns, layout.vectors
    rows = scalars.register_type(total.dtype, machine.lanes // columns)
    across, down = best_blocks(vectors, layout.height, machine.registers, tallest=vectors)
    for j_run, k_run in itertools.product(across, down):
        block = list(itertools.product(range(k_run.size), range(j_run.size)))
        with (
            function.loop("j", j_run.end, j_run.start, j_run.size),
            function.loop("k", k_run.end, k_run.start, k_run.size),
        ):
            function.line(f"global {vector} *corner = sums + k * {vectors} + j;")
            for k, j in block:
                function.line(f"{vector} sum{k}_{j} = corner[{k * vectors + j}];")
            function.line(f"global const {vector} *b = packed + j;")
            with function.loop("s", "streams"):
                function.line(f"global const {rows} *a = (global const {rows} *)(tile + starts[s]) + k * {columns};")
                with function.loop("g", columns):
                    for k in range(k_run.size):
                        function.line(f"{rows} rows{k} = a[{k * columns}];")
                        function.line(f"{vector} a{k} = ({vector})({', '.join([f'rows{k}'] * columns)});")
                        for j in range(j_run.size):
                            function.line(f"sum{k}_{j} += a{k} * b[{j}];")
                    function.line(f"a += 1, b += {vectors};")
            for k, j in block:
                function.line(f"corner[{k * vectors + j}] = sum{k}_{j};")
    return function.call()
