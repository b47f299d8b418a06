"""`tf.random`: the random ops under their later names."""

from typing import Any

from .graph import Tensor, TensorLike
from .ops.random import multinomial, set_random_seed, truncated_normal
from .ops.random import random_normal as normal
from .ops.random import random_shuffle as shuffle
from .ops.random import random_uniform as uniform

__all__ = ["categorical", "multinomial", "normal", "set_random_seed", "shuffle", "truncated_normal", "uniform"]


def categorical(
    logits: TensorLike, num_samples: TensorLike, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`multinomial`, with its arguments in another order."""
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)
