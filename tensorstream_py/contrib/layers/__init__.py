"""`tf.contrib.layers`: layers whose variables are `weights` and `biases`, with their initializers and regularizers."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.slim.learning import (
    OPTIMIZER_CLS_NAMES as OPTIMIZER_CLS_NAMES,
    OPTIMIZER_SUMMARIES as OPTIMIZER_SUMMARIES,
    optimize_loss as optimize_loss,
)
from ..._src.networks.contrib_layers.functions import (
    bias_add as bias_add,
    conv1d as conv1d,
    conv2d as conv2d,
    conv2d_in_plane as conv2d_in_plane,
    conv2d_transpose as conv2d_transpose,
    conv3d as conv3d,
    convolution as convolution,
    convolution1d as convolution1d,
    convolution2d as convolution2d,
    convolution2d_in_plane as convolution2d_in_plane,
    convolution2d_transpose as convolution2d_transpose,
    convolution3d as convolution3d,
    embed_sequence as embed_sequence,
    fully_connected as fully_connected,
    linear as linear,
    separable_conv2d as separable_conv2d,
    separable_convolution2d as separable_convolution2d,
)
from ..._src.networks.contrib_layers.normalization import (
    batch_norm as batch_norm,
    group_norm as group_norm,
    instance_norm as instance_norm,
    layer_norm as layer_norm,
    unit_norm as unit_norm,
)
from ..._src.networks.contrib_layers.stacking import repeat as repeat, stack as stack
from ..._src.networks.contrib_layers.weightless import (
    avg_pool2d as avg_pool2d,
    avg_pool3d as avg_pool3d,
    dropout as dropout,
    flatten as flatten,
    max_pool2d as max_pool2d,
    max_pool3d as max_pool3d,
    maxout as maxout,
    one_hot_encoding as one_hot_encoding,
    scale_gradient as scale_gradient,
    softmax as softmax,
)
from ..._src.networks.contrib_layers.weights import (
    apply_regularization as apply_regularization,
    l1_l2_regularizer as l1_l2_regularizer,
    l1_regularizer as l1_regularizer,
    l2_regularizer as l2_regularizer,
    sum_regularizer as sum_regularizer,
    variance_scaling_initializer as variance_scaling_initializer,
    xavier_initializer as xavier_initializer,
    xavier_initializer_conv2d as xavier_initializer_conv2d,
)

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import utils as utils


_publish(__name__)
