"""`nd.random`. The numbers are drawn at once, on the host, so every evaluator gets the same."""

from typing import Any

import numpy as np

from .creation import array
from .ndarray import NDArray

_generator: Any = None  # made when it is first needed, since importing numpy.random takes time


def seed(seed_state: int | None) -> None:
    """Make the draws of `nd.random` repeatable from here on."""
    global _generator
    _generator = np.random.default_rng(seed_state)


def _draw(method: str, first: Any, second: Any, shape: Any, dtype: Any) -> NDArray:
    """`shape` numbers for each element of the two parameters."""
    if _generator is None:
        seed(None)
    shape = () if shape is None else tuple(np.atleast_1d(shape).astype(int))
    first, second = (x.reshape(x.shape + (1,) * len(shape)) for x in np.broadcast_arrays(first, second))
    return array(getattr(_generator, method)(first, second, np.broadcast_shapes(first.shape, shape)), dtype=dtype)


def uniform(low: Any = 0, high: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None) -> NDArray:
    """Draws from a uniform distribution from `low` up to `high`."""
    return _draw("uniform", low, high, shape, dtype)


def normal(loc: Any = 0, scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None) -> NDArray:
    """Draws from a normal distribution of mean `loc` and standard deviation `scale`."""
    return _draw("normal", loc, scale, shape, dtype)


def randn(*shape: int, loc: float = 0, scale: float = 1, dtype: Any = None, ctx: Any = None) -> NDArray:
    """Like `normal`, with the sizes as separate arguments."""
    return _draw("normal", loc, scale, shape, dtype)


def randint(low: int, high: int, shape: Any = None, dtype: Any = "int32", ctx: Any = None) -> NDArray:
    """Random integers from `low` up to, but not including, `high`."""
    return _draw("integers", low, high, shape, dtype)
