"""The classes with the highest scores."""

from ...base import dtypes
from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays import creation
from ...ops.arrays.shaping import expand_dims, shape
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import cast
from ...ops.math.logic import equal, is_finite, logical_and, select
from ...ops.math.reductions import reduce_all, reduce_any, reduce_sum


def in_top_k(predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """Whether fewer than `k` classes beat each row's target. Never, for a score that is not finite or a bad target."""
    with name_scope(name, "in_top_k", [predictions, targets, k]) as scope:
        scores = ensure_shape(predictions, [None, None])
        targets = ensure_shape(targets, [scores.shape[0]])
        is_target = equal(creation.range(shape(scores)[1], dtype=targets.dtype), expand_dims(targets, 1))
        own = reduce_sum(select(is_target, scores, 0), 1, keepdims=True)
        is_valid = reduce_any(is_target, 1) & reduce_all(is_finite(scores), 1)
        return logical_and(is_valid, reduce_sum(cast(scores > own, dtypes.int32), 1) < cast(k, dtypes.int32), scope)
