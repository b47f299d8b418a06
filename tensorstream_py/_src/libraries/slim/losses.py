"""`contrib.losses`: the losses of `tf.losses` as they first were, with the predictions before the labels."""

from collections.abc import Callable
from typing import Any

from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...networks import losses
from ...networks.nn.activations import relu
from ...ops.math.elementwise import cast


def _predictions_first(loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 1:  # the labels follow by name
            return loss(**{"logits" if "entropy" in loss.__name__ else "predictions": args[0]}, **kwargs)
        return loss(*args[:2][::-1], *args[2:], **kwargs)

    return named(function, loss.__name__, f"`tf.losses.{loss.__name__}`, with its first two arguments exchanged.")


absolute_difference = _predictions_first(losses.absolute_difference)
cosine_distance = _predictions_first(losses.cosine_distance)
log_loss = _predictions_first(losses.log_loss)
mean_squared_error = _predictions_first(losses.mean_squared_error)
sigmoid_cross_entropy = _predictions_first(losses.sigmoid_cross_entropy)
softmax_cross_entropy = _predictions_first(losses.softmax_cross_entropy)
sparse_softmax_cross_entropy = _predictions_first(losses.sparse_softmax_cross_entropy)


def hinge_loss(logits: TensorLike, labels: TensorLike, scope: str | None = None) -> Tensor:
    """The hinge loss of each element, for labels of 0 and 1. It is neither averaged nor collected."""
    logits = convert_to_tensor(logits)
    return relu(1 - (2 * cast(labels, logits.dtype) - 1) * logits, scope)
