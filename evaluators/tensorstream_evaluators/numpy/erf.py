"""The error function, which NumPy lacks: a short Taylor series about the nearest point of a fine grid."""

import functools
import math
from typing import Any

import numpy as np

_POINTS_PER_UNIT = 256  # a power of two, so that the distance to a point is exact
_END = 6  # from here on, erf rounds to 1


def erf(x: np.ndarray) -> np.ndarray:
    x = np.asarray(x, np.promote_types(x.dtype, np.float32))
    position = np.minimum(np.abs(x), _END) * _POINTS_PER_UNIT
    nearest = np.rint(position)
    distance, index = position - nearest, nearest.astype(np.intp)
    highest, *others = _coefficients(x.dtype)[::-1]
    total = highest.take(index, mode="clip")  # a NaN has any index, and spreads through `distance`
    for coefficients in others:
        total *= distance
        total += coefficients.take(index, mode="clip")
    return np.copysign(total, x)


@functools.cache
def _coefficients(dtype: np.dtype[Any]) -> np.ndarray:
    """Row n has the n-th Taylor coefficient at each point, with distances counted in steps of the grid."""
    x = np.arange(_END * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    derivatives = [np.array([math.erf(point) for point in x]), 2 / math.sqrt(math.pi) * np.exp(-x * x)]
    for n in range(2, 4 if dtype == np.float32 else 7):  # by differentiating y'' = -2 x y'
        derivatives.append(-2 * x * derivatives[n - 1] - 2 * (n - 2) * derivatives[n - 2])
    return np.array([row / (math.factorial(n) * _POINTS_PER_UNIT**n) for n, row in enumerate(derivatives)], dtype)
