"""Other names for ops: those of the TensorStream gem, and TensorFlow's shorthands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...graph.composites import Sparse
from ..arrays.joining import stack, unstack
from ..arrays.nd_indexing import tensor_scatter_nd_add, tensor_scatter_nd_sub, tensor_scatter_nd_update
from ..math.elementwise import Unary, add_n, cast, maximum, minimum, multiply, negative, subtract
from ..math.products import matmul
from ..math.reductions import reduce_prod, reduce_sum

mat_mul = matmul
max, min = maximum, minimum  # of two tensors, element by element
mul, negate, sub = multiply, negative, subtract
pack, unpack = stack, unstack
prod, sum = reduce_prod, reduce_sum
tensor_scatter_add, tensor_scatter_sub = tensor_scatter_nd_add, tensor_scatter_nd_sub
tensor_scatter_update = tensor_scatter_nd_update


def accumulate_n(
    inputs: Sequence[TensorLike], shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    """`add_n`, whose result must have `shape` and `tensor_dtype` if those are given."""
    total = convert_to_tensor(add_n(inputs, name), tensor_dtype)
    total.set_shape(shape)
    return total


def _cast_to(dtype: dtypes.DType, default_name: str) -> Unary:
    def function(x: TensorLike, name: str | None = default_name) -> Tensor:
        return cast(x, dtype, name)

    return named(function, f"to_{default_name[2:].lower()}", f"`x` as {dtype.name}.")


to_double = _cast_to(dtypes.float64, "ToDouble")
to_float = _cast_to(dtypes.float32, "ToFloat")
to_int32 = _cast_to(dtypes.int32, "ToInt32")
to_int64 = _cast_to(dtypes.int64, "ToInt64")


def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """`cast`, after bringing `value` inside the range of `dtype`."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        x, dtype = convert_to_tensor(value), dtypes.as_dtype(dtype)
        if float(x.dtype.min) < float(dtype.min):
            x = maximum(x, np.array(dtype.min, x.dtype.numpy))
        if float(x.dtype.max) > float(dtype.max):
            bound = np.array(dtype.max, x.dtype.numpy)  # which a float may round up
            x = minimum(x, np.nextafter(bound, 0) if int(bound) > int(dtype.max) else bound)
        return cast(x, dtype, scope)


def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Any:
    """`scalar * x`, which stays sparse if `x` is."""
    factor = convert_to_tensor(scalar, getattr(x, "dtype", None))
    if factor.type.rank:
        raise ValueError(f"scalar_mul needs a scalar, but got shape {factor.shape}")
    if isinstance(x, Sparse):
        return x.with_values(multiply(factor, x.values, name))
    return multiply(factor, x, name)
