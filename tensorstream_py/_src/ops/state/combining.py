"""Updates that combine rows of a variable with new ones, other than by adding. The rows for one index all count."""

from collections.abc import Callable
from typing import Any, Protocol

from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ..arrays import creation
from ..arrays.gathering import gather
from ..arrays.joining import concat, stack
from ..arrays.partitions import unique
from ..arrays.shaping import broadcast_to, reshape, shape, size
from ..math.elementwise import abs, cast, maximum, minimum, multiply, sign
from ..math.segment_products import unsorted_segment_prod
from ..math.segments import unsorted_segment_max, unsorted_segment_min
from .scatters import scatter_nd_update, scatter_update
from .updates import latest, named_variable


class Scatter(Protocol):
    def __call__(
        self, ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
    ) -> Tensor: ...


def _combining(public_name: str, verb: str, gathered: Callable[..., Tensor], combine: Callable[..., Tensor]) -> Scatter:
    def scatter(
        ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: str | None = None
    ) -> Tensor:
        variable = named_variable(ref)
        with name_scope(name, public_name, [variable]) as scope:
            indices, updates = convert_to_tensor(indices), convert_to_tensor(updates, variable.dtype)
            if updates.type.rank == 0:
                updates = broadcast_to(updates, concat([shape(indices), shape(variable)[1:]], 0))
            rows, places = unique(reshape(indices, [-1]))
            operands = gathered(updates, reshape(places, shape(indices)), size(rows))
            with variable.graph.control_dependencies([] if ref is variable else [ref]):
                present = gather(latest(variable), rows)
            return scatter_update(ref, rows, combine(present, operands), name=scope)

    return named(scatter, public_name, f"{verb}, and give the new value of the variable `ref`.")


def _quotient(x: Tensor, y: Tensor) -> Tensor:
    """That of integers is rounded towards zero."""
    return x / y if x.dtype.is_floating else abs(x) // abs(y) * sign(x) * sign(y)


scatter_mul = _combining("scatter_mul", "Multiply the rows `indices` by `updates`", unsorted_segment_prod, multiply)
scatter_div = _combining("scatter_div", "Divide the rows `indices` by `updates`", unsorted_segment_prod, _quotient)
scatter_max = _combining("scatter_max", "Raise the rows `indices` to at least `updates`", unsorted_segment_max, maximum)
scatter_min = _combining("scatter_min", "Lower the rows `indices` to at most `updates`", unsorted_segment_min, minimum)


def batch_scatter_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = True, name: str | None = None
) -> Tensor:
    """Replace slices along the last axis of `indices`. All the axes before it are batch axes."""
    with name_scope(name, "batch_scatter_update", [ref]) as scope:
        indices = convert_to_tensor(indices)
        sizes, rank = shape(indices), len(indices.shape)
        counters = [reshape(creation.range(sizes[axis]), [-1, *[1] * (rank - axis - 1)]) for axis in range(rank - 1)]
        columns = [broadcast_to(cast(counter, indices.dtype), sizes) for counter in counters]
        return scatter_nd_update(ref, stack([*columns, indices], -1), updates, name=scope)
