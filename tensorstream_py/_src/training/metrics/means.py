"""Metrics that are a weighted mean of something."""

from collections.abc import Callable

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import abs, cast, sqrt, square
from ...ops.math.logic import equal
from ...ops.math.reductions import reduce_sum
from ...ops.math.special import div_no_nan
from ._shared import Keys, Metric, accumulated, paired, weights_for


def _mean(
    values: TensorLike,
    weights: TensorLike,
    value_keys: Keys,
    update_keys: Keys,
    formula: Callable[..., Tensor] = div_no_nan,
) -> Metric:
    values = cast(values, dtypes.float32)
    weights = weights_for(values, weights)
    increments = {"total": reduce_sum(values * weights), "count": reduce_sum(weights)}
    return accumulated({name: ensure_shape(x, ()) for name, x in increments.items()}, formula, value_keys, update_keys)


def _difference(labels: TensorLike, predictions: TensorLike) -> Tensor:
    labels, predictions = paired(labels, predictions)
    dtype = predictions.dtype if predictions.dtype is dtypes.float64 else dtypes.float32
    return cast(predictions, dtype) - cast(labels, dtype)


def mean(
    values: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of all elements so far."""
    with name_scope(name, "mean", [values]):
        return _mean(values, weights, metrics_collections, updates_collections)


def mean_tensor(
    values: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of each element over the updates so far."""
    with name_scope(name, "mean_tensor", [values]):
        values = cast(values, dtypes.float32)
        weights = ensure_shape(weights_for(values, weights), values.shape)
        increments = {"total_tensor": values * weights, "count_tensor": weights}
        return accumulated(increments, div_no_nan, metrics_collections, updates_collections)


def accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of predictions that equal their labels."""
    with name_scope(name, "accuracy", [labels, predictions]):
        labels, predictions = paired(labels, predictions)
        return _mean(equal(labels, cast(predictions, labels.dtype)), weights, metrics_collections, updates_collections)


def mean_absolute_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of |predictions - labels|."""
    with name_scope(name, "mean_absolute_error", [labels, predictions]):
        return _mean(abs(_difference(labels, predictions)), weights, metrics_collections, updates_collections)


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of (predictions - labels)²."""
    with name_scope(name, "mean_squared_error", [labels, predictions]):
        return _mean(square(_difference(labels, predictions)), weights, metrics_collections, updates_collections)


def root_mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The square root of `mean_squared_error`."""
    with name_scope(name, "root_mean_squared_error", [labels, predictions]):
        squares = square(_difference(labels, predictions))
        return _mean(
            squares, weights, metrics_collections, updates_collections, lambda *totals: sqrt(div_no_nan(*totals))
        )


def mean_relative_error(
    labels: TensorLike,
    predictions: TensorLike,
    normalizer: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean of |predictions - labels| / normalizer, which counts as 0 where the normalizer is."""
    with name_scope(name, "mean_relative_error", [labels, predictions]):
        normalizer, errors = paired(normalizer, abs(_difference(labels, predictions)))
        return _mean(
            div_no_nan(errors, cast(normalizer, errors.dtype)), weights, metrics_collections, updates_collections
        )


def mean_cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    dim: int,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """One minus the mean product of unit vectors, which lie along the axis `dim`."""
    with name_scope(name, "mean_cosine_distance", [labels, predictions]):
        labels, predictions = paired(labels, predictions)
        products = reduce_sum(labels * predictions, dim, keepdims=True)
        return _mean(
            products, weights, metrics_collections, updates_collections, lambda *totals: 1 - div_no_nan(*totals)
        )


def percentage_below(
    values: TensorLike,
    threshold: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of `values` below `threshold`, from 0 to 1."""
    with name_scope(name, "percentage_below", [values]):
        return _mean(convert_to_tensor(values) < threshold, weights, metrics_collections, updates_collections)
