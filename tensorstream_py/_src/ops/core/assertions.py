"""Ops that fail a run unless tensors compare as expected. What is known while the graph is built fails at once."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ...base import dtypes, errors
from ...base.naming import named
from ...graph import Operation, Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from ..arrays import shaping
from ..math import logic
from ..math.elementwise import abs, as_one_dtype
from ..math.reductions import reduce_all
from .basics import no_op
from .debugging import Assert

_RELATIONS: dict[str, tuple[Callable[..., Tensor], Callable[..., Any]]] = {  # on tensors, and on arrays
    "==": (logic.equal, operator.eq),
    "!=": (logic.not_equal, operator.ne),
    "<": (logic.less, operator.lt),
    "<=": (logic.less_equal, operator.le),
    ">": (logic.greater, operator.gt),
    ">=": (logic.greater_equal, operator.ge),
}
Data = Sequence[TensorLike] | None


def _shown(claim: str, message: str | None, **tensors: Tensor) -> list[TensorLike]:
    lines: list[TensorLike] = [message] if message else []
    lines.append(f"Condition {claim} did not hold element-wise:")
    for role, x in tensors.items():
        lines += [f"{role} ({x.name}) = ", x]
    return lines


def _assert_relation(
    x: TensorLike, relation: str, y: TensorLike, data: Data, summarize: int | None, message: str | None
) -> Operation:
    on_tensors, on_arrays = _RELATIONS[relation]
    x, y = as_one_dtype(x, y)
    condition, left, right = reduce_all(on_tensors(x, y)), static_value(x), static_value(y)
    if left is not None and right is not None and not np.all(on_arrays(left, right)):
        reason = f"Condition x {relation} y did not hold element-wise: x = {left}, y = {right}"
        raise errors.InvalidArgumentError(None, None, f"{message}\n{reason}" if message else reason)
    return Assert(condition, _shown(f"x {relation} y", message, x=x, y=y) if data is None else data, summarize)


class Comparison(Protocol):
    def __call__(
        self,
        x: TensorLike,
        y: TensorLike,
        data: Data = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation: ...


def _comparison(public_name: str, relation: str) -> Comparison:
    def function(
        x: TensorLike,
        y: TensorLike,
        data: Data = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, public_name, [x, y]):
            return _assert_relation(x, relation, y, data, summarize, message)

    return named(function, public_name, f"An op that fails unless `x {relation} y` holds throughout.")


class SignAssertion(Protocol):
    def __call__(
        self,
        x: TensorLike,
        data: Data = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation: ...


def _sign(public_name: str, relation: str) -> SignAssertion:
    def function(
        x: TensorLike,
        data: Data = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, public_name, [x]):
            return _assert_relation(x, relation, 0, data, summarize, message)

    return named(function, public_name, f"An op that fails unless `x {relation} 0` holds throughout.")


assert_equal = _comparison("assert_equal", "==")
assert_none_equal = _comparison("assert_none_equal", "!=")
assert_less = _comparison("assert_less", "<")
assert_less_equal = _comparison("assert_less_equal", "<=")
assert_greater = _comparison("assert_greater", ">")
assert_greater_equal = _comparison("assert_greater_equal", ">=")
assert_negative = _sign("assert_negative", "<")
assert_non_positive = _sign("assert_non_positive", "<=")
assert_positive = _sign("assert_positive", ">")
assert_non_negative = _sign("assert_non_negative", ">=")


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike = None,
    atol: TensorLike = None,
    data: Data = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless `abs(x - y) <= atol + rtol * abs(y)`. Both tolerances default to ten epsilons."""
    with name_scope(name, "assert_near", [x, y, rtol, atol]):
        x, y = as_one_dtype(x, y)
        rtol, atol = (10 * np.finfo(x.dtype.numpy).eps if given is None else given for given in (rtol, atol))
        condition = reduce_all(abs(x - y) <= abs(y) * rtol + atol)
        return Assert(condition, _shown("x near y", message, x=x, y=y) if data is None else data, summarize)


