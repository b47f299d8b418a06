"""Statements for `MAP`: ufuncs that write into buffers, and Python's operators on scalars."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorstream_py.ir import FUNCTIONS, magnitude, same_shape

from . import routines
from .erf import erf
from .listing import Listing
from .views import Result, Scalar, View

_OPERATORS = {
    "neg": "-{}",
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "eq": "{} == {}",
    "ne": "{} != {}",
    "lt": "{} < {}",
    "le": "{} <= {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "not": "~{}",
    "select": "{1} if {0} else {2}",
}
_LEAST_BRANCHLESS = 512  # elements; below this, one call of `where` beats three passes


def on_scalars(listing: Listing, function: str, args: Sequence[Any], dtype: np.dtype[Any]) -> Scalar:
    if function in _OPERATORS:
        return listing.let(dtype, _OPERATORS[function], *args)
    if function == "pow" and dtype.kind == "f":
        return listing.let(dtype, "{} ** {}", *args)
    if function == "cast":
        return listing.let(dtype, "{}.astype({})", *args, dtype)
    call = f"{{}}({', '.join(['{}'] * len(args))})"
    numpy = _ufunc(function, dtype) or FUNCTIONS[function].numpy
    return listing.let(dtype, call if isinstance(numpy, np.ufunc) else f"{call}[()]", numpy, *args)


def on_arrays(listing: Listing, function: str, args: Sequence[View], result: Result) -> View:
    if all(arg.repeats for arg in args):
        # Along an axis where every operand repeats, so does the result.
        shape = tuple(map(max, zip(*(arg.unbroadcast().shape for arg in args))))
        if shape != result.shape:
            args = [arg.restrided(shape, arg.strides) for arg in args]
            out = listing.empty(shape, result.dtype, result.order())
            apply(listing, function, args, out)
            return out.broadcast(result.shape)
    out = listing.empty(result.shape, result.dtype, result.order(_common_order(args)))
    apply(listing, function, args, out)
    return out


def apply(listing: Listing, function: str, args: Sequence[View], out: View) -> None:
    """Write `function` of `args` to `out`."""
    if any(any(arg.strides) and not same_shape(arg.strides, out.strides) for arg in args):
        # Where layouts disagree NumPy runs along the last axis, which is to be the result's innermost.
        order = out.in_memory_order()
        args, out = [arg.transposed(order) for arg in args], out.transposed(order)
    args = [arg if any(arg.strides) else arg.transposed(()) for arg in args]
    if function == "mul" and args[0].is_same(args[1]):
        listing.call(np.square, args[0], out, elementwise=True)
    elif function in ("max", "min"):  # these refuse an `out` without its name
        listing.emit("{}({}, {}, out={})", FUNCTIONS[function].numpy, *args, out, elementwise=True)
    elif ufunc := _ufunc(function, out.dtype):
        listing.call(ufunc, *args, out, elementwise=True)
    elif function == "cast":
        listing.assign(out, args[0])
    elif function == "select" and not args[0].shape:
        listing.emit("{3}[...] = {1} if {0} else {2}", *args, out)
    elif function == "select" and magnitude(out.size) >= _LEAST_BRANCHLESS:
        _select(listing, args[0], args[1], args[2], out)
    else:
        listing.call(routines.store, erf if function == "erf" else FUNCTIONS[function].numpy, *args, out)


def _ufunc(function: str, dtype: np.dtype[Any]) -> np.ufunc | None:
    numpy = np.power if function == "pow" and dtype.kind == "f" else FUNCTIONS[function].numpy
    return numpy if isinstance(numpy, np.ufunc) else None


def _common_order(args: Sequence[View]) -> list[int] | None:
    """The layout of an operand that is stored in full; None for C order, which wins where they differ."""
    full = [arg for arg in args if not arg.repeats]
    return None if not full or any(arg.is_c_contiguous for arg in full) else full[0].in_memory_order()


def _select(listing: Listing, condition: View, if_true: View, if_false: View, out: View) -> None:
    """Pick by arithmetic on the bits: `where` mispredicts a branch for every other element of a mask like relu's."""
    picked, other, bits = if_true.as_integers(), if_false.as_integers(), out.as_integers()
    if (contents := if_false.buffer.contents) is not None and contents.ndim == 0 and not any(contents.tobytes()):
        listing.call(np.multiply, picked, condition, bits, elementwise=True)
    else:
        listing.call(np.bitwise_xor, picked, other, bits, elementwise=True)
        listing.call(np.multiply, bits, condition, bits)
        listing.call(np.bitwise_xor, bits, other, bits)
