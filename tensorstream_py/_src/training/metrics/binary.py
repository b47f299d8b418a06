"""Metrics of a binary classifier, from its counts of true and false positives and negatives."""

from collections.abc import Callable, Sequence

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays.shaping import reshape
from ...ops.core.basics import ensure_shape, identity
from ...ops.core.debugging import checked
from ...ops.math.elementwise import cast
from ...ops.math.reductions import reduce_sum
from ...ops.math.special import div_no_nan
from ._shared import Keys, Metric, accumulated, paired, weights_for

Thresholds = Sequence[float] | np.ndarray | None

# Each outcome's label and prediction.
OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}


def counted(
    outcomes: Sequence[str],
    formula: Callable[..., Tensor],
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike,
    value_keys: Keys,
    update_keys: Keys,
) -> Metric:
    """`formula` of the counts of `outcomes`. With `thresholds`, predictions are scores, and each count is a vector."""
    labels, predictions = paired(cast(labels, dtypes.bool), predictions)
    weights, labels, predictions = (reshape(x, [-1]) for x in (weights_for(predictions, weights), labels, predictions))
    if thresholds is None:
        positive = cast(predictions, dtypes.bool)
    else:
        scores = cast(predictions, dtypes.float32)
        scores = checked(scores, (scores >= 0) & (scores <= 1), "needs predictions from 0 to 1")
        positive = scores > np.asarray(thresholds, np.float32)[:, None]

    def count(label: bool, prediction: bool) -> Tensor:
        occurs = (labels if label else ~labels) & (positive if prediction else ~positive)
        return ensure_shape(
            reduce_sum(cast(occurs, dtypes.float32) * weights, -1), () if thresholds is None else [len(thresholds)]
        )

    return accumulated({name: count(*OUTCOMES[name]) for name in outcomes}, formula, value_keys, update_keys)


def share(part: Tensor, rest: Tensor) -> Tensor:
    return div_no_nan(part, part + rest)


def true_positives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The weighted number of true positives."""
    with name_scope(name, "true_positives", [labels, predictions]):
        return counted(
            ["true_positives"], identity, labels, predictions, None, weights, metrics_collections, updates_collections
        )


def true_positives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`true_positives` for each threshold, above which a score is positive."""
    with name_scope(name, "true_positives_at_thresholds", [labels, predictions]):
        return counted(
            ["true_positives"],
            identity,
            labels,
            predictions,
            thresholds,
            weights,
            metrics_collections,
            updates_collections,
        )


def false_positives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The weighted number of false positives."""
    with name_scope(name, "false_positives", [labels, predictions]):
        return counted(
            ["false_positives"], identity, labels, predictions, None, weights, metrics_collections, updates_collections
        )


def false_positives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`false_positives` for each threshold, above which a score is positive."""
    with name_scope(name, "false_positives_at_thresholds", [labels, predictions]):
        return counted(
            ["false_positives"],
            identity,
            labels,
            predictions,
            thresholds,
            weights,
            metrics_collections,
            updates_collections,
        )


def true_negatives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The weighted number of true negatives."""
    with name_scope(name, "true_negatives", [labels, predictions]):
        return counted(
            ["true_negatives"], identity, labels, predictions, None, weights, metrics_collections, updates_collections
        )


def true_negatives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`true_negatives` for each threshold, above which a score is positive."""
    with name_scope(name, "true_negatives_at_thresholds", [labels, predictions]):
        return counted(
            ["true_negatives"],
            identity,
            labels,
            predictions,
            thresholds,
            weights,
            metrics_collections,
            updates_collections,
        )


def false_negatives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The weighted number of false negatives."""
    with name_scope(name, "false_negatives", [labels, predictions]):
        return counted(
            ["false_negatives"], identity, labels, predictions, None, weights, metrics_collections, updates_collections
        )


def false_negatives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`false_negatives` for each threshold, above which a score is positive."""
    with name_scope(name, "false_negatives_at_thresholds", [labels, predictions]):
        return counted(
            ["false_negatives"],
            identity,
            labels,
            predictions,
            thresholds,
            weights,
            metrics_collections,
            updates_collections,
        )


def precision(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the positive predictions that are right."""
    with name_scope(name, "precision", [labels, predictions]):
        outcomes = "true_positives", "false_positives"
        return counted(outcomes, share, labels, predictions, None, weights, metrics_collections, updates_collections)


def precision_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`precision` for each threshold, above which a score is positive."""
    with name_scope(name, "precision_at_thresholds", [labels, predictions]):
        outcomes = "true_positives", "false_positives"
        return counted(
            outcomes, share, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )


def recall(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the positive labels that are found."""
    with name_scope(name, "recall", [labels, predictions]):
        outcomes = "true_positives", "false_negatives"
        return counted(outcomes, share, labels, predictions, None, weights, metrics_collections, updates_collections)


def recall_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Thresholds,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """`recall` for each threshold, above which a score is positive."""
    with name_scope(name, "recall_at_thresholds", [labels, predictions]):
        outcomes = "true_positives", "false_negatives"
        return counted(
            outcomes, share, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )
