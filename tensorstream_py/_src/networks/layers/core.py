"""Dense layers, dropout and flattening."""

import math
from dataclasses import dataclass
from typing import Any

from ...graph import Tensor, TensorLike, TensorShape
from ...ops.arrays.shaping import reshape, shape, transpose
from ...ops.core.basics import identity
from ...ops.math.products import matmul
from ...ops.math.reductions import reduce_prod
from .. import initializers
from ..nn import activations
from ._shared import Affine, Configured, axis_letters, by_phase, functional, known_size


@dataclass(eq=False, repr=False)
class Dense(Affine):
    """`activation(inputs @ kernel + bias)`, along the last axis."""

    units: int
    activation: Any = None
    use_bias: bool = True
    kernel_initializer: Any = None
    bias_initializer: Any = initializers.zeros
    kernel_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    kernel_constraint: Any = None
    bias_constraint: Any = None
    trainable: bool = True
    name: str | None = None

    def build(self, input_shape: Any) -> None:
        width = known_size(TensorShape(input_shape).with_rank_at_least(2), -1, "dense")
        self._add_weights([width, int(self.units)], int(self.units))
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        return self._finish(matmul(inputs, self.kernel))


dense = functional(Dense, "dense")


@dataclass(eq=False, repr=False)
class Dropout(Configured):
    """`tf.nn.dropout` while training, and nothing otherwise."""

    rate: TensorLike = 0.5
    noise_shape: TensorLike = None
    seed: int | None = None
    name: str | None = None

    def call(self, inputs: Tensor, training: TensorLike = False) -> Tensor:
        return by_phase(
            training,
            lambda: activations.dropout(inputs, None, self.noise_shape, self.seed, rate=self.rate),
            lambda: identity(inputs),
        )


def dropout(
    inputs: TensorLike,
    rate: TensorLike = 0.5,
    noise_shape: TensorLike = None,
    seed: int | None = None,
    training: TensorLike = False,
    name: str | None = None,
) -> Tensor:
    """Drop a fraction `rate` of the elements if `training`, which may be a tensor."""
    return Dropout(rate, noise_shape, seed, name=name)(inputs, training=training)


@dataclass(eq=False, repr=False)
class Flatten(Configured):
    """One row for each example. Channels that come first are moved last, so that both formats give the same rows."""

    data_format: str | None = None
    name: str | None = None

    def call(self, inputs: Tensor) -> Tensor:
        if axis_letters(self.data_format, 1) == "NCW" and len(inputs.shape) > 2:
            inputs = transpose(inputs, [0, *range(2, len(inputs.shape)), 1])
        example = inputs.shape[1:]
        width = math.prod(example.as_list()) if example.is_fully_defined() else reduce_prod(shape(inputs)[1:])
        return reshape(inputs, [shape(inputs)[0], width])


def flatten(inputs: TensorLike, name: str | None = None, data_format: str = "channels_last") -> Tensor:
    """Reshape to one row for each example."""
    return Flatten(data_format, name=name)(inputs)
