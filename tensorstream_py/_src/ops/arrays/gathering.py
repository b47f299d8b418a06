"""Reading and adding at computed positions, and the sparse gradients that come of it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
)
from ...graph.composites import Sparse
from ...graph.conversion import CONVERSIONS, graph_of
from ...graph.sizes import merge_shapes, normalize_axis, unknown_shape
from .._shared import FIRST, NUMBERS, require_integers, shape_after
from ..math.elementwise import cast
from .creation import range as count_to, zeros
from .shaping import shape


class IndexedSlicesValue(NamedTuple):
    """What a run gives for `IndexedSlices`, and what they can be fed."""

    values: np.ndarray
    indices: np.ndarray
    dense_shape: np.ndarray | None


def _densely(name: str) -> Callable[..., Tensor]:
    return lambda slices, other: getattr(convert_to_tensor(slices), name)(other)


class IndexedSlices(Sparse):
    """A tensor of `dense_shape` that is zero but for `values[i]` added to row `indices[i]`.

    Arithmetic on it, but for negation, gives a dense tensor.
    """

    __array_ufunc__ = None

    def __init__(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    @property
    def name(self) -> str:
        """The name of the values."""
        return self.values.name

    @property
    def device(self) -> str:
        """The device of the values."""
        return self.values.device

    @property
    def shape(self) -> TensorShape:
        """What is known of the dense shape before a run."""
        if self.dense_shape is None:
            return TensorShape(None)
        return TensorShape(self.components()[2].type.as_shape())

    def components(self) -> tuple[Tensor, ...]:
        """The values, the indices and, if there is one, the dense shape."""
        parts = [self.values, self.indices, *([] if self.dense_shape is None else [self.dense_shape])]
        with graph_of(parts).as_default():
            return tuple(map(convert_to_tensor, parts))

    def from_components(self, components: Sequence[Tensor]) -> "IndexedSlices":
        """The slices of other components."""
        return IndexedSlices(*components)

    def with_values(self, new_values: Tensor) -> "IndexedSlices":
        """Other values for the same rows."""
        return IndexedSlices(new_values, self.indices, self.dense_shape)

    def _outline(self) -> Tensor:
        return convert_to_tensor(self) if self.dense_shape is None else zeros(self.dense_shape, self.dtype)

    def _invariants(self, declared: TensorShape | None) -> Sequence[TensorShape]:
        values, _, *dense_shape = self.components()
        rows = TensorShape([None]) + values.shape[1:] if declared is None else declared
        return [rows, rows[:1], *(x.shape for x in dense_shape)]

    def _in_like_form(self, other: Any) -> "IndexedSlices":
        if isinstance(other, Tensor):
            other = IndexedSlices(other, count_to(shape(other)[0]), shape(other))
        values, *positions = super()._in_like_form(other).components()
        own = self.components()[1:]
        if len(positions) < len(own):
            raise ValueError(f"Expected IndexedSlices with a dense_shape, but got {other!r}")
        return IndexedSlices(values, *(cast(x, like.dtype) for x, like in zip(positions, own)))

    def _fetched(self, arrays: Sequence[Any]) -> IndexedSlicesValue:
        return IndexedSlicesValue(arrays[0], arrays[1], None if self.dense_shape is None else arrays[2])

    def _fed(self, value: Any) -> Sequence[Any]:
        if hasattr(value, "values"):
            value = value.values, value.indices, value.dense_shape
        return value[: 2 if self.dense_shape is None else 3]

    def __neg__(self) -> "IndexedSlices":
        return self.with_values(-self.values)

    __add__, __sub__, __mul__, __truediv__, __pow__ = map(
        _densely, ["__add__", "__sub__", "__mul__", "__truediv__", "__pow__"]
    )
    __radd__, __rsub__, __rmul__, __rtruediv__ = map(_densely, ["__radd__", "__rsub__", "__rmul__", "__rtruediv__"])
    __getitem__ = _densely("__getitem__")

    def __repr__(self) -> str:
        return f"IndexedSlices(values={self.values!r}, indices={self.indices!r}, dense_shape={self.dense_shape!r})"


def _densify(slices: IndexedSlices, dtype: dtypes.DType | None, name: str | None) -> Tensor:
    if slices.dense_shape is None:
        raise ValueError("IndexedSlices need a dense_shape to become a tensor")
    with name_scope(name, "dense", [slices]) as scope:
        return unsorted_segment_sum(slices.values, slices.indices, convert_to_tensor(slices.dense_shape)[0], scope)


CONVERSIONS[IndexedSlices] = _densify


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`value` as a tensor, unless it is `IndexedSlices`."""
    if not isinstance(value, IndexedSlices):
        return convert_to_tensor(value, dtype, name)
    convert_to_tensor(value.values, dtype)
    return value


