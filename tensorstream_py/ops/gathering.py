"""Reading and adding at computed positions, and the sparse gradients that come of it."""

import math
from typing import Any

from .. import dtypes, ir
from ..graph import (
    Graph,
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
)
from ..graph.conversion import CONVERSIONS
from ..graph.sizes import may_equal, normalize_axis, replaced
from ._shared import FIRST, NUMBERS

__all__ = ["IndexedSlices", "gather", "unsorted_segment_sum"]


class IndexedSlices:
    """A tensor of `dense_shape` that is zero but for `values[i]` added to row `indices[i]`."""

    def __init__(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    @property
    def dtype(self) -> dtypes.DType:
        return self.values.dtype

    @property
    def graph(self) -> Graph:
        return self.values.graph

    @property
    def op(self) -> Operation:
        return self.values.op

    @property
    def name(self) -> str:
        return self.values.name

    def __neg__(self) -> "IndexedSlices":
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __repr__(self) -> str:
        return f"IndexedSlices(values={self.values!r}, indices={self.indices!r}, dense_shape={self.dense_shape!r})"


def _densify(slices: IndexedSlices, dtype: dtypes.DType | None, name: str | None) -> Tensor:
    if slices.dense_shape is None:
        raise ValueError("IndexedSlices need a dense_shape to become a tensor")
    with name_scope(name, "dense", [slices]) as scope:
        return unsorted_segment_sum(slices.values, slices.indices, convert_to_tensor(slices.dense_shape)[0], scope)


CONVERSIONS[IndexedSlices] = _densify


def check_indices(site: Site, indices: ir.Value, size: int, lowest: int = 0) -> ir.Value:
    """`indices` in a type that can hold `size`. The run fails unless all are from `lowest` up to `size`."""
    indices = indices if indices.dtype.kind == "i" and indices.dtype.itemsize >= 4 else ir.cast(indices, "int64")
    site.require((indices >= lowest) & (indices < size), f"needs indices in [{lowest}, {size}), but got {{}}", indices)
    return indices


def require_integers(indices: TensorType, role: str = "indices") -> None:
    if not indices.dtype.is_integer:
        raise TypeError(f"needs {role} that are integers, but got {indices.dtype.name}")


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: Any = None,
    name: str | None = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` along `axis` that `indices` lists.

    >>> gather([[1, 2], [3, 4], [5, 6]], [[2], [0]]).shape.as_list()
    [2, 1, 2]
    """
    if batch_dims:
        raise NotImplementedError("gather does not support batch_dims; use tf.gather_nd")
    return GATHER(params, indices, 0 if axis is None else axis, outside="error", name=name)


def pick(tensor: Tensor, position: Tensor, axis: int) -> Tensor:
    """One slice, where a negative position counts from the end."""
    return GATHER(tensor, position, axis, outside="wrap")


def gather_or_zero(params: Tensor, indices: Tensor) -> Tensor:
    """Rows of `params`, and zeros for indices out of range."""
    return GATHER(params, indices, 0, outside="zero")


def _gather_type(params: TensorType, indices: TensorType, axis: TensorType, *, outside: str) -> TensorType:
    require_integers(indices)
    if params.shape is None or indices.shape is None or not axis.known_elements:
        return TensorType(params.dtype, None)
    along = normalize_axis(axis.known_elements[0], len(params.shape))
    elements, positions = params.elements if params.rank == 1 else None, indices.known_elements
    picked = None
    if elements is not None and positions is not None and all(0 <= i < len(elements) for i in positions):
        picked = [elements[i] for i in positions]
    return TensorType(params.dtype, replaced(params.shape, along, *indices.shape), picked)


def _lower_gather(site: Site, params: ir.Value, indices: ir.Value, axis: tuple[int], outside: str) -> ir.Value:
    along = normalize_axis(axis[0], params.rank)
    size = params.shape[along]
    if outside == "error":
        indices = check_indices(site, indices, size)
    elif outside == "wrap":
        indices = ir.apply("mod", check_indices(site, indices, size, lowest=-size), size)
    return ir.gather(params, indices, along)


def _axis_after_gather(op: Operation, index: int, axis: int) -> int | None:
    params, indices, given = (x.type for x in op.inputs)
    along = normalize_axis((given.elements or ())[0], params.rank or 0)
    return None if axis == along else axis + (axis > along) * ((indices.rank or 0) - 1)


GATHER = OpType(
    "GatherV2",
    _gather_type,
    _lower_gather,
    operation="gather",
    static=[2],
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_gather,
)


def ungather(grad: Tensor, like: Tensor, indices: Tensor, axis: Tensor, outside: str) -> Tensor:
    """The adjoint of a gather from `like`: each slice of `grad` is added where it was taken from."""
    return UNGATHER(grad, like, indices, axis, outside=outside)


def _lower_ungather(
    site: Site, grad: ir.Value, like: ir.Value, indices: ir.Value, axis: tuple[int], outside: str
) -> ir.Value:
    along = normalize_axis(axis[0], like.rank)
    before, size, after = math.prod(like.shape[:along]), like.shape[along], math.prod(like.shape[along + 1 :])
    positions = ir.reshape(ir.cast(indices, "int64"), [indices.size])
    updates = ir.transpose(ir.reshape(grad, [before, indices.size, after]), [1, 0, 2])
    base = ir.absent([size, before, after], grad.dtype)
    total = ir.scatter("add", base, ir.apply("mod", positions, size) if outside == "wrap" else positions, updates)
    return ir.reshape(ir.transpose(total, [1, 0, 2]), like.shape)


UNGATHER = OpType(
    "Ungather",
    lambda grad, like, indices, axis, outside: TensorType(grad.dtype, like.shape),
    _lower_ungather,
    shape_only=[1],
    static=[3],
    linear=Linearity.JOINT,
)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row k is the sum of the slices of `data` whose id is k. Negative ids are dropped."""
    return SEGMENT_SUM(data, segment_ids, num_segments, name=name)


def _segment_sum_type(data: TensorType, segment_ids: TensorType, num_segments: TensorType) -> TensorType:
    require_integers(segment_ids, "segment ids")
    if data.shape is None or segment_ids.shape is None:
        return TensorType(data.dtype, None)
    if not may_equal(data.shape[: len(segment_ids.shape)], segment_ids.shape):
        raise ShapeError(f"needs data whose shape starts with {list(segment_ids.shape)}, but got {list(data.shape)}")
    (count,) = num_segments.as_shape() or [Unknown()]
    return TensorType(data.dtype, (count, *data.shape[len(segment_ids.shape) :]))


def _lower_segment_sum(site: Site, data: ir.Value, segment_ids: ir.Value, num_segments: tuple[int]) -> ir.Value:
    ids = ir.reshape(ir.cast(segment_ids, "int64"), [segment_ids.size])
    site.require(ids < site.shape[0], f"needs segment ids below {site.shape[0]}, but got {{}}", ids)
    return ir.scatter("add", ir.absent(site.shape, site.dtype), ids, ir.reshape(data, ids.shape + site.shape[1:]))


SEGMENT_SUM = OpType(
    "UnsortedSegmentSum",
    _segment_sum_type,
    _lower_segment_sum,
    alike=FIRST,
    kinds=NUMBERS,
    static=[2],
    linear=Linearity.JOINT,
)
