"""Convolution and pooling of volumes, with their channels last ("NDHWC") or first ("NCDHW").

A volume is a batch of planes, so these are the ops on images, with their fast kernels and their derivatives. A
convolution takes the planes under one window as the channels of one image. A pooling pools each plane, then the depth.
"""

from collections.abc import Callable
from typing import Any

from ...graph import Tensor, TensorLike, name_scope, static_value
from ...ops._shared import either
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather_or_zero, ungather
from ...ops.arrays.joining import unstack
from ...ops.arrays.shaping import reshape, shape, transpose
from ...ops.core.aliases import to_int32
from ...ops.core.basics import ensure_shape, identity
from ...ops.math.elementwise import as_one_dtype
from . import images
from .patches import window_positions

_LAST = "NDHWC"


def _checked_format(data_format: str | None) -> str:
    if data_format not in (None, _LAST, "NCDHW"):
        raise ValueError(f"data_format must be 'NDHWC' or 'NCDHW', but got {data_format!r}")
    return data_format or _LAST


def _rearranged(x: TensorLike, given: str, wanted: str, name: str | None = None) -> Tensor:
    x = ensure_shape(x, [None] * 5)
    return identity(x, name) if given == wanted else transpose(x, [given.index(axis) for axis in wanted], name)


def _spatial(given: Any, role: str, data_format: str) -> tuple[int, ...]:
    numbers = images.per_axis(given, role, data_format)
    return tuple(numbers[data_format.index(axis)] for axis in "DHW")


def _as_one_image(filter: Tensor) -> Tensor:
    """The filter with its depth among its input channels."""
    depth, height, width, inputs, outputs = unstack(shape(filter), 5)
    return reshape(transpose(filter, [1, 2, 0, 3, 4]), [height, width, depth * inputs, outputs])


def conv3d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """Correlate volumes with a filter of shape [depth, height, width, input channels, output channels].

    >>> conv3d(creation.ones([2, 8, 8, 8, 1]), creation.ones([3, 3, 3, 1, 4]), 2, "SAME").shape.as_list()
    [2, 4, 4, 4, 4]
    """
    filter, data_format = either("filters", filters, "filter", filter), _checked_format(data_format)
    strides, dilations = _spatial(strides, "strides", data_format), _spatial(dilations, "dilations", data_format)
    with name_scope(name, "Conv3D", [input, filter]) as scope:
        x, filter = as_one_dtype(input, filter)
        x, (taps, _, _, channels, _) = _rearranged(x, data_format, _LAST), unstack(shape(filter), 5)
        batch, depth, height, width, _ = unstack(shape(x))
        if not x.shape[4:].is_compatible_with(filter.shape[3:4]):
            raise ValueError(f"conv3d needs as many channels as its filter takes, but got {x.shape} and {filter.shape}")
        positions = window_positions(depth, taps, strides[0], dilations[0], padding)
        windows, count = transpose(gather_or_zero(x, positions, 1), [0, 1, 3, 4, 2, 5]), shape(positions)[0]
        planes = reshape(windows, [batch * count, height, width, taps * channels])
        planes = images.conv2d(planes, _as_one_image(filter), strides[1:], padding, dilations=dilations[1:])
        return _rearranged(reshape(planes, [batch, count, *unstack(shape(planes))[1:]]), _LAST, data_format, scope)


def conv3d_transpose(
    value: TensorLike = None,
    filter: TensorLike = None,
    output_shape: TensorLike = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: TensorLike = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """The adjoint of a `conv3d` that takes volumes of `output_shape` to the shape of `value`."""
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    data_format = _checked_format(data_format)
    strides, dilations = _spatial(strides, "strides", data_format), _spatial(dilations, "dilations", data_format)
    with name_scope(name, "conv3d_transpose", [value, filter, output_shape]) as scope:
        y, filter = as_one_dtype(value, filter)
        y, wanted = _rearranged(y, data_format, _LAST), dict(zip(data_format, unstack(to_int32(output_shape), 5)))
        depth, height, width, channels = (wanted[axis] for axis in "DHWC")
        (batch, _, *plane), taps = unstack(shape(y)), shape(filter)[0]
        batch = batch if static_value(wanted["N"]) == -1 else wanted["N"]
        positions = window_positions(depth, taps, strides[0], dilations[0], padding)
        count = shape(positions)[0]
        planes, sizes = reshape(y, [batch * count, *plane]), [batch * count, height, width, taps * channels]
        planes = images.conv2d_transpose(
            planes, _as_one_image(filter), sizes, strides[1:], padding, dilations=dilations[1:]
        )
        windows = transpose(reshape(planes, [batch, count, height, width, taps, shape(filter)[3]]), [0, 1, 4, 2, 3, 5])
        like = creation.zeros([batch, depth, height, width, channels], y.dtype)
        return _rearranged(ungather(windows, like, positions, 1, "zero"), _LAST, data_format, scope)


def _pooled(
    pool: Callable[..., Tensor], input: TensorLike, ksize: Any, strides: Any, padding: str, data_format: Any, name: str
) -> Tensor:
    data_format = _checked_format(data_format)
    ksize, strides = _spatial(ksize, "ksize", data_format), _spatial(strides, "strides", data_format)
    with name_scope(name, name, [input]) as scope:
        x = _rearranged(input, data_format, _LAST)
        batch, depth, *plane = unstack(shape(x))
        x = pool(reshape(x, [batch * depth, *plane]), ksize[1:], strides[1:], padding)
        _, height, width, channels = unstack(shape(x))
        x = pool(reshape(x, [batch, depth, height * width, channels]), [ksize[0], 1], [strides[0], 1], padding)
        return _rearranged(reshape(x, [batch, shape(x)[1], height, width, channels]), _LAST, data_format, scope)


def max_pool3d(
    input: TensorLike, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`max_pool` for volumes."""
    return _pooled(images.max_pool, input, ksize, strides, padding, data_format, name or "MaxPool3D")


def avg_pool3d(
    input: TensorLike, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`avg_pool` for volumes."""
    return _pooled(images.avg_pool, input, ksize, strides, padding, data_format, name or "AvgPool3D")
