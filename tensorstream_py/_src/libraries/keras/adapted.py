"""The layers of `tf.layers`, with Keras' ways: names for settings, its own weights, and the learning phase."""

import dataclasses
import inspect
from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike
from ...networks.layers import convolutional, core, normalization, pooling
from ...ops.arrays.shaping import shape
from . import activations, constraints, initializers, regularizers, settings
from .layer import SHARED_ARGUMENTS, InputSpec, Layer

_LOOK_UPS = {
    "activation": activations.get,
    "initializer": initializers.get,
    "regularizer": regularizers.get,
    "constraint": constraints.get,
}


def resolve_names(layer: Any) -> None:
    """Replace the names among a dataclass's settings, such as `bias_initializer="ones"`, by what they stand for."""
    for field in dataclasses.fields(layer):
        if look_up := _LOOK_UPS.get(field.name.rpartition("_")[2]):
            setattr(layer, field.name, look_up(getattr(layer, field.name)))


def phase(training: TensorLike) -> TensorLike:
    return settings.learning_phase() if training is None else training


class _Adapted(Layer):
    """It comes before a class of `tf.layers` among the bases, and takes that one's arguments, `build` and `call`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        shared = {name: kwargs.pop(name) for name in SHARED_ARGUMENTS if name in kwargs}
        initialize = super(Layer, self).__init__
        arguments = inspect.signature(initialize).bind(*args, **kwargs).arguments
        if getattr(self, "rank", 0) > 1 and arguments.get("data_format") is None:
            arguments["data_format"] = settings.image_data_format()
        initialize(**arguments)
        super().__init__(**shared)
        resolve_names(self)


class Dense(_Adapted, core.Dense):  # type: ignore[misc]
    """`activation(inputs @ kernel + bias)`, along the last axis."""

    supports_masking = True

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: self.kernel.shape.as_list()[0]})


class Dropout(_Adapted, core.Dropout):  # type: ignore[misc]
    """While training, zero a share `rate` of the elements, and scale the rest to keep the mean."""

    supports_masking = True

    def call(self, inputs: Tensor, training: TensorLike = None) -> Tensor:
        return super().call(inputs, phase(training))


class SpatialDropout1D(Dropout):
    """Dropout of whole channels of a sequence."""

    def call(self, inputs: Tensor, training: TensorLike = None) -> Tensor:
        sizes = shape(inputs)
        self.noise_shape = [sizes[0], *[1] * (len(inputs.shape) - 2), sizes[-1]]
        return super().call(inputs, training)


class SpatialDropout2D(SpatialDropout1D):
    """Dropout of whole channels of an image, which has them last."""


class Flatten(_Adapted, core.Flatten):  # type: ignore[misc]
    """One row for each example."""


class BatchNormalization(_Adapted, normalization.BatchNormalization):  # type: ignore[misc]
    """Normalize by the batch while training, and otherwise by moving averages, which move when `updates` are run."""

    supports_masking = True

    def build(self, input_shape: Any) -> None:
        self.dtype = self.dtype or dtypes.as_dtype(settings.floatx())
        super().build(input_shape)

    def call(self, inputs: Tensor, training: TensorLike = None) -> Tensor:
        return super().call(inputs, phase(training))


class Conv1D(_Adapted, convolutional.Conv1D):  # type: ignore[misc]
    """Convolve sequences. With "causal" padding, each output sees no later input."""


class Conv2D(_Adapted, convolutional.Conv2D):  # type: ignore[misc]
    """Convolve images with `filters` kernels, add a bias and apply `activation`."""


class Conv2DTranspose(_Adapted, convolutional.Conv2DTranspose):  # type: ignore[misc]
    """The adjoint of a convolution, which makes images `strides` times as large."""


class Conv3D(_Adapted, convolutional.Conv3D):  # type: ignore[misc]
    """Convolve volumes."""


class Conv3DTranspose(_Adapted, convolutional.Conv3DTranspose):  # type: ignore[misc]
    """The adjoint of a convolution, which makes volumes `strides` times as large."""


class SeparableConv2D(_Adapted, convolutional.SeparableConv2D):  # type: ignore[misc]
    """Convolve each channel with `depth_multiplier` kernels of its own, then mix the results into `filters`."""


class DepthwiseConv2D(_Adapted, convolutional.DepthwiseConv2D):  # type: ignore[misc]
    """Convolve each channel with `depth_multiplier` kernels of its own."""

    def __init__(
        self, kernel_size: Any, strides: Any = 1, padding: str = "valid", depth_multiplier: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(0, kernel_size, strides, padding, depth_multiplier=depth_multiplier, **kwargs)


class _Pooling(_Adapted):
    def __init__(self, pool_size: Any = 2, strides: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(pool_size, pool_size if strides is None else strides, *args, **kwargs)


class MaxPooling1D(_Pooling, pooling.MaxPooling1D):  # type: ignore[misc]
    """The maximum of each window of a sequence. By default the windows do not overlap."""


class MaxPooling2D(_Pooling, pooling.MaxPooling2D):  # type: ignore[misc]
    """The maximum of each window of an image. By default the windows do not overlap."""


class AveragePooling1D(_Pooling, pooling.AveragePooling1D):  # type: ignore[misc]
    """The mean of each window of a sequence. By default the windows do not overlap."""


class AveragePooling2D(_Pooling, pooling.AveragePooling2D):  # type: ignore[misc]
    """The mean of each window of an image. By default the windows do not overlap."""


class MaxPooling3D(_Pooling, pooling.MaxPooling3D):  # type: ignore[misc]
    """The maximum of each window of a volume. By default the windows do not overlap."""


class AveragePooling3D(_Pooling, pooling.AveragePooling3D):  # type: ignore[misc]
    """The mean of each window of a volume. By default the windows do not overlap."""


Convolution3D, MaxPool3D, AvgPool3D = Conv3D, MaxPooling3D, AveragePooling3D
Convolution1D, Convolution2D, Convolution2DTranspose = Conv1D, Conv2D, Conv2DTranspose
SeparableConvolution2D = SeparableConv2D
MaxPool1D, MaxPool2D, AvgPool1D, AvgPool2D = MaxPooling1D, MaxPooling2D, AveragePooling1D, AveragePooling2D
