"""`TensorArray`: a list of tensors that a loop can fill.

Its elements are the rows of one tensor, so it needs no op of its own, and differentiates to any order. A write copies
that tensor. So that a loop need not, each array also remembers the write that made it: a loop that only writes to an
array emits its writes, and they are all done at once after the last iteration.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...base import dtypes
from ...graph import Operation, Tensor, TensorLike, TensorShape, convert_to_tensor, name_scope, static_value
from ...graph.composites import Alternatives, Composite
from ...graph.sizes import common_shape
from ..arrays import creation
from ..arrays.gathering import gather, gather_or_zero
from ..arrays.joining import concat
from ..arrays.nd_indexing import tensor_scatter_nd_update
from ..arrays.selection import boolean_mask, sequence_mask
from ..arrays.shaping import broadcast_to, expand_dims, rank, reshape, shape, size
from ..arrays.slice_and_pad import slice_or_zeros
from ..core.basics import ensure_shape, identity, no_op
from ..core.debugging import checked
from ..math.elementwise import cast, maximum
from ..math.logic import equal
from ..math.reductions import reduce_all, reduce_max, reduce_sum
from ..math.scans import cumsum


class Write(NamedTuple):
    """New elements for some `indices`. Each is padded with zeros in `values`, and has its own row of `shapes`."""

    indices: Tensor
    values: Tensor
    shapes: Tensor


@dataclass(eq=False)
class _Layout:
    """What all the arrays that descend from one have in common. Each write may add to what is known."""

    dtype: dtypes.DType
    element_shape: TensorShape
    grows: bool
    is_ragged: bool  # elements may differ in shape


class TensorArray(Composite):
    """A list of `size` tensors. A method that writes gives a new array, and leaves this one as it was.

    With `dynamic_size` a write past the end lengthens it. With `infer_shape=False` the elements may differ in their
    sizes, though not in rank. An element may be read or written any number of times, whatever `clear_after_read` is.

    >>> TensorArray("float32", 2).write(0, [1.0, 2.0, 3.0]).read(0).shape.as_list()
    [3]
    """

    def __init__(
        self,
        dtype: Any,
        size: TensorLike = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None or flow is not None:
            raise NotImplementedError("A TensorArray has no handle to be made from; pass the array itself around")
        if size is None:
            raise ValueError("A TensorArray needs a size; with dynamic_size=True it may be 0")
        known = TensorShape(element_shape)
        is_ragged = not infer_shape and not known.is_fully_defined()
        self._layout = _Layout(dtypes.as_dtype(dtype), known, bool(dynamic_size), is_ragged)
        self._made_from: tuple[TensorArray, Write] | None = None
        with name_scope(name, "TensorArray", [size]):
            self._size = ensure_shape(cast(size, dtypes.int32), [], name="size")
            self._fixed_size = None if dynamic_size else static_value(size)
            # Until the shape of the elements is known, there are no rows.
            sizes = [each or 0 for each in known.as_list()] if known else []
            self._rows = creation.zeros([self._size if known.is_fully_defined() else 0, *sizes], self.dtype)
            self._shapes = creation.zeros([0, 0], dtypes.int32) if is_ragged else None

    @property
    def dtype(self) -> dtypes.DType:
        """The dtype of the elements."""
        return self._layout.dtype

    @property
    def element_shape(self) -> TensorShape:
        """What is known of the shape of every element."""
        return self._layout.element_shape

    @property
    def dynamic_size(self) -> bool:
        """Whether a write past the end lengthens the array."""
        return self._layout.grows

    @property
    def flow(self) -> Tensor:
        """A tensor to wait for, which is ready when every write to this array is done."""
        return self._rows

    # Reading

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements, written or not."""
        return identity(self._size, name or "TensorArraySize")

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """The element at `index`."""
        with name_scope(name, "TensorArrayRead", [self._rows]) as scope:
            index = ensure_shape(index, [])
            element = gather(self._rows, index)
            if self._shapes is not None:
                element = _resized(element, gather(self._shapes, index))
            return ensure_shape(element, self.element_shape, scope)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked. They must have one shape."""
        with name_scope(name, "TensorArrayGather", [self._rows]) as scope:
            indices = _as_indices(indices)
            rows = gather(self._rows, indices)
            if self._shapes is not None:
                rows = _alike(rows, gather(self._shapes, indices), 0)
            return ensure_shape(rows, indices.shape + self.element_shape, scope)

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, along a new first axis. They must have one shape."""
        with name_scope(name, "TensorArrayStack", [self._rows]) as scope:
            rows = self._all_rows() if self._shapes is None else _alike(self._all_rows(), self._shapes, 0)
            return ensure_shape(rows, TensorShape([self._fixed_size]) + self.element_shape, scope)

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        with name_scope(name, "TensorArrayConcat", [self._rows]) as scope:
            rows = _of_rank(self._all_rows(), maximum(rank(self._rows), 2))
            sizes = shape(rows)
            joined = reshape(rows, concat([[sizes[0] * sizes[1]], sizes[2:]], 0))
            if self._shapes is not None:
                is_real = sequence_mask(reduce_sum(self._shapes[:, :1], 1), sizes[1])
                joined = _alike(boolean_mask(joined, reshape(is_real, [-1])), self._shapes, 1)
            return ensure_shape(joined, TensorShape([None]) + self.element_shape[1:], scope)

    def _all_rows(self) -> Tensor:
        has_rows = equal(shape(self._rows)[0], self._size)
        rows = checked(self._rows, has_rows, "needs a TensorArray that was written to, or has an element_shape")
        return _of_rank(rows, len(self.element_shape) + 1) if self.element_shape else rows

    # Writing

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with `value` at `index`."""
        with name_scope(name, "TensorArrayWrite", [self._rows]):
            values = expand_dims(convert_to_tensor(value, self.dtype), 0)
            return self._scattered(expand_dims(ensure_shape(index, []), 0), values)

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with row i of `value` at `indices[i]`."""
        with name_scope(name, "TensorArrayScatter", [self._rows]):
            return self._scattered(indices, convert_to_tensor(value, self.dtype))

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        """The array with the rows of `value` as its first elements."""
        with name_scope(name, "TensorArrayUnstack", [self._rows]):
            value = convert_to_tensor(value, self.dtype)
            return self._scattered(creation.range(shape(value)[0]), value)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        """The array whose element i is the next `lengths[i]` rows of `value`."""
        with name_scope(name, "TensorArraySplit", [self._rows]):
            value, lengths = convert_to_tensor(value, self.dtype), _as_indices(lengths)
            fits = equal(reduce_sum(lengths), shape(value)[0]) & reduce_all(lengths >= 0)
            lengths = checked(lengths, fits, "needs lengths that add up to the number of rows")
            is_real = sequence_mask(lengths, dtype=dtypes.int32)
            places = expand_dims(cumsum(lengths, exclusive=True), 1) + creation.range(shape(is_real)[1])
            pieces = gather_or_zero(value, (places + 1) * is_real - 1)
            self._learn(TensorShape([None]) + value.shape[1:])
            shapes = concat([expand_dims(lengths, 1), _repeated(shape(value)[1:], size(lengths))], 1)
            return self._after(Write(creation.range(size(lengths)), pieces, shapes))

    def identity(self) -> TensorArray:
        """The same array, under the control dependencies now in force."""
        return self.map_components(identity)

    def close(self, name: str | None = None) -> Operation:
        """An op that does nothing: an array is freed when the run has no more use for it."""
        with self.graph.as_default():
            return no_op(name or "TensorArrayClose")

    def mark_used(self) -> None:
        """Does nothing: no warning is given for an array that is not used."""

    def _scattered(self, indices: TensorLike, values: Tensor) -> TensorArray:
        self._learn(values.shape[1:])
        indices = _as_indices(indices)
        values = ensure_shape(values, indices.shape + self.element_shape)
        return self._after(Write(indices, values, _repeated(shape(values)[1:], size(indices))))

    def _learn(self, written: TensorShape) -> None:
        known = self.element_shape
        if not known.is_compatible_with(written):
            raise ValueError(f"The TensorArray has elements of shape {known}, so it cannot take one of shape {written}")
        if self._layout.is_ragged and written:
            written = TensorShape([None] * len(written))
        self._layout.element_shape = known.merge_with(written)

    def _after(self, write: Write) -> TensorArray:
        """The array that `write` makes of this one."""
        array = copy.copy(self)
        array._made_from = self, write
        if self.dynamic_size:
            array._size = maximum(self._size, reduce_max(write.indices) + 1)
        rows = _stored(self._rows, array._size, write.indices, write.values)
        if self._shapes is not None:
            array._shapes = _stored(self._shapes, array._size, write.indices, write.shapes)
        elif not self.element_shape.is_fully_defined():
            wanted = shape(rows)[1:]
            earlier = shape(_of_rank(self._rows, rank(rows)))[1:]
            earlier_fit = equal(size(self._rows), 0) | reduce_all(equal(earlier, wanted))
            rows = checked(rows, earlier_fit & reduce_all(equal(write.shapes, wanted)), _ONE_SHAPE)
        array._rows = ensure_shape(rows, TensorShape([None]) + self.element_shape)
        return array

    # What branches and loops use

    def components(self) -> tuple[Tensor, ...]:
        """The size, the padded rows and, if the elements may differ, their shapes."""
        return self._size, self._rows, *([] if self._shapes is None else [self._shapes])

    def from_components(self, components: Sequence[Tensor]) -> TensorArray:
        """The like array of other components."""
        array = copy.copy(self)
        array._size, array._rows, *shapes = components
        array._shapes, array._made_from = next(iter(shapes), None), None
        return array

    def _invariants(self, declared: TensorShape | None) -> Sequence[TensorShape]:
        shapes = [] if self._shapes is None else [TensorShape([None, None])]
        return [TensorShape([]), TensorShape([None]) + self.element_shape, *shapes]

    def _in_like_form(self, other: Any) -> TensorArray:
        array = super()._in_like_form(other)
        if array.dtype is not self.dtype or array._layout.is_ragged != self._layout.is_ragged:
            raise ValueError("Expected a TensorArray of the same dtype and infer_shape")
        return array

    def _or_else(self, other: Any) -> Alternatives:
        other = self._in_like_form(other)
        ancestors = set(other._lineage())
        start = next((array for array in self._lineage() if array in ancestors), None)
        if start is self is other:
            return Alternatives([], [], lambda nothing: self)
        if start is not None and self.element_shape:  # The branches only choose a write, which a loop can then emit.
            writes = (start._as_one(array._writes_since(start) or []) for array in (self, other))
            return Alternatives(*writes, lambda chosen: start._after(Write(*chosen)))  # type: ignore[call-arg,arg-type]
        either = copy.copy(self)
        if other._layout is not self._layout:
            shapes = (array.element_shape._static() for array in (self, other))
            grows = self.dynamic_size or other.dynamic_size
            either._layout = _Layout(self.dtype, TensorShape(common_shape(*shapes)), grows, self._layout.is_ragged)
            either._fixed_size = None
        return Alternatives(self._with_rank().components(), other._with_rank().components(), either.from_components)

    def _lineage(self) -> Iterator[TensorArray]:
        """This array, the one that it was made from, and so on."""
        array = self
        yield array
        while array._made_from is not None:
            array = array._made_from[0]
            yield array

    def _writes_since(self, start: TensorArray) -> list[Write] | None:
        """The writes that lead from `start` to this array, or None if writes alone do not."""
        writes: list[Write] = []
        for array in self._lineage():
            if array is start:
                return writes[::-1]
            if array._made_from is not None:
                writes.append(array._made_from[1])
        return None

    def _as_one(self, writes: Sequence[Write]) -> Write:
        """One write with the effect of all `writes` in turn."""
        if len(writes) == 1:
            return writes[0]
        if not writes:
            sizes = [each or 0 for each in self.element_shape.as_list()]
            indices, shapes = creation.zeros([0], dtypes.int32), creation.zeros([0, len(sizes)], dtypes.int32)
            return Write(indices, creation.zeros([0, *sizes], self.dtype), shapes)
        all_indices, values, all_shapes = zip(*writes)
        largest = functools.reduce(maximum, [shape(x)[1:] for x in values])
        padded = [_resized(x, concat([shape(x)[:1], largest], 0)) for x in values]
        return Write(concat(all_indices, 0), concat(padded, 0), concat(all_shapes, 0))

    def _with_rank(self) -> TensorArray:
        """This array, whose rows have the rank that later writes have shown them to have."""
        if not self.element_shape:
            return self
        array = copy.copy(self)
        array._rows = _of_rank(self._rows, len(self.element_shape) + 1)
        return array

    def __repr__(self) -> str:
        return f"<tf.TensorArray element_shape={self.element_shape} dtype={self.dtype.name}>"


