"""Metrics of a binary classifier, from its counts of true and false positives and negatives."""

from collections.abc import Callable, Sequence

import numpy as np

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays.shaping import reshape
from ...ops.core.basics import ensure_shape, identity
from ...ops.core.debugging import checked
from ...ops.math.elementwise import cast
from ...ops.math.reductions import reduce_sum
from ...ops.math.special import div_no_nan
from ._shared import Keys, Metric, accumulated, paired, weights_for

Builder = Callable[..., Metric]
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


def _metrics(title: str, meaning: str, formula: Callable[..., Tensor], *outcomes: str) -> tuple[Builder, Builder]:
    """A metric of predictions that are true or false, and the same of scores at several thresholds."""

    def plain(
        labels: TensorLike,
        predictions: TensorLike,
        weights: TensorLike = None,
        metrics_collections: Keys = None,
        updates_collections: Keys = None,
        name: str | None = None,
    ) -> Metric:
        with name_scope(name, title, [labels, predictions]):
            keys = metrics_collections, updates_collections
            return counted(outcomes, formula, labels, predictions, None, weights, *keys)

    def at_thresholds(
        labels: TensorLike,
        predictions: TensorLike,
        thresholds: Thresholds,
        weights: TensorLike = None,
        metrics_collections: Keys = None,
        updates_collections: Keys = None,
        name: str | None = None,
    ) -> Metric:
        with name_scope(name, f"{title}_at_thresholds", [labels, predictions]):
            keys = metrics_collections, updates_collections
            return counted(outcomes, formula, labels, predictions, thresholds, weights, *keys)

    for_each = f"`{title}` for each threshold, above which a score is positive."
    return named(plain, title, meaning), named(at_thresholds, f"{title}_at_thresholds", for_each)


def _counts(outcome: str) -> tuple[Builder, Builder]:
    return _metrics(outcome, f"The weighted number of {outcome.replace('_', ' ')}.", identity, outcome)


true_positives, true_positives_at_thresholds = _counts("true_positives")
false_positives, false_positives_at_thresholds = _counts("false_positives")
true_negatives, true_negatives_at_thresholds = _counts("true_negatives")
false_negatives, false_negatives_at_thresholds = _counts("false_negatives")
precision, precision_at_thresholds = _metrics(
    "precision", "The share of the positive predictions that are right.", share, "true_positives", "false_positives"
)
recall, recall_at_thresholds = _metrics(
    "recall", "The share of the positive labels that are found.", share, "true_positives", "false_negatives"
)
