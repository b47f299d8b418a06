"""Convolutional layers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...graph import Tensor, TensorShape
from ...ops.arrays.shaping import shape
from .. import initializers
from ..nn import convolutions, images, volumes
from ._shared import Affine, axis_letters, functional, known_size, per_side


@dataclass(eq=False, repr=False)
class _Sliding(Affine):
    rank: ClassVar[int]

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str = "channels_last"
    dilation_rate: Any = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.filters, self._format = int(self.filters), axis_letters(self.data_format, self.rank)
        self.kernel_size = per_side(self.kernel_size, self.rank, "kernel_size")
        self.strides = per_side(self.strides, self.rank, "strides")
        self.dilation_rate = per_side(self.dilation_rate, self.rank, "dilation_rate")

    def _channels(self, input_shape: Any) -> int:
        return known_size(TensorShape(input_shape).with_rank(self.rank + 2), self._format.index("C"), "A convolution")

    def _geometry(self) -> dict[str, Any]:
        return {"padding": self.padding.upper(), "data_format": self._format, "dilations": self.dilation_rate}


@dataclass(eq=False, repr=False)
class _Convolution(_Sliding):
    activation: Any = None
    use_bias: bool = True
    kernel_initializer: Any = None
    bias_initializer: Any = initializers.zeros
    kernel_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    kernel_constraint: Any = None
    bias_constraint: Any = None
    trainable: bool = True
    name: str | None = None

    def build(self, input_shape: Any) -> None:
        self._add_weights([*self.kernel_size, *self._kernel_channels(self._channels(input_shape))], self.filters)
        self.built = True

    def _kernel_channels(self, channels: int) -> tuple[int, int]:
        return channels, self.filters


class Conv1D(_Convolution):
    """Convolve sequences. With "causal" padding, each output sees no later input."""

    rank = 1

    def call(self, inputs: Tensor) -> Tensor:
        geometry = self._geometry()
        if geometry["padding"] == "CAUSAL":
            past = (self.kernel_size[0] - 1) * self.dilation_rate[0]
            geometry["padding"] = [[past if axis == "W" else 0, 0] for axis in self._format.replace("W", "HW")]
        return self._finish(images.conv1d(inputs, self.kernel, self.strides, **geometry), self._format)


class Conv2D(_Convolution):
    """Convolve images with `filters` kernels, add a bias and apply `activation`."""

    rank = 2

    def call(self, inputs: Tensor) -> Tensor:
        return self._finish(images.conv2d(inputs, self.kernel, self.strides, **self._geometry()), self._format)


class Conv3D(_Convolution):
    """Convolve volumes."""

    rank = 3

    def call(self, inputs: Tensor) -> Tensor:
        return self._finish(volumes.conv3d(inputs, self.kernel, self.strides, **self._geometry()), self._format)


@dataclass(eq=False, repr=False)
class _Transposed(_Convolution):
    _transpose: ClassVar[Callable[..., Tensor]]

    dilation_rate: Any = field(default=1, kw_only=True)  # has no place among the positional arguments

    def _kernel_channels(self, channels: int) -> tuple[int, int]:
        return self.filters, channels

    def call(self, inputs: Tensor) -> Tensor:
        given = shape(inputs)
        sizes = {"N": given[0], "C": self.filters}
        for side, taps, stride, dilation in zip(
            "DHW"[-self.rank :], self.kernel_size, self.strides, self.dilation_rate
        ):
            overhang = max((taps - 1) * dilation + 1 - stride, 0) if self.padding.upper() == "VALID" else 0
            sizes[side] = given[self._format.index(side)] * stride + overhang
        output_shape = [sizes[axis] for axis in self._format]
        outputs = type(self)._transpose(inputs, self.kernel, output_shape, self.strides, **self._geometry())
        return self._finish(outputs, self._format)


class Conv2DTranspose(_Transposed):
    """The adjoint of a convolution, which makes images `strides` times as large."""

    rank, _transpose = 2, images.conv2d_transpose


class Conv3DTranspose(_Transposed):
    """The adjoint of a convolution, which makes volumes `strides` times as large."""

    rank, _transpose = 3, volumes.conv3d_transpose


@dataclass(eq=False, repr=False)
class SeparableConv2D(_Sliding):
    """Convolve each channel with `depth_multiplier` kernels of its own, then mix the results into `filters`."""

    rank = 2

    depth_multiplier: int = 1
    activation: Any = None
    use_bias: bool = True
    depthwise_initializer: Any = None
    pointwise_initializer: Any = None
    bias_initializer: Any = initializers.zeros
    depthwise_regularizer: Any = None
    pointwise_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    depthwise_constraint: Any = None
    pointwise_constraint: Any = None
    bias_constraint: Any = None
    trainable: bool = True
    name: str | None = None

    def build(self, input_shape: Any) -> None:
        channels, multiplier = self._channels(input_shape), self.depth_multiplier
        self.depthwise_kernel = self._add_as("depthwise", "depthwise_kernel", [*self.kernel_size, channels, multiplier])
        self.pointwise_kernel = self._add_as(
            "pointwise", "pointwise_kernel", [1, 1, channels * multiplier, self.filters]
        )
        self._add_bias(self.filters)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        kernels = self.depthwise_kernel, self.pointwise_kernel
        return self._finish(
            convolutions.separable_conv2d(inputs, *kernels, self.strides, **self._geometry()), self._format
        )


class DepthwiseConv2D(SeparableConv2D):
    """A separable convolution that stops before it mixes the channels, and so ignores `filters`."""

    def build(self, input_shape: Any) -> None:
        sizes = [*self.kernel_size, self._channels(input_shape), self.depth_multiplier]
        self.depthwise_kernel = self._add_as("depthwise", "depthwise_kernel", sizes)
        self._add_bias(sizes[-2] * sizes[-1])
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        outputs = convolutions.depthwise_conv2d(inputs, self.depthwise_kernel, self.strides, **self._geometry())
        return self._finish(outputs, self._format)


conv1d = functional(Conv1D, "conv1d")
conv2d = functional(Conv2D, "conv2d")
conv2d_transpose = functional(Conv2DTranspose, "conv2d_transpose")
conv3d = functional(Conv3D, "conv3d")
conv3d_transpose = functional(Conv3DTranspose, "conv3d_transpose")
separable_conv2d = functional(SeparableConv2D, "separable_conv2d")
