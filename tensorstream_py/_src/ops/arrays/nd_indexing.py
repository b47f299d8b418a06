"""Reading, adding and writing at rows of coordinates."""

import math

import numpy as np

from ... import ir
from ...graph import (
    Linearity,
    OpType,
    ShapeError,
    Site,
    StaticShape,
    Tensor,
    TensorLike,
    TensorType,
    convert_to_tensor,
    name_scope,
)
from ...graph.sizes import known, merge_shapes
from .._shared import NUMBERS, require_integers
from ..math.elementwise import add, as_one_dtype, cast, subtract
from ..math.logic import equal
from . import creation
from .gathering import check_indices
from .joining import concat
from .shaping import broadcast_to, reshape, shape, size


def gather_nd(params: TensorLike, indices: TensorLike, name: str | None = None, batch_dims: int = 0) -> Tensor:
    """The slices of `params` whose leading coordinates the last axis of `indices` holds.

    >>> gather_nd([[1, 2], [3, 4]], [[0, 1], [1, 0], [1, 1]]).shape.as_list()
    [3]
    """
    with name_scope(name, "GatherNd", [params, indices]) as scope:
        indices = convert_to_tensor(indices)
        return GATHER_ND(params, _with_batch_coordinates(indices, batch_dims) if batch_dims else indices, name=scope)


def _with_batch_coordinates(indices: Tensor, batch_dims: int) -> Tensor:
    rank = indices.type.rank
    if rank is None or not 0 < batch_dims < rank:
        raise ValueError(f"gather_nd needs indices of a known rank above batch_dims, but got shape {indices.shape}")
    sizes, columns = shape(indices), []
    for axis in range(batch_dims):
        counter = reshape(creation.range(sizes[axis]), [sizes[axis], *[1] * (rank - axis - 1)])
        columns.append(broadcast_to(cast(counter, indices.dtype), concat([sizes[:-1], [1]], 0)))
    return concat([*columns, indices], -1)


def _picked_shape(whole: StaticShape, indices: TensorType) -> StaticShape:
    """The shape of the slices that `indices` takes from a tensor of shape `whole`."""
    require_integers(indices)
    if indices.shape == ():
        raise ShapeError("needs indices of rank 1 or more, with coordinates along the last axis")
    if whole is None or indices.shape is None or not known(depth := indices.shape[-1]):
        return None
    if depth > len(whole):
        raise ShapeError(f"needs at most {len(whole)} coordinates for shape {list(whole)}, but got {depth}")
    return (*indices.shape[:-1], *whole[depth:])


def _row_numbers(site: Site, indices: ir.Value, whole: ir.Shape) -> tuple[ir.Value, ir.Shape]:
    """The position of each slice, and the shape in which the tensor has a row for each position."""
    *outer, depth = indices.shape
    numbers = ir.full(outer, 0, np.int64)
    for axis in range(depth):
        column = ir.reshape(ir.slice_axis(indices, len(outer), axis, 1), outer)
        numbers = numbers * whole[axis] + ir.cast(check_indices(site, column, whole[axis]), np.int64)
    return numbers, (math.prod(whole[:depth]), *whole[depth:])


def _gather_nd_type(params: TensorType, indices: TensorType) -> TensorType:
    return TensorType(params.dtype, _picked_shape(params.shape, indices))


def _lower_gather_nd(site: Site, params: ir.Value, indices: ir.Value) -> ir.Value:
    numbers, rows = _row_numbers(site, indices, params.shape)
    return ir.gather(ir.reshape(params, rows), numbers)


GATHER_ND = OpType("GatherNd", _gather_nd_type, _lower_gather_nd, linear=Linearity.JOINT, adds_up=True, discards=True)


def scatter_nd(indices: TensorLike, updates: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Zeros of `shape`, with each slice of `updates` added at its coordinates: the adjoint of `gather_nd`."""
    return SCATTER_ND(indices, updates, shape, name=name)


def scattered_type(whole: StaticShape, indices: TensorType, updates: TensorType) -> TensorType:
    merge_shapes(_picked_shape(whole, indices), updates.shape, "one slice of updates for each row of indices")
    return TensorType(updates.dtype, whole)


def _scatter_nd_type(indices: TensorType, updates: TensorType, shape: TensorType) -> TensorType:
    return scattered_type(shape.as_shape(), indices, updates)


def scattered(site: Site, mode: str, base: ir.Value, indices: ir.Value, updates: ir.Value) -> ir.Value:
    numbers, rows = _row_numbers(site, indices, base.shape)
    numbers, updates = ir.reshape(numbers, [numbers.size]), ir.reshape(updates, (numbers.size, *rows[1:]))
    return ir.reshape(ir.scatter(mode, ir.reshape(base, rows), numbers, updates), base.shape)


SCATTER_ND = OpType(
    "ScatterNd",
    _scatter_nd_type,
    lambda site, indices, updates, shape: scattered(site, "add", ir.absent(site.shape, site.dtype), indices, updates),
    alike=slice(1, 2),
    kinds=NUMBERS,
    static=[2],
    linear=Linearity.JOINT,
    adds_up=True,
)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """`tensor` with slices replaced by `updates`. Where coordinates repeat, the last update wins."""
    return OVERWRITE(tensor, indices, updates, name=name)


def _overwrite_type(tensor: TensorType, indices: TensorType, updates: TensorType) -> TensorType:
    return scattered_type(tensor.shape, indices, updates)


OVERWRITE = OpType(
    "TensorScatterUpdate",
    _overwrite_type,
    lambda site, *inputs: scattered(site, "set", *inputs),
    alike=slice(0, 3, 2),
    linear=Linearity.JOINT,
    adds_up=True,
    discards=True,
)


def last_writers(like: Tensor, indices: Tensor, updates: Tensor) -> tuple[Tensor, Tensor]:
    """Which elements of `like` keep their values under `tensor_scatter_nd_update`, and which of `updates` last."""
    serials = reshape(creation.range(size(updates)), shape(updates))
    writers = OVERWRITE(creation.fill(shape(like), -1), indices, serials)
    return writers < 0, equal(gather_nd(writers, indices), serials)


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` added at the coordinates `indices`. Repeated coordinates add up."""
    with name_scope(name, "TensorScatterAdd", [tensor, indices, updates]) as scope:
        tensor, updates = as_one_dtype(tensor, updates)
        return add(tensor, scatter_nd(indices, updates, shape(tensor)), scope)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` subtracted at the coordinates `indices`. Repeated coordinates add up."""
    with name_scope(name, "TensorScatterSub", [tensor, indices, updates]) as scope:
        tensor, updates = as_one_dtype(tensor, updates)
        return subtract(tensor, scatter_nd(indices, updates, shape(tensor)), scope)
