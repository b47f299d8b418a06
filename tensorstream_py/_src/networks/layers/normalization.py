"""Batch normalization with moving statistics."""

from dataclasses import dataclass
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape
from ...graph.sizes import normalize_axes
from ...ops.math.elementwise import cast
from ...ops.nn.statistics import unless_empty
from ...ops.state.updates import assign_sub
from ...ops.state.variables import Variable
from .. import initializers
from ..nn.normalization import moments, normalized_along, unbiased
from ._shared import Configured, by_phase, functional, known_size


@dataclass(eq=False, repr=False)
class BatchNormalization(Configured):
    """Normalize each channel along `axis` by the batch while training, and by moving averages otherwise.

    The averages move only when the ops in `GraphKeys.UPDATE_OPS` are run. As in TensorFlow, the moving variance of
    images is Bessel-corrected unless `fused` is False.
    """

    axis: Any = -1
    momentum: TensorLike = 0.99
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    beta_initializer: Any = initializers.zeros
    gamma_initializer: Any = initializers.ones
    moving_mean_initializer: Any = initializers.zeros
    moving_variance_initializer: Any = initializers.ones
    beta_regularizer: Any = None
    gamma_regularizer: Any = None
    beta_constraint: Any = None
    gamma_constraint: Any = None
    renorm: bool = False
    renorm_clipping: Any = None
    renorm_momentum: float = 0.99
    fused: bool | None = None
    trainable: bool = True
    virtual_batch_size: int | None = None
    adjustment: Any = None
    name: str | None = None

    def build(self, input_shape: Any) -> None:
        if self.renorm or self.virtual_batch_size or self.adjustment:
            raise NotImplementedError("batch_normalization does not support renorm, virtual_batch_size or adjustment")
        input_shape = TensorShape(input_shape)
        if input_shape.ndims is None:
            raise ValueError("batch_normalization needs to know the rank of its input")
        self._axes = normalize_axes(nest.flatten(self.axis), input_shape.ndims)
        sizes = {axis: known_size(input_shape, axis, "batch_normalization") for axis in self._axes}
        shape = list(sizes.values()) if len(sizes) == 1 else [sizes.get(axis, 1) for axis in range(input_shape.ndims)]
        self._corrects = self._is_fused(input_shape.ndims)
        if self.dtype is dtypes.float16:
            self.dtype = dtypes.float32  # an average in float16 would round its small steps away
        self._add_scale_and_shift(shape)
        self.moving_mean = self.add_weight("moving_mean", shape, None, self.moving_mean_initializer, trainable=False)
        self.moving_variance = self.add_weight(
            "moving_variance", shape, None, self.moving_variance_initializer, trainable=False
        )
        self.built = True

    def _add_scale_and_shift(self, shape: list[int]) -> None:
        self.gamma = self._add_as("gamma", "gamma", shape) if self.scale else None
        self.beta = self._add_as("beta", "beta", shape) if self.center else None

    def _is_fused(self, rank: int) -> bool:
        return self.fused is not False and rank == 4 and self._axes in ([1], [3])

    def call(self, inputs: Tensor, training: TensorLike = False) -> Tensor:
        wide = cast(inputs, self.dtype)
        others = [axis for axis in range(len(inputs.shape)) if axis not in self._axes]

        def of_the_batch() -> tuple[Tensor, Tensor, Tensor]:
            mean, variance = moments(wide, others, keepdims=len(self._axes) > 1)
            return mean, variance, unbiased(variance, inputs) if self._corrects else variance

        def remembered() -> tuple[Tensor, Tensor, Tensor]:
            return self.moving_mean, self.moving_variance, self.moving_variance

        mean, variance, estimate = by_phase(training, of_the_batch, remembered)
        if isinstance(training, Tensor) or training:
            self.add_update(
                [self._moved(self.moving_mean, mean, inputs), self._moved(self.moving_variance, estimate, inputs)]
            )
        axis = self._axes[0] if len(self._axes) == 1 else -1
        return cast(normalized_along(axis, wide, mean, variance, self.beta, self.gamma, self.epsilon), inputs.dtype)

    def _moved(self, average: Variable, value: Tensor, batch: Tensor) -> Tensor:
        return assign_sub(average, unless_empty(average - value, batch) * (1 - self.momentum), name="AssignMovingAvg")


batch_normalization = functional(
    BatchNormalization,
    "batch_normalization",
    last="training trainable name reuse renorm renorm_clipping renorm_momentum fused virtual_batch_size adjustment",
)
