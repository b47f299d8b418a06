"""The scalar functions that a `MAP` can apply, each defined by NumPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    """An entry of `FUNCTIONS`."""

    numpy: Callable[..., Any]
    arity: int
    kinds: str  # the NumPy dtype kinds that it takes
    gives_bool: bool = False


def _erf(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def _power(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A negative exponent of an integer counts as zero; the op that asks for one reports it."""
    return np.power(x, y if y.dtype.kind == "f" else np.maximum(y, 0))


def _hash(key: np.ndarray, counter: np.ndarray) -> np.ndarray:
    """Output number `counter` of the SplitMix64 generator whose state starts at `key`."""
    z = key + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


_REAL = ("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "floor", "ceil", "rint")
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

# Integers wrap on overflow. float16 rounds after every function. `cast` takes its target from the value's dtype,
# and is unspecified for floats that the target cannot hold.
FUNCTIONS: dict[str, Function] = {
    **{name: Function(getattr(np, name), 1, "f") for name in _REAL + _TRIGONOMETRIC},
    **{f"a{name}": Function(getattr(np, f"arc{name}"), 1, "f") for name in _TRIGONOMETRIC},
    "erf": Function(_erf, 1, "f"),
    "neg": Function(np.negative, 1, "fiu"),
    "abs": Function(np.abs, 1, "fiu"),
    "sign": Function(np.sign, 1, "fiu"),
    "add": Function(np.add, 2, "fiu"),
    "sub": Function(np.subtract, 2, "fiu"),
    "mul": Function(np.multiply, 2, "fiu"),
    "div": Function(np.divide, 2, "f"),
    "floor_div": Function(np.floor_divide, 2, "iu"),  # zero for a zero divisor
    "mod": Function(np.remainder, 2, "fiu"),  # has the divisor's sign; zero for an integer zero divisor
    "pow": Function(_power, 2, "fiu"),
    "atan2": Function(np.arctan2, 2, "f"),
    "max": Function(np.maximum, 2, "fiu"),  # NaN wins
    "min": Function(np.minimum, 2, "fiu"),
    "eq": Function(np.equal, 2, "fiub", gives_bool=True),
    "ne": Function(np.not_equal, 2, "fiub", gives_bool=True),
    "lt": Function(np.less, 2, "fiu", gives_bool=True),
    "le": Function(np.less_equal, 2, "fiu", gives_bool=True),
    "and": Function(np.logical_and, 2, "b"),
    "or": Function(np.logical_or, 2, "b"),
    "not": Function(np.logical_not, 1, "b"),
    "select": Function(np.where, 3, "fiub"),  # its first operand is a bool
    "cast": Function(np.asarray, 1, "fiub"),
    "hash": Function(_hash, 2, "u"),  # uint64 only
    "shift_right": Function(np.right_shift, 2, "u"),  # uint64 only, by less than 64
}


def _complex(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    """Not `real + 1j * imag`, in which an infinity would spoil the other part."""
    return np.stack([real, imag], -1).view(np.result_type(real, np.complex64))[..., 0]


# These are gone before a program reaches an evaluator.
OF_COMPLEX = {
    "complex": Function(_complex, 2, "f"),
    "real": Function(np.real, 1, "c"),
    "imag": Function(np.imag, 1, "c"),
}


def identity_of(function: str, dtype: np.dtype[Any]) -> Any:
    """The scalar of `dtype` that a reduction by `function` starts from, such as 0 for "add" and -inf for "max"."""
    if function in ("add", "or"):
        return dtype.type(0)
    if function in ("mul", "and"):
        return dtype.type(1)
    if dtype.kind == "f":
        return dtype.type(-np.inf if function == "max" else np.inf)
    return dtype.type(np.iinfo(dtype).min if function == "max" else np.iinfo(dtype).max)
