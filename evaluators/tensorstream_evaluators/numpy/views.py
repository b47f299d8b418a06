"""Arrays as they are known while compiling: strides into buffers that have no address yet.

Transposes, slices, broadcasts and most reshapes are arithmetic on these, and cost nothing when the program runs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py.ir import Shape, Value, always_divides, always_equal, derived, is_formula, same_shape, typical


class Buffer:
    """Memory for one array. It is scratch, unless it is an input, has constant `contents`, or is `returned`."""

    __slots__ = ("contents", "is_input", "nbytes", "returned", "value", "whole")

    def __init__(self, shape: Shape, dtype: np.dtype[Any], value: Value | None) -> None:
        self.value = value  # what it is needed for
        self.nbytes = math.prod(shape) * dtype.itemsize
        self.whole = View(self, dtype, shape, c_strides(shape, dtype.itemsize))
        self.contents: np.ndarray | None = None
        self.is_input = self.returned = False


class View(NamedTuple):
    """Strides and offsets are in bytes. An axis of size one has stride zero, so that equal layouts compare equal."""

    buffer: Buffer
    dtype: np.dtype[Any]
    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0
    row_stride: int = 0  # in a loop over blocks, the offset grows by this for each row before the block

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def axes(self) -> range:
        return range(len(self.shape))

    @property
    def repeats(self) -> bool:
        """Whether it is broadcast along some axis."""
        return self.strides.count(0) > self.shape.count(1)

    @property
    def is_c_contiguous(self) -> bool:
        return same_shape(self.strides, c_strides(self.shape, self.dtype.itemsize))

    @property
    def fills_buffer(self) -> bool:
        """Whether it is all of its buffer, in order."""
        return always_equal(self.size * self.dtype.itemsize, self.buffer.nbytes) and self.is_c_contiguous

    def lies_like(self, other: View) -> bool:
        """Whether it takes the same bytes of its buffer as `other` does of its own, in the same order."""
        own, others = ((*view.shape, *view.strides, view.offset, view.row_stride) for view in (self, other))
        return self.dtype == other.dtype and same_shape(own, others)

    def is_same(self, other: View) -> bool:
        return self.buffer is other.buffer and self.lies_like(other)

    def in_memory_order(self, axes: Iterable[int] | None = None) -> list[int]:
        """`axes`, from the longest stride to the shortest. Those with no stride come first."""
        return sorted(self.axes if axes is None else axes, key=lambda axis: -length_of(self.strides[axis]))

    def restrided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> View:
        strides = tuple([stride if size > 1 else 0 for size, stride in zip(shape, strides)])
        return View(self.buffer, self.dtype, tuple(shape), strides, self.offset + shift, self.row_stride)

    def transposed(self, axes: Sequence[int]) -> View:
        """With only `axes`, in that order. Any other axis stays at its first element."""
        return self.restrided([self.shape[axis] for axis in axes], [self.strides[axis] for axis in axes])

    def untransposed(self, axes: Sequence[int]) -> View:
        return self.transposed(sorted(self.axes, key=axes.__getitem__))

    def broadcast(self, shape: Shape) -> View:
        return self.restrided(shape, self.strides or (0,) * len(shape))

    def unbroadcast(self) -> View:
        return self.restrided([size if stride else 1 for size, stride in zip(self.shape, self.strides)], self.strides)

    def sliced(self, starts: Sequence[int], steps: Sequence[int], shape: Sequence[int]) -> View:
        shift = sum(plain(start) * stride for start, stride in zip(starts, self.strides))
        return self.restrided(shape, [plain(step) * stride for step, stride in zip(steps, self.strides)], shift)

    def indexed(self, index: Sequence[slice | int]) -> View:
        """Like NumPy's basic indexing of the leading axes. No position counts from the end."""
        shape, strides, shift = [], [], 0
        for item, size, stride in zip(index, self.shape, self.strides):
            if isinstance(item, slice):
                item, step, count = _range(item, size)
                shape.append(count)
                strides.append(step * stride)
            shift += item * stride
        return self.restrided([*shape, *self.shape[len(index) :]], [*strides, *self.strides[len(index) :]], shift)

    def along(self, axis: int, item: slice | int) -> View:
        return self.indexed([*[slice(None)] * axis, item])

    def reshaped(self, shape: Sequence[int]) -> View | None:
        """The same elements in another shape, or None if no strides describe that."""
        if self.is_c_contiguous:
            return self.restrided(shape, c_strides(tuple(shape), self.dtype.itemsize))
        old = [(size, stride) for size, stride in zip(self.shape, self.strides) if size > 1]
        strides, run, step = [], 1, 0  # `run` elements, `step` apart, are still to be shared out
        for size in reversed(shape):
            while not always_divides(size, run):
                if not old:
                    return None
                old_size, old_stride = old.pop()
                if run == 1:
                    step = old_stride
                elif not always_equal(old_stride, run * step):
                    return None
                run *= old_size
            strides.append(step)
            run, step = run // size, step * size
        return self.restrided(shape, strides[::-1])

    def grouped(self, *groups: Sequence[int]) -> View | None:
        """With each group of axes merged into one, or None if no strides describe that."""
        # A formula that is 1 in this run has no stride, so it must be no factor either.
        shape = [math.prod(self.shape[axis] for axis in group if self.shape[axis] != 1) for group in groups]
        return self.transposed([axis for group in groups for axis in group]).reshaped(shape)

    def as_integers(self) -> View:
        return self._replace(dtype=np.dtype(f"u{self.dtype.itemsize}"))


class Scalar(NamedTuple):
    """A local variable that holds a NumPy scalar. Operators on those are several times faster than on arrays."""

    name: str
    dtype: np.dtype[Any]


class Result(NamedTuple):
    """The array that a primitive is to give."""

    shape: Shape
    dtype: np.dtype[Any]
    innermost: int | None = None  # the axis that should have the shortest stride

    def order(self, preferred: Iterable[int] | None = None) -> list[int]:
        """Its axes from the outermost in memory to the innermost."""
        axes = range(len(self.shape)) if preferred is None else preferred
        return list(axes) if self.innermost is None else sorted(axes, key=lambda axis: axis == self.innermost)


def plain(size: int) -> int:
    """`size` without the mark of one that varies, unless it is a formula."""
    return size if is_formula(size) else int(size)


def length_of(stride: int) -> float:
    """A key that orders the strides of one array. Each is a multiple of those below it, whatever the sizes."""
    return abs(typical(stride, 1 << 20)) or math.inf


def _range(item: slice, size: int) -> tuple[int, int, int]:
    """The start, the step and the count. A slice that runs backwards is the whole axis."""
    step = plain(item.step or 1)
    if step < 0:
        return size - 1, step, size
    start = 0 if item.start is None else item.start
    stop = size if item.stop is None else derived(min, item.stop, size)
    return plain(start), step, plain(derived(max, 0, (stop - start + step - 1) // step))


def c_strides(shape: Shape, itemsize: int) -> tuple[int, ...]:
    strides = []
    for size in reversed(shape):
        strides.append(itemsize if size > 1 else 0)
        itemsize *= size
    return tuple(strides[::-1])
