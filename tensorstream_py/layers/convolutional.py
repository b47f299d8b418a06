"""Convolutional layers."""

from dataclasses import dataclass
from typing import Any, ClassVar

from .. import initializers
from ..graph import Tensor, TensorShape
from ..nn import images
from ..ops.shaping import shape
from ._shared import Affine, axis_letters, functional, known_size, per_side


@dataclass(eq=False, repr=False)
class _Convolution(Affine):
    rank: ClassVar[int]

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str = "channels_last"
    dilation_rate: Any = 1
    activation: Any = None
    use_bias: bool = True
    kernel_initializer: Any = None
    bias_initializer: Any = initializers.zeros
    kernel_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    kernel_constraint: Any = None
    bias_constraint: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.filters, self._format = int(self.filters), axis_letters(self.data_format, self.rank)
        self.kernel_size = per_side(self.kernel_size, self.rank, "kernel_size")
        self.strides = per_side(self.strides, self.rank, "strides")
        self.dilation_rate = per_side(self.dilation_rate, self.rank, "dilation_rate")

    def build(self, input_shape: Any) -> None:
        input_shape = TensorShape(input_shape).with_rank(self.rank + 2)
        channels = known_size(input_shape, self._format.index("C"), "A convolution")
        self._add_weights([*self.kernel_size, *self._kernel_channels(channels)], self.filters)
        self.built = True

    def _kernel_channels(self, channels: int) -> tuple[int, int]:
        return channels, self.filters

    def _geometry(self) -> dict[str, Any]:
        return {"padding": self.padding.upper(), "data_format": self._format, "dilations": self.dilation_rate}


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


class Conv2DTranspose(_Convolution):
    """The adjoint of a convolution, which makes images `strides` times as large."""

    rank = 2

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        *args: Any,
        dilation_rate: Any = 1,  # has no place among the positional arguments
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, strides, padding, data_format, dilation_rate, *args, **kwargs)

    def _kernel_channels(self, channels: int) -> tuple[int, int]:
        return self.filters, channels

    def call(self, inputs: Tensor) -> Tensor:
        given = shape(inputs)
        sizes = {"N": given[0], "C": self.filters}
        for side, taps, stride, dilation in zip("HW", self.kernel_size, self.strides, self.dilation_rate):
            overhang = max((taps - 1) * dilation + 1 - stride, 0) if self.padding.upper() == "VALID" else 0
            sizes[side] = given[self._format.index(side)] * stride + overhang
        output_shape = [sizes[axis] for axis in self._format]
        outputs = images.conv2d_transpose(inputs, self.kernel, output_shape, self.strides, **self._geometry())
        return self._finish(outputs, self._format)


conv1d = functional(Conv1D, "conv1d")
conv2d = functional(Conv2D, "conv2d")
conv2d_transpose = functional(Conv2DTranspose, "conv2d_transpose")
