"""Metrics of a classifier with many classes."""

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays.diagonals import diag_part
from ...ops.arrays.shaping import expand_dims, reshape
from ...ops.arrays.sorting import top_k
from ...ops.core.basics import ensure_shape, identity
from ...ops.math.elementwise import cast
from ...ops.math.logic import equal
from ...ops.math.reductions import reduce_any, reduce_mean, reduce_sum
from ...ops.math.segments import confusion_matrix, unsorted_segment_sum
from ...ops.math.special import div_no_nan
from ...ops.sparse.tensor import SparseTensor
from ...ops.state.updates import assign_add
from ._shared import Keys, Metric, accumulated, collected, paired, running_total, weights_for


def _flat(labels: TensorLike, predictions: TensorLike, weights: TensorLike, dtype: dtypes.DType) -> list[Tensor]:
    """All three as vectors. Only the numbers of labels and predictions must agree, not their shapes."""
    predictions = cast(predictions, dtypes.int64)
    if weights is not None and convert_to_tensor(weights).type.rank == 1:
        predictions = reshape(predictions, [-1])
    weights = reshape(weights_for(predictions, weights, dtype), [-1])
    return [*paired(reshape(cast(labels, dtypes.int64), [-1]), reshape(predictions, [-1])), weights]


def mean_iou(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of intersection over union, among the classes that occur. The update gives the confusion matrix."""
    with name_scope(name, "mean_iou", [labels, predictions]):
        labels, predictions, weights = _flat(labels, predictions, weights, dtypes.float64)
        increment = confusion_matrix(labels, predictions, num_classes, weights=weights, dtype=dtypes.float64)
        total = running_total("total_confusion_matrix", ensure_shape(increment, [num_classes, num_classes]))
        intersections = diag_part(total)
        unions = reduce_sum(total, 0) + reduce_sum(total, 1) - intersections
        value = div_no_nan(reduce_sum(div_no_nan(intersections, unions)), reduce_sum(cast(unions > 0, dtypes.float64)))
        value = identity(cast(value, dtypes.float32), "mean_iou")
        return collected(value, assign_add(total, increment), metrics_collections, updates_collections)


def mean_per_class_accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of the classes' accuracies. The update gives each class's."""
    with name_scope(name, "mean_per_class_accuracy", [labels, predictions]):
        labels, predictions, weights = _flat(labels, predictions, weights, dtypes.float32)
        shares = {"count": weights * cast(equal(labels, predictions), dtypes.float32), "total": weights}
        increments = {key: unsorted_segment_sum(x, labels, num_classes) for key, x in shares.items()}
        accuracies, update = accumulated(increments, div_no_nan, None, None)
        return collected(reduce_mean(accuracies), update, metrics_collections, updates_collections)


def _found(wanted: Tensor, among: Tensor, class_id: int | None, weights: TensorLike, *keys: Keys) -> Metric:
    """The share of the classes in each row of `wanted` that the same row of `among` has too. It is NaN of none."""
    if wanted.type.rank is not None and among.type.rank is not None:
        rank = max(wanted.type.rank, among.type.rank)
        wanted, among = (x if x.type.rank == rank else expand_dims(x, -1) for x in (wanted, among))
    counts = weights_for(wanted, weights, dtypes.float64)
    if class_id is not None:
        counts *= cast(equal(wanted, class_id), dtypes.float64)
    is_found = cast(reduce_any(equal(expand_dims(wanted, -1), expand_dims(among, -2)), -1), dtypes.float64)
    increments = {"found": reduce_sum(counts * is_found), "count": reduce_sum(counts)}
    return accumulated({key: ensure_shape(x, ()) for key, x in increments.items()}, lambda a, b: a / b, *keys)


def _dense(labels: TensorLike) -> Tensor:
    if isinstance(labels, SparseTensor):
        raise NotImplementedError("Sparse labels are unsupported; give each row the same number of them, in a tensor")
    return cast(labels, dtypes.int64)


def precision_at_k(
    labels: TensorLike,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the `k` best classes that are among the labels. Labels are dense, and distinct in a row."""
    with name_scope(name, "precision_at_k", [labels, predictions]):
        labels, best = _dense(labels), cast(top_k(predictions, k).indices, dtypes.int64)
        return _found(best, labels, class_id, weights, metrics_collections, updates_collections)


def recall_at_k(
    labels: TensorLike,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the labels that are among the `k` best classes. Labels are dense, and distinct in a row."""
    with name_scope(name, "recall_at_k", [labels, predictions]):
        labels, best = _dense(labels), cast(top_k(predictions, k).indices, dtypes.int64)
        return _found(labels, best, class_id, weights, metrics_collections, updates_collections)
