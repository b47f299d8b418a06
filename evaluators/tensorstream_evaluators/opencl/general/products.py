"""Dots and convolutions as one thing: a matrix product whose rows, columns and terms are each a few strided axes.

The windows of a padded image are a strided view of it, so a convolution copies its image and never its windows.
"""

import itertools
import math
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py._src.ir.generality import at_most
from tensorstream_py._src.ir.padding import padded_for, with_margins
from tensorstream_py.ir import Primitive

from ..kernel import Target
from .offsets import (
    Counter,
    Offset,
    ceil_div,
    coalesce,
    is_one,
    nominal,
    strides_of,
    varies,
    view_of,
    weighted,
)

PANEL_BYTES = 128 << 10
LARGE_B_BYTES = 1 << 20
STREAMED_B_BYTES = 256 << 10
LEAST_PANEL_ROWS = 24
MANY_ROWS = 128  # which repay the copy of a smaller b
LEAST_BLOCK_VECTORS = 4  # of columns, which repay the copy of a
WIDEST_TILE = 4  # vectors
MOST_PADDING = 2  # times the work, for a transposed convolution that never writes out its windows


class Axis(NamedTuple):
    """A size, and its stride in each operand and in the result."""

    size: int
    a: int
    b: int
    out: int


class Product(NamedTuple):
    a: ir.Value  # stored
    b: ir.Value
    starts: Axis
    batch: list[Axis]
    rows: list[Axis]
    columns: list[Axis]
    summed: list[Axis]

    def swapped(self) -> "Product":
        starts, *groups = (
            [Axis(size, b, a, out) for size, a, b, out in axes]
            for axes in ([self.starts], self.batch, self.columns, self.rows, self.summed)
        )
        return Product(self.b, self.a, starts[0], *groups)

    def sums_in_lanes(self, width: int) -> bool:
        """Whether there are so few columns that vectors had better lie along the terms, and they can."""
        last = self.summed[-1] if self.summed else Axis(1, 0, 0, 0)
        fills_vectors = last.a == 1 and last.b == 1 and not varies(last.size) and last.size % width == 0
        return fills_vectors and nominal_size(self.columns) <= width // 4

    def lies_along_batch(self) -> bool:
        """Whether vectors had better lie along the batch, as they do along the channels of a depthwise layer."""
        if not (self.batch and self.rows and self.summed) or self.columns:
            return False
        is_fixed = not any(varies(axis.size) for axis in [self.batch[-1], *self.rows])
        return is_fixed and self.batch[-1].a == 1 and self.batch[-1].b == 1

    def suits_panels(self, width: int) -> bool:
        """Whether a CPU had better copy b a panel at a time, because it is large and wide, or lies by columns."""
        if self.b.dtype.kind != "f" or not (self.columns and self.summed) or nominal_size(self.rows) < LEAST_PANEL_ROWS:
            return False
        across, inner, itemsize = self.columns[-1], size_of(self.summed[1:]), self.b.dtype.itemsize
        if across.b != 1:
            fills_a_square = min(nominal(across.size), nominal_size(self.summed)) >= width
            return is_one(inner) and self.summed[0].b == 1 and fills_a_square
        least_bytes = LARGE_B_BYTES if nominal_size(self.rows) < MANY_ROWS else STREAMED_B_BYTES
        is_large = nominal_size([*self.summed, across]) * itemsize >= least_bytes
        fits = not varies(inner) and inner * WIDEST_TILE * width * itemsize <= PANEL_BYTES
        return is_large and fits and nominal(across.size) > WIDEST_TILE * width

    def suits_blocks(self, width: int) -> bool:
        """Whether a CPU had better copy both operands, because the terms of a lie apart, as in a weight's gradient."""
        if self.b.dtype.kind != "f" or not (self.rows and self.columns) or nominal_size(self.summed) < 64:
            return False
        down, across = self.rows[-1], self.columns[-1]
        if down.a != 1 or across.b != 1 or varies(down.size) or down.size < LEAST_PANEL_ROWS:
            return False
        return nominal_size(self.rows) >= 8 * width and nominal(across.size) >= LEAST_BLOCK_VECTORS * width

    def suits_streaming(self, width: int) -> bool:
        """Whether so few rows use a wide b that a CPU's time goes to fetching it."""
        return self._can_stream(width, STREAMED_B_BYTES) and nominal_size(self.rows) < LEAST_PANEL_ROWS

    def may_suit_streaming(self, width: int) -> bool:
        """The same for some batches only, with a b so large that it is worth a second kernel for those."""
        if len(self.rows) != 1 or self.batch or len(self.columns) != 1 or varies(self.b.size):
            return False
        count = self.rows[0].size
        may_be_few = varies(count) and not (ir.is_formula(count) and ir.always_less(LEAST_PANEL_ROWS - 1, count))
        return may_be_few and self._can_stream(width, LARGE_B_BYTES)

    def _can_stream(self, width: int, least_bytes: int) -> bool:
        if self.b.dtype.kind != "f" or not self.columns or len(self.summed) != 1 or self.columns[-1].b != 1:
            return False
        across, (terms,) = nominal(self.columns[-1].size), self.summed
        return across * nominal(terms.size) * self.b.dtype.itemsize >= least_bytes and across >= 16 * width


