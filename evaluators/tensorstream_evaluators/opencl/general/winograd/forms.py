"""Recognizes a convolution and its two adjoints among the primitives, where Winograd's method pays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from ...kernel import Target
from ..offsets import ceil_div, nominal, varies

CHANNEL_STEP = 16  # both numbers of channels are multiples of this, so that they fill the vectors of any CPU
LEAST_PATCHES = 24  # fewer do not repay taking the filter to the other basis

_BY_TAPS = ir.Contraction((3, 4, 5), (0, 1, 2))
_BY_PIXELS = ir.Contraction((0, 1, 2), (0, 1, 2))
_BY_OUTPUTS = ir.Contraction((3,), (3,))


class Filtering(NamedTuple):
    """The convolution itself. With the filter turned round, it is also the gradient of its images."""

    images: ir.Value
    filter: ir.Value
    zeros: ir.Value  # a pixel outside the images
    before: Sequence[int]
    is_turned: bool

    @property
    def operands(self) -> list[ir.Value]:
        return [self.images, self.filter, self.zeros]


class FilterGradient(NamedTuple):
    images: ir.Value
    head: ir.Value  # the gradient of the filtered images
    zeros: ir.Value
    before: Sequence[int]

    @property
    def operands(self) -> list[ir.Value]:
        return [self.images, self.head, self.zeros]


Convolution = Filtering | FilterGradient


def convolution_of(value: ir.Value, target: Target) -> Convolution | None:
    """float64 is left alone: whoever asks for it wants the digits."""
    if not target.is_cpu or value.dtype != np.float32 or value.rank != 4:
        return None
    if value.primitive is Primitive.DOT and value.args[0].primitive is Primitive.WINDOWS:
        (windows, other), (window, outside) = value.args, value.args[0].attr
        (images,), channels = windows.args, (windows.shape[5], other.shape[-1])
        if outside != 0 or other.rank != 4 or not _pays(window, windows.shape, channels):
            return None
        if value.attr == _BY_TAPS:
            return Filtering(images, other, _zeros(channels), window.before, is_turned=False)
        if value.attr == _BY_PIXELS:
            return FilterGradient(images, other, _zeros(channels), window.before)
    if value.primitive is Primitive.OVERLAP_ADD and (windows := value.args[0]).primitive is Primitive.DOT:
        head, filter = windows.args
        if windows.attr == _BY_OUTPUTS and head.rank == 4 and _pays(value.attr, windows.shape, filter.shape[2:]):
            before = [2 - margin for margin in value.attr.before]
            return Filtering(head, ir.transpose(filter, (0, 1, 3, 2)), _zeros(filter.shape[2:]), before, is_turned=True)
    return None


def _pays(window: ir.Window, shape: ir.Shape, channels: Sequence[int]) -> bool:
    count, height, width, *taps, _ = shape
    if any(map(varies, [*taps, *channels])) or any(size % CHANNEL_STEP for size in channels):
        return False
    if taps != [3, 3] or (*window.strides, *window.dilations) != (1, 1, 1, 1):
        return False
    sides = nominal(height), nominal(width)
    images = 2 if varies(count) else count  # a batch of one has a program of its own
    return min(sides) >= 4 and images * math.prod(ceil_div(side, 2) for side in sides) >= LEAST_PATCHES


def _zeros(channels: Sequence[int]) -> ir.Value:
    return ir.full((max(channels),), 0, np.dtype(np.float32))
