"""`tf.keras.initializers`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.initializers import (
    RandomNormal as RandomNormal,
    RandomUniform as RandomUniform,
    TruncatedNormal as TruncatedNormal,
    get as get,
    normal as normal,
    random_normal as random_normal,
    random_uniform as random_uniform,
    truncated_normal as truncated_normal,
    uniform as uniform,
)
from .._src.networks.initializers import (
    Constant as Constant,
    GlorotNormal as GlorotNormal,
    GlorotUniform as GlorotUniform,
    HeNormal as HeNormal,
    HeUniform as HeUniform,
    Identity as Identity,
    Initializer as Initializer,
    LecunNormal as LecunNormal,
    LecunUniform as LecunUniform,
    Ones as Ones,
    Orthogonal as Orthogonal,
    VarianceScaling as VarianceScaling,
    Zeros as Zeros,
    constant as constant,
    glorot_normal as glorot_normal,
    glorot_uniform as glorot_uniform,
    he_normal as he_normal,
    he_uniform as he_uniform,
    identity as identity,
    lecun_normal as lecun_normal,
    lecun_uniform as lecun_uniform,
    ones as ones,
    orthogonal as orthogonal,
    zeros as zeros,
)

_publish(__name__)
