"""Keras' losses: functions that give one loss for each example, and classes that also weigh and average those."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...networks.nn import cross_entropy
from ...networks.nn.activations import relu, softplus
from ...ops.arrays.shaping import expand_dims, reshape, shape, size, squeeze
from ...ops.math.elementwise import cast, log, log1p, maximum, minimum, square
from ...ops.math.logic import equal, select
from ...ops.math.norms import clip_by_value, l2_normalize
from ...ops.math.reductions import reduce_all, reduce_max, reduce_mean, reduce_sum
from ...ops.math.special import div_no_nan
from .settings import epsilon, look_up


def _pair(y_true: TensorLike, y_pred: TensorLike) -> tuple[Tensor, Tensor]:
    y_pred = convert_to_tensor(y_pred)
    return cast(convert_to_tensor(y_true, preferred_dtype=y_pred.dtype), y_pred.dtype), y_pred


def mean_squared_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `(y_pred - y_true) ** 2` along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    return reduce_mean(square(y_pred - y_true), -1)


def mean_absolute_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `abs(y_pred - y_true)` along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    return reduce_mean(abs(y_pred - y_true), -1)


def mean_absolute_percentage_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `100 * abs((y_pred - y_true) / y_true)` along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    return 100 * reduce_mean(abs(y_pred - y_true) / maximum(abs(y_true), epsilon()), -1)


def mean_squared_logarithmic_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The `mean_squared_error` of `log(1 + y)`."""
    return mean_squared_error(*(log1p(maximum(y, epsilon())) for y in _pair(y_true, y_pred)))


