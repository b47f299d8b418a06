"""`tf.initializers`: each makes a variable's first value from its shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.configs import config_of
from ..graph import OpType, Tensor, TensorShape, constant as constant_op
from ..ops._shared import same_type
from ..ops.arrays import creation
from ..ops.arrays.shaping import reshape
from ..ops.math import random
from ..ops.state import variable_lists

TRUNCATED_STDDEV = 0.87962566103423978  # of a standard normal that is cut off at two deviations


class Initializer:
    """Called with a shape and a dtype, it gives a tensor."""

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        sizes = shape if isinstance(shape, Tensor) else TensorShape(shape).as_list()
        return self._make(sizes, dtypes.as_dtype(dtype or self.dtype))

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `from_config` makes a like initializer."""
        return config_of(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Initializer":
        """A new initializer with the arguments that `get_config` gave."""
        return cls(**config)

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class Zeros(Initializer):
    """Every element is 0."""

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    """Every element is 1."""

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return creation.ones(shape, dtype)


class Constant(Initializer):
    """The elements of `value` in row order. If there are too few, the last one repeats."""

    def __init__(self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
            raise TypeError(f"constant_initializer needs numbers, but got {value!r}; pass a tensor as `initializer`")
        super().__init__(dtype)
        self.value, self.verify_shape = value, verify_shape

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return constant_op(self.value, dtype, shape, verify_shape=self.verify_shape)


class RandomUniform(Initializer):
    """A uniform distribution from `minval` up to `maxval`, which for floats is 1 by default."""

    def __init__(self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = dtypes.float32):
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return random.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(Initializer):
    """A normal distribution."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32):
        super().__init__(dtype)
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return random.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(RandomNormal):
    """A normal distribution without the values that lie over two deviations from the mean."""

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class VarianceScaling(Initializer):
    """Random weights of variance `scale / n`, where `mode` says whether n counts inputs, outputs or their mean."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(dtype)
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution.lower(), seed
        if scale <= 0:
            raise ValueError(f"scale must be positive, but got {scale}")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be 'fan_in', 'fan_out' or 'fan_avg', but got {mode!r}")
        if self.distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(
                f"distribution must be 'uniform', 'truncated_normal' or 'untruncated_normal', but got {distribution!r}"
            )

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        fan_in, fan_out = _fans(shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(fan, 1))
        if self.distribution == "uniform":
            return random.random_uniform(shape, -math.sqrt(3) * stddev, math.sqrt(3) * stddev, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.random_normal(shape, 0.0, stddev, dtype, self.seed)
        return random.truncated_normal(shape, 0.0, stddev / TRUNCATED_STDDEV, dtype, self.seed)


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs feed an output, and the reverse, for weights of shape [*window, inputs, outputs]."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    return math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]


class GlorotUniform(VarianceScaling):
    """A uniform distribution of variance `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class GlorotNormal(VarianceScaling):
    """A truncated normal distribution of variance `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


class HeUniform(VarianceScaling):
    """A uniform distribution of variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(2.0, "fan_in", "uniform", seed, dtype)


class HeNormal(VarianceScaling):
    """A truncated normal distribution of variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(2.0, "fan_in", "truncated_normal", seed, dtype)


class LecunUniform(VarianceScaling):
    """A uniform distribution of variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_in", "uniform", seed, dtype)


class LecunNormal(VarianceScaling):
    """A truncated normal distribution of variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_in", "truncated_normal", seed, dtype)


class UniformUnitScaling(Initializer):
    """A uniform distribution around 0 of variance `factor**2 / n`, where n inputs feed each output."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.factor, self.seed = factor, seed

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        limit = self.factor * math.sqrt(3 / max(math.prod(shape[:-1]), 1))
        return random.random_uniform(shape, -limit, limit, dtype, self.seed)


class Identity(Initializer):
    """`gain` times an identity matrix."""

    def __init__(self, gain: float = 1.0, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.gain = gain

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        if len(shape) != 2:
            raise ValueError(f"The identity initializer needs the shape of a matrix, but got {shape}")
        return constant_op(self.gain * np.eye(*shape), dtype)


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal columns, or rows if it is wide. The last axis is its columns."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.gain, self.seed = gain, seed

    def _make(self, shape: Any, dtype: dtypes.DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"The orthogonal initializer needs a shape of rank 2 or more, but got {shape}")
        noise = random.random_normal([math.prod(shape[:-1]), shape[-1]], dtype=dtype, seed=self.seed)
        return self.gain * reshape(ORTHONORMALIZE(noise), shape)


def _orthonormalized(matrix: np.ndarray) -> np.ndarray:
    if matrix.shape[0] < matrix.shape[1]:
        return _orthonormalized(matrix.T).T
    q, r = np.linalg.qr(matrix.astype(np.float64))
    return (q * np.sign(np.diag(r))).astype(matrix.dtype)  # without the signs, it would not be uniformly distributed


ORTHONORMALIZE = OpType("Orthonormalize", same_type, host=lambda noise: [_orthonormalized(noise)], differentiable=False)

zeros, ones, constant, identity, orthogonal = Zeros, Ones, Constant, Identity, Orthogonal
random_uniform, random_normal, truncated_normal = RandomUniform, RandomNormal, TruncatedNormal
variance_scaling, uniform_unit_scaling = VarianceScaling, UniformUnitScaling
glorot_uniform, glorot_normal = GlorotUniform, GlorotNormal
he_uniform, he_normal = HeUniform, HeNormal
lecun_uniform, lecun_normal = LecunUniform, LecunNormal

variables = variable_lists.variables_initializer
global_variables = variable_lists.global_variables_initializer
local_variables = variable_lists.local_variables_initializer
