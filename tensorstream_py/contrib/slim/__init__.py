"""`tf.contrib.slim`: the layers of `contrib.layers` and the variables of `contrib.framework`, in one place."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.slim.restoring import (
    assign_from_checkpoint as assign_from_checkpoint,
    assign_from_checkpoint_fn as assign_from_checkpoint_fn,
    assign_from_values as assign_from_values,
    assign_from_values_fn as assign_from_values_fn,
)
from ..._src.libraries.slim.variables import (
    add_model_variable as add_model_variable,
    filter_variables as filter_variables,
    get_local_variables as get_local_variables,
    get_model_variables as get_model_variables,
    get_trainable_variables as get_trainable_variables,
    get_unique_variable as get_unique_variable,
    get_variable_full_name as get_variable_full_name,
    get_variables as get_variables,
    get_variables_by_name as get_variables_by_name,
    get_variables_by_suffix as get_variables_by_suffix,
    get_variables_to_restore as get_variables_to_restore,
    global_variable as global_variable,
    local_variable as local_variable,
    model_variable as model_variable,
    variable as variable,
)
from ..._src.networks.contrib_layers.arg_scopes import (
    add_arg_scope as add_arg_scope,
    arg_scope as arg_scope,
    current_arg_scope as current_arg_scope,
    has_arg_scope as has_arg_scope,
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
from ..._src.training.steps import (
    assert_global_step as assert_global_step,
    create_global_step as create_global_step,
    get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step,
)

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        initializers as initializers,
        learning as learning,
        losses as losses,
        model_analyzer as model_analyzer,
        nets as nets,
        utils as utils,
    )


_publish(__name__)
