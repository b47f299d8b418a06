"""`tf.keras.activations`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.activations import (
    elu as elu,
    exponential as exponential,
    get as get,
    hard_sigmoid as hard_sigmoid,
    linear as linear,
    relu as relu,
)
from .._src.networks.nn.activations import (
    gelu as gelu,
    selu as selu,
    softmax as softmax,
    softplus as softplus,
    softsign as softsign,
    swish as swish,
)
from .._src.ops.math.elementwise import sigmoid as sigmoid, tanh as tanh

_publish(__name__)
