"""The ops that update a variable. The updates to one variable apply in the order in which they were built."""

from collections.abc import Callable
from typing import Any

from ... import ir
from ...graph import OpType, Site, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ...graph.sizes import merge_shapes
from .._shared import NUMBERS
from ..arrays.creation import range as count_to
from ..arrays.nd_indexing import tensor_scatter_nd_update
from ..arrays.shaping import broadcast_like, reshape, shape, size
from ..core.basics import ensure_shape
from ..core.callbacks import py_func
from ..math.elementwise import subtract


def named_variable(ref: Any) -> Tensor:
    """The variable that `ref` is, or that it is the result of updating."""
    while isinstance(ref, Tensor) and ref.op.definition.updates_variable:
        ref = ref.inputs[0]
    if not isinstance(ref, Tensor) or ref.operation != "variable":
        raise TypeError(f"Only a variable can be updated, but got {ref!r}")
    return ref


def update_type(name: str, infer: Callable[..., TensorType], update: Callable[..., ir.Value], **options: Any) -> OpType:
    """An op that replaces a variable by `update(site, variable, *inputs)`, and gives its new value."""

    def lower(site: Site, variable: Tensor, *inputs: ir.Value, **attrs: Any) -> ir.Value:
        value = update(site, variable, *inputs)
        site.write(variable, value)
        return value

    options = {"alike": slice(2), "variable": 0, "updates_variable": True, "differentiable": False, **options}
    return OpType(name, infer, lower, **options)


def apply_update(definition: OpType, ref: Any, *inputs: TensorLike, **attrs: Any) -> Tensor:
    variable = named_variable(ref)
    with variable.graph.control_dependencies([] if ref is variable else [ref]):
        return definition(variable, *inputs, **attrs)


def _assign_type(
    ref: TensorType, value: TensorType, validate_shape: bool = True, initializes: bool = False
) -> TensorType:
    wanted = ref.shape if validate_shape or ref.is_static else None
    return TensorType(ref.dtype, merge_shapes(wanted, value.shape, "a value of the variable's shape"))


def _increment(sign: str) -> Callable[..., ir.Value]:
    def update(site: Site, variable: Tensor, value: ir.Value) -> ir.Value:
        merge_shapes((current := site.latest(variable)).shape, value.shape, "a value of the variable's shape")
        return ir.apply(sign, current, value)

    return update


ASSIGN = update_type("Assign", _assign_type, lambda site, variable, value: value)
ASSIGN_ADD = update_type("AssignAdd", _assign_type, _increment("add"), kinds=NUMBERS + "c")
ASSIGN_SUB = update_type("AssignSub", _assign_type, _increment("sub"), kinds=NUMBERS + "c")


def assign(
    ref: Any, value: TensorLike, validate_shape: bool | None = None, use_locking: Any = None, name: str | None = None
) -> Tensor:
    """Give a variable a new value, and return it. Runs never overlap, so every update is locked."""
    if isinstance(ref, Tensor) and "assign" in vars(ref):
        return vars(ref)["assign"](value, name=name)
    return apply_update(ASSIGN, ref, value, validate_shape=validate_shape is not False, name=name)


def assign_slice(variable: Tensor, key: Any, value: TensorLike, name: str | None = None) -> Tensor:
    with name_scope(name, "assign_slice", [variable]) as scope:
        positions = reshape(count_to(size(variable)), shape(variable))[key]
        updates = reshape(broadcast_like(convert_to_tensor(value, variable.dtype), positions), [-1])
        elements = tensor_scatter_nd_update(reshape(latest(variable), [-1]), reshape(positions, [-1, 1]), updates)
        return assign(variable, reshape(elements, shape(variable)), name=scope)


def latest(variable: Tensor) -> Tensor:
    """The variable after every update that was built before this, so that two updates in one run lose neither."""
    return READ_LATEST(variable)


READ_LATEST = OpType(
    "ReadLatest",
    lambda variable: TensorType(variable.dtype, variable.shape),
    lambda site, variable: site.latest(variable),
    variable=0,
    differentiable=False,
)


def assign_add(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Tensor:
    """Add `value` to the variable `ref`, and give its new value."""
    return apply_update(ASSIGN_ADD, ref, value, name=name)


def assign_sub(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Tensor:
    """Subtract `value` from the variable `ref`, and give its new value."""
    return apply_update(ASSIGN_SUB, ref, value, name=name)


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """Add one to an integer variable, and give its value before. Raises `OutOfRangeError` once that is `limit`."""
    with name_scope(name, "CountUpTo", [ref]) as scope:
        before = latest(named_variable(ref))

        def below_the_limit(count: Any) -> Any:
            if count >= limit:
                raise StopIteration(f"Reached the limit of {limit}")
            return count

        allowed = ensure_shape(py_func(below_the_limit, [before], before.dtype), [])
        return subtract(assign(ref, allowed + 1), 1, scope)
