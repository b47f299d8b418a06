"""Layers that move, repeat or pool elements."""

import math
from typing import Any, ClassVar

import numpy as np

from ...graph import Tensor
from ...networks.layers._shared import axis_letters, per_side
from ...networks.vision.resizing import resize_bilinear
from ...ops.arrays.sequences import repeat
from ...ops.arrays.shaping import expand_dims, reshape, shape, transpose
from ...ops.arrays.slice_and_pad import pad
from ...ops.arrays.tiling import tile
from ...ops.math.elementwise import cast
from ...ops.math.reductions import reduce_max, reduce_mean, reduce_sum
from . import settings
from .layer import InputSpec, Layer


class Reshape(Layer):
    """Give each example `target_shape`, in which one size may be -1."""

    def __init__(self, target_shape: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_shape = tuple(map(int, target_shape))

    def call(self, inputs: Tensor) -> Tensor:
        sizes, elements = self.target_shape, inputs.shape[1:].num_elements()
        if elements is not None:  # the graph alone cannot tell what -1 stands for while the batch is unknown
            sizes = tuple(elements // -math.prod(sizes) if size == -1 else size for size in sizes)
            if math.prod(sizes) != elements:
                raise ValueError(f"Layer {self.name!r} cannot give shape {self.target_shape} to {inputs.shape[1:]}")
        return reshape(inputs, [shape(inputs)[0], *sizes])


class Permute(Layer):
    """Reorder the axes of each example, which count from 1."""

    def __init__(self, dims: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = tuple(dims)

    def call(self, inputs: Tensor) -> Tensor:
        return transpose(inputs, [0, *self.dims])


class RepeatVector(Layer):
    """Turn each vector into a sequence of `n` copies."""

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n = n

    def call(self, inputs: Tensor) -> Tensor:
        return tile(expand_dims(inputs, 1), [1, self.n, 1])


class _Spatial(Layer):
    """A layer for sequences or for images."""

    rank: ClassVar[int]

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format or (settings.image_data_format() if self.rank > 1 else "channels_last")
        self._sides = [axis for axis, name in enumerate(axis_letters(self.data_format, self.rank)) if name not in "NC"]
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def _margins(self, given: Any) -> list[list[int]]:
        """Two numbers for every axis of the inputs: from one for all sides, or from one or a pair for each."""
        numbers = np.array(given, int)
        pairs = np.broadcast_to(numbers.reshape(self.rank, -1) if numbers.ndim else numbers, (self.rank, 2))
        by_axis = dict(zip(self._sides, pairs.tolist()))
        return [by_axis.get(axis, [0, 0]) for axis in range(self.rank + 2)]


class ZeroPadding2D(_Spatial):
    """Put rows and columns of zeros round an image."""

    rank = 2

    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = padding

    def call(self, inputs: Tensor) -> Tensor:
        return pad(inputs, self._margins(self.padding))


class ZeroPadding1D(ZeroPadding2D):
    """Put steps of zeros before and after a sequence."""

    rank = 1


class Cropping2D(_Spatial):
    """Cut rows and columns off the edges of an image."""

    rank = 2

    def __init__(self, cropping: Any = 0, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = cropping

    def call(self, inputs: Tensor) -> Tensor:
        return inputs[tuple(slice(before or None, -after or None) for before, after in self._margins(self.cropping))]


class Cropping1D(Cropping2D):
    """Cut steps off both ends of a sequence."""

    rank = 1

    def __init__(self, cropping: Any = 1, **kwargs: Any) -> None:
        super().__init__(cropping, **kwargs)


class UpSampling2D(_Spatial):
    """Repeat each row and column of an image `size` times, or interpolate between them."""

    rank = 2

    def __init__(self, size: Any = 2, data_format: str | None = None, interpolation: str = "nearest", **kwargs: Any):
        super().__init__(data_format, **kwargs)
        if interpolation not in ("nearest", "bilinear"):
            raise ValueError(f"interpolation must be 'nearest' or 'bilinear', but got {interpolation!r}")
        self.size, self.interpolation = per_side(size, self.rank, "size"), interpolation

    def call(self, inputs: Tensor) -> Tensor:
        if self.interpolation == "bilinear":
            order = [0, *self._sides, 3 if self.data_format == "channels_last" else 1]
            sizes = [shape(inputs)[axis] * count for axis, count in zip(self._sides, self.size)]
            return transpose(
                resize_bilinear(transpose(inputs, order), sizes, half_pixel_centers=True), np.argsort(order)
            )
        for axis, count in zip(self._sides, self.size):
            inputs = repeat(inputs, count, axis)
        return inputs


class UpSampling1D(UpSampling2D):
    """Repeat each step of a sequence `size` times."""

    rank = 1


class GlobalMaxPooling2D(_Spatial):
    """The maximum of each channel of an image."""

    rank = 2

    def call(self, inputs: Tensor) -> Tensor:
        return reduce_max(inputs, self._sides)


class GlobalMaxPooling1D(GlobalMaxPooling2D):
    """The maximum of each channel of a sequence."""

    rank = 1


class GlobalAveragePooling2D(_Spatial):
    """The mean of each channel of an image."""

    rank = 2

    def call(self, inputs: Tensor) -> Tensor:
        return reduce_mean(inputs, self._sides)


class GlobalAveragePooling1D(_Spatial):
    """The mean of each channel of a sequence, over the steps that are not masked."""

    rank = 1

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None:
            return reduce_mean(inputs, self._sides)
        weights = expand_dims(cast(mask, inputs.dtype), 2 if self.data_format == "channels_last" else 1)
        return reduce_sum(inputs * weights, self._sides) / reduce_sum(weights, self._sides)


GlobalMaxPool1D, GlobalMaxPool2D = GlobalMaxPooling1D, GlobalMaxPooling2D
GlobalAvgPool1D, GlobalAvgPool2D = GlobalAveragePooling1D, GlobalAveragePooling2D
