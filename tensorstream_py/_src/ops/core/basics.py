"""Placeholders, identities, and the graph's scopes and collections as functions."""

import contextlib
from collections.abc import Iterable
from typing import Any, NoReturn

from ...base import dtypes, nest
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    StaticShape,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    building,
    get_default_graph,
    name_scope,
)
from ...graph.composites import Composite, Sparse
from ...graph.conversion import graph_of
from ...graph.sizes import merge_shapes
from .._shared import pass_through, same_axis, same_type


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor that must be fed. None in `shape` stands for any size, and no `shape` for any rank."""
    return PLACEHOLDER(dtype=dtypes.as_dtype(dtype), shape=TensorShape(shape), name=name)


def _declared_type(*, dtype: dtypes.DType, shape: TensorShape) -> TensorType:
    return TensorType(dtype, building.static_shape(shape))


def _lower_unfed(site: Site, *, dtype: dtypes.DType, shape: TensorShape) -> NoReturn:
    raise ShapeError(f"needs a value in feed_dict, of {_declared_type(dtype=dtype, shape=shape)}")


PLACEHOLDER = OpType(
    "Placeholder", _declared_type, _lower_unfed, differentiable=False, is_source=True, is_computed=False
)


def placeholder_with_default(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """A tensor of `shape` that is `input` unless it is fed."""
    default = PLACEHOLDER_WITH_DEFAULT(input, shape=TensorShape(shape), name=name)
    default.type = TensorType(default.dtype, building.static_shape(shape))  # a feed need not be like the default
    return default


def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`x`, after a check that it has `shape`."""
    return ENSURE_SHAPE(x, shape=TensorShape(shape), name=name)


def _ensured_type(input: TensorType, *, shape: TensorShape) -> TensorType:
    return TensorType(input.dtype, _merged(input.shape, building.static_shape(shape)))


def ensure_like(x: TensorLike, like: Tensor) -> Tensor:
    """`x`, after a check that it has the shape of `like`."""
    return ENSURE_LIKE(x, like)


def _ensured_like_type(x: TensorType, like: TensorType) -> TensorType:
    return TensorType(x.dtype, _merged(x.shape, like.shape))


def _merged(given: StaticShape, wanted: StaticShape) -> StaticShape:
    return merge_shapes(given, wanted, "the shape that was declared")


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """A new tensor with the value of `input`; or a new composite, such as a sparse tensor."""
    if isinstance(input, Composite):
        with name_scope(name, "Identity", [input]):
            return input.map_components(identity)  # type: ignore[return-value]
    return IDENTITY(input, name=name)


def _identity_type(input: TensorType) -> TensorType:
    return input


def _transparent(name: str, infer: Any, **options: Any) -> OpType:
    return OpType(name, infer, pass_through, linear=Linearity.JOINT, elementwise=True, keeps_axis=same_axis, **options)


IDENTITY = _transparent("Identity", _identity_type, returns_input=True)
# Its input as the op `reader` saw it, for that op's derivatives.
AS_READ = _transparent("AsRead", lambda input, *, reader: input, operation="identity", returns_input=True)
PLACEHOLDER_WITH_DEFAULT = _transparent("PlaceholderWithDefault", _ensured_type, is_source=True)
ENSURE_SHAPE = _transparent("EnsureShape", _ensured_type, returns_input=True)
ENSURE_LIKE = _transparent("EnsureLike", _ensured_like_type, shape_only=[1], returns_input=True)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """`input`, as a constant for every derivative."""
    if isinstance(input, Sparse):
        return input.with_values(stop_gradient(input.values, name))  # type: ignore[return-value]
    return STOP_GRADIENT(input, name=name)


STOP_GRADIENT = OpType("StopGradient", same_type, pass_through, differentiable=False)


def is_tensor(x: Any) -> bool:
    """Whether `x` belongs to a graph and has a value in a run, as a tensor, a variable or a sparse tensor does."""
    return isinstance(x, (Tensor, Sparse))


def no_op(name: str | None = None) -> Operation:
    """An op that does nothing, except to wait for its control dependencies."""
    return NO_OP.build(name=name)


NO_OP = OpType("NoOp", lambda: [], lambda site: [], differentiable=False)


def group(*inputs: Any, name: str | None = None) -> Operation:
    """An op that runs all of `inputs`, which may be nested."""
    members = nest.flatten(inputs)
    with graph_of(members).as_default(), control_dependencies(members):
        return no_op(name or "group_deps")


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[Any]:
    """A context in which new ops run only after `control_inputs`. None lifts those of outer contexts."""
    return get_default_graph().control_dependencies(control_inputs)


def init_scope() -> contextlib.AbstractContextManager[Any]:
    """A context in which new ops belong to no branch or loop, and wait for nothing."""
    return building.lifted(get_default_graph())


def container(container_name: str) -> contextlib.AbstractContextManager[str]:
    """A context without effect: each session keeps its own state, and shares none."""
    return get_default_graph().container(container_name)


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[Any]:
    """A context that records a device on new ops. It places nothing: a session runs on one device."""
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[Any]:
    """A context in which new ops get the device of `op`."""
    return get_default_graph().colocate_with(op, ignore_existing)


def add_to_collection(name: Any, value: Any) -> None:
    """Append `value` to the default graph's collection `name`."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Append `value` to each of the default graph's collections in `names`."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of the default graph's collection `key`, or of the items whose names start with `scope`."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """The default graph's collection `key` itself: a change to the list changes the collection."""
    return get_default_graph().get_collection_ref(key)
