"""`tf.initializers`: each makes a variable's first value from its shape."""

from ._src.base.namespaces import publish as _publish
from ._src.networks.initializers import (
    constant as constant,
    global_variables as global_variables,
    glorot_normal as glorot_normal,
    glorot_uniform as glorot_uniform,
    he_normal as he_normal,
    he_uniform as he_uniform,
    identity as identity,
    lecun_normal as lecun_normal,
    lecun_uniform as lecun_uniform,
    local_variables as local_variables,
    ones as ones,
    orthogonal as orthogonal,
    random_normal as random_normal,
    random_uniform as random_uniform,
    truncated_normal as truncated_normal,
    uniform_unit_scaling as uniform_unit_scaling,
    variables as variables,
    variance_scaling as variance_scaling,
    zeros as zeros,
)

_publish(__name__)
