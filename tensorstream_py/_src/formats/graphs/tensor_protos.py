"""Arrays to and from `TensorProto`s."""

from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Graph, constant
from . import attributes


def make_tensor_proto(
    values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False, allow_broadcast: bool = False
) -> Any:
    """The `TensorProto` of what `tf.constant` makes of these arguments."""
    if hasattr(values, "tensor_shape"):
        return values
    with Graph().as_default():
        return attributes.tensor_to_proto(constant(values, dtype, shape, verify_shape=verify_shape).op.attrs["value"])


def make_ndarray(tensor: Any) -> np.ndarray:
    """The array in a `TensorProto`. A constant's `get_attr("value")` is an array already, and is copied."""
    if isinstance(tensor, np.ndarray):
        return tensor.copy()
    elements, shape = attributes.stored_elements(tensor)
    with Graph().as_default():
        return constant(elements, dtypes.as_dtype(elements.dtype), shape).op.attrs["value"].copy()
