"""Arithmetic on positions in arrays, kept symbolic so that most divisions are done before any code is written."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py._src.ir import padding
from tensorstream_py.ir import Primitive


def varies(number: int) -> bool:
    return isinstance(number, ir.Varying)


def is_one(size: int) -> bool:
    """Whether `size` is one for every batch."""
    return not varies(size) and size == 1


def _is_zero(number: int) -> bool:
    """A product with such a number does not vary, whatever the other factor does."""
    return not ir.is_formula(number) and number == 0


def nominal(size: int) -> int:
    """What a size counts as in choices, which must not depend on the batch."""
    return 256 if varies(size) else size


def are_equal(a: int, b: int) -> bool:
    """Whether they are equal, and not only by the luck of this batch's size."""
    return ir.always_equal(a, b) and (varies(a) == varies(b) or a == 0)


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


def power_of_two_from(least: int) -> int:
    return 1 << max(0, least - 1).bit_length()


def strides_of(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class Counter(NamedTuple):
    """A C variable in `range(limit)`. With several `lanes` it holds the first of so many consecutive numbers."""

    name: str
    limit: int
    lanes: int = 1


@dataclass(frozen=True)
class Offset:
    """A constant plus multiples of counters, of which at most one has lanes."""

    terms: tuple[tuple[Counter, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(counter: Counter) -> Offset:
        return Offset(((counter, 1),))

    def __add__(self, other: Offset | int) -> Offset:
        if isinstance(other, int):
            return Offset(self.terms, self.constant + other)
        factors = dict(self.terms)
        for counter, factor in other.terms:
            factors[counter] = factors.get(counter, 0) + factor
        return Offset(tuple(sorted(term for term in factors.items() if term[1])), self.constant + other.constant)

    def __mul__(self, scale: int) -> Offset:
        if scale == 0:
            return Offset()
        terms = tuple((counter, factor * scale) for counter, factor in self.terms)
        return Offset(terms, 0 if _is_zero(self.constant) else self.constant * scale)

    @property
    def lane_term(self) -> tuple[Counter, int] | None:
        return next((term for term in self.terms if term[0].lanes > 1), None)

    @property
    def width(self) -> int:
        return max((counter.lanes for counter, _ in self.terms), default=1)

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value."""
        spans = [(counter.limit - 1) * factor for counter, factor in self.terms]
        low, high = sum(span for span in spans if span < 0), sum(span for span in spans if span >= 0)
        return self.constant + low, self.constant + high

    def with_counter(self, old: Counter, new: Counter) -> Offset:
        return Offset(tuple((new if each == old else each, factor) for each, factor in self.terms), self.constant)

    def multiples(self, divisor: int) -> tuple[Offset, Offset]:
        """`whole` and `rest` such that this is `whole * divisor + rest`, and `rest` is small but never negative."""
        divisible = [
            term for term in self.terms if varies(term[1]) >= varies(divisor) and ir.always_divides(divisor, term[1])
        ]
        rest = Offset(tuple(term for term in self.terms if term[0] not in dict(divisible)), self.constant)
        shift = 0 if _is_zero(least := rest.bounds[0]) else least // divisor
        whole = Offset(tuple((counter, ratio(factor, divisor)) for counter, factor in divisible), shift)
        return whole, rest + (0 if _is_zero(shift) else -shift * divisor)

    def split(self, divisor: int) -> tuple[Offset, Offset] | None:
        """The quotient and remainder, if they need no division at run time, whatever the size of the batch."""
        whole, rest = self.multiples(divisor)
        fits_by_luck = not varies(divisor) and any(varies(counter.limit) for counter, _ in rest.terms)
        return (whole, rest) if not fits_by_luck and ir.always_less(rest.bounds[1], divisor) else None


def ratio(size: int, divisor: int) -> int:
    """An exact quotient. The batch cancels out of two varying sizes."""
    quotient = size // divisor
    return int(quotient) if varies(divisor) and not ir.is_formula(quotient) else quotient


def weighted(coordinates: Iterable[Offset], strides: Iterable[int]) -> Offset:
    return sum((coordinate * stride for coordinate, stride in zip(coordinates, strides)), Offset())


def coalesce(axes: Iterable[Sequence[int]]) -> list[tuple[int, ...]]:
    """The fewest axes that visit the same elements. An axis is its size, then its stride in each of some arrays."""
    merged: list[tuple[int, ...]] = []
    for size, *strides in axes:
        if is_one(size):
            continue
        if merged and all(are_equal(outer, inner * size) for outer, inner in zip(merged[-1][1:], strides)):
            size *= merged.pop()[0]
        merged.append((size, *strides))
    return merged


class View(NamedTuple):
    """Where the elements of one array, in C order, lie in another."""

    start: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(start: int, sizes: Iterable[int], strides: Iterable[int]) -> View:
        axes = coalesce(zip(sizes, strides))
        return View(start, tuple(size for size, _ in axes), tuple(stride for _, stride in axes))


def view_of(value: ir.Value) -> View | None:
    """How `value` reads its argument, if it does so by strides alone. An `IOTA` is the offset itself."""
    if value.primitive is Primitive.IOTA:
        return View.of(0, value.shape, [int(axis == value.attr) for axis in range(value.rank)])
    if value.primitive not in (Primitive.TRANSPOSE, Primitive.BROADCAST, Primitive.SLICE, Primitive.WINDOWS):
        return None
    source = value.args[0].shape
    strides = strides_of(source)
    match value.primitive:
        case Primitive.TRANSPOSE:
            return View.of(0, value.shape, [strides[axis] for axis in value.attr])
        case Primitive.BROADCAST:
            return View.of(0, value.shape, [0 if size == 1 else stride for size, stride in zip(source, strides)])
        case Primitive.SLICE:
            starts, steps = value.attr
            start = sum(start * stride for start, stride in zip(starts, strides) if varies(start) or start)
            return View.of(start, value.shape, [step * stride for step, stride in zip(steps, strides)])
    if any(margin > 0 for pair in margins(value) for margin in pair):
        return None
    window, (image, *pixel, channel) = value.attr[0], strides
    steps = [step * stride for step, stride in zip(window.strides + window.dilations, pixel * 2)]
    start = -sum(before * stride for before, stride in zip(window.before, pixel))
    return View.of(start, value.shape, [image, *steps, channel])


def margins(windows: ir.Value) -> list[tuple[int, int]]:
    """How far the windows may reach before and after the image, along its height and its width."""
    return padding.margins(windows.args[0], windows.attr[0], windows.shape[1:3], windows.shape[3:5])
