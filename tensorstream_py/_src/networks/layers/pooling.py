"""Pooling layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from ...graph import Tensor
from ..nn import images, volumes
from ._shared import Configured, axis_letters, functional, per_side


@dataclass(eq=False, repr=False)
class _Pooling(Configured):
    rank: ClassVar[int]
    _pool: ClassVar[Callable[..., Tensor]]

    pool_size: Any
    strides: Any
    padding: str = "valid"
    data_format: str = "channels_last"
    name: str | None = None

    def call(self, inputs: Tensor) -> Tensor:
        ksize, strides = per_side(self.pool_size, self.rank, "pool_size"), per_side(self.strides, self.rank, "strides")
        return type(self)._pool(inputs, ksize, strides, self.padding.upper(), axis_letters(self.data_format, self.rank))


class MaxPooling1D(_Pooling):
    """The maximum of each window of a sequence."""

    rank, _pool = 1, images.max_pool1d


class MaxPooling2D(_Pooling):
    """The maximum of each window of an image."""

    rank, _pool = 2, images.max_pool


class AveragePooling1D(_Pooling):
    """The mean of each window of a sequence."""

    rank, _pool = 1, images.avg_pool1d


class AveragePooling2D(_Pooling):
    """The mean of each window of an image."""

    rank, _pool = 2, images.avg_pool


class MaxPooling3D(_Pooling):
    """The maximum of each window of a volume."""

    rank, _pool = 3, volumes.max_pool3d


class AveragePooling3D(_Pooling):
    """The mean of each window of a volume."""

    rank, _pool = 3, volumes.avg_pool3d


max_pooling1d = functional(MaxPooling1D, "max_pooling1d", last="")
max_pooling2d = functional(MaxPooling2D, "max_pooling2d", last="")
max_pooling3d = functional(MaxPooling3D, "max_pooling3d", last="")
average_pooling3d = functional(AveragePooling3D, "average_pooling3d", last="")
average_pooling1d = functional(AveragePooling1D, "average_pooling1d", last="")
average_pooling2d = functional(AveragePooling2D, "average_pooling2d", last="")
