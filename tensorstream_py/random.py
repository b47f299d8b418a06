"""`tf.random`: the random ops under their later names."""

from ._src.autodiff import rejection as _rejection
from ._src.base.namespaces import publish as _publish
from ._src.ops.math import random as _random
from ._src.ops.math.random import (
    categorical as categorical,
    multinomial as multinomial,
    set_random_seed as set_random_seed,
    truncated_normal as truncated_normal,
)

gamma = _rejection.random_gamma
normal = _random.random_normal
poisson = _rejection.random_poisson
shuffle = _random.random_shuffle
uniform = _random.random_uniform

_publish(__name__)
