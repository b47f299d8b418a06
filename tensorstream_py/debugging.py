"""`tf.debugging`: assertions and checks of numbers."""

from ._src.base.namespaces import publish as _publish
from ._src.ops.core import debugging as _debugging
from ._src.ops.core.assertions import (
    assert_equal as assert_equal,
    assert_greater as assert_greater,
    assert_greater_equal as assert_greater_equal,
    assert_integer as assert_integer,
    assert_less as assert_less,
    assert_less_equal as assert_less_equal,
    assert_near as assert_near,
    assert_negative as assert_negative,
    assert_non_negative as assert_non_negative,
    assert_non_positive as assert_non_positive,
    assert_none_equal as assert_none_equal,
    assert_positive as assert_positive,
    assert_rank as assert_rank,
    assert_rank_at_least as assert_rank_at_least,
    assert_rank_in as assert_rank_in,
    assert_same_float_dtype as assert_same_float_dtype,
    assert_scalar as assert_scalar,
    assert_type as assert_type,
    is_non_decreasing as is_non_decreasing,
    is_numeric_tensor as is_numeric_tensor,
    is_strictly_increasing as is_strictly_increasing,
)
from ._src.ops.core.debugging import Assert as Assert, check_numerics as check_numerics
from ._src.ops.math.logic import is_finite as is_finite, is_inf as is_inf, is_nan as is_nan
from ._src.runtime.compiler.numerics import (
    disable_check_numerics as disable_check_numerics,
    enable_check_numerics as enable_check_numerics,
)

assert_all_finite = _debugging.verify_tensor_all_finite

_publish(__name__)
