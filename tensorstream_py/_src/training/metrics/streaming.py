"""`tf.contrib.metrics`: mostly the same metrics, with the predictions before the labels."""

from collections.abc import Callable, Mapping
from typing import Any

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor, TensorLike, name_scope
from ...ops.math.elementwise import cast
from ...ops.math.logic import equal
from ...ops.math.reductions import reduce_sum
from . import binary, classes, curves, means
from ._shared import Metric, paired, weights_for


def accuracy(
    predictions: TensorLike, labels: TensorLike, weights: TensorLike = None, name: str | None = None
) -> Tensor:
    """The share of this run's predictions that equal their labels. Nothing accumulates."""
    with name_scope(name, "accuracy", [predictions, labels]):
        is_right = cast(equal(*paired(labels, predictions)), dtypes.float32)
        weights = weights_for(is_right, weights)
        return reduce_sum(is_right * weights) / reduce_sum(weights)


def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[Tensor], list[Tensor]]:
    """The values of some metrics, and their updates."""
    return [value for value, _ in value_update_tuples], [update for _, update in value_update_tuples]


def aggregate_metric_map(names_to_tuples: Mapping[str, Metric]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The values of some named metrics, and their updates."""
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))


def _streaming(metric: Callable[..., Metric]) -> Callable[..., Metric]:
    def swapped(predictions: TensorLike, labels: TensorLike, *args: Any, **kwargs: Any) -> Metric:
        return metric(labels, predictions, *args, **kwargs)

    name = metric.__name__
    return named(swapped, f"streaming_{name}", f"`tf.metrics.{name}`, with the predictions first.")


streaming_accuracy = _streaming(means.accuracy)
streaming_mean_absolute_error = _streaming(means.mean_absolute_error)
streaming_mean_squared_error = _streaming(means.mean_squared_error)
streaming_root_mean_squared_error = _streaming(means.root_mean_squared_error)
streaming_mean_relative_error = _streaming(means.mean_relative_error)
streaming_mean_cosine_distance = _streaming(means.mean_cosine_distance)
streaming_auc = _streaming(curves.auc)
streaming_precision = _streaming(binary.precision)
streaming_recall = _streaming(binary.recall)
streaming_precision_at_thresholds = _streaming(binary.precision_at_thresholds)
streaming_recall_at_thresholds = _streaming(binary.recall_at_thresholds)
streaming_true_positives = _streaming(binary.true_positives)
streaming_false_positives = _streaming(binary.false_positives)
streaming_true_negatives = _streaming(binary.true_negatives)
streaming_false_negatives = _streaming(binary.false_negatives)
streaming_sensitivity_at_specificity = _streaming(curves.sensitivity_at_specificity)
streaming_specificity_at_sensitivity = _streaming(curves.specificity_at_sensitivity)
streaming_mean_iou = _streaming(classes.mean_iou)
streaming_recall_at_k = _streaming(classes.recall_at_k)
