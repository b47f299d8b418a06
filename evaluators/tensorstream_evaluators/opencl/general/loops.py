"""The loops and index variables of a kernel, for either kind of device."""

import contextlib
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel, Target
from .offsets import Counter, Offset, View, are_equal, ceil_div, is_one, power_of_two_from, ratio, varies, weighted

GROUP_CYCLES = 20_000  # a CPU's share of a kernel is at least this long, or handing it out would cost too much
NARROWEST_ROW = 4  # shorter rows are not worth a vector each


def _cpu_groups(steps: int, cycles: int, most: int) -> int:
    return max(1, min(steps, cycles // GROUP_CYCLES, most))


class LanesDiverge(Exception):
    """The lanes of an offset are not evenly spaced, so they have to be visited one at a time."""


class Register(NamedTuple):
    text: str
    dtype: np.dtype[Any]
    width: int = 1  # one if all lanes are equal

    def widened(self, width: int) -> str:
        return self.text if self.width == width else scalars.splat(self.text, self.dtype, width)


class Vectors(NamedTuple):
    """A range cut into rows, and each row into vectors, of which the last may be only partly used."""

    rows: int
    row_size: int
    width: int

    @staticmethod
    def covering(size: int, runs: Iterable[int], width: int) -> "Vectors":
        """Vectors that do not straddle the multiples of any of `runs`, where that pays."""
        runs = [run for run in runs if ir.always_divides(run, size) and not are_equal(run, size)]
        fixed = [run for run in runs if not varies(run)]
        row_size = math.gcd(*fixed) if fixed else min(runs, default=1)
        if is_one(size) or width == 1:
            return Vectors(1, size, 1)
        if varies(row_size):
            return Vectors(ratio(size, row_size), row_size, width)
        if row_size < NARROWEST_ROW:
            return Vectors(1, size, width)
        return Vectors(size // row_size, row_size, min(width, power_of_two_from(row_size)))

    @property
    def total(self) -> int:
        return self.rows * ceil_div(self.row_size, self.width)


class Loops:
    """Writes the body of one kernel."""

    longest_unrolled = 0

    def __init__(self, name: str, target: Target) -> None:
        self.kernel, self.target = Kernel(name), target
        self.line, self.number = self.kernel.line, self.kernel.number
        self.known: dict[Hashable, Any] = {}  # what the variables in scope hold
        self.live_lanes: str | None = None  # how many lanes are inside the row, unless all are
        self._name_count = 0

    def name(self, letter: str) -> str:
        self._name_count += 1
        return f"{letter}{self._name_count}"

    def argument(self, number: int) -> str:
        """A number that is kept out of the text, so that kernels which differ in nothing else are compiled once."""
        return self.number(ir.Varying(number))

    def text(self, offset: Offset) -> str:
        """The offset of the first lane."""
        terms = [
            counter.name if is_one(factor) else f"{counter.name} * {self.number(factor)}"
            for counter, factor in offset.terms
        ]
        if varies(offset.constant) or offset.constant or not terms:
            terms.append(self.number(offset.constant))
        return " + ".join(terms)

    def counter(self, expression: str, count: int, lanes: int = 1) -> Offset:
        name = self.name("i")
        self.line(f"const {self.target.index_type} {name} = {expression};")
        return Offset.of(Counter(name, count, lanes))

    def register(self, expression: str, dtype: np.dtype[Any], width: int = 1) -> Register:
        name = self.name("r")
        self.line(f"{scalars.register_type(dtype, width)} {name} = {expression};")
        return Register(name, dtype, width)

    @contextlib.contextmanager
    def block(self, header: str = "") -> Iterator[None]:
        outside = dict(self.known), self.live_lanes
        with self.kernel.block(header):
            yield
        self.known, self.live_lanes = outside

    @contextlib.contextmanager
    def loop(
        self, count: int, first: str = "0", end: str | None = None, step: str = "1", unroll: int = 1
    ) -> Iterator[Offset]:
        """A loop over `range(count)`, or over a part of it."""
        if is_one(count) and end is None:
            yield Offset()
            return
        name = self.name("i")
        is_short = end is None and not varies(count) and count <= self.longest_unrolled
        header = f"for ({self.target.index_type} {name} = {first}; {name} < {end or self.number(count)}; "
        pragma = "UNROLLED" if is_short else "ROLLED" if unroll == 1 else f'_Pragma("unroll {unroll}")'
        with self.block(f"{pragma} {header}{name} += {step})"):
            yield Offset.of(Counter(name, count))

    @contextlib.contextmanager
    def shared_loop(self, count: int) -> Iterator[Offset]:
        """A loop over `range(count)` whose steps are shared out: in runs on a CPU, and one at a time on a GPU."""
        if is_one(count) and self.target.is_cpu:
            yield Offset()
            return
        total = self.argument(count)
        if self.target.is_cpu:
            self.line(f"const long end = {total} * (get_group_id(0) + 1) / get_num_groups(0);")
            first, end, step = f"{total} * get_group_id(0) / get_num_groups(0)", "end", "1"
        else:
            size = self.kernel.group_size = self.target.group_size
            first, end, step = f"get_group_id(0) * {size} + get_local_id(0)", total, f"get_num_groups(0) * {size}"
        with self.loop(count, first, end, step) as step_number:
            yield step_number

    def finish(self, steps: int, cycles_per_step: int) -> Kernel:
        """The kernel, with enough groups for the `steps` of its `shared_loop`."""
        kernel, target = self.kernel, self.target
        kernel.cycles = steps * cycles_per_step
        if target.is_cpu:
            kernel.groups = ir.derived(_cpu_groups, steps, kernel.cycles, 16 * target.compute_units)
        else:
            kernel.groups = ir.derived(min, ceil_div(steps, kernel.group_size), 64 * target.compute_units)
        return kernel

    def vector_at(self, number: Offset, vectors: Vectors) -> Offset:
        """Where the vector with this number lies."""
        rows, row_size, width = vectors
        if width == 1:
            return number
        row, column = (Offset(), number) if is_one(rows) else self.divide(number, ceil_div(row_size, width))
        first = self.counter(self.text(column * width), row_size, width)
        self.live_lanes = None  # not those of an earlier vector in the same block
        if is_one(rows) or varies(row_size) or row_size % width:
            size = self.argument(row_size) if is_one(rows) else self.number(row_size)
            self.live_lanes = self.text(self.counter(f"LESSER({size} - {self.text(first)}, {width})", width + 1))
        return row * row_size + first

    @contextlib.contextmanager
    def each_lane(self, offset: Offset) -> Iterator[tuple[str, Offset]]:
        """A loop over the live lanes of `offset`, which gives the lane's number and its own offset."""
        assert offset.lane_term
        vector = offset.lane_term[0]
        with self.loop(vector.lanes, end=self.live_lanes or str(vector.lanes)) as lane:
            ((single, _),) = self.counter(f"{vector.name} + {self.text(lane)}", vector.limit).terms
            yield self.text(lane), offset.with_counter(vector, single)

    def divide(self, offset: Offset, divisor: int) -> tuple[Offset, Offset]:
        """The quotient and remainder of an offset that is not negative."""
        key = offset, divisor, varies(divisor)
        if key not in self.known:
            # A count of tiles or parts may be below a varying divisor in this batch alone. To ask would leave a guard.
            is_count = varies(divisor) and offset.width == 1 and offset.terms and not offset.multiples(divisor)[0].terms
            parts = None if is_count else offset.split(divisor)
            self.known[key] = parts or self._divide(offset, divisor)
        return self.known[key]

    def _divide(self, offset: Offset, divisor: int) -> tuple[Offset, Offset]:
        whole, rest = offset.multiples(divisor)
        # The terms below a factor of the divisor take no part in the division.
        for factor in sorted({factor for _, factor in rest.terms if factor > 1}, reverse=True):
            if (
                varies(factor) <= varies(divisor)
                and ir.always_divides(factor, divisor)
                and (parts := rest.split(factor))
            ):
                quotient, remainder = self.divide(parts[0], ratio(divisor, factor))
                return whole + quotient, remainder * factor + parts[1]
        if rest.lane_term:
            vector, step = rest.lane_term
            others = [rest.constant, divisor, *(factor for counter, factor in rest.terms if counter != vector)]
            if step != 1 or any(varies(number) or number % vector.lanes for number in others):
                raise LanesDiverge
        unsigned = f"(u{self.target.index_type})"
        dividend, by = f"{unsigned}({self.text(rest)})", f"{unsigned}{self.number(divisor)}"
        quotient = self.counter(f"{dividend} / {by}", rest.bounds[1] // divisor + 1)
        return whole + quotient, self.counter(f"{dividend} % {by}", divisor, rest.width)

    def unravel(self, offset: Offset, shape: Sequence[int]) -> list[Offset]:
        coordinates = []
        for size in reversed(shape[1:]):
            offset, coordinate = self.divide(offset, size)
            coordinates.append(coordinate)
        return [offset, *reversed(coordinates)] if shape else []

    def through(self, view: View, offset: Offset) -> Offset:
        """Where element `offset` of a view lies."""
        return weighted(self.unravel(offset, view.sizes), view.strides) + view.start

    def lane_numbers(self, width: int) -> str:
        return f"(int{width})({', '.join(map(str, range(width)))})"
