"""`tf.debugging`: assertions and checks of numbers."""

# ruff: noqa: F403
from .compiler.numerics import disable_check_numerics, enable_check_numerics
from .ops import assertions
from .ops.assertions import *
from .ops.debugging import Assert, check_numerics
from .ops.debugging import verify_tensor_all_finite as assert_all_finite
from .ops.logic import is_finite, is_inf, is_nan

__all__ = ["Assert", "assert_all_finite", "check_numerics", "is_finite", "is_inf", "is_nan"]
__all__ += ["disable_check_numerics", "enable_check_numerics", *assertions.__all__]
