"""Which elements of a value's arguments have a say in some of its own elements."""

from collections.abc import Sequence

import numpy as np

from ..meaning import compute
from ..value import Primitive, Value

Mask = np.ndarray | np.bool


def influences(value: Value, wanted: np.ndarray, args: Sequence[np.ndarray]) -> list[Mask]:
    """For each of `args`, a mask that broadcasts to it and holds all that the `wanted` elements of `value` depend on.

    The masks leave out exactly what a `select` did not choose, and what a slice or a gather passed over.
    """
    attr = value.attr
    match value.primitive:
        case Primitive.MAP:
            return [wanted & matters for matters in _operands_that_matter(value, args)]
        case Primitive.RESHAPE | Primitive.TRANSPOSE | Primitive.BROADCAST | Primitive.SLICE | Primitive.CONCAT:
            return _sources(value, wanted, args)
        case Primitive.GATHER:
            return [*_sources(value, wanted, args[:1], args[1]), wanted.any()]
        case Primitive.REDUCE | Primitive.ARG_REDUCE:
            return [np.expand_dims(wanted, attr[1])]
        case Primitive.SCAN:
            return [np.flip(np.logical_or.accumulate(np.flip(wanted, attr[1]), attr[1]), attr[1])]
        case Primitive.ARGSORT:
            return [wanted.any(-1, keepdims=True)]
        case Primitive.DOT:
            a_free, b_free = attr.free_axes(args[0].ndim, args[1].ndim)
            b_start = wanted.ndim - len(b_free)
            a_lines = wanted.any(tuple(range(b_start, wanted.ndim)))
            b_lines = wanted.any(tuple(range(b_start - len(a_free), b_start)))
            return [
                _along(a_lines, attr.a_batch + a_free, attr.a_summed),
                _along(b_lines, attr.b_batch + b_free, attr.b_summed),
            ]
        case Primitive.SCATTER:
            base, indices, _ = args
            survives = wanted.copy()
            if attr == "set":
                survives[indices[(indices >= 0) & (indices < len(base))]] = False
            return [survives, wanted.any(), wanted.take(indices.astype(np.intp), 0, mode="clip")]
        case Primitive.WINDOWS:
            adjoint = Value(Primitive.OVERLAP_ADD, (value,), attr[0], wanted.dtype, args[0].shape)
            return [compute(adjoint, [wanted])]
        case Primitive.OVERLAP_ADD:
            adjoint = Value(Primitive.WINDOWS, (value,), (attr, False), wanted.dtype, args[0].shape)
            return [compute(adjoint, [wanted])]
    return []


def _operands_that_matter(value: Value, args: Sequence[np.ndarray]) -> Sequence[np.ndarray | bool]:
    match value.attr:
        case "select":
            condition, if_true, if_false = args
            return [if_true != if_false, condition, ~condition]
        case "and":  # each operand matters where the other has not settled the result
            return [args[1], args[0]]
        case "or":
            return [~args[1], ~args[0]]
        case "eq" | "ne" | "lt" if _tests_finiteness(*value.args):
            return [False, False]
    return [True] * len(args)


def _tests_finiteness(x: Value, y: Value) -> bool:
    """Such a test is how a script steers clear of a bad value, so it does not count as using it."""
    return x is y or (y.is_uniform and y.dtype.kind == "f" and bool(np.isinf(y.attr.array)))


def _sources(value: Value, wanted: np.ndarray, moved: Sequence[np.ndarray], *others: np.ndarray) -> list[Mask]:
    """For a primitive that only moves elements: move their numbers instead, from 1 up, and see which arrive."""
    ends = np.cumsum([1, *(array.size for array in moved)])
    numbers = [np.arange(start, start + array.size).reshape(array.shape) for start, array in zip(ends, moved)]
    on_numbers = Value(value.primitive, value.args, value.attr, np.dtype(np.int64), value.shape)
    arrived = np.zeros(ends[-1], bool)
    arrived[compute(on_numbers, [*numbers, *others])[wanted]] = True
    return [arrived[each] for each in numbers]


def _along(lines: Mask, axes: tuple[int, ...], summed: tuple[int, ...]) -> np.ndarray:
    """`lines`, whose axes are the operand's `axes`, laid out like the operand."""
    return np.reshape(lines, np.shape(lines) + (1,) * len(summed)).transpose(np.argsort(axes + summed))
