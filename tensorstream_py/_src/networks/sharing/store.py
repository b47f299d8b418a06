"""Making a variable under a name, or finding it again."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from ...base import dtypes
from ...graph import GraphKeys, Tensor, TensorShape, building, convert_to_tensor, get_default_graph
from ...ops.state.variables import Variable, is_trainable
from .. import initializers
from .scopes import Getter, Reuse, get_variable_scope


class _Store(dict[str, Variable]):
    """The variables that `get_variable` has made in one graph."""


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Callable[..., Any] | None = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Getter | None = None,
    constraint: Callable[..., Any] | None = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Variable:
    """The variable of this name in the current variable scope: a new one, or the existing one if the scope reuses.

    `initializer` is a value, or a callable that takes a shape. By default floats start from Glorot's uniform
    distribution, and all else from zero.
    """
    scope = get_variable_scope()
    if initializer is not None and not callable(initializer):
        given = convert_to_tensor(initializer).dtype
        if dtype is not None and dtypes.as_dtype(dtype) is not given:
            raise ValueError(f"{name!r} is to be {dtypes.as_dtype(dtype).name}, but its initializer is {given.name}")
        dtype = given
    arguments = {
        "name": scope._inside(name),
        "shape": shape,
        "dtype": dtypes.as_dtype(dtype or scope.dtype),
        "initializer": scope.initializer if initializer is None else initializer,
        "regularizer": regularizer or scope.regularizer,
        "reuse": scope.reuse,
        "trainable": is_trainable(trainable, synchronization),
        "collections": collections,
        "validate_shape": validate_shape,
        "constraint": constraint or scope.constraint,
    }
    custom_getter = custom_getter or scope.custom_getter
    with get_default_graph().name_scope(None):
        return _true_getter(**arguments) if custom_getter is None else custom_getter(_true_getter, **arguments)


@functools.wraps(get_variable, assigned=())
def get_local_variable(*args: Any, **kwargs: Any) -> Variable:
    """Like `get_variable`, for a variable that is neither trained nor saved."""
    given = inspect.signature(get_variable).bind(*args, **kwargs).arguments
    given.update(trainable=False, collections=[*(given.get("collections") or ()), GraphKeys.LOCAL_VARIABLES])
    return get_variable(**given)


def _true_getter(
    name: str,
    shape: Any = None,
    dtype: Any = dtypes.float32,
    initializer: Any = None,
    regularizer: Callable[..., Any] | None = None,
    reuse: bool | Reuse | None = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    **options: Any,
) -> Variable:
    """What a custom getter is given to defer to. `name` is the full name."""
    graph, dtype = get_default_graph(), dtypes.as_dtype(dtype)
    store, shape = building.attachment(graph, _Store), TensorShape(shape)
    if name in store:
        return _reused(store[name], name, shape, dtype, reuse)
    if reuse is True:
        raise ValueError(
            f"Variable {name} does not exist, or was not made by tf.get_variable. Did you mean reuse=tf.AUTO_REUSE?"
        )
    variable = Variable(initial_value(name, shape, dtype, initializer), trainable, collections, name=name, **options)
    store[name] = variable
    if regularizer:
        regularize(variable, regularizer)
    return variable


def regularize(variable: Variable, regularizer: Callable[..., Any]) -> list[Tensor]:
    """Add the variable's loss, if it has one, to the regularization losses, and return what was added."""
    losses = penalty_of(variable, regularizer)
    variable.graph.get_collection_ref(GraphKeys.REGULARIZATION_LOSSES).extend(losses)
    return losses


def penalty_of(variable: Variable, regularizer: Callable[..., Any]) -> list[Tensor]:
    """The variable's loss, if it has one. Like the variable, it belongs to no loop and waits for nothing."""
    graph = variable.graph
    with (
        building.scoped(graph, control_inputs=(), loop_counters=()),
        graph.name_scope(f"{variable.op.name}/Regularizer/"),
    ):
        loss = regularizer(variable)
    return [] if loss is None else [loss]


def _reused(variable: Variable, name: str, shape: TensorShape, dtype: dtypes.DType, reuse: Any) -> Variable:
    if reuse is False:
        raise ValueError(
            f"Variable {name} already exists. Did you mean to set reuse=True or reuse=tf.AUTO_REUSE in its scope?"
        )
    if not shape.is_compatible_with(variable.shape):
        raise ValueError(f"Cannot share variable {name}: it has shape {variable.shape}, but {shape} was asked for")
    if dtype is not variable.dtype:
        raise ValueError(f"Cannot share variable {name}: it is {variable.dtype.name}, but {dtype.name} was asked for")
    return variable


def initial_value(name: str, shape: TensorShape, dtype: dtypes.DType, initializer: Any) -> Any:
    """A value, or a function that builds it."""
    if initializer is not None and not callable(initializer):
        if shape.ndims is not None:
            raise ValueError(f"Variable {name} starts from a given value, so do not give it a shape too")
        return initializer
    if initializer is None:
        initializer = initializers.glorot_uniform if dtype.is_floating else initializers.zeros
    initializer = initializer() if inspect.isclass(initializer) else initializer
    parameters = inspect.signature(initializer).parameters
    if all(parameter.default is not parameter.empty for parameter in parameters.values()) and "shape" not in parameters:
        return initializer
    if not shape.is_fully_defined():
        raise ValueError(f"The new variable {name} needs a fully defined shape, but got {shape}")
    unpartitioned = {"partition_info": None} if "partition_info" in parameters else {}
    return functools.partial(_initialized, initializer, shape.as_list(), dtype, unpartitioned)


def _initialized(initializer: Callable[..., Any], shape: list[int], dtype: dtypes.DType, extra: dict[str, Any]) -> Any:
    with get_default_graph().name_scope("Initializer"):
        value = convert_to_tensor(initializer(shape, dtype=dtype, **extra), dtype)
    value.set_shape(shape)
    return value
