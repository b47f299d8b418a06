"""`tf.contrib.crf`: linear-chain conditional random fields."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.sequences.crf import (
    crf_binary_score as crf_binary_score,
    crf_decode as crf_decode,
    crf_log_likelihood as crf_log_likelihood,
    crf_log_norm as crf_log_norm,
    crf_sequence_score as crf_sequence_score,
    crf_unary_score as crf_unary_score,
    viterbi_decode as viterbi_decode,
)

_publish(__name__)
