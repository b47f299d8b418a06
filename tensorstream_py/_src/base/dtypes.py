"""Element types, and the rules that turn Python and NumPy values into them."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from .margins import copy_with_margin


class DType:
    """The type of a tensor's elements. There is one object for each."""

    def __init__(self, name: str, as_datatype_enum: int, real_dtype: DType | None = None) -> None:
        self.name, self.as_datatype_enum = name, as_datatype_enum
        self.numpy: np.dtype[Any] = np.dtype(object if name == "string" else name)
        self.as_numpy_dtype = self.numpy.type
        self.size = self.numpy.itemsize
        self.is_floating = self.numpy.kind == "f"
        self.is_integer = self.numpy.kind in "iu"
        self.is_unsigned = self.numpy.kind == "u"
        self.is_bool = self.numpy.kind == "b"
        self.is_complex = self.numpy.kind == "c"
        self.base_dtype = self
        self.real_dtype: DType = real_dtype or self
        self.is_quantized = False
        self.is_numpy_compatible = True

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The intensities of black and of white in an image of this dtype."""
        return (0, self.max) if self.is_integer else (False, True) if self.is_bool else (0, 1)

    def _limits(self) -> Any:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no least or greatest value")
        return np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        """Whether `other` names this dtype."""
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


float16 = half = DType("float16", 19)
float32 = DType("float32", 1)
float64 = double = DType("float64", 2)
complex64 = DType("complex64", 8, float32)
complex128 = DType("complex128", 18, float64)
int8 = DType("int8", 6)
int16 = DType("int16", 5)
int32 = DType("int32", 3)
int64 = DType("int64", 9)
uint8 = DType("uint8", 4)
uint16 = DType("uint16", 17)
uint32 = DType("uint32", 22)
uint64 = DType("uint64", 23)
bool = DType("bool", 10)
string = DType("string", 7)

_ALL = (
    float16,
    float32,
    float64,
    complex64,
    complex128,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    bool,
    string,
)
NAMES = frozenset(dtype.name for dtype in _ALL)
_SPELLINGS: dict[Any, DType] = {
    **{spelling: dtype for dtype in _ALL for spelling in (dtype.name, dtype.as_datatype_enum, dtype.numpy)},
    **{"half": half, "float": float32, "double": double, float: float32, int: int64},
}


def as_dtype(type_value: Any) -> DType:
    """The DType that a name, a NumPy type or TensorFlow's enum stands for.

    >>> as_dtype("float"), as_dtype(np.int64)
    (tf.float32, tf.int64)
    """
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, (str, int, type, np.dtype)) and type_value in _SPELLINGS:
        return _SPELLINGS[type_value]
    if isinstance(type_value, (type, np.dtype)):
        numpy = np.dtype(type_value).newbyteorder("=")
        if numpy.kind in "SU":
            return string
        if numpy in _SPELLINGS:
            return _SPELLINGS[numpy]
    raise TypeError(f"{type_value!r} is not a supported dtype; choose from {', '.join(d.name for d in _ALL)}")


def has_fractions(dtype: DType) -> builtins.bool:
    """Whether numbers of this dtype are real or complex, and so can be differentiated."""
    return dtype.is_floating or dtype.is_complex


def to_array(value: Any, dtype: DType | None = None) -> np.ndarray:
    """A new array that holds `value`. Python's numbers become float32 and int32, and no fraction is dropped."""
    array = np.asarray(value)
    if array.dtype.kind == "O" and array.size and all(hasattr(item, "__index__") for item in array.flat):
        array = np.array([int(item) for item in array.flat]).reshape(array.shape)  # such as a shape's dimensions
    if array.dtype.kind in "OSU" or (dtype is string and not array.size):
        if dtype not in (None, string):
            raise TypeError(f"Expected {dtype.name}, but got {_abridged(value)}")
        return to_bytes_array(value)
    dtype = dtype or _inferred_dtype(value, array)
    from_python = not isinstance(value, (np.ndarray, np.generic))
    loses_meaning = array.dtype.kind == "f" and not has_fractions(dtype) and from_python and array.size > 0
    if loses_meaning or dtype is string or (array.dtype.kind == "c" and not dtype.is_complex):
        raise TypeError(f"Expected {dtype.name}, but got {_abridged(value)}")
    with np.errstate(over="ignore"):
        return copy_with_margin(array, dtype.numpy)


def to_bytes_array(value: Any) -> np.ndarray:
    """An object array of `bytes`. Going through NumPy's own string types would drop trailing zero bytes."""
    array = np.array(value, object, order="C")
    if set(map(type, array.flat)) <= {bytes}:
        return array
    for index, item in np.ndenumerate(array):
        if not isinstance(item, (str, bytes)):
            raise TypeError(f"Cannot make a tensor from {_abridged(item)}")
        array[index] = item.encode() if isinstance(item, str) else bytes(item)
    return array


def _inferred_dtype(value: Any, array: np.ndarray) -> DType:
    first = value
    while isinstance(first, (list, tuple)) and first:
        first = first[0]
    if not isinstance(first, (np.ndarray, np.generic)):
        if array.dtype == np.float64:
            return float32
        if array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
            return int32
    return as_dtype(array.dtype)


def _abridged(value: Any) -> str:
    text = repr(value)
    return f"{text if len(text) <= 60 else text[:57] + '...'} of type {type(value).__name__}"
