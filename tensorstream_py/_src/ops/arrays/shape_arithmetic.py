"""Working out shapes and positions from other shapes."""

from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, TensorShape, building, convert_to_tensor, name_scope
from ...graph.sizes import broadcast_shapes
from ..core.debugging import checked
from ..math.elementwise import cast
from ..math.logic import logical_and
from ..math.reductions import reduce_prod
from ..math.scans import cumprod
from .creation import zeros
from .joining import concat
from .shaping import reshape, shape


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape that tensors of these two shapes broadcast to."""
    with name_scope(None, "BroadcastArgs", [shape_x, shape_y]) as scope:
        x = convert_to_tensor(shape_x, preferred_dtype=dtypes.int32)
        return shape(logical_and(zeros(x, bool), zeros(shape_y, bool)), scope, x.dtype)  # only its shape is computed


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """What is known of the shape that these two broadcast to. Raises `ValueError` if they cannot."""
    return TensorShape(broadcast_shapes(map(building.static_shape, (shape_x, shape_y))))


def unravel_index(indices: TensorLike, dims: TensorLike, name: str | None = None) -> Tensor:
    """The coordinates in the shape `dims` of positions in row order, with one row for each axis."""
    with name_scope(name, "UnravelIndex", [indices, dims]) as scope:
        indices = convert_to_tensor(indices)
        dims = cast(dims, indices.dtype)
        flat = reshape(checked(indices, (indices >= 0) & (indices < reduce_prod(dims)), "needs indices inside"), [-1])
        rows = flat // cumprod(dims, exclusive=True, reverse=True)[:, None] % dims[:, None]
        return reshape(rows, concat([shape(dims), shape(indices)], 0), scope)
