"""A convolution and its adjoints as primitives, in the form that suits the filter's shape.

Images are [batch, height, width, channels], and filters [height, width, channels of a group, outputs].
"""

import functools
import itertools
import operator
from collections.abc import Sequence

from ... import ir
from ...ir.padding import padded_for

MOST_UNROLLED_TAPS = 25

Axes = tuple[int, ...]


def convolve(images: ir.Value, filter: ir.Value, window: ir.Window, counts: Sequence[int]) -> ir.Value:
    """The filtered images, of `counts` rows and columns."""
    channels, (*taps, depth, outputs) = images.shape[3], filter.shape
    if _is_depthwise(channels, filter):
        repeated = ir.broadcast(ir.expand(images, [4]), (*images.shape, outputs // channels))
        return _convolve_each_channel(ir.reshape(repeated, (*images.shape[:3], outputs)), filter, window, counts)
    windows = ir.windows(images, window, counts, taps)
    return _dot_by_group(windows, filter, ((3, 4, 5), (0, 1, 2)), channels, depth)


def input_gradient(shape: ir.Shape, filter: ir.Value, window: ir.Window, grad: ir.Value) -> ir.Value:
    """The adjoint of `convolve` for images of `shape`."""
    (count, height, width, channels), (rows, columns, depth, outputs) = shape, filter.shape
    if _is_depthwise(channels, filter):
        repeated = _spread_each_channel(grad, filter, window, (height, width))
        return ir.reduce("add", ir.reshape(repeated, (*shape, outputs // channels)), [4])
    if channels == depth and columns > 1 and _spans_width(window, columns, width, grad.shape[2]):
        # A row of the image is then one pixel of many channels, and no tap along it falls on padding.
        filter = ir.reshape(filter, (rows, 1, columns * depth, outputs))
        return ir.reshape(input_gradient((count, height, 1, columns * depth), filter, window, grad), shape)
    return ir.overlap_add(_dot_by_group(grad, filter, ((3,), (3,)), channels, depth), window, (height, width))


def filter_gradient(images: ir.Value, shape: ir.Shape, window: ir.Window, grad: ir.Value) -> ir.Value:
    """The adjoint of `convolve` for a filter of `shape`."""
    windows = ir.windows(images, window, grad.shape[1:3], shape[:2])
    return _dot_by_group(windows, grad, ((0, 1, 2), (0, 1, 2)), images.shape[3], shape[2])


def _spans_width(window: ir.Window, taps: int, width: int, count: int) -> bool:
    return count == 1 and window.dilations[1] == 1 and window.before[1] == 0 and taps == width


def _is_depthwise(channels: int, filter: ir.Value) -> bool:
    """Whether each channel is a group. A dot is kept for float16, which it sums in a wider type."""
    return filter.shape[2] == 1 and channels > 1 and filter.size > 0 and filter.dtype != "float16"


def _convolve_each_channel(images: ir.Value, filter: ir.Value, window: ir.Window, counts: Sequence[int]) -> ir.Value:
    """A small filter makes a sum of shifted images, which fuses with the bias and the activation after it."""
    taps, shape = filter.shape[:2], (images.shape[0], *counts, images.shape[3])
    images, window = padded_for(images, window, counts, taps)
    if taps[0] * taps[1] > MOST_UNROLLED_TAPS:
        windows = ir.windows(images, window, counts, taps)
        return ir.reduce("add", windows * ir.reshape(filter, (*taps, shape[3])), [3, 4])

    def term(tap: Axes) -> ir.Value:
        starts = (0, *(index * gap - before for index, gap, before in zip(tap, window.dilations, window.before)), 0)
        pixels = ir.slice_(images, starts, (1, *window.strides, 1), shape)
        return pixels * ir.slice_(filter, (*tap, 0, 0), (1, 1, 1, 1), (1, 1, 1, shape[3]))

    return functools.reduce(operator.add, map(term, itertools.product(*map(range, taps))))


def _spread_each_channel(grad: ir.Value, filter: ir.Value, window: ir.Window, size: Sequence[int]) -> ir.Value:
    """The adjoint of `_convolve_each_channel`. Without strides, it is the same with the filter turned round."""
    taps = filter.shape[:2]
    if tuple(window.strides) != (1, 1):
        return ir.overlap_add(ir.expand(grad, [3, 4]) * ir.reshape(filter, (*taps, filter.shape[3])), window, size)
    turned = ir.slice_(filter, (taps[0] - 1, taps[1] - 1, 0, 0), (-1, -1, 1, 1), filter.shape)
    before = tuple((count - 1) * gap - margin for count, gap, margin in zip(taps, window.dilations, window.before))
    return _convolve_each_channel(grad, turned, window._replace(before=before), size)


def _dot_by_group(a: ir.Value, b: ir.Value, axes: tuple[Axes, Axes], channels: int, depth: int) -> ir.Value:
    """Contract `axes`, within each group of `depth` channels. The last axis of every array runs over the groups."""
    if channels == depth:
        return ir.dot(a, b, ir.Contraction(*axes, (), ()))
    groups = channels // depth

    def groups_first(x: ir.Value) -> ir.Value:
        split = ir.reshape(x, (*x.shape[:-1], groups, x.shape[-1] // groups))
        return ir.transpose(split, (x.rank - 1, *range(x.rank - 1), x.rank))

    left, right = (tuple(axis + 1 for axis in side) for side in axes)
    product = ir.dot(groups_first(a), groups_first(b), ir.Contraction(left, right, (0,), (0,)))
    last = product.rank - 1
    split = ir.transpose(product, (*range(1, last), 0, last))
    return ir.reshape(split, (*product.shape[1:last], groups * product.shape[last]))
