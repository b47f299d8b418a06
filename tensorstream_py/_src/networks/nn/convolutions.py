"""Convolutions and poolings that are spelled in terms of those in `images`."""

from collections.abc import Callable
from typing import Any

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import as_one_dtype
from ...ops.nn.convolution import depthwise
from . import images, volumes


def atrous_conv2d(value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None) -> Tensor:
    """`conv2d` with the filter's taps `rate` apart."""
    return images.conv2d(value, filters, 1, padding, dilations=rate, name=name or "convolution")


def atrous_conv2d_transpose(
    value: TensorLike, filters: TensorLike, output_shape: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """The adjoint of `atrous_conv2d`."""
    name = name or "atrous_conv2d_transpose"
    return images.conv2d_transpose(value, filters, output_shape, 1, padding, name=name, dilations=rate)


def convolution(
    input: TensorLike,
    filter: TensorLike = None,
    padding: Any = None,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, by the rank of the filter."""
    filter = either("filters", filters, "filter", filter)
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    with name_scope(name, "convolution", [input, filter]) as scope:
        x, filter = as_one_dtype(input, filter)
        rank = filter.type.rank or x.type.rank
        if rank not in (3, 4, 5):
            raise NotImplementedError(f"convolution supports filters of rank 3 to 5, but got shape {filter.shape}")
        convolve: Any = {3: images.conv1d, 4: images.conv2d, 5: volumes.conv3d}[rank]
        return convolve(x, filter, strides, padding, data_format=data_format, dilations=dilations, name=scope)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """Correlate each channel on its own with a filter of shape [height, width, channels, outputs for each channel].

    >>> from tensorstream_py import ones
    >>> depthwise_conv2d(ones([8, 28, 28, 3]), ones([5, 5, 3, 2]), [1, 1, 1, 1], "VALID").shape.as_list()
    [8, 24, 24, 6]
    """
    attrs = images.sliding(strides, padding, data_format, dilations=either("dilations", dilations, "rate", rate))
    with name_scope(name, "depthwise", [input, filter]) as scope:
        x, filter = as_one_dtype(input, filter)
        return depthwise(x, filter, scope, **attrs)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """`depthwise_conv2d`, then a `conv2d` with a filter of one pixel, which mixes the channels."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        x, spatial, mixing = as_one_dtype(input, depthwise_filter, pointwise_filter)
        x = depthwise_conv2d(x, spatial, strides, padding, rate, "depthwise", data_format, dilations)
        mixing = ensure_shape(mixing, [1, 1, None, None])
        return images.conv2d(x, mixing, 1, "VALID", data_format=data_format or "NHWC", name=scope)


_POOLINGS: dict[tuple[str, int], Callable[..., Tensor]] = {
    ("MAX", 1): images.max_pool1d,
    ("MAX", 2): images.max_pool,
    ("MAX", 3): volumes.max_pool3d,
    ("AVG", 1): images.avg_pool1d,
    ("AVG", 2): images.avg_pool,
    ("AVG", 3): volumes.avg_pool3d,
}


def pool(
    input: TensorLike,
    window_shape: Any,
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """The "MAX" or the "AVG" of each window, over sequences, images or volumes by the length of `window_shape`."""
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    if dilations is not None and set(dilations) != {1}:
        raise NotImplementedError(f"pool does not support dilation, but got {dilations!r}")
    pooling = _POOLINGS.get((pooling_type, len(window_shape)))
    if pooling is None:
        raise ValueError(
            f"pool needs 'MAX' or 'AVG' over one to three axes, but got {pooling_type!r} and {window_shape}"
        )
    strides, name = 1 if strides is None else strides, name or f"{pooling_type.lower()}_pool"
    return pooling(convert_to_tensor(input), window_shape, strides, padding, data_format, name)
