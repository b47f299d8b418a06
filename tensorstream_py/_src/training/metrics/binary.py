"""Metrics of a binary classifier, from its counts of true and false positives and negatives."""

from collections.abc import Callable, Sequence

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays.gathering import gather
from ...ops.arrays.shaping import reshape
from ...ops.core.basics import ensure_shape, identity
from ...ops.core.debugging import checked
from ...ops.math.elementwise import abs, cast, log, maximum, minimum
from ...ops.math.logic import select
from ...ops.math.reductions import argmin, reduce_sum
from ...ops.math.special import div_no_nan
from ._shared import Keys, Metric, accumulated, paired, weights_for

Thresholds = Sequence[float] | np.ndarray | None

# Each outcome's label and prediction.
_OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}
_MARGIN = 1e-7  # puts the first threshold below 0 and the last above 1
_EPSILON = 1e-6  # as in TensorFlow's curves, where it makes an empty precision 1


def _counted(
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
        return ensure_shape(reduce_sum(cast(occurs, dtypes.float32) * weights, -1), np.shape(thresholds))

    return accumulated({name: count(*_OUTCOMES[name]) for name in outcomes}, formula, value_keys, update_keys)


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return div_no_nan(part, part + rest)


def _spread(inner: Sequence[float] | None, count: int) -> list[float]:
    """Thresholds from just below 0 to just above 1."""
    return [-_MARGIN, *(np.linspace(0, 1, count)[1:-1] if inner is None else sorted(inner)), 1 + _MARGIN]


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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(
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
        return _counted(outcomes, _share, labels, predictions, None, weights, metrics_collections, updates_collections)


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
        return _counted(
            outcomes, _share, labels, predictions, thresholds, weights, metrics_collections, updates_collections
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
        return _counted(outcomes, _share, labels, predictions, None, weights, metrics_collections, updates_collections)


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
        return _counted(
            outcomes, _share, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )


def sensitivity_at_specificity(
    labels: TensorLike,
    predictions: TensorLike,
    specificity: float,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The sensitivity at the threshold whose specificity is nearest to the given one."""
    if not 0 <= specificity <= 1:
        raise ValueError(f"specificity must be from 0 to 1, but is {specificity}")

    def formula(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        return gather(_share(tp, fn), argmin(abs(_share(tn, fp) - specificity)))

    with name_scope(name, "sensitivity_at_specificity", [labels, predictions]):
        thresholds = _spread(None, num_thresholds)
        return _counted(
            [*_OUTCOMES], formula, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )


def specificity_at_sensitivity(
    labels: TensorLike,
    predictions: TensorLike,
    sensitivity: float,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The specificity at the threshold whose sensitivity is nearest to the given one."""
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"sensitivity must be from 0 to 1, but is {sensitivity}")

    def formula(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        distances = abs(_share(tp, fn) - sensitivity)
        return gather(_share(tn, fp)[::-1], argmin(distances[::-1]))  # the highest of equally near thresholds

    with name_scope(name, "specificity_at_sensitivity", [labels, predictions]):
        thresholds = _spread(None, num_thresholds)
        return _counted(
            [*_OUTCOMES], formula, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )


def auc(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:
    """The area under the "ROC" or the "PR" curve, from its points at `num_thresholds` scores between 0 and 1."""
    if curve not in ("ROC", "PR") or summation_method not in (*_HEIGHTS, "careful_interpolation"):
        raise ValueError(f"There is no curve {curve!r} with the summation_method {summation_method!r}")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        if curve == "PR" and summation_method == "careful_interpolation":
            return _interpolated_area(tp, fn, fp)
        recalls = (tp + _EPSILON) / (tp + fn + _EPSILON)
        x, y = (
            (fp / (fp + tn + _EPSILON), recalls)
            if curve == "ROC"
            else (recalls, (tp + _EPSILON) / (tp + fp + _EPSILON))
        )
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS.get(summation_method, _HEIGHTS["trapezoidal"])(y[:-1], y[1:]))

    with name_scope(name, "auc", [labels, predictions]):
        thresholds = _spread(thresholds, num_thresholds)
        return _counted(
            [*_OUTCOMES], area, labels, predictions, thresholds, weights, metrics_collections, updates_collections
        )


_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda left, right: (left + right) / 2,
    "minoring": minimum,
    "majoring": maximum,
}


def _interpolated_area(tp: Tensor, fn: Tensor, fp: Tensor) -> Tensor:
    """Between two thresholds, tp is taken as linear in p = tp + fp. This integrates tp / p over the recall."""
    predicted, found = tp + fp, tp[:-1] - tp[1:]
    slope = div_no_nan(found, predicted[:-1] - predicted[1:])
    intercept = tp[1:] - slope * predicted[1:]
    growth = select(predicted[1:] > 0, div_no_nan(predicted[:-1], predicted[1:]), 1.0)
    return reduce_sum(div_no_nan(slope * (found + intercept * log(growth)), tp[1:] + fn[1:]))
