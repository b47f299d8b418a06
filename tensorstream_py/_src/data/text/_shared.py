"""Defining the ops that Python computes, one string at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import OpType, ShapeError, TensorType, Unknown
from ...ops._shared import FIRST


def on_strings(name: str, infer: Callable[..., Any], host: Callable[..., Any], strings: slice = FIRST) -> OpType:
    return OpType(name, infer, host=host, alike=strings, kinds="O", differentiable=False)


def for_each_string(name: str, function: Callable[..., Any], dtype: dtypes.DType = dtypes.string) -> OpType:
    """The op that gives `function(string, **attrs)` for each element. The attribute `out_type` replaces `dtype`."""

    def infer(input: TensorType, **attrs: Any) -> TensorType:
        return TensorType(attrs.get("out_type", dtype), input.shape)

    def host(strings: np.ndarray, **attrs: Any) -> list[np.ndarray]:
        return [
            array_of((function(each, **attrs) for each in strings.flat), attrs.get("out_type", dtype), strings.shape)
        ]

    return on_strings(name, infer, host)


def array_of(values: Iterable[Any], dtype: dtypes.DType, shape: Sequence[int] = (-1,)) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.fromiter(values, dtype.numpy).reshape(shape)


def sparse_types(dtype: dtypes.DType, rank: int) -> list[TensorType]:
    count = Unknown()
    return [TensorType(dtypes.int64, [count, rank]), TensorType(dtype, [count]), TensorType(dtypes.int64, [rank])]


def ragged_as_sparse(rows: Sequence[Sequence[Any]], dtype: dtypes.DType) -> list[np.ndarray]:
    """The components of the sparse matrix that has `rows`, each from its left edge."""
    lengths = np.array([len(row) for row in rows], np.int64)
    row_numbers = np.repeat(np.arange(len(rows)), lengths)
    columns = np.arange(len(row_numbers)) - (np.cumsum(lengths) - lengths)[row_numbers]
    values = array_of((value for row in rows for value in row), dtype)
    return [np.column_stack([row_numbers, columns]), values, np.array([len(rows), lengths.max(initial=0)])]


def to_number(text: bytes, out_type: dtypes.DType) -> float:
    """Raises `ShapeError` unless `text` is a number that `out_type` can hold."""
    try:
        if b"_" not in text:  # which Python would take for a separator
            number = float(text) if out_type.is_floating else int(text)
            if out_type.is_floating or out_type.min <= number <= out_type.max:
                return number
    except ValueError:
        pass
    raise ShapeError(f"needs a number of dtype {out_type.name}, but got {shown(text)}")


def shown(text: bytes) -> str:
    return repr(text[:80].decode(errors="replace")) + ("..." if len(text) > 80 else "")
