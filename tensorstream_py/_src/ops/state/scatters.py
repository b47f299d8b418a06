"""Updates to some of the rows or slices of a variable."""

from collections.abc import Callable
from typing import Any

from ... import ir
from ...graph import OpType, Site, Tensor, TensorLike, TensorType
from ...graph.sizes import merge_shapes
from .._shared import require_integers
from ..arrays.gathering import check_indices
from ..arrays.nd_indexing import scattered, scattered_type
from .updates import apply_update, update_type


def _scatter_type(ref: TensorType, indices: TensorType, updates: TensorType) -> TensorType:
    require_integers(indices)
    if ref.shape is not None and indices.shape is not None and updates.shape != ():
        merge_shapes(indices.shape + ref.shape[1:], updates.shape, "one row of updates for each index")
    return TensorType(ref.dtype, ref.shape)


def _scatter(name: str, mode: str, prepare: Callable[[ir.Value], ir.Value] = lambda updates: updates) -> OpType:
    def update(site: Site, variable: Tensor, indices: ir.Value, updates: ir.Value) -> ir.Value:
        current = site.latest(variable)
        rows = ir.reshape(check_indices(site, indices, current.shape[0]), [indices.size])
        updates = ir.broadcast(updates, indices.shape + current.shape[1:])
        return ir.scatter(mode, current, rows, prepare(ir.reshape(updates, rows.shape + current.shape[1:])))

    return update_type(name, _scatter_type, update, alike=slice(0, 3, 2))


SCATTER_UPDATE = _scatter("ScatterUpdate", "set")
SCATTER_ADD = _scatter("ScatterAdd", "add")
SCATTER_SUB = _scatter("ScatterSub", "add", lambda updates: -updates)


def scatter_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Replace rows of a variable. Where an index repeats, the last update wins."""
    return apply_update(SCATTER_UPDATE, ref, indices, updates, name=name)


def scatter_add(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Add `updates` to the rows `indices` of the variable `ref`, and give its new value."""
    return apply_update(SCATTER_ADD, ref, indices, updates, name=name)


def scatter_sub(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Subtract `updates` from the rows `indices` of the variable `ref`, and give its new value."""
    return apply_update(SCATTER_SUB, ref, indices, updates, name=name)


def _scatter_nd(name: str, mode: str, prepare: Callable[[ir.Value], ir.Value] = lambda updates: updates) -> OpType:
    def infer(ref: TensorType, indices: TensorType, updates: TensorType) -> TensorType:
        return scattered_type(ref.shape, indices, updates)

    def update(site: Site, variable: Tensor, indices: ir.Value, updates: ir.Value) -> ir.Value:
        return scattered(site, mode, site.latest(variable), indices, prepare(updates))

    return update_type(name, infer, update, alike=slice(0, 3, 2))


SCATTER_ND_UPDATE = _scatter_nd("ScatterNdUpdate", "set")
SCATTER_ND_ADD = _scatter_nd("ScatterNdAdd", "add")
SCATTER_ND_SUB = _scatter_nd("ScatterNdSub", "add", lambda updates: -updates)


def scatter_nd_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Replace the slices of a variable whose coordinates the last axis of `indices` holds."""
    return apply_update(SCATTER_ND_UPDATE, ref, indices, updates, name=name)


def scatter_nd_add(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Add `updates` to the variable `ref` at the coordinates `indices`, and give its new value."""
    return apply_update(SCATTER_ND_ADD, ref, indices, updates, name=name)


def scatter_nd_sub(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Subtract `updates` from the variable `ref` at the coordinates `indices`, and give its new value."""
    return apply_update(SCATTER_ND_SUB, ref, indices, updates, name=name)
