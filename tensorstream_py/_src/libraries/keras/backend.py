"""The functions of `keras.backend` whose arguments or meaning differ from those of the ops behind them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import nest
from ...base.naming import named
from ...graph import Tensor, TensorLike, conversion, convert_to_tensor
from ...networks.layers._shared import by_phase
from ...ops.arrays import creation, joining, shaping
from ...ops.core import basics
from ...ops.math import elementwise, norms, random, reductions
from ...ops.math.contraction import tensordot
from ...ops.state.variables import Variable
from . import losses
from .adapted import phase
from .settings import floatx, get_session, track


def backend() -> str:
    """The name "tensorflow"."""
    return "tensorflow"


def variable(value: Any, dtype: Any = None, name: str | None = None, constraint: Any = None) -> Variable:
    """A variable, by default of `floatx()`, that `get_session` initializes."""
    return track(Variable(value, dtype=dtype or floatx(), name=name, constraint=constraint))


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Tensor:
    """A constant, by default of `floatx()`."""
    return conversion.constant(value, dtype or floatx(), shape, name)


def placeholder(shape: Any = None, ndim: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    """A placeholder, by default of `floatx()`."""
    return basics.placeholder(dtype or floatx(), [None] * ndim if shape is None and ndim else shape, name)


def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """A variable of zeros, or only a tensor if the shape is not known yet."""
    return _variable_if_static(creation.zeros(shape, dtype or floatx()), name)


def ones(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """A variable of ones, or only a tensor if the shape is not known yet."""
    return _variable_if_static(creation.ones(shape, dtype or floatx()), name)


def _variable_if_static(x: Tensor, name: str | None) -> Tensor:
    return variable(x, x.dtype, name) if x.shape.is_fully_defined() else x


def random_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None) -> Tensor:
    """`tf.random_normal`, by default of `floatx()`."""
    return random.random_normal(shape, mean, stddev, dtype or floatx(), seed)


def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Tensor:
    """`tf.random_uniform`, by default of `floatx()`."""
    return random.random_uniform(shape, minval, maxval, dtype or floatx(), seed)


def cast_to_floatx(x: Any) -> Any:
    """A tensor or an array, as `floatx()`."""
    return elementwise.cast(x, floatx()) if isinstance(x, Tensor) else np.asarray(x, floatx())


def int_shape(x: Tensor) -> tuple[int | None, ...] | None:
    """The static shape as a tuple, or None if the rank is unknown."""
    return tuple(x.shape.as_list()) if x.shape else None


def ndim(x: Tensor) -> int | None:
    """The rank, or None if it is unknown."""
    return x.shape.ndims


def dtype(x: Tensor) -> str:
    """The name of the dtype."""
    return x.dtype.name


def get_value(x: Any) -> Any:
    """The value of a tensor in `get_session()`."""
    return get_session().run(x) if isinstance(x, Tensor) else x


eval = get_value


def set_value(x: Variable, value: Any) -> None:
    """Set a variable in `get_session()`."""
    x.load(value, get_session())


def function(inputs: Any, outputs: Any, updates: Sequence[Any] | None = None) -> Callable[[Any], Any]:
    """A function that feeds `inputs` and gives `outputs`. An update is an op, or a variable with its new value."""
    with basics.control_dependencies(nest.flatten(outputs)):
        effects = [each[0].assign(each[1]) if isinstance(each, tuple) else each for each in updates or ()]

    def run(values: Any) -> Any:
        feeds = dict(zip(inputs, values, strict=True)) if nest.is_nested(inputs) else {inputs: values}
        return get_session().run([outputs, effects], feeds)[0]

    return run


def in_train_phase(x: Any, alt: Any, training: TensorLike = None) -> Any:
    """`x` while training, and `alt` otherwise. Each may be a function that builds it."""
    return by_phase(phase(training), lambda: x() if callable(x) else x, lambda: alt() if callable(alt) else alt)


def _reduction(name: str, reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(x: TensorLike, axis: Any = None, keepdims: bool = False) -> Tensor:
        x = convert_to_tensor(x)
        return reduce(cast_to_floatx(x) if x.dtype.is_bool else x, axis, keepdims)

    return named(function, name, f"`tf.math.{reduce.__name__}`, for which bools count as `floatx()`.")


sum, prod = _reduction("sum", reductions.reduce_sum), _reduction("prod", reductions.reduce_prod)
max, min = _reduction("max", reductions.reduce_max), _reduction("min", reductions.reduce_min)
mean = _reduction("mean", reductions.reduce_mean)
var, std = _reduction("var", norms.reduce_variance), _reduction("std", norms.reduce_std)


def argmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The place of the maximum, by default along the last axis."""
    return reductions.argmax(x, axis)


def sqrt(x: TensorLike) -> Tensor:
    """The square root, or zero for a negative number."""
    return elementwise.sqrt(elementwise.maximum(x, 0))


def clip(x: TensorLike, min_value: TensorLike, max_value: TensorLike) -> Tensor:
    """`x` kept between the bounds, of which either may be None."""
    x = convert_to_tensor(x) if max_value is None else elementwise.minimum(x, max_value)
    return x if min_value is None else elementwise.maximum(x, min_value)


def dot(x: TensorLike, y: TensorLike) -> Tensor:
    """The product as `numpy.dot` defines it."""
    return tensordot(x, y, [[-1], [-2 if len(convert_to_tensor(y).shape) > 1 else -1]])


def concatenate(tensors: Sequence[TensorLike], axis: int = -1) -> Tensor:
    """The tensors, joined by default along the last axis."""
    return joining.concat(list(tensors), axis)


def expand_dims(x: TensorLike, axis: int = -1) -> Tensor:
    """`x` with a new axis of size one, by default the last."""
    return shaping.expand_dims(x, axis)


def permute_dimensions(x: TensorLike, pattern: Sequence[int]) -> Tensor:
    """`x` with its axes in this order."""
    return shaping.transpose(x, pattern)


def flatten(x: TensorLike) -> Tensor:
    """All the elements, as a vector."""
    return shaping.reshape(x, [-1])


def binary_crossentropy(target: TensorLike, output: TensorLike, from_logits: bool = False) -> Tensor:
    """The cross entropy between each label and its probability, or logit."""
    return losses.bitwise_crossentropy(target, output, from_logits)
