"""`tf.math`: arithmetic, comparisons and reductions, under the names that later TensorFlow 1 scripts use."""

# ruff: noqa: F401, F403
from .nn.activations import log_softmax, softmax, softplus, softsign
from .nn.normalization import zero_fraction
from .nn.ranking import in_top_k
from .ops import elementwise, logic, reductions, scans, segments, special
from .ops.aliases import accumulate_n, scalar_mul
from .ops.elementwise import *
from .ops.gathering import unsorted_segment_sum
from .ops.logic import *
from .ops.norms import count_nonzero, l2_normalize, reduce_logsumexp, reduce_std, reduce_variance
from .ops.permutations import invert_permutation
from .ops.reductions import *
from .ops.scans import *
from .ops.segments import *
from .ops.sorting import top_k
from .ops.special import *
from .ops.special import div_no_nan as divide_no_nan
from .ops.special import erfinv, multiply_no_nan, xdivy, xlogy

__all__ = [
    *["count_nonzero", "l2_normalize", "reduce_logsumexp", "reduce_std", "reduce_variance", "zero_fraction"],
    *["in_top_k", "log_softmax", "softmax", "softplus", "softsign"],
    *["accumulate_n", "divide_no_nan", "invert_permutation", "scalar_mul", "top_k", "unsorted_segment_sum"],
    *["erfinv", "multiply_no_nan", "xdivy", "xlogy"],
    *[*elementwise.__all__, *logic.__all__, *reductions.__all__, *scans.__all__, *segments.__all__, *special.__all__],
]
__all__ = [name for name in __all__ if name not in ("arg_max", "arg_min", "cast", "sigmoid_grad")]  # only in `tf`
