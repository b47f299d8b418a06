"""Metrics of the curves that a binary classifier traces as its threshold moves."""

from collections.abc import Callable, Sequence

import numpy as np

from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays.gathering import gather
from ...ops.math.elementwise import abs, log, maximum, minimum
from ...ops.math.logic import select
from ...ops.math.reductions import argmin, reduce_sum
from ...ops.math.special import div_no_nan
from ._shared import Keys, Metric
from .binary import OUTCOMES, counted, share

_MARGIN = 1e-7  # puts the first threshold below 0 and the last above 1
_EPSILON = 1e-6  # as in TensorFlow's curves, where it makes an empty precision 1


def _spread(inner: Sequence[float] | None, count: int) -> list[float]:
    """Thresholds from just below 0 to just above 1."""
    return [-_MARGIN, *(np.linspace(0, 1, count)[1:-1] if inner is None else sorted(inner)), 1 + _MARGIN]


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
        return gather(share(tp, fn), argmin(abs(share(tn, fp) - specificity)))

    with name_scope(name, "sensitivity_at_specificity", [labels, predictions]):
        thresholds = _spread(None, num_thresholds)
        return counted(
            [*OUTCOMES], formula, labels, predictions, thresholds, weights, metrics_collections, updates_collections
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
        distances = abs(share(tp, fn) - sensitivity)
        return gather(share(tn, fp)[::-1], argmin(distances[::-1]))  # the highest of equally near thresholds

    with name_scope(name, "specificity_at_sensitivity", [labels, predictions]):
        thresholds = _spread(None, num_thresholds)
        return counted(
            [*OUTCOMES], formula, labels, predictions, thresholds, weights, metrics_collections, updates_collections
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
        return counted(
            [*OUTCOMES], area, labels, predictions, thresholds, weights, metrics_collections, updates_collections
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
