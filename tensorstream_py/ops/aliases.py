"""Other names for ops: those of the TensorStream gem, and TensorFlow's shorthands for casts."""

from typing import Any

from .. import dtypes
from ..graph import Tensor, TensorLike, convert_to_tensor
from .elementwise import Unary, cast, maximum, minimum, multiply, negative, subtract
from .gathering import IndexedSlices
from .joining import stack, unstack
from .products import matmul
from .reductions import reduce_prod, reduce_sum
from .slicing import index

__all__ = [
    *["index", "mat_mul", "max", "min", "mul", "negate", "pack", "prod", "sub", "sum", "unpack"],
    *["scalar_mul", "to_double", "to_float", "to_int32", "to_int64"],
]

mat_mul = matmul
max, min = maximum, minimum  # of two tensors, element by element
mul, negate, sub = multiply, negative, subtract
pack, unpack = stack, unstack
prod, sum = reduce_prod, reduce_sum


def _cast_to(dtype: dtypes.DType, default_name: str) -> Unary:
    def function(x: TensorLike, name: str | None = default_name) -> Tensor:
        return cast(x, dtype, name)

    function.__name__ = function.__qualname__ = f"to_{default_name[2:].lower()}"
    function.__doc__ = f"`x` as {dtype.name}."
    return function


to_double = _cast_to(dtypes.float64, "ToDouble")
to_float = _cast_to(dtypes.float32, "ToFloat")
to_int32 = _cast_to(dtypes.int32, "ToInt32")
to_int64 = _cast_to(dtypes.int64, "ToInt64")


def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Any:
    """`scalar * x`, which stays sparse if `x` is."""
    factor = convert_to_tensor(scalar, getattr(x, "dtype", None))
    if factor.type.rank:
        raise ValueError(f"scalar_mul needs a scalar, but got shape {factor.shape}")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(multiply(factor, x.values, name), x.indices, x.dense_shape)
    return multiply(factor, x, name)