def _margins(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    y_true, y_pred = _pair(y_true, y_pred)
    are_bits = reduce_all(equal(y_true, 0) | equal(y_true, 1))
    return relu(1 - select(are_bits, 2 * y_true - 1, y_true) * y_pred)


def hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `max(1 - y_true * y_pred, 0)` along the last axis. Labels of 0 and 1 count as -1 and 1."""
    return reduce_mean(_margins(y_true, y_pred), -1)


def squared_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Like `hinge`, with each term squared."""
    return reduce_mean(square(_margins(y_true, y_pred)), -1)


def categorical_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """By how much the score of the true class fails to lead all others by 1."""
    y_true, y_pred = _pair(y_true, y_pred)
    return relu(1 + reduce_max((1 - y_true) * y_pred, -1) - reduce_sum(y_true * y_pred, -1))


def logcosh(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `log(cosh(y_pred - y_true))` along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    error = y_pred - y_true
    return reduce_mean(error + softplus(-2 * error) - math.log(2), -1)


def huber(y_true: TensorLike, y_pred: TensorLike, delta: float = 1.0) -> Tensor:
    """The mean along the last axis of half the squared error, which goes on as a straight line past `delta`."""
    y_true, y_pred = _pair(y_true, y_pred)
    error = abs(y_pred - y_true)
    curved = minimum(error, delta)
    return reduce_mean(curved * (error - curved / 2), -1)


def poisson(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `y_pred - y_true * log(y_pred)` along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    return reduce_mean(y_pred - y_true * log(y_pred + epsilon()), -1)


def kullback_leibler_divergence(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The sum of `y_true * log(y_true / y_pred)` along the last axis."""
    y_true, y_pred = (clip_by_value(y, epsilon(), 1.0) for y in _pair(y_true, y_pred))
    return reduce_sum(y_true * log(y_true / y_pred), -1)


def cosine_similarity(y_true: TensorLike, y_pred: TensorLike, axis: int = -1) -> Tensor:
    """The cosine of the angle between the two. As in TensorFlow 1.15, it is not negated."""
    y_true, y_pred = _pair(y_true, y_pred)
    return reduce_sum(l2_normalize(y_true, axis) * l2_normalize(y_pred, axis), axis)


def _logits_behind(probabilities: Tensor, op_type: str) -> Tensor | None:
    """The input of the softmax or sigmoid that made `probabilities`. A loss is exact there, however sure the model."""
    op = probabilities.op
    while op.type == "Identity":
        op = op.inputs[0].op
    return op.inputs[0] if op.type == op_type and op.attrs.get("axis", -1) == -1 else None


def _clipped(probabilities: Tensor) -> Tensor:
    return clip_by_value(probabilities, epsilon(), 1 - epsilon())


def categorical_crossentropy(
    y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False, label_smoothing: float = 0
) -> Tensor:
    """The cross entropy between one-hot labels and the probabilities, or logits, along the last axis."""
    y_true, y_pred = _pair(y_true, y_pred)
    if label_smoothing:
        y_true = y_true * (1 - label_smoothing) + label_smoothing / cast(shape(y_true)[-1], y_true.dtype)
    logits = y_pred if from_logits else _logits_behind(y_pred, "Softmax")
    if logits is None:
        return -reduce_sum(y_true * log(_clipped(y_pred / reduce_sum(y_pred, -1, keepdims=True))), -1)
    return cross_entropy.softmax_cross_entropy_with_logits_v2(y_true, logits)


def sparse_categorical_crossentropy(y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False) -> Tensor:
    """Like `categorical_crossentropy`, for labels that are the numbers of classes."""
    y_pred = convert_to_tensor(y_pred)
    logits = y_pred if from_logits else _logits_behind(y_pred, "Softmax")
    logits = log(_clipped(y_pred)) if logits is None else logits
    labels = reshape(cast(y_true, dtypes.int64), shape(logits)[:-1])
    return cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def bitwise_crossentropy(y_true: TensorLike, y_pred: TensorLike, from_logits: bool) -> Tensor:
    y_true, y_pred = _pair(y_true, y_pred)
    logits = y_pred if from_logits else _logits_behind(y_pred, "Sigmoid")
    if logits is None:
        y_pred = _clipped(y_pred)
        return -y_true * log(y_pred + epsilon()) - (1 - y_true) * log(1 - y_pred + epsilon())
    return cross_entropy.sigmoid_cross_entropy_with_logits(labels=y_true, logits=logits)


def binary_crossentropy(
    y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False, label_smoothing: float = 0
) -> Tensor:
    """The mean along the last axis of the cross entropy between each label and its probability, or logit."""
    y_true, y_pred = _pair(y_true, y_pred)
    return reduce_mean(bitwise_crossentropy(y_true + label_smoothing * (0.5 - y_true), y_pred, from_logits), -1)


MSE = mse = mean_squared_error
MAE = mae = mean_absolute_error
MAPE = mape = mean_absolute_percentage_error
MSLE = msle = mean_squared_logarithmic_error
KLD = kld = kullback_leibler_divergence


class Reduction:
    """How a `Loss` combines the losses of the examples."""

    AUTO, NONE, SUM, SUM_OVER_BATCH_SIZE = "auto", "none", "sum", "sum_over_batch_size"


class Loss:
    """A subclass defines `call(y_true, y_pred)`. Calling the loss weighs the results, and by default averages them."""

    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = None) -> None:
        if reduction not in (Reduction.AUTO, Reduction.NONE, Reduction.SUM, Reduction.SUM_OVER_BATCH_SIZE):
            raise ValueError(f"reduction must be 'auto', 'none', 'sum' or 'sum_over_batch_size', but got {reduction!r}")
        self.reduction, self.name = reduction, name

    def call(self, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
        """The loss of each example."""
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def __call__(self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike = None) -> Tensor:
        with name_scope(self.name, type(self).__name__, [y_true, y_pred]):
            losses = self.call(y_true, y_pred)
            if sample_weight is not None:
                weights, _ = _pair(sample_weight, losses)
                losses *= _with_rank_of(losses, weights) if weights.shape.ndims else weights
            if self.reduction == Reduction.NONE:
                return losses
            total = reduce_sum(losses)
            return total if self.reduction == Reduction.SUM else div_no_nan(total, cast(size(losses), total.dtype))


def _with_rank_of(leader: Tensor, x: Tensor) -> Tensor:
    """`x`, with a last axis of size one added or dropped if that makes the ranks agree."""
    if leader.shape.ndims is None or x.shape.ndims is None:
        return x
    if x.shape.ndims == leader.shape.ndims - 1:
        return expand_dims(x, -1)
    return squeeze(x, -1) if x.shape.ndims == leader.shape.ndims + 1 else x


class _OfFunction(Loss):
    _function: ClassVar[Callable[..., Tensor]]
    _option_names: ClassVar[tuple[str, ...]] = ()  # the function's options, which come before `reduction` and `name`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names = self._option_names
        self._options = dict(zip(names, args)) | {name: kwargs.pop(name) for name in names if name in kwargs}
        super().__init__(*args[len(names) :], **kwargs)

    def call(self, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
        y_true, y_pred = _pair(y_true, y_pred)
        if y_pred.shape.ndims and y_pred.shape.as_list()[-1] == 1:  # a column must not broadcast against a row
            y_true = _with_rank_of(y_pred, y_true)
        return type(self)._function(y_true, y_pred, **self._options)


class MeanSquaredError(_OfFunction):
    """`mean_squared_error` as a `Loss`."""

    _function = mean_squared_error


class MeanAbsoluteError(_OfFunction):
    """`mean_absolute_error` as a `Loss`."""

    _function = mean_absolute_error


class MeanAbsolutePercentageError(_OfFunction):
    """`mean_absolute_percentage_error` as a `Loss`."""

    _function = mean_absolute_percentage_error


class MeanSquaredLogarithmicError(_OfFunction):
    """`mean_squared_logarithmic_error` as a `Loss`."""

    _function = mean_squared_logarithmic_error


class Hinge(_OfFunction):
    """`hinge` as a `Loss`."""

    _function = hinge


class SquaredHinge(_OfFunction):
    """`squared_hinge` as a `Loss`."""

    _function = squared_hinge


class CategoricalHinge(_OfFunction):
    """`categorical_hinge` as a `Loss`."""

    _function = categorical_hinge


class LogCosh(_OfFunction):
    """`logcosh` as a `Loss`."""

    _function = logcosh


class Huber(_OfFunction):
    """`huber` as a `Loss`."""

    _function, _option_names = huber, ("delta",)


class Poisson(_OfFunction):
    """`poisson` as a `Loss`."""

    _function = poisson


class KLDivergence(_OfFunction):
    """`kullback_leibler_divergence` as a `Loss`."""

    _function = kullback_leibler_divergence


class CosineSimilarity(_OfFunction):
    """`cosine_similarity` as a `Loss`."""

    _function, _option_names = cosine_similarity, ("axis",)


class CategoricalCrossentropy(_OfFunction):
    """`categorical_crossentropy` as a `Loss`."""

    _function, _option_names = categorical_crossentropy, ("from_logits", "label_smoothing")


class SparseCategoricalCrossentropy(_OfFunction):
    """`sparse_categorical_crossentropy` as a `Loss`."""

    _function, _option_names = sparse_categorical_crossentropy, ("from_logits",)


class BinaryCrossentropy(_OfFunction):
    """`binary_crossentropy` as a `Loss`."""

    _function, _option_names = binary_crossentropy, ("from_logits", "label_smoothing")


def get(identifier: Any) -> Any:
    """The loss function of this name. A loss stands for itself."""
    known = {kind._function.__name__: kind._function for kind in _OfFunction.__subclasses__()}
    return look_up(identifier, known | {"mse": mse, "mae": mae, "mape": mape, "msle": msle, "kld": kld}, "loss")
