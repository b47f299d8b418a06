"""Calling Python from a graph."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, errors
from ...graph import OpType, ShapeError, TensorLike, TensorType

_REPORTED_AS: dict[Any, type[errors.OpError]] = {
    (ValueError, TypeError): errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}


def py_func(
    func: Callable[..., Any], inp: Sequence[TensorLike], Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """Call `func` with the arrays of `inp` in each run. It returns an array of dtype `Tout`, or one for each of a list.

    The results have no static shape and no gradient. Without any dtypes, the op itself is returned.
    """
    if not callable(func):
        raise ValueError(f"py_func needs a function, but got {func!r}")
    if not isinstance(inp, (list, tuple)):
        raise TypeError(f"py_func needs a list of inputs, but got {inp!r}")
    is_list = Tout is None or isinstance(Tout, (list, tuple))
    op = PY_FUNC.build(*inp, func=func, Tout=tuple(map(dtypes.as_dtype, Tout or () if is_list else [Tout])), name=name)
    return (list(op.outputs) or op) if is_list else op.outputs[0]


def numpy_function(func: Callable[..., Any], inp: Sequence[TensorLike], Tout: Any, name: str | None = None) -> Any:
    """`py_func` under its newer name: an op that calls `func` on NumPy arrays."""
    return py_func(func, inp, Tout, name=name)


def _py_func_type(*inputs: TensorType, func: Any, Tout: Sequence[dtypes.DType]) -> list[TensorType]:
    return [TensorType(dtype, None) for dtype in Tout]


def _call(*arrays: np.ndarray, func: Callable[..., Any], Tout: Sequence[dtypes.DType]) -> list[np.ndarray]:
    try:
        returned = func(*(array.copy()[()] for array in arrays))
    except Exception as error:
        raise as_op_error(error) from error
    results = [] if returned is None else list(returned) if isinstance(returned, (list, tuple)) else [returned]
    if len(results) != len(Tout):
        raise ShapeError(f"needs {len(Tout)} results from its function, but got {len(results)}")
    return list(map(_as_result, results, Tout))


def as_op_error(error: Exception) -> errors.OpError:
    """What a run raises when a user's function has raised `error`."""
    reported = next(reported for kinds, reported in _REPORTED_AS.items() if isinstance(error, kinds))
    return reported(None, None, "".join(traceback.format_exception_only(error)).strip())


def _as_result(result: Any, dtype: dtypes.DType) -> np.ndarray:
    array = np.asarray(result)
    if dtype is dtypes.string and array.dtype.kind in "OSU":
        try:
            return dtypes.to_bytes_array(result)
        except TypeError as error:
            raise ShapeError(f"needs strings from its function. {error}") from None
    if array.dtype != dtype.numpy:
        raise ShapeError(f"needs {dtype.name} from its function, but got {array.dtype}; use astype")
    return array


PY_FUNC = OpType("PyFunc", _py_func_type, host=_call, differentiable=False)
