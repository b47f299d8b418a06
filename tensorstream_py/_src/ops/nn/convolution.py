"""Convolution and its two adjoints. Each is bilinear, and the derivatives of any one are the other two."""

from typing import Any

from ... import ir
from ...graph import Linearity, Operation, OpType, ShapeError, Site, Size, Tensor, TensorType
from ...graph.sizes import known, merge_shapes
from .._shared import ALL, NUMBERS
from ..arrays.shaping import reshape, shape
from ..core.basics import ensure_shape
from .filtering import convolve, filter_gradient, input_gradient
from .windows import Sliding, batch_axis


def _conv2d_type(input: TensorType, filter: TensorType, **attrs: Any) -> TensorType:
    sliding, images = Sliding(**attrs), input.with_rank(4, "an input")
    *taps, depth, channels = filter.with_rank(4, "a filter")
    if any(known(count) and count < 1 for count in taps):
        raise ShapeError(f"needs a filter of at least one pixel, but got {taps}")
    _check_groups(sliding.channels_last(images)[3], depth, channels)
    return TensorType(input.dtype, sliding.result_shape(images, taps, channels))


def _check_groups(given: Size, depth: Size, outputs: Size) -> None:
    if not known(given, depth) or given == depth:
        return
    if not given or not depth or given % depth:
        raise ShapeError(f"needs as many channels in the images as the filter takes, but got {given} and {depth}")
    if known(outputs) and outputs % (given // depth):
        raise ShapeError(
            f"needs as many channels in the images as the filter takes, but got {given} and {depth}, "
            f"and {given // depth} groups cannot share {outputs} output channels"
        )


def _lower_conv2d(site: Site, input: ir.Value, filter: ir.Value, **attrs: Any) -> ir.Value:
    sliding = Sliding(**attrs)
    window = sliding.window(input.shape, filter.shape[:2])
    return sliding.written(convolve(sliding.read(input), filter, window, sliding.spatial(site.shape)))


def _batch_axis_of(position: int) -> Any:
    def keeps_axis(op: Operation, index: int, axis: int) -> int | None:
        return batch_axis(op, index, axis) if index == position else None

    return keeps_axis


CONV2D = OpType(
    "Conv2D",
    _conv2d_type,
    _lower_conv2d,
    operation="conv2d",
    alike=ALL,
    kinds=NUMBERS,
    linear=Linearity.SEPARATE,
    keeps_axis=_batch_axis_of(0),
)


def depthwise(images: Tensor, filter: Tensor, name: str | None = None, **attrs: Any) -> Tensor:
    """A convolution in which each channel is a group, with a filter of [height, width, channels, outputs of each]."""
    channels = images.shape.with_rank(4)[Sliding(**attrs).data_format.index("C")]
    sizes = shape(filter := ensure_shape(filter, [None, None, channels, None]))
    return CONV2D(images, reshape(filter, [sizes[0], sizes[1], 1, sizes[2] * sizes[3]]), name=name, **attrs)


def _batch_size(input: TensorType, filter: TensorType, grad: TensorType, attrs: dict[str, Any]) -> Size:
    """After a check that `grad` is shaped like the convolution."""
    wanted = _conv2d_type(input, filter, **attrs).shape
    merged = merge_shapes(wanted, grad.with_rank(4, "images"), "the shape that convolving its result would give")
    return (merged or ())[0]


def _backprop_input_type(input_sizes: TensorType, filter: TensorType, grad: TensorType, **attrs: Any) -> TensorType:
    input = TensorType(grad.dtype, input_sizes.as_shape())
    return TensorType(grad.dtype, (_batch_size(input, filter, grad, attrs), *input.with_rank(4, "a result")[1:]))


def _lower_backprop_input(site: Site, input_sizes: Any, filter: ir.Value, grad: ir.Value, **attrs: Any) -> ir.Value:
    sliding = Sliding(**attrs)
    window = sliding.window(site.shape, filter.shape[:2])
    return sliding.written(input_gradient(sliding.channels_last(site.shape), filter, window, sliding.read(grad)))


CONV2D_BACKPROP_INPUT = OpType(
    "Conv2DBackpropInput",
    _backprop_input_type,
    _lower_backprop_input,
    operation="conv2d_backprop_input",
    alike=slice(1, 3),
    kinds=NUMBERS,
    static=[0],
    linear=Linearity.SEPARATE,
    keeps_axis=_batch_axis_of(2),
)


def _backprop_filter_type(input: TensorType, filter_sizes: TensorType, grad: TensorType, **attrs: Any) -> TensorType:
    filter = TensorType(grad.dtype, filter_sizes.as_shape())
    _batch_size(input, filter, grad, attrs)
    return TensorType(grad.dtype, filter.with_rank(4, "a filter"))


def _lower_backprop_filter(site: Site, input: ir.Value, filter_sizes: Any, grad: ir.Value, **attrs: Any) -> ir.Value:
    sliding = Sliding(**attrs)
    window = sliding.window(input.shape, site.shape[:2])
    return filter_gradient(sliding.read(input), site.shape, window, sliding.read(grad))


CONV2D_BACKPROP_FILTER = OpType(
    "Conv2DBackpropFilter",
    _backprop_filter_type,
    _lower_backprop_filter,
    operation="conv2d_backprop_filter",
    alike=slice(0, 3, 2),
    kinds=NUMBERS,
    static=[1],
    linear=Linearity.SEPARATE,
)
