"""The attributes of a `NodeDef`, to and from Python values."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...graph import TensorShape
from .. import protos

_REFERENCE_OFFSET = 100  # from a dtype's number to that of a reference to it
_VALUE_FIELDS = {
    **dict.fromkeys(["int8", "int16", "int32", "uint8", "uint16"], "int_val"),
    **{name: f"{name}_val" for name in ["int64", "uint32", "uint64", "bool", "string"]},
    **{"float16": "half_val", "float32": "float_val", "float64": "double_val"},
    **{"complex64": "scomplex_val", "complex128": "dcomplex_val"},  # each number as its two parts
}


class FunctionName(NamedTuple):
    name: str


def to_dtype(number: int) -> dtypes.DType:
    try:
        return dtypes.as_dtype(number % _REFERENCE_OFFSET)
    except TypeError:
        named = protos.AttrValue.DESCRIPTOR.fields_by_name["type"].enum_type.values_by_number.get(number)
        raise NotImplementedError(f"the dtype {named.name if named else number} is unsupported") from None


def to_shape(proto: Any) -> TensorShape:
    return TensorShape(None if proto.unknown_rank else [None if dim.size < 0 else dim.size for dim in proto.dim])


def check_sizes(proto: Any) -> None:
    """Raise ValueError if the shape of a `TensorProto` disagrees with what it holds."""
    shape = [dim.size for dim in proto.tensor_shape.dim]
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >= 2**56:
        raise ValueError(f"it claims the impossible shape {shape}")
    with contextlib.suppress(NotImplementedError):  # an unsupported dtype is reported when something needs it
        dtype, size = to_dtype(proto.dtype), len(proto.tensor_content)
        if size and (dtype is dtypes.string or size != math.prod(shape) * dtype.size):
            raise ValueError(f"it claims to be {dtype.name} {shape}, but has {size} bytes")
        if (count := len(getattr(proto, _VALUE_FIELDS[dtype.name])) // (2 if dtype.is_complex else 1)) > max(
            math.prod(shape), 1
        ):
            raise ValueError(f"it claims the shape {shape}, but has {count} elements")


def stored_elements(proto: Any) -> tuple[np.ndarray, tuple[int, ...]]:
    """The elements that a `TensorProto` spells out, and its shape. If they are too few, the last one repeats."""
    check_sizes(proto)
    dtype, shape = to_dtype(proto.dtype), tuple(dim.size for dim in proto.tensor_shape.dim)
    if content := proto.tensor_content:
        return np.frombuffer(content, dtype.numpy.newbyteorder("<")).astype(dtype.numpy), shape
    listed = listed_elements(proto, dtype)
    return listed if listed.size else np.array([b"" if dtype is dtypes.string else 0], dtype.numpy), shape


def listed_elements(proto: Any, dtype: dtypes.DType) -> np.ndarray:
    """What a `TensorProto` holds in the repeated field for `dtype`."""
    listed = getattr(proto, _VALUE_FIELDS[dtype.name])
    if dtype.is_complex:
        return np.fromiter(listed, dtype.real_dtype.numpy, len(listed) // 2 * 2).view(dtype.numpy)
    if dtype is dtypes.float16:
        return np.fromiter(listed, np.int32).astype(np.uint16).view(np.float16)
    return np.fromiter(listed, np.int32 if dtype.size < 4 else dtype.numpy, len(listed)).astype(dtype.numpy, copy=False)


def tensor_to_proto(array: np.ndarray) -> Any:
    dtype = dtypes.as_dtype(array.dtype)
    proto = protos.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=_shape_fields(TensorShape(array.shape)))
    is_repetition = array.size > 0 and not any(array.strides)
    if is_repetition or dtype is dtypes.string:
        listed = array.flat[:1] if is_repetition else array.ravel()
        bits = listed.view(np.uint16) if dtype is dtypes.float16 else listed.view(dtype.real_dtype.numpy)
        getattr(proto, _VALUE_FIELDS[dtype.name]).extend(bits.tolist())
    else:
        proto.tensor_content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return proto


def _shape_fields(shape: TensorShape) -> dict[str, Any]:
    if shape.ndims is None:
        return {"unknown_rank": True}
    return {"dim": [{"size": -1 if size is None else size} for size in shape.as_list()]}


_DECODERS: dict[str, Any] = {
    "s": lambda text: text.decode(errors="replace"),
    "i": int,
    "f": float,
    "b": bool,
    "type": to_dtype,
    "shape": to_shape,
    "tensor": lambda proto: proto,
    "func": lambda function: FunctionName(function.name),
}


def decode(attr: Any) -> Any:
    """The value of an `AttrValue`. A list becomes a tuple, and a tensor stays a `TensorProto`."""
    kind = attr.WhichOneof("value")
    if kind == "list":
        return tuple(_DECODERS[field.name](item) for field, items in attr.list.ListFields() for item in items)
    return _DECODERS[kind](getattr(attr, kind)) if kind in _DECODERS else None


def holds_dtypes(attr: Any) -> bool:
    return attr.HasField("type") or len(attr.list.type) > 0


def encode(value: Any) -> Any:
    """An `AttrValue`."""
    if isinstance(value, protos.AttrValue):
        return value
    if type(value) not in (list, tuple):
        return protos.AttrValue(**dict([_field(value)]))
    fields = [_field(item) for item in value]
    return protos.AttrValue(list={fields[0][0]: [item for _, item in fields]} if fields else {})


def _field(value: Any) -> tuple[str, Any]:
    match value:
        case bool() | np.bool_():
            return "b", bool(value)
        case int() | np.integer():
            return "i", int(value)
        case float() | np.floating():
            return "f", float(value)
        case str():
            return "s", value.encode()
        case dtypes.DType():
            return "type", value.as_datatype_enum
        case TensorShape():
            return "shape", _shape_fields(value)
        case np.ndarray():
            return "tensor", tensor_to_proto(value)
        case FunctionName():
            return "func", {"name": value.name}
    raise NotImplementedError(f"an attribute of type {type(value).__name__} cannot be exported")
