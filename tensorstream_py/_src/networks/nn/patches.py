"""The windows of a convolution as a tensor of their own."""

import math
from collections.abc import Sequence
from typing import Any

from ...graph import Tensor, TensorLike, name_scope
from ...ops._shared import either
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather_or_zero
from ...ops.arrays.joining import unstack
from ...ops.arrays.shaping import reshape, shape, transpose
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import maximum
from .images import per_axis


def window_positions(side: Tensor, taps: TensorLike, stride: int, dilation: int, padding: str) -> Tensor:
    """[windows, taps]: what each tap of each window reads along a side. The padding is out of range."""
    span = (taps - 1) * dilation + 1
    if padding == "SAME":
        count = (side + (stride - 1)) // stride
        before: TensorLike = maximum((count - 1) * stride + span - side, 0) // 2
    elif padding == "VALID":
        count, before = (side - span) // stride + 1, 0
    else:
        raise ValueError(f"padding must be 'SAME' or 'VALID', but got {padding!r}")
    return creation.range(count)[:, None] * stride + creation.range(taps) * dilation - before


def _patches(input: TensorLike, axes: str, name: str, padding: str, **settings: Any) -> Tensor:
    x, count = ensure_shape(input, [None] * len(axes)), len(axes) - 2
    sizes, strides, rates = (per_axis(given, role, axes) for role, given in settings.items())
    for axis in range(count, 0, -1):
        x = gather_or_zero(x, window_positions(shape(x)[axis], sizes[axis], strides[axis], rates[axis], padding), axis)
    x = transpose(x, [0, *range(1, 2 * count, 2), *range(2, 2 * count + 1, 2), 2 * count + 1])
    *outer, channels = unstack(shape(x))
    return reshape(x, [*outer[: count + 1], math.prod(sizes) * channels], name)


def extract_image_patches(
    images: TensorLike,
    ksizes: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    rates: Sequence[int] | None = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Sequence[int] | None = None,
) -> Tensor:
    """Images whose channels are all that a window of `conv2d` would read at each place: by row, column and channel.

    >>> extract_image_patches(creation.ones([1, 6, 6, 3]), [1, 2, 2, 1], [1, 2, 2, 1], 1, "VALID").shape.as_list()
    [1, 3, 3, 12]
    """
    sizes = either("sizes", sizes, "ksizes", ksizes)
    with name_scope(name, "ExtractImagePatches", [images]) as scope:
        return _patches(images, "NHWC", scope, padding, sizes=sizes, strides=strides, rates=rates)


def extract_volume_patches(
    input: TensorLike, ksizes: Sequence[int], strides: Sequence[int], padding: str, name: str | None = None
) -> Tensor:
    """`extract_image_patches` for volumes."""
    with name_scope(name, "ExtractVolumePatches", [input]) as scope:
        return _patches(input, "NDHWC", scope, padding, ksizes=ksizes, strides=strides, rates=1)
