"""`tf.keras.backend`: Keras' settings, its session, and its names for the common ops."""

from .._src.autodiff.gradients import gradients as gradients
from .._src.base.namespaces import publish as _publish
from .._src.graph import name_scope as name_scope
from .._src.libraries.keras.activations import elu as elu, hard_sigmoid as hard_sigmoid, relu as relu
from .._src.libraries.keras.backend import (
    argmax as argmax,
    backend as backend,
    binary_crossentropy as binary_crossentropy,
    cast_to_floatx as cast_to_floatx,
    clip as clip,
    concatenate as concatenate,
    constant as constant,
    dot as dot,
    dtype as dtype,
    eval as eval,
    expand_dims as expand_dims,
    flatten as flatten,
    function as function,
    get_value as get_value,
    in_train_phase as in_train_phase,
    int_shape as int_shape,
    max as max,
    mean as mean,
    min as min,
    ndim as ndim,
    ones as ones,
    permute_dimensions as permute_dimensions,
    placeholder as placeholder,
    prod as prod,
    random_normal as random_normal,
    random_uniform as random_uniform,
    set_value as set_value,
    sqrt as sqrt,
    std as std,
    sum as sum,
    var as var,
    variable as variable,
    zeros as zeros,
)
from .._src.libraries.keras.losses import (
    categorical_crossentropy as categorical_crossentropy,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy,
)
from .._src.libraries.keras.merging import batch_dot as batch_dot
from .._src.libraries.keras.settings import (
    clear_session as clear_session,
    epsilon as epsilon,
    floatx as floatx,
    get_session as get_session,
    get_uid as get_uid,
    image_data_format as image_data_format,
    learning_phase as learning_phase,
    set_epsilon as set_epsilon,
    set_floatx as set_floatx,
    set_image_data_format as set_image_data_format,
    set_learning_phase as set_learning_phase,
    set_session as set_session,
)
from .._src.networks.nn.activations import softmax as softmax, softplus as softplus, softsign as softsign
from .._src.ops.arrays.creation import ones_like as ones_like, zeros_like as zeros_like
from .._src.ops.arrays.gathering import gather as gather
from .._src.ops.arrays.joining import stack as stack
from .._src.ops.arrays.selection import one_hot as one_hot
from .._src.ops.arrays.shaping import reshape as reshape, shape as shape, squeeze as squeeze, transpose as transpose
from .._src.ops.arrays.tiling import tile as tile
from .._src.ops.core.basics import stop_gradient as stop_gradient
from .._src.ops.math.elementwise import (
    abs as abs,
    cast as cast,
    cos as cos,
    exp as exp,
    log as log,
    maximum as maximum,
    minimum as minimum,
    pow as pow,
    round as round,
    sigmoid as sigmoid,
    sign as sign,
    sin as sin,
    square as square,
    tanh as tanh,
)
from .._src.ops.math.logic import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    less as less,
    less_equal as less_equal,
    not_equal as not_equal,
)
from .._src.ops.math.norms import l2_normalize as l2_normalize

_publish(__name__)
