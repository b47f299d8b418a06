"""`tf.contrib.layers`: layers whose variables are `weights` and `biases`, with their initializers and regularizers."""

from .._src.base.namespaces import publish as _publish
from .._src.networks.contrib_layers.functions import (
    avg_pool2d as avg_pool2d,
    conv2d as conv2d,
    conv2d_transpose as conv2d_transpose,
    convolution2d as convolution2d,
    convolution2d_transpose as convolution2d_transpose,
    dropout as dropout,
    flatten as flatten,
    fully_connected as fully_connected,
    linear as linear,
    max_pool2d as max_pool2d,
)
from .._src.networks.contrib_layers.normalization import batch_norm as batch_norm, layer_norm as layer_norm
from .._src.networks.contrib_layers.weights import (
    apply_regularization as apply_regularization,
    l1_l2_regularizer as l1_l2_regularizer,
    l1_regularizer as l1_regularizer,
    l2_regularizer as l2_regularizer,
    sum_regularizer as sum_regularizer,
    variance_scaling_initializer as variance_scaling_initializer,
    xavier_initializer as xavier_initializer,
    xavier_initializer_conv2d as xavier_initializer_conv2d,
)

_publish(__name__)
