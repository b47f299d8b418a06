"""Rewrites for the gradients of convolution. On a CPU, TensorFlow has none for a convolution in groups."""

from collections.abc import Callable
from typing import Any

from ....graph import Tensor, TensorShape
from ....ops.arrays.joining import concat, split
from ....ops.arrays.shaping import reshape, shape
from .raw import raw
from .rewrites import as_int32


def _by_input(sizes: Tensor, filter: Tensor, grad: Tensor, /, **attrs: Any) -> Tensor:
    axis = attrs["data_format"].index("C")
    groups, sizes = _groups(TensorShape(sizes.type.as_shape())[axis], filter.shape[2]), as_int32(sizes)
    if groups == 1:
        return raw("Conv2DBackpropInput", sizes, filter, grad, **attrs)
    if _is_depthwise(filter.shape, attrs):
        filter = reshape(filter, concat([shape(filter)[:2], [groups, -1]], 0))
        return raw("DepthwiseConv2dNativeBackpropInput", sizes, filter, grad, **attrs)
    sizes //= [groups if each == axis else 1 for each in range(4)]
    pairs = zip(split(filter, groups, 3), split(grad, groups, axis))
    return concat([raw("Conv2DBackpropInput", sizes, *pair, **attrs) for pair in pairs], axis)


def _by_filter(images: Tensor, sizes: Tensor, grad: Tensor, /, **attrs: Any) -> Tensor | None:
    axis, filter_shape = attrs["data_format"].index("C"), TensorShape(sizes.type.as_shape())
    if (groups := _groups(images.shape[axis], filter_shape[2])) == 1:
        return None
    sizes = as_int32(sizes)
    if _is_depthwise(filter_shape, attrs):
        by_channel = sizes * [1, 1, groups, 1] // [1, 1, 1, groups]
        return reshape(raw("DepthwiseConv2dNativeBackpropFilter", images, by_channel, grad, **attrs), sizes)
    sizes //= [1, 1, 1, groups]
    pairs = zip(split(images, groups, axis), split(grad, groups, axis))
    return concat([raw("Conv2DBackpropFilter", x, sizes, part, **attrs) for x, part in pairs], 3)


def _groups(channels: Any, depth: Any) -> int:
    """Both are a `Dimension`. Sizes that are unknown are taken for an ordinary convolution."""
    return channels.value // depth.value if channels.value and depth.value else 1


def _is_depthwise(filter_shape: TensorShape, attrs: dict[str, Any]) -> bool:
    """Whether TensorFlow's own op for one channel in each group takes these attributes."""
    down, across = (attrs["strides"][attrs["data_format"].index(axis)] for axis in "HW")
    return filter_shape[2] == 1 and down == across and max(attrs.get("dilations", [1])) == 1


REWRITES: dict[str, Callable[..., Any]] = {"Conv2DBackpropInput": _by_input, "Conv2DBackpropFilter": _by_filter}
