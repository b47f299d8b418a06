"""`tf.random`: the random ops under their later names."""

from .ops.random import categorical, multinomial, set_random_seed, truncated_normal
from .ops.random import random_normal as normal
from .ops.random import random_shuffle as shuffle
from .ops.random import random_uniform as uniform

__all__ = ["categorical", "multinomial", "normal", "set_random_seed", "shuffle", "truncated_normal", "uniform"]
