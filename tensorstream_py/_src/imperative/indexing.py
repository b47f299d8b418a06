"""NumPy's indexing, and MXNet's reshaping, as expressions."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..graph import Tensor
from ..ops.arrays.gathering import gather
from ..ops.arrays.shaping import reshape
from .expressions import Expression, apply, known

Key = tuple[Any, ...]


def as_key(key: Any) -> Key:
    """An index for NumPy. MXNet keeps positions in float arrays, such as those that argmax gives."""
    entries = [
        entry.asnumpy() if hasattr(entry, "asnumpy") else entry for entry in (key if isinstance(key, tuple) else [key])
    ]
    return tuple(x.astype(np.int64) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x for x in entries)


def is_basic(key: Key) -> bool:
    return all(x is None or x is Ellipsis or type(x) is slice or np.issubdtype(type(x), np.integer) for x in key)


def index(x: Expression, key: Key) -> Expression:
    """`x[key]`, with at least one axis."""
    if is_basic(key):
        np.broadcast_to(0, x.type.shape)[key]  # for NumPy's IndexError, which also ends a `for` loop
        return apply(_slice, [x], *[(e.start, e.stop, e.step) if isinstance(e, slice) else e for e in key])
    positions = np.arange(math.prod(x.type.shape)).reshape(x.type.shape)[key]
    return apply(_elements_at, [x, known(np.atleast_1d(positions))])


def _slice(x: Tensor, *entries: Any) -> Tensor:
    return with_an_axis(x[tuple(slice(*entry) if isinstance(entry, tuple) else entry for entry in entries)])


def _elements_at(x: Tensor, positions: Tensor) -> Tensor:
    return gather(reshape(x, [-1]), positions)


def with_an_axis(x: Tensor) -> Tensor:
    """MXNet has no arrays of rank 0."""
    return x if x.shape.ndims else reshape(x, [1])


def resolve_shape(old: Sequence[int], codes: Sequence[int]) -> tuple[int, ...]:
    """The shape that MXNet's codes describe, with a -1 left in for the size that follows from the others.

    0 keeps a size, -2 keeps all that remain, -3 merges two, and -4 splits one into the two codes after it.

    >>> resolve_shape((2, 3, 4, 6), (0, -3, -4, 2, -1))
    (2, 12, 2, 3)
    """
    sizes, remaining, new = iter(old), map(operator.index, codes), list[int]()
    try:
        for code in remaining:
            if code == 0:
                new.append(next(sizes))
            elif code == -2:
                new += sizes
            elif code == -3:
                new.append(next(sizes) * next(sizes))
            elif code == -4:
                new += np.broadcast_to(0, next(sizes)).reshape(next(remaining), next(remaining)).shape
            else:
                next(sizes, None)
                new.append(code)
    except StopIteration:
        raise ValueError(f"The codes {tuple(codes)} need more axes than the shape {tuple(old)} has") from None
    return tuple(new)
