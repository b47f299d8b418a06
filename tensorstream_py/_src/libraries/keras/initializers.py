"""Keras' initializers: those of `tf.initializers`, three of them with narrower defaults."""

from typing import Any

from ...base import dtypes
from ...networks import initializers as plain
from .settings import look_up


class RandomNormal(plain.RandomNormal):
    """A normal distribution, by default of deviation 0.05."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32):
        super().__init__(mean, stddev, seed, dtype)


class TruncatedNormal(RandomNormal, plain.TruncatedNormal):
    """`RandomNormal` without the values that lie over two deviations from the mean."""


class RandomUniform(plain.RandomUniform):
    """A uniform distribution, by default from -0.05 up to 0.05."""

    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32):
        super().__init__(minval, maxval, seed, dtype)


normal = random_normal = RandomNormal
uniform = random_uniform = RandomUniform
truncated_normal = TruncatedNormal

_KINDS = [RandomNormal, TruncatedNormal, RandomUniform, plain.Zeros, plain.Ones, plain.Constant, plain.Identity]
_KINDS += [plain.Orthogonal, plain.VarianceScaling, plain.GlorotNormal, plain.GlorotUniform, plain.HeNormal]
_KINDS += [plain.HeUniform, plain.LecunNormal, plain.LecunUniform]
_SHORT_NAMES = {"normal": RandomNormal, "uniform": RandomUniform, "zero": plain.Zeros, "one": plain.Ones}


def get(identifier: Any) -> Any:
    """The initializer of this name, with its defaults. An initializer stands for itself."""
    found = look_up(identifier, {kind.__name__: kind for kind in _KINDS} | _SHORT_NAMES, "initializer")
    return found() if isinstance(found, type) else found
