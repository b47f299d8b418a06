"""The rules under which a sparse gradient stays sparse, so that an optimizer moves only the rows that were read."""

from collections.abc import Sequence
from typing import Any

from ..base import dtypes
from ..graph import Tensor
from ..ops.arrays.creation import absent_like, zeros
from ..ops.arrays.gathering import IndexedSlices
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import shape
from ..ops.core.debugging import check_numerics
from ..ops.math.elementwise import cast
from .user_rules import Gradient, has_user_rule


def sparsely(node: Tensor, grad: Any) -> Sequence[Gradient] | None:
    """The gradients of the inputs of `node`, if its rule can take `grad` without making it dense."""
    if has_user_rule(node.op):
        return None
    if node.operation == "identity_n" and isinstance(grad, list) and any(isinstance(g, IndexedSlices) for g in grad):
        return grad
    if not isinstance(grad, IndexedSlices):
        return None
    if node.op.definition.returns_input and node.operation != "check_numerics":
        return [grad]
    match node.operation:
        case "placeholder_with_default" | "identity_n":
            return [grad]
        case "add_n":
            return [grad] * len(node.inputs)
        case "cast":
            (x,) = node.inputs
            return [grad.with_values(cast(grad.values, x.dtype))]
        case "check_numerics":
            return [grad.with_values(check_numerics(grad.values, f"In the gradient of: {node.op.attrs['message']}"))]
    return None


def rows_of(gradient: IndexedSlices | None, x: Tensor) -> list[Tensor]:
    """The indices and the values of a sparse gradient by `x`, in dtypes that any other has too. None has no rows."""
    if gradient is None:
        return [zeros([0], dtypes.int64), absent_like(zeros(concat([[0], shape(x)[1:]], 0), x.dtype))]
    return [cast(gradient.indices, dtypes.int64), gradient.values]


def from_rows(indices: Tensor, values: Tensor, x: Tensor) -> IndexedSlices:
    """The sparse gradient by `x` whose `rows_of` these are."""
    values.set_shape([None] + x.shape[1:])
    return IndexedSlices(values, indices, shape(x))
