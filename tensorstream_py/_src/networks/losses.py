"""`tf.losses`: losses that are weighted, reduced to a number and added to a collection."""

from typing import Any, Protocol

from ..base import dtypes
from ..base.naming import named
from ..graph import GraphKeys, Tensor, TensorLike, constant, convert_to_tensor, get_default_graph, name_scope
from ..ops._shared import either
from ..ops.arrays.shaping import broadcast_like, shape, size, squeeze
from ..ops.core.basics import stop_gradient
from ..ops.math.elementwise import add_n, cast, log, square, squared_difference
from ..ops.math.logic import not_equal, select
from ..ops.math.reductions import reduce_sum
from ..ops.math.special import div_no_nan
from .nn import cross_entropy
from .nn.activations import relu


class Reduction:
    """What the sum of the weighted losses is divided by. NONE does not even sum."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"  # the sum of the weights
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"  # the number of losses
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, cls.SUM_BY_NONZERO_WEIGHTS


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Reduce `losses * weights`. `weights` is a scalar, or has the rank of `losses` and broadcasts to them."""
    if reduction not in Reduction.all():
        raise ValueError(f"reduction must be one of tf.losses.Reduction, but got {reduction!r}")
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses = convert_to_tensor(losses)
        wide = dtypes.float64 if losses.dtype is dtypes.float64 else dtypes.float32
        weights = cast(convert_to_tensor(weights, preferred_dtype=wide), wide)
        if None not in (weights.type.rank, losses.type.rank) and weights.type.rank not in (0, losses.type.rank):
            raise ValueError(f"weights of shape {weights.shape} do not have the rank of the losses, {losses.shape}")
        loss = cast(_reduced(cast(losses, wide), broadcast_like(weights, losses), reduction), losses.dtype)
        add_loss(loss, loss_collection)
        return loss


def _reduced(losses: Tensor, weights: Tensor, reduction: str) -> Tensor:
    match reduction:
        case Reduction.NONE:
            return losses * weights
        case Reduction.SUM:
            return reduce_sum(losses * weights)
        case Reduction.MEAN:
            count = reduce_sum(weights)
        case Reduction.SUM_OVER_BATCH_SIZE:
            count = cast(size(losses), losses.dtype)
        case _:
            count = reduce_sum(cast(not_equal(weights, 0), losses.dtype))
    return div_no_nan(reduce_sum(losses * weights), count, "value")


def _of_one_shape(labels: TensorLike, predictions: TensorLike, dtype: Any = None) -> tuple[Tensor, Tensor]:
    """Both in `dtype`, by default that of the predictions."""
    if labels is None or predictions is None:
        raise ValueError("A loss needs both labels and predictions, but got None")
    predictions = convert_to_tensor(predictions) if dtype is None else cast(predictions, dtype)
    labels = cast(convert_to_tensor(labels, preferred_dtype=predictions.dtype), predictions.dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


class Loss(Protocol):
    def __call__(
        self,
        labels: TensorLike,
        predictions: TensorLike,
        weights: TensorLike = 1.0,
        scope: str | None = None,
        loss_collection: str | None = GraphKeys.LOSSES,
        reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    ) -> Tensor: ...


def _elementwise_loss(name: str, formula: Any, doc: str) -> Loss:
    def function(
        labels: TensorLike,
        predictions: TensorLike,
        weights: TensorLike = 1.0,
        scope: str | None = None,
        loss_collection: str | None = GraphKeys.LOSSES,
        reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    ) -> Tensor:
        with name_scope(scope, name, [predictions, labels, weights]) as scope:
            losses = formula(*_of_one_shape(labels, predictions, dtypes.float32))
            return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)

    return named(function, name, doc)


mean_squared_error = _elementwise_loss("mean_squared_error", squared_difference, "The squared error, in float32.")
absolute_difference = _elementwise_loss("absolute_difference", lambda y, x: abs(x - y), "The error's size, in float32.")


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Half the squared error up to `delta`, continued in a straight line."""
    with name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _of_one_shape(labels, predictions, dtypes.float32)
        error = predictions - labels
        losses = select(abs(error) <= delta, 0.5 * square(error), delta * (abs(error) - 0.5 * delta))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The binary cross entropy of predicted probabilities."""
    with name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _of_one_shape(labels, predictions, dtypes.float32)
        losses = -labels * log(predictions + epsilon) - (1 - labels) * log(1 - predictions + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """How far each logit falls short of a margin of 1. Labels are 0 or 1."""
    with name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _of_one_shape(labels, logits, dtypes.float32)
        return compute_weighted_loss(relu(1 - (2 * labels - 1) * logits), weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    axis: int | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> Tensor:
    """One minus the dot product along `axis`, of vectors that have length one already."""
    if (axis := either("axis", axis, "dim", dim)) is None:
        raise ValueError("cosine_distance needs an axis")
    with name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _of_one_shape(labels, predictions, dtypes.float32)
        losses = 1 - reduce_sum(predictions * labels, axis, keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: TensorLike = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`label_smoothing` moves each label towards one half."""
    with name_scope(scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]) as scope:
        labels, logits = _of_one_shape(multi_class_labels, logits)
        labels = _smoothed(labels, label_smoothing, classes=2)
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: TensorLike = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`label_smoothing` moves the labels towards even odds. No gradient flows to them."""
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        labels, logits = _of_one_shape(onehot_labels, logits)
        labels = stop_gradient(_smoothed(labels, label_smoothing, shape(labels)[-1]), "labels_stop_gradient")
        losses = cross_entropy.softmax_cross_entropy_with_logits_v2(labels, logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def _smoothed(labels: Tensor, smoothing: TensorLike, classes: TensorLike) -> Tensor:
    if not isinstance(smoothing, Tensor) and smoothing == 0:
        return labels
    return labels * (1 - smoothing) + smoothing / cast(classes, labels.dtype)


def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`labels` are numbers of classes. They and the weights may be columns."""
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as scope:
        logits = convert_to_tensor(logits)

        def without_class_axis(x: Tensor) -> Tensor:
            return squeeze(x, [-1]) if x.type.rank and x.type.rank == logits.type.rank else x

        labels = without_class_axis(convert_to_tensor(labels))
        weights = without_class_axis(convert_to_tensor(weights, preferred_dtype=logits.dtype))
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Add `loss` to the collection that `get_total_loss` sums, or to another."""
    if loss_collection:
        get_default_graph().add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses in the collection, or only those whose names start with `scope`."""
    return get_default_graph().get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The regularizers' penalties, or only those whose names start with `scope`."""
    return get_losses(scope, GraphKeys.REGULARIZATION_LOSSES)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularizers' penalties, or 0 if there are none."""
    losses = get_regularization_losses(scope)
    return add_n(losses, name) if losses else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of the collected losses and, by default, the regularizers' penalties."""
    return add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name)