def check_indices(site: Site, indices: ir.Value, size: int, lowest: int = 0) -> ir.Value:
    """`indices` in a type that can hold `size`. The run fails unless all are from `lowest` up to `size`."""
    indices = indices if indices.dtype.kind == "i" and indices.dtype.itemsize >= 4 else ir.cast(indices, "int64")
    site.require((indices >= lowest) & (indices < size), f"needs indices in [{lowest}, {size}), but got {{}}", indices)
    return indices


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: Any = None,
    name: str | None = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` along `axis` that `indices` lists.

    Along the first `batch_dims` axes, each element of `params` has indices of its own.

    >>> gather([[1, 2], [3, 4], [5, 6]], [[2], [0]]).shape.as_list()
    [2, 1, 2]
    """
    axis = batch_dims if axis is None else axis
    return GATHER(params, indices, axis, outside="error", batch_dims=int(batch_dims), name=name)


def batch_gather(params: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """Gather along the last axis of `indices`. All the axes before it are batch axes."""
    with name_scope(name, "BatchGather", [params, indices]) as scope:
        indices = convert_to_tensor(indices)
        if indices.type.rank is None:
            raise ValueError("batch_gather needs indices of known rank; use set_shape")
        return gather(params, indices, batch_dims=indices.type.rank - 1, name=scope)


def pick(tensor: Tensor, position: Tensor, axis: int) -> Tensor:
    """One slice, where a negative position counts from the end."""
    return GATHER(tensor, position, axis, outside="wrap")


def gather_or_zero(params: Tensor, indices: Tensor, axis: TensorLike = 0, name: str | None = None) -> Tensor:
    """Slices of `params`, and zeros for indices out of range. Nothing is checked, and the gradient is dense."""
    return GATHER(params, indices, axis, outside="zero", name=name)


def _axes(params_rank: int, indices_rank: int, axis: int, batch_dims: int) -> tuple[int, int]:
    """The axis to gather along, and the number of batch axes."""
    along, batch = normalize_axis(axis, params_rank), batch_dims + indices_rank * (batch_dims < 0)
    if not 0 <= batch <= min(along, indices_rank):
        raise ShapeError(f"needs batch_dims of at most axis and the rank of indices, but got {batch_dims}")
    return along, batch


def _gather_type(
    params: TensorType, indices: TensorType, axis: TensorType, *, outside: str, batch_dims: int = 0
) -> TensorType:
    require_integers(indices)
    if params.shape is None or indices.shape is None:
        return TensorType(params.dtype, None)
    if not axis.known_elements:
        rank = len(params.shape) + len(indices.shape) - 1
        return TensorType(params.dtype, None if batch_dims else unknown_shape(rank))
    along, batch = _axes(len(params.shape), len(indices.shape), axis.known_elements[0], batch_dims)
    shared = merge_shapes(params.shape[:batch], indices.shape[:batch], "the same batch axes in params and indices")
    shape = (*(shared or ()), *params.shape[batch:along], *indices.shape[batch:], *params.shape[along + 1 :])
    elements, positions = params.elements if params.rank == 1 else None, indices.known_elements
    if elements is not None and positions is not None and all(0 <= i < len(elements) for i in positions):
        return TensorType(params.dtype, shape, [elements[i] for i in positions])
    return TensorType(params.dtype, shape)


def _in_groups(x: ir.Value, batch: int, start: int, end: int) -> ir.Value:
    """`x` with its axes merged into four: the batch, those from `start` up to `end`, those before and those after."""
    groups = (x.shape[:batch], x.shape[batch:start], x.shape[start:end], x.shape[end:])
    return ir.transpose(ir.reshape(x, [math.prod(group) for group in groups]), [0, 2, 1, 3])


def _as_rows(groups: ir.Value) -> ir.Value:
    return ir.reshape(groups, (groups.shape[0] * groups.shape[1], *groups.shape[2:]))


def _row_numbers(indices: ir.Value, batch: int, size: int) -> ir.Value:
    """`indices` as a matrix, counted through the whole batch, each of whose elements has `size` slices."""
    count, each = math.prod(indices.shape[:batch]), math.prod(indices.shape[batch:])
    numbers = ir.reshape(ir.cast(indices, "int64"), [count, each])
    return numbers + ir.iota([count, 1], 0, "int64") * size if batch else numbers


def _lower_gather(
    site: Site, params: ir.Value, indices: ir.Value, axis: tuple[int], outside: str, batch_dims: int = 0
) -> ir.Value:
    along, batch = _axes(params.rank, indices.rank, axis[0], batch_dims)
    size = params.shape[along]
    if outside == "error":
        indices = check_indices(site, indices, size)
    elif outside == "wrap":
        indices = ir.apply("mod", check_indices(site, indices, size, lowest=-size), size)
    if not batch:
        return ir.gather(params, indices, along)
    picked = ir.gather(_as_rows(_in_groups(params, batch, along, along + 1)), _row_numbers(indices, batch, size))
    return ir.reshape(ir.transpose(picked, [0, 2, 1, 3]), site.shape)


def _kept_axes(params: Tensor, indices: Tensor, op: Operation) -> dict[int, int]:
    """For each axis of `params` but the one gathered along, the axis of the result that it becomes."""
    if not (axis := op.inputs[-1].type.known_elements):
        return {}
    along, batch = _axes(len(params.shape), len(indices.shape), axis[0], op.attrs.get("batch_dims", 0))
    added = len(indices.shape) - batch - 1
    return {kept: kept + added * (kept > along) for kept in range(len(params.shape)) if kept != along}


GATHER = OpType(
    "GatherV2",
    _gather_type,
    _lower_gather,
    operation="gather",
    static=[2],
    linear=Linearity.JOINT,
    keeps_axis=lambda op, index, axis: _kept_axes(op.inputs[0], op.inputs[1], op).get(axis),
    adds_up=True,
    discards=True,
)


def ungather(
    grad: Tensor, like: Tensor, indices: Tensor, axis: TensorLike, outside: str, batch_dims: int = 0
) -> Tensor:
    """The adjoint of a gather from `like`: each slice of `grad` is added where it was taken from."""
    return UNGATHER(grad, like, indices, axis, outside=outside, batch_dims=batch_dims)


def _lower_ungather(
    site: Site, grad: ir.Value, like: ir.Value, indices: ir.Value, axis: tuple[int], outside: str, batch_dims: int
) -> ir.Value:
    along, batch = _axes(like.rank, indices.rank, axis[0], batch_dims)
    size = like.shape[along]
    if outside == "wrap":
        indices = ir.apply("mod", ir.cast(indices, "int64"), size)
    positions = ir.reshape(_row_numbers(indices, batch, size), [indices.size])
    updates = _as_rows(_in_groups(grad, batch, along, along + indices.rank - batch))
    nothing = _in_groups(ir.absent(like.shape, grad.dtype), batch, along, along + 1)
    total = ir.reshape(ir.scatter("add", _as_rows(nothing), positions, updates), nothing.shape)
    return ir.reshape(ir.transpose(total, [0, 2, 1, 3]), like.shape)


def _axis_after_ungather(op: Operation, index: int, axis: int) -> int | None:
    return next((kept for kept, moved in _kept_axes(op.inputs[1], op.inputs[2], op).items() if moved == axis), None)


UNGATHER = OpType(
    "Ungather",
    lambda grad, like, indices, axis, **attrs: TensorType(grad.dtype, like.shape),
    _lower_ungather,
    shape_only=[1],
    static=[3],
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_ungather,
    adds_up=True,
)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the sum of the slices of `data` whose id is k. Negative ids are dropped."""
    return SEGMENT_SUM(data, segment_ids, num_segments, name=name)


def _segment_sum_type(data: TensorType, segment_ids: TensorType, num_segments: TensorType) -> TensorType:
    require_integers(segment_ids, "segment ids")
    (count,) = num_segments.as_shape() or [Unknown()]
    row = shape_after(segment_ids, data)
    return TensorType(data.dtype, None if row is None else (count, *row))


def checked_segment_ids(site: Site, segment_ids: ir.Value) -> ir.Value:
    ids = ir.reshape(ir.cast(segment_ids, "int64"), [segment_ids.size])
    site.require(ids < site.shape[0], f"needs segment ids below {site.shape[0]}, but got {{}}", ids)
    return ids


def _lower_segment_sum(site: Site, data: ir.Value, segment_ids: ir.Value, num_segments: tuple[int]) -> ir.Value:
    ids = checked_segment_ids(site, segment_ids)
    return ir.scatter("add", ir.absent(site.shape, site.dtype), ids, ir.reshape(data, ids.shape + site.shape[1:]))


SEGMENT_SUM = OpType(
    "UnsortedSegmentSum",
    _segment_sum_type,
    _lower_segment_sum,
    alike=FIRST,
    kinds=NUMBERS,
    static=[2],
    linear=Linearity.JOINT,
    adds_up=True,
)
