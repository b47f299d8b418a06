"""The geometry that convolution and pooling share: where a window lies as it slides over a batch of images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ... import ir
from ...graph import Operation, ShapeError, Size, Unknown
from ...graph.sizes import known

Pair = tuple[int, int]


@dataclass(frozen=True)
class Sliding:
    """An op's attributes, under TensorFlow's names. Those with an entry for each axis follow `data_format`."""

    strides: tuple[int, ...]
    padding: str  # SAME, VALID or EXPLICIT
    data_format: str = "NHWC"
    dilations: tuple[int, ...] = (1, 1, 1, 1)
    explicit_paddings: tuple[int, ...] = ()

    def channels_last(self, items: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(items[self.data_format.index(axis)] for axis in "NHWC")

    def in_format(self, items: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(items["NHWC".index(axis)] for axis in self.data_format)

    def spatial(self, items: Sequence[Any]) -> tuple[Any, ...]:
        return self.channels_last(items)[1:3]

    def read(self, images: ir.Value) -> ir.Value:
        """The images with their channels last, as the primitives take them."""
        return ir.transpose(images, self.channels_last(range(4)))

    def written(self, images: ir.Value) -> ir.Value:
        return ir.transpose(images, self.in_format(range(4)))

    def result_shape(self, images: Sequence[Size], taps: Sequence[Size], channels: Size) -> tuple[Size, ...]:
        """One pixel of `channels` for each place of a window of `taps` on `images`."""
        return self.in_format((images[0], *(count for count, _ in self._places(images, taps)), channels))

    def window(self, images: Sequence[int], taps: Sequence[int]) -> ir.Window:
        before = tuple(padding for _, padding in self._places(images, taps))
        return ir.Window(self.spatial(self.strides), self.spatial(self.dilations), before)

    def windows(self, images: ir.Value, taps: Sequence[int], outside: float = 0) -> ir.Value:
        """[batch, rows of windows, columns of windows, *taps, channels]"""
        counts = [count for count, _ in self._places(images.shape, taps)]
        return ir.windows(self.read(images), self.window(images.shape, taps), counts, taps, outside)

    def overlap_add(self, windows: ir.Value, images: Sequence[int]) -> ir.Value:
        """The adjoint of `windows`, for images of the given shape."""
        return self.written(ir.overlap_add(windows, self.window(images, windows.shape[3:5]), self.spatial(images)))

    def _places(self, images: Sequence[Size], taps: Sequence[Size]) -> list[tuple[Size, Size]]:
        """Along height and width, the number of windows and the padding before the first."""
        explicit = self.explicit_paddings or (0,) * 8
        per_axis = (images, self.strides, self.dilations, list(zip(explicit[::2], explicit[1::2])))
        return [self._along(*entries) for entries in zip(taps, *map(self.spatial, per_axis))]

    def _along(self, taps: Size, size: Size, stride: int, dilation: int, padding: Pair) -> tuple[Size, Size]:
        span = (taps - 1) * dilation + 1
        if self.padding == "SAME":
            count = (size + (stride - 1)) // stride
            return count, _half_if_positive((count - 1) * stride + span - size) if known(size, taps) else Unknown()
        room = size + sum(padding) - span
        if known(room) and room < 0:
            raise ShapeError(f"needs images as large as its window, but got a side of {size} for a window of {span}")
        return room // stride + 1, padding[0]


def _half_if_positive(padding: int) -> int:
    """It is a plain number wherever the remainder of the size by the stride makes no difference to it."""
    if not ir.is_formula(padding):
        return max(padding, 0) // 2
    half = ir.derived(max, padding, 0) // 2
    return half if ir.is_formula(half) else int(half)


def batch_axis(op: Operation, index: int, axis: int) -> int | None:
    """`keeps_axis` for an op that treats each image on its own."""
    return 0 if axis == 0 else None