def _rank_check(public_name: str, relation: str) -> Callable[..., Operation]:
    def function(
        x: TensorLike,
        rank: TensorLike,
        data: Data = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        on_tensors, on_numbers = _RELATIONS[relation]
        with name_scope(name, public_name, [x, rank]):
            x, wanted = convert_to_tensor(x), static_value(rank)
            claim = f"{message or ''} Tensor {x.name} must have rank {relation}".lstrip()
            if x.type.rank is None or wanted is None:
                shown = [claim, rank, "Received shape:", shaping.shape(x)] if data is None else data
                return Assert(on_tensors(shaping.rank(x), rank), shown, summarize)
            if not on_numbers(x.type.rank, wanted):
                raise ValueError(f"{claim} {wanted}, but has shape {x.shape}")
            return no_op("static_checks_determined_all_ok")

    return named(function, public_name, f"An op that fails unless `tf.rank(x) {relation} rank` holds.")


assert_rank = _rank_check("assert_rank", "==")
assert_rank_at_least = _rank_check("assert_rank_at_least", ">=")


def assert_type(tensor: TensorLike, tf_type: Any, message: str | None = None, name: str | None = None) -> Operation:
    """Raise TypeError now unless `tensor` has the dtype. The op that is returned does nothing."""
    with name_scope(name, "assert_type", [tensor]):
        tensor, dtype = convert_to_tensor(tensor), dtypes.as_dtype(tf_type)
        if tensor.dtype is not dtype:
            raise TypeError(f"{message or ''} {tensor.name} must be {dtype.name}, but is {tensor.dtype.name}".lstrip())
        return no_op("statically_determined_correct_type")


def assert_integer(x: TensorLike, message: str | None = None, name: str | None = None) -> Operation:
    """An op that does nothing. It raises `TypeError` at once unless `x` holds integers."""
    with name_scope(name, "assert_integer", [x]):
        x = convert_to_tensor(x)
        if not x.dtype.is_integer:
            raise TypeError(f"{message or ''} {x.name!r} must hold integers, but is {x.dtype.name}".strip())
        return no_op()


def assert_scalar(tensor: TensorLike, name: str | None = None, message: str | None = None) -> Tensor:
    """`tensor`. Raises `ValueError` unless it is known to be a scalar."""
    tensor = convert_to_tensor(tensor, name=name)
    if tensor.type.rank != 0:
        raise ValueError(f"{message or ''} {tensor.name!r} must be a scalar, but has shape {tensor.shape}".strip())
    return tensor


def assert_rank_in(
    x: TensorLike,
    ranks: Sequence[TensorLike],
    data: Data = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless the rank of `x` is one of `ranks`. Raises `ValueError` if that is known already."""
    with name_scope(name, "assert_rank_in", [x]):
        x, allowed = convert_to_tensor(x), static_value(list(ranks))
        reason = f"{message or ''} {x.name!r} must have one of the ranks {list(ranks)}".strip()
        if x.type.rank is not None and allowed is not None and x.type.rank not in allowed:
            raise ValueError(f"{reason}, but has shape {x.shape}")
        holds = ~reduce_all(logic.not_equal(shaping.rank(x), list(ranks)))
        return Assert(holds, [reason, shaping.shape(x)] if data is None else data, summarize)


def assert_same_float_dtype(tensors: Sequence[Any] | None = None, dtype: Any = None) -> dtypes.DType:
    """The float dtype that `tensors` and `dtype` all have, by default float32. Raises `ValueError` if there is none."""
    found = {x.dtype for x in tensors or () if x is not None} | ({dtypes.as_dtype(dtype)} if dtype else set())
    if len(found) > 1 or not all(each.is_floating for each in found):
        raise ValueError(f"Expected one float dtype, but got {sorted(each.name for each in found)}")
    return next(iter(found), dtypes.float32)


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether `tensor` is a tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype not in (dtypes.bool, dtypes.string)


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether no element of `x`, in row order, is less than the one before it."""
    with name_scope(name, "is_non_decreasing", [x]):
        flat = shaping.reshape(x, [-1])
        return reduce_all(flat[:-1] <= flat[1:])


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element of `x`, in row order, is greater than the one before it."""
    with name_scope(name, "is_strictly_increasing", [x]):
        flat = shaping.reshape(x, [-1])
        return reduce_all(flat[:-1] < flat[1:])