class Strided(NamedTuple):
    """Where the elements of an array lie in a stored value."""

    base: ir.Value
    start: int
    strides: Sequence[int]


def size_of(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def nominal_size(axes: Iterable[Axis]) -> int:
    return math.prod(nominal(axis.size) for axis in axes)


def products_of(value: ir.Value, target: Target, stored: Container[ir.Value]) -> list[Product]:
    """The products that together fill `value`, if it is of that kind. Views are not followed behind `stored`."""
    planner = _Planner(target, stored)
    if value.primitive is Primitive.DOT:
        a, b = value.args
        return [planner.product(a, b, value.attr, Strided(value, 0, strides_of(value.shape)))]
    if (
        value.primitive is Primitive.OVERLAP_ADD
        and _is_filter_times_pixels(value.args[0])
        and not _is_mostly_padding(value)
    ):
        return planner.transposed_convolution(value)
    return []


def _is_filter_times_pixels(windows: ir.Value) -> bool:
    if windows.primitive is not Primitive.DOT or windows.dtype == "float16":
        return False
    return windows.attr.a_summed == (3,) and not windows.attr.a_batch and [x.rank for x in windows.args] == [4, 4]


def _is_mostly_padding(images: ir.Value) -> bool:
    """Whether there are so few windows that it is less work to multiply first, and then add the windows back."""
    counts, sizes, strides = images.args[0].shape[1:3], images.shape[1:3], images.attr.strides
    phase_pixels = math.prod(map(ceil_div, map(ir.typical, sizes), strides))
    return phase_pixels > MOST_PADDING * math.prod(map(ir.typical, counts))


class _Planner(NamedTuple):
    target: Target
    stored: Container[ir.Value]

    def product(self, a: ir.Value, b: ir.Value, axes: ir.Contraction, out: Strided) -> Product:
        a_free, b_free = axes.free_axes(a.rank, b.rank)

        def arranged(in_a: Strided, in_b: Strided) -> Product:
            def group(a_axes: Sequence[int], b_axes: Sequence[int], out_strides: Iterable[int]) -> list[Axis]:
                sizes = [a.shape[axis] for axis in a_axes] or [b.shape[axis] for axis in b_axes]
                sizes = [1 if ir.always_equal(size, 1) else size for size in sizes]  # a fed 1 has a program to itself
                a_strides = [in_a.strides[axis] for axis in a_axes] or [0] * len(sizes)
                b_strides = [in_b.strides[axis] for axis in b_axes] or [0] * len(sizes)
                return [Axis(*axis) for axis in coalesce(zip(sizes, a_strides, b_strides, out_strides))]

            batch_rank = len(axes.a_batch)
            return Product(
                in_a.base,
                in_b.base,
                Axis(1, in_a.start, in_b.start, out.start),
                batch=group(axes.a_batch, axes.b_batch, out.strides),
                rows=group(a_free, (), out.strides[batch_rank:]),
                columns=group((), b_free, out.strides[batch_rank + len(a_free) :]),
                summed=group(axes.a_summed, axes.b_summed, itertools.repeat(0)),
            )

        in_a, in_b = self.strided(a), self.strided(b)
        plain = arranged(in_a, in_b)
        if not self.target.is_cpu or plain.lies_along_batch():
            return plain
        # A CPU loads vectors of b. Either operand may take that part, as it lies or after a copy.
        choices = [(plain, False), (plain.swapped(), False)]
        if not _shows_windows(b):
            choices.append((arranged(in_a, _copied(b, axes.b_batch + axes.b_summed + b_free)), True))
            choices.append((arranged(in_a, _copied(b, axes.b_batch + b_free + axes.b_summed)), True))
        if not _shows_windows(a):
            choices.append((arranged(_copied(a, axes.a_batch + axes.a_summed + a_free), in_b).swapped(), True))
        width = self.target.width(a.dtype)
        return min(choices, key=lambda choice: _cycles(choice[0], choice[1], width))[0]

    def strided(self, x: ir.Value) -> Strided:
        """Follow views for as long as they are strides over the axes of `x`."""
        counters = [Counter(f"{axis}", size) for axis, size in enumerate(x.shape)]
        coordinates = [Offset() if is_one(counter.limit) else Offset.of(counter) for counter in counters]
        offset = weighted(coordinates, strides_of(x.shape))
        while x.args and x not in self.stored:
            if x.primitive is Primitive.RESHAPE:
                x = x.args[0]
                continue
            is_windows = x.primitive is Primitive.WINDOWS
            inside = _inside_padding(x) if is_windows else x
            view = view_of(inside)
            if view is None or (within := _unravel(offset, view.sizes)) is None:
                break
            x, offset = inside.args[0], weighted(within, view.strides) + view.start
            if is_windows:  # an image is read so often that it had better be in order
                break
        factors = dict(offset.terms)
        return Strided(x, offset.constant, [factors.get(counter, 0) for counter in counters])

    def transposed_convolution(self, images: ir.Value) -> list[Product]:
        """The pixels whose coordinates are equal modulo the strides use the same taps, in a plain convolution."""
        (windows,), window = images.args, images.attr
        pixels, filters = windows.args
        summed = windows.attr.b_summed[0]
        filters = ir.transpose(filters, [*(axis for axis in range(4) if axis != summed), summed])
        phases = [_phases(*geometry) for geometry in zip(*window, windows.shape[3:5], images.shape[1:3])]
        extra = [
            (_widest(-phase.first_pixel for phase in along), _widest(phase.end_pixel - count for phase in along))
            for along, count in zip(phases, windows.shape[1:3])
        ]
        padded = with_margins(pixels, extra)
        image, row, column, channel = strides_of(images.shape)
        strides = [image, row * window.strides[0], column * window.strides[1], channel]
        found = []
        for y, x in itertools.product(*phases):
            if y.taps and x.taps:
                before = (-y.first_pixel - extra[0][0], -x.first_pixel - extra[1][0])
                inside = ir.Window((1, 1), (y.pixel_step, x.pixel_step), before)
                a = ir.windows(padded, inside, (y.size, x.size), (len(y.taps), len(x.taps)))
                b = ir.slice_axis(filters, 0, y.taps.start, len(y.taps), y.taps.step)
                b = ir.slice_axis(b, 1, x.taps.start, len(x.taps), x.taps.step)
            else:
                a = ir.broadcast(ir.full((), 0, images.dtype), (images.shape[0], y.size, x.size, 1, 1, 1))
                b = ir.full((1, 1, images.shape[3], 1), 0, images.dtype)
            out = Strided(images, y.first * row + x.first * column, strides)
            found.append(self.product(a, b, ir.Contraction((3, 4, 5), (0, 1, 3)), out))
        return found


class _Phase(NamedTuple):
    """`size` pixels a stride apart. Pixel i sums `taps[j]` times pixel `first_pixel + i + j * pixel_step`."""

    first: int
    size: int
    taps: range
    first_pixel: int
    pixel_step: int

    @property
    def end_pixel(self) -> int:
        return self.first_pixel + self.size + (len(self.taps) - 1) * self.pixel_step if self.taps else 0


def _phases(stride: int, dilation: int, before: int, tap_count: int, size: int) -> list[_Phase]:
    """A phase is named by its place in the padded image, so only where it starts depends on the padding."""
    common = math.gcd(stride, dilation)
    phases = []
    for place in range(stride):
        first = (place - before) % stride
        if first >= size:
            continue
        last = max((tap for tap in range(tap_count) if (place - tap * dilation) % stride == 0), default=-1)
        first_pixel = (first + before - last * dilation) // stride if last >= 0 else 0
        taps = range(last, -1, -(stride // common))
        phases.append(_Phase(first, ceil_div(size - first, stride), taps, first_pixel, dilation // common))
    return phases


def _widest(margins: Iterable[int]) -> int:
    return max(0, *map(at_most, margins))


def _inside_padding(windows: ir.Value) -> ir.Value:
    """The same windows, of an image that is padded so far that none reaches outside it."""
    window, outside = windows.attr
    images, inside = padded_for(windows.args[0], window, windows.shape[1:3], windows.shape[3:5], outside)
    return ir.Value(Primitive.WINDOWS, (images,), (inside, outside), windows.dtype, windows.shape)


def _unravel(offset: Offset, sizes: Sequence[int]) -> list[Offset] | None:
    coordinates: list[Offset] = []
    for size in reversed(sizes[1:]):
        if (parts := offset.split(size)) is None:
            return None
        offset, coordinates = parts[0], [parts[1], *coordinates]
    return [offset, *coordinates]


def _shows_windows(x: ir.Value) -> bool:
    while x.primitive in (Primitive.RESHAPE, Primitive.TRANSPOSE, Primitive.SLICE):
        x = x.args[0]
    return x.primitive is Primitive.WINDOWS


def _copied(x: ir.Value, order: Sequence[int]) -> Strided:
    copy = ir.transpose(x, order)
    strides = strides_of(copy.shape)
    return Strided(copy, 0, [strides[order.index(axis)] for axis in range(x.rank)])


def _cycles(product: Product, copies_b: bool, width: int) -> float:
    """A rough cost for each matrix of the batch."""
    rows, columns, terms = map(nominal_size, (product.rows, product.columns, product.summed))
    last = product.columns[-1] if product.columns else Axis(1, 0, 1, 1)
    if product.sums_in_lanes(width):
        per_output = terms / width + 6
    else:
        length = nominal_size([last]) if last.b == 1 or product.suits_panels(width) else 1
        per_output = terms / 2 * ceil_div(length, width) / length + (4 if last.out != 1 else 1 if length < width else 0)
    return rows * columns * per_output + copies_b * (2 * terms * columns + 100)
