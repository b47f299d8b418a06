"""NumPy as it was up to 1.18."""

import ctypes
import functools
import gc
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...runtime.fetches import Fetches
from .callers import is_called_by_script

_REMOVED_NAMES = {
    **{builtin.__name__: builtin for builtin in (float, int, complex, object, str)},
    **{"float_": np.float64, "complex_": np.complex128, "string_": np.bytes_, "unicode_": np.str_, "unicode": str},
    **{"bool8": np.bool_, "int0": np.intp, "longfloat": np.longdouble},
    **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], np.inf),
    **{"NINF": -np.inf, "NaN": np.nan, "NAN": np.nan, "math": math},
    **{"product": np.prod, "cumproduct": np.cumprod, "alltrue": np.all, "sometrue": np.any, "round_": np.round},
    **{"mat": np.asmatrix, "trapz": np.trapezoid, "row_stack": np.vstack, "alen": len},
    "VisibleDeprecationWarning": np.exceptions.VisibleDeprecationWarning,
    "asscalar": lambda array: array.item(),
    "asfarray": lambda a, dtype=float: np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float),
    "in1d": lambda ar1, ar2, assume_unique=False, invert=False: np.isin(ar1, ar2, assume_unique, invert).ravel(),
    "msort": lambda a: np.sort(a, axis=0),
}


def _itemset(array: np.ndarray, *where_and_value: Any) -> None:
    *where, value = where_and_value
    index = where[0] if len(where) == 1 else tuple(where) or 0
    (array if isinstance(index, tuple) else array.flat)[index] = value


_REMOVED_METHODS = {
    "tostring": np.ndarray.tobytes,
    "itemset": _itemset,
    "ptp": lambda array, *args, **keywords: np.ptp(np.asarray(array), *args, **keywords),
    "newbyteorder": lambda array, order="S": array.view(array.dtype.newbyteorder(order)),
}


class _Casts:
    """`np.cast[dtype]` is the function that converts to that dtype."""

    def __getitem__(self, dtype: Any) -> Callable[[Any], np.ndarray]:
        return lambda x: np.asarray(x).astype(dtype)


class SingleElement(np.ndarray):
    """An array of one element that passes for a number, as in `"%f" % session.run(variable_of_shape_1)`."""

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from it stays like it only while it has one element."""
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain.view(SingleElement) if plain.size == 1 else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def _lenient(convert: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """`copy=False` meant "only if need be", and rows of unequal lengths made an array of objects."""

    @functools.wraps(convert)
    def lenient(*args: Any, **keywords: Any) -> np.ndarray:
        try:
            return convert(*args, **keywords)
        except ValueError as error:
            if not is_called_by_script():
                raise
            if "avoid copy" in str(error):
                return convert(*args, **{**keywords, "copy": None})
            if "inhomogeneous" in str(error) and len(args) == 1 and keywords.get("dtype") is None:
                return _ragged(args[0])
            raise

    return lenient


def _ragged(rows: Any) -> np.ndarray:
    try:
        return np.array(rows, object)
    except ValueError:  # arrays that agree in their first size alone
        return np.fromiter(rows, object)


def _with_newshape(reshape: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    @functools.wraps(reshape)
    def with_old_keyword(*args: Any, newshape: Any = None, **keywords: Any) -> Any:
        return reshape(*args, **keywords) if newshape is None else reshape(*args, newshape, **keywords)

    return with_old_keyword


def _with_binary_mode(fromstring: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    @functools.wraps(fromstring)
    def of_text_or_bytes(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
        if sep:
            return fromstring(string, dtype, count, sep=sep)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    return of_text_or_bytes


def _with_any_count(linspace: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(linspace)
    def counting_by_floats(start: Any, stop: Any, num: Any = 50, *args: Any, **keywords: Any) -> Any:
        return linspace(start, stop, int(num) if isinstance(num, float) else num, *args, **keywords)

    return counting_by_floats


def _passing_for_a_number(searchsorted: Callable[..., Any]) -> Callable[..., Any]:
    """Language models draw a word by `int(np.searchsorted(cumulative, np.random.rand(1)))`."""

    @functools.wraps(searchsorted)
    def lenient(*args: Any, **keywords: Any) -> Any:
        places = searchsorted(*args, **keywords)
        is_single = type(places) is np.ndarray and places.size == 1 and is_called_by_script()
        return places.view(SingleElement) if is_single else places

    return lenient


_WRAPPERS = {
    "searchsorted": _passing_for_a_number,
    **dict.fromkeys(["array", "asarray"], _lenient),
    "reshape": _with_newshape,
    "fromstring": _with_binary_mode,
    "linspace": _with_any_count,
}


def restore() -> None:
    names = vars(np)
    names.update({name: value for name, value in {**_REMOVED_NAMES, "cast": _Casts()}.items() if name not in names})
    names.update({name: wrap(names[name]) for name, wrap in _WRAPPERS.items()})
    _restore_methods()
    Fetches.single_element_type = SingleElement


def _restore_methods() -> None:
    """A type that is written in C refuses `setattr`, so they go into the dict behind its read-only view."""
    (members,) = gc.get_referents(vars(np.ndarray))
    members.update(_REMOVED_METHODS)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ndarray))
