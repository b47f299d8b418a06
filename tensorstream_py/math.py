"""`tf.math`: arithmetic, comparisons and reductions, under the names that later TensorFlow 1 scripts use."""

from ._src.base.namespaces import publish as _publish
from ._src.networks.nn.activations import (
    log_softmax as log_softmax,
    softmax as softmax,
    softplus as softplus,
    softsign as softsign,
)
from ._src.networks.nn.normalization import zero_fraction as zero_fraction
from ._src.networks.nn.ranking import in_top_k as in_top_k
from ._src.ops.arrays.gathering import unsorted_segment_sum as unsorted_segment_sum
from ._src.ops.arrays.permutations import invert_permutation as invert_permutation
from ._src.ops.arrays.sorting import top_k as top_k
from ._src.ops.core.aliases import accumulate_n as accumulate_n, scalar_mul as scalar_mul
from ._src.ops.core.assertions import (
    is_non_decreasing as is_non_decreasing,
    is_strictly_increasing as is_strictly_increasing,
)
from ._src.ops.math import special as _special
from ._src.ops.math.complex_arithmetic import angle as angle
from ._src.ops.math.complex_parts import conj as conj, imag as imag, real as real
from ._src.ops.math.elementwise import (
    abs as abs,
    acos as acos,
    acosh as acosh,
    add as add,
    add_n as add_n,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    ceil as ceil,
    cos as cos,
    cosh as cosh,
    div as div,
    divide as divide,
    erf as erf,
    exp as exp,
    expm1 as expm1,
    floor as floor,
    floor_div as floor_div,
    floordiv as floordiv,
    floormod as floormod,
    log as log,
    log1p as log1p,
    log2 as log2,
    log10 as log10,
    maximum as maximum,
    minimum as minimum,
    mod as mod,
    multiply as multiply,
    negative as negative,
    pow as pow,
    realdiv as realdiv,
    reciprocal as reciprocal,
    rint as rint,
    round as round,
    rsqrt as rsqrt,
    sigmoid as sigmoid,
    sign as sign,
    sin as sin,
    sinh as sinh,
    sqrt as sqrt,
    square as square,
    squared_difference as squared_difference,
    subtract as subtract,
    tan as tan,
    tanh as tanh,
    truediv as truediv,
)
from ._src.ops.math.logic import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    not_equal as not_equal,
)
from ._src.ops.math.norms import (
    count_nonzero as count_nonzero,
    l2_normalize as l2_normalize,
    reduce_logsumexp as reduce_logsumexp,
    reduce_std as reduce_std,
    reduce_variance as reduce_variance,
)
from ._src.ops.math.reductions import (
    argmax as argmax,
    argmin as argmin,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from ._src.ops.math.scans import cumprod as cumprod, cumsum as cumsum
from ._src.ops.math.segment_products import segment_prod as segment_prod, unsorted_segment_prod as unsorted_segment_prod
from ._src.ops.math.segments import (
    bincount as bincount,
    confusion_matrix as confusion_matrix,
    segment_max as segment_max,
    segment_mean as segment_mean,
    segment_min as segment_min,
    segment_sum as segment_sum,
    unsorted_segment_max as unsorted_segment_max,
    unsorted_segment_mean as unsorted_segment_mean,
    unsorted_segment_min as unsorted_segment_min,
    unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
)
from ._src.ops.math.special import (
    digamma as digamma,
    div_no_nan as div_no_nan,
    erfc as erfc,
    erfinv as erfinv,
    lgamma as lgamma,
    log_sigmoid as log_sigmoid,
    multiply_no_nan as multiply_no_nan,
    polygamma as polygamma,
    sec as sec,
    xdivy as xdivy,
    xlogy as xlogy,
)

divide_no_nan = _special.div_no_nan

_publish(__name__)
