"""`tf.nn`: the ops of neural networks."""

import typing as _typing

from .._src.base.namespaces import publish as _publish
from .._src.networks.nn.activations import (
    bias_add as bias_add,
    crelu as crelu,
    dropout as dropout,
    elu as elu,
    gelu as gelu,
    leaky_relu as leaky_relu,
    log_softmax as log_softmax,
    relu as relu,
    relu6 as relu6,
    relu_layer as relu_layer,
    selu as selu,
    silu as silu,
    softmax as softmax,
    softplus as softplus,
    softsign as softsign,
    swish as swish,
    xw_plus_b as xw_plus_b,
)
from .._src.networks.nn.convolutions import (
    atrous_conv2d as atrous_conv2d,
    atrous_conv2d_transpose as atrous_conv2d_transpose,
    convolution as convolution,
    depthwise_conv2d as depthwise_conv2d,
    pool as pool,
    separable_conv2d as separable_conv2d,
)
from .._src.networks.nn.cross_entropy import (
    l2_loss as l2_loss,
    sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
)
from .._src.networks.nn.ctc import (
    ctc_beam_search_decoder as ctc_beam_search_decoder,
    ctc_greedy_decoder as ctc_greedy_decoder,
    ctc_loss as ctc_loss,
)
from .._src.networks.nn.embeddings import (
    embedding_lookup as embedding_lookup,
    embedding_lookup_sparse as embedding_lookup_sparse,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse,
)
from .._src.networks.nn.images import (
    avg_pool as avg_pool,
    avg_pool1d as avg_pool1d,
    avg_pool2d as avg_pool2d,
    conv1d as conv1d,
    conv2d as conv2d,
    conv2d_backprop_filter as conv2d_backprop_filter,
    conv2d_backprop_input as conv2d_backprop_input,
    conv2d_transpose as conv2d_transpose,
    max_pool as max_pool,
    max_pool1d as max_pool1d,
    max_pool2d as max_pool2d,
)
from .._src.networks.nn.normalization import (
    batch_normalization as batch_normalization,
    fused_batch_norm as fused_batch_norm,
    local_response_normalization as local_response_normalization,
    lrn as lrn,
    moments as moments,
    normalize_moments as normalize_moments,
    sufficient_statistics as sufficient_statistics,
    weighted_moments as weighted_moments,
    zero_fraction as zero_fraction,
)
from .._src.networks.nn.ranking import in_top_k as in_top_k
from .._src.networks.nn.recurrence import (
    bidirectional_dynamic_rnn as bidirectional_dynamic_rnn,
    dynamic_rnn as dynamic_rnn,
    raw_rnn as raw_rnn,
    static_bidirectional_rnn as static_bidirectional_rnn,
    static_rnn as static_rnn,
)
from .._src.networks.nn.sampling import (
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
    log_uniform_candidate_sampler as log_uniform_candidate_sampler,
    nce_loss as nce_loss,
    sampled_softmax_loss as sampled_softmax_loss,
    uniform_candidate_sampler as uniform_candidate_sampler,
)
from .._src.networks.nn.volumes import (
    avg_pool3d as avg_pool3d,
    conv3d as conv3d,
    conv3d_transpose as conv3d_transpose,
    max_pool3d as max_pool3d,
)
from .._src.ops.arrays.sorting import top_k as top_k
from .._src.ops.arrays.transposing import depth_to_space as depth_to_space, space_to_depth as space_to_depth
from .._src.ops.math.elementwise import sigmoid as sigmoid, tanh as tanh
from .._src.ops.math.norms import l2_normalize as l2_normalize

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import rnn_cell as rnn_cell


_publish(__name__)