_ONE_SHAPE = "needs elements of one shape; with infer_shape=False they may differ, but then cannot be stacked"


def _as_indices(indices: TensorLike) -> Tensor:
    return ensure_shape(cast(convert_to_tensor(indices, preferred_dtype=dtypes.int32), dtypes.int32), [None])


def _repeated(vector: Tensor, count: Tensor) -> Tensor:
    return broadcast_to(vector, [count, size(vector)])


def _resized(x: Tensor, sizes: Any) -> Tensor:
    """`x`, cropped or padded with zeros at the end of each axis."""
    return slice_or_zeros(x, creation.zeros_like(sizes), sizes)


def _of_rank(rows: Tensor, wanted: Tensor | int) -> Tensor:
    """`rows` with `wanted` axes. Only those of an array that nothing was written to have another number."""
    if rows.type.rank is not None and rows.type.rank == static_value(wanted):
        return rows
    return reshape(rows, concat([shape(rows), creation.zeros([wanted], dtypes.int32)], 0)[:wanted])


def _stored(rows: Tensor, count: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    """`count` rows: `values` at `indices`, else those of `rows`. All are padded to the largest."""
    rows = _of_rank(rows, rank(values))
    largest = maximum(shape(rows)[1:], shape(values)[1:])
    rows, values = (
        _resized(rows, concat([[count], largest], 0)),
        _resized(values, concat([[size(indices)], largest], 0)),
    )
    return tensor_scatter_nd_update(rows, expand_dims(indices, 1), values)


def _alike(rows: Tensor, shapes: Tensor, first_axis: int) -> Tensor:
    """`rows` without their padding. The elements' `shapes` must agree from `first_axis` on."""
    shapes = _resized(shapes, [shape(shapes)[0], rank(rows) - 1 + first_axis])[:, first_axis:]
    largest = maximum(reduce_max(shapes, 0), 0)
    rows = checked(rows, reduce_all(equal(shapes, largest)), _ONE_SHAPE)
    return _resized(rows, concat([shape(rows)[:1], largest], 0))
