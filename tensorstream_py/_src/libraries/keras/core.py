"""Layers that work on each element, or on the last axis."""

from collections.abc import Callable
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape
from ...graph.sizes import normalize_axes
from ...networks.layers._shared import by_phase, known_size
from ...networks.nn.activations import leaky_relu, relu, softmax
from ...networks.nn.embeddings import embedding_lookup
from ...networks.nn.normalization import batch_normalization, moments
from ...ops.arrays.shaping import expand_dims, reshape, shape
from ...ops.math.elementwise import cast
from ...ops.math.logic import not_equal
from ...ops.math.random import random_normal
from ...ops.math.reductions import reduce_any
from . import activations, regularizers, settings
from .adapted import phase
from .layer import Layer, accepts


class Activation(Layer):
    """Apply an activation, which may be given by name."""

    supports_masking = True

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(Activation):
    """`activations.relu` as a layer."""

    def __init__(self, max_value: float | None = None, negative_slope: float = 0, threshold: float = 0, **kwargs: Any):
        if negative_slope < 0 or (max_value or 0) < 0:
            raise ValueError(f"ReLU needs no negative max_value or slope, but got {max_value} and {negative_slope}")
        super().__init__(lambda x: activations.relu(x, negative_slope, max_value, threshold), **kwargs)


class LeakyReLU(Activation):
    """The inputs where they are positive, and `alpha` times them elsewhere."""

    def __init__(self, alpha: float = 0.3, **kwargs: Any) -> None:
        super().__init__(lambda x: leaky_relu(x, alpha), **kwargs)
        self.alpha = alpha


class ELU(Activation):
    """`activations.elu` as a layer."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(lambda x: activations.elu(x, alpha), **kwargs)
        self.alpha = alpha


class ThresholdedReLU(Activation):
    """The inputs where they exceed `theta`, and zero elsewhere."""

    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(lambda x: activations.relu(x, threshold=theta), **kwargs)


class Softmax(Activation):
    """`tf.nn.softmax` as a layer."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(lambda x: softmax(x, axis), **kwargs)


class ActivityRegularization(Activation):
    """Add a penalty on the inputs to `losses`, and hand them on."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(None, activity_regularizer=regularizers.L1L2(l1, l2), **kwargs)


class PReLU(Layer):
    """A `LeakyReLU` that learns its slopes: one for each element of an example, but one along `shared_axes`."""

    supports_masking = True

    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._settings = alpha_initializer, alpha_regularizer, True, alpha_constraint
        self.shared_axes = nest.flatten(shared_axes or [])

    def build(self, input_shape: Any) -> None:
        sizes = [1 if axis in self.shared_axes else size for axis, size in enumerate(TensorShape(input_shape))]
        self.alpha = self.add_weight("alpha", sizes[1:], None, *self._settings)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        return relu(inputs) - self.alpha * relu(-inputs)


class Lambda(Layer):
    """`function(inputs, **arguments)` as a layer. `output_shape` is not needed, since the graph infers it."""

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.arguments, self.mask = function, arguments or {}, mask

    def call(self, inputs: Any, mask: Any = None, training: TensorLike = None) -> Any:
        context = {"mask": mask, "training": training}
        wanted = {name: value for name, value in context.items() if accepts(self.function, name)}
        return self.function(inputs, **wanted | self.arguments)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask


class Masking(Layer):
    """Mark as padding, and zero, the steps whose features all equal `mask_value`."""

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def compute_mask(self, inputs: Tensor, mask: Any = None) -> Tensor:
        return reduce_any(not_equal(inputs, self.mask_value), -1)

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * cast(expand_dims(self.compute_mask(inputs), -1), inputs.dtype)


class Embedding(Layer):
    """A learned vector for each id below `input_dim`. With `mask_zero`, later layers take the id 0 for padding."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        activity_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        input_length: int | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("dtype", settings.floatx())
        if "batch_input_shape" not in kwargs:
            kwargs.setdefault("input_shape", [input_length])
        super().__init__(activity_regularizer=activity_regularizer, **kwargs)
        self.input_dim, self.output_dim, self.mask_zero = input_dim, output_dim, mask_zero
        self._settings = embeddings_initializer, embeddings_regularizer, True, embeddings_constraint

    def build(self, input_shape: Any) -> None:
        self.embeddings = self.add_weight("embeddings", [self.input_dim, self.output_dim], None, *self._settings)
        self.built = True

    def compute_mask(self, inputs: Tensor, mask: Any = None) -> Tensor | None:
        return not_equal(inputs, 0) if self.mask_zero else None

    def call(self, inputs: Tensor) -> Tensor:
        is_index = inputs.dtype in (dtypes.int32, dtypes.int64)
        return embedding_lookup(self.embeddings, inputs if is_index else cast(inputs, dtypes.int32))


class GaussianNoise(Layer):
    """While training, add normal noise of deviation `stddev`."""

    supports_masking = True

    def __init__(self, stddev: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev = stddev

    def _noisy(self, inputs: Tensor) -> Tensor:
        return inputs + random_normal(shape(inputs), 0.0, self.stddev, inputs.dtype)

    def call(self, inputs: Tensor, training: TensorLike = None) -> Tensor:
        return by_phase(phase(training), lambda: self._noisy(inputs), lambda: inputs)


class GaussianDropout(GaussianNoise):
    """While training, multiply by normal noise of the mean and the variance that dropout at `rate` has."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__((rate / (1 - rate)) ** 0.5, **kwargs)

    def _noisy(self, inputs: Tensor) -> Tensor:
        return inputs * random_normal(shape(inputs), 1.0, self.stddev, inputs.dtype)


class LayerNormalization(Layer):
    """Normalize each example along `axis`, then scale it by `gamma` and shift it by `beta`."""

    supports_masking = True

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon, self.center, self.scale = axis, epsilon, center, scale
        self._gamma_settings = gamma_initializer, gamma_regularizer, True, gamma_constraint
        self._beta_settings = beta_initializer, beta_regularizer, True, beta_constraint

    def build(self, input_shape: Any) -> None:
        input_shape = TensorShape(input_shape)
        self.axis = sorted(normalize_axes(nest.flatten(self.axis), len(input_shape)))
        sizes = {axis: known_size(input_shape, axis, "LayerNormalization") for axis in self.axis}
        self._spread = [sizes.get(axis, 1) for axis in range(len(input_shape))]
        self.gamma = self.add_weight("gamma", sizes.values(), None, *self._gamma_settings) if self.scale else None
        self.beta = self.add_weight("beta", sizes.values(), None, *self._beta_settings) if self.center else None
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        beta, gamma = (None if weight is None else reshape(weight, self._spread) for weight in (self.beta, self.gamma))
        return batch_normalization(inputs, *moments(inputs, self.axis, keepdims=True), beta, gamma, self.epsilon)
