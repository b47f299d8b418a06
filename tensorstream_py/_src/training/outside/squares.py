"""Finding the residuals of a loss that is a weighted sum of squares, however a script spells it.

The walk goes down from the loss through ops that are linear in what the variables move, and stops at squares. It need
not know what those ops do: the weight of each square is the loss's gradient by it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...autodiff.gradients import gradients
from ...autodiff.reverse import path_between
from ...autodiff.user_rules import differentiable_inputs, has_user_rule
from ...graph import Linearity, Operation, Tensor, convert_to_tensor, reports, static_value
from ...ops.arrays.creation import ones_like
from ...ops.arrays.shaping import broadcast_like, sum_to
from ...ops.math.complex_arithmetic import parts_under_abs
from ...ops.math.contraction import contract, terms_of
from ...ops.math.elementwise import cast

# Linear in the inputs that take a derivative, though their types, being elementwise, need not say so.
_ADDING = ("add", "add_n", "sub", "negative", "where", "mask", "bias_add")


class Square(NamedTuple):
    """The loss has the term `sum(weights * residual**2)`, which `op` squares."""

    residual: Tensor
    weights: Tensor
    op: Operation


class _Found(NamedTuple):
    """A tensor that is the product of the `factors` with the squares of the `residuals`, or with sums of those."""

    residuals: Sequence[Tensor]
    factors: Sequence[Tensor] = ()


def squares_of(loss: Tensor, variables: Sequence[Tensor]) -> list[Square]:
    """Up to a constant, `loss` is the sum of these terms. Raises ValueError with the op that prevents that."""
    moving = {*variables, *(x for op in path_between(variables, [loss]) for x in op.outputs)}
    if loss not in moving:
        raise ValueError(f"The loss {loss.name!r} depends on none of the variables to optimize")
    found: dict[Tensor, _Found] = {}
    waiting, seen = [loss], {loss}
    while waiting:
        x = waiting.pop()
        if square := _as_square(x, moving):
            found[x] = square
        else:
            new = [operand for operand in _linear_operands(x, moving) if operand not in seen]
            waiting += new
            seen.update(new)
    nodes = sorted(found, key=lambda x: x.op.id)
    slopes = gradients(loss, nodes, stop_gradients=nodes, unconnected_gradients="zero", mode="reverse")
    return [
        Square(residual, _weights(node, convert_to_tensor(slope), residual, found[node].factors), node.op)
        for node, slope in zip(nodes, slopes)
        for residual in found[node].residuals
    ]


def _weights(node: Tensor, slope: Tensor, residual: Tensor, factors: Sequence[Tensor]) -> Tensor:
    weights = math.prod(factors, start=cast(slope, residual.dtype))
    if node.operation == "einsum":
        labels, _, kept = terms_of(node.op.attrs["equation"])
        return contract(weights, ones_like(residual), kept, labels, labels)
    if node.operation == "matmul":
        return broadcast_like(sum_to(weights, convert_to_tensor(0.0)), residual)
    return sum_to(weights, residual)


def _as_square(x: Tensor, moving: set[Tensor]) -> _Found | None:
    if has_user_rule(x.op):
        return None
    if (base := _squared(x, moving)) is not None:
        return None if _under_the_root(base) is not None else _Found(_signed(base))
    match x.operation:
        case "squared_difference":
            return _Found([x.inputs[0] - x.inputs[1]])
        case "pow" if (exponent := _number(x.inputs[1], moving)) is not None and exponent > 2 and exponent % 2 == 0:
            return _Found([x.inputs[0] ** (exponent / 2)])
        case "mul":
            factors = _factors(x, moving)
            varying = [factor for factor in factors if factor in moving]
            if len(varying) == 2 and _same(*varying):
                return _Found(varying[:1], [factor for factor in factors if factor not in moving])
        case "matmul" if x.shape.num_elements() == 1 and _is_inner_product(x):
            return _Found([_without_layout(x.inputs[1])])
        case "einsum" if len(set(terms_of(x.op.attrs["equation"])[:2])) == 1 and _same(*x.inputs):
            return _Found(x.inputs[:1])
    return None


def _squared(x: Tensor, moving: set[Tensor]) -> Tensor | None:
    is_square = x.operation == "square" or (x.operation == "pow" and _number(x.inputs[1], moving) == 2)
    return x.inputs[0] if is_square else None


def _number(x: Tensor, moving: set[Tensor]) -> float | None:
    value = None if x in moving else static_value(x)
    return None if value is None or value.size != 1 else float(value.item())


def _signed(x: Tensor) -> Sequence[Tensor]:
    """What has no kink, and squares that add up to that of `x`."""
    if parts := parts_under_abs(x):
        return parts.x, parts.y
    return x.inputs if x.operation == "abs" else [x]


def _under_the_root(x: Tensor) -> Tensor | None:
    """The square of `x`, if `x` is a root, as `tf.norm` is."""
    while x.operation in ("reshape", "squeeze", "identity") or (x.operation == "where" and _is_zero(x.inputs[1])):
        x = x.inputs[2] if x.operation == "where" else x.inputs[0]
    return x.inputs[0] if x.operation == "sqrt" else None


def _is_zero(x: Tensor) -> bool:
    return (value := static_value(x)) is not None and not value.any()


def _factors(x: Tensor, moving: set[Tensor]) -> list[Tensor]:
    if x not in moving or has_user_rule(x.op):
        return [x]
    if x.operation == "div" and x.inputs[1] not in moving:
        return [*_factors(x.inputs[0], moving), 1 / x.inputs[1]]
    if x.operation != "mul":
        return [x]
    if all(operand in moving for operand in x.inputs) and _same(*x.inputs):
        return list(x.inputs)
    return [factor for operand in x.inputs for factor in _factors(operand, moving)]


def _without_layout(x: Tensor) -> Tensor:
    """A vector, whether it stands as a row or as a column."""
    while x.operation in ("transpose", "reshape", "identity"):
        x = x.inputs[0]
    return x


def _is_inner_product(x: Tensor) -> bool:
    a, b = map(_without_layout, x.inputs)
    is_vector = a.type.rank is not None and sum(size != 1 for size in a.type.shape or ()) <= 1
    return is_vector and _same(a, b)


def _same(a: Tensor, b: Tensor) -> bool:
    """Whether two tensors are one expression, as in `(u - f) * (u - f)`."""
    waiting, seen = [(a, b)], set()
    while waiting:
        pair = a, b = waiting.pop()
        if a is b or pair in seen:
            continue
        seen.add(pair)
        definition = a.op.definition
        is_given = definition.is_source and a.operation != "const"
        is_pure = not (is_given or definition.host or "seed" in a.op.attrs)
        is_alike = definition is b.op.definition and a.value_index == b.value_index and len(a.inputs) == len(b.inputs)
        if not (is_pure and is_alike and all(np.array_equal(a.op.attrs[key], b.op.attrs[key]) for key in a.op.attrs)):
            return False
        waiting += zip(a.inputs, b.inputs)
    return True


def _linear_operands(x: Tensor, moving: set[Tensor]) -> list[Tensor]:
    """The moving inputs of an op that is linear in them."""
    op, definition = x.op, x.op.definition
    operands = [op.inputs[index] for index in differentiable_inputs(op) if op.inputs[index] in moving]
    is_linear = (
        definition.linear is Linearity.JOINT
        or definition.returns_input
        or x.operation in _ADDING
        or ((definition.linear is Linearity.SEPARATE or x.operation == "mul") and len(operands) == 1)
        or (x.operation == "div" and op.inputs[1] not in moving)
    )
    if operands and is_linear and not has_user_rule(op):
        return operands
    base = _squared(x, moving)
    if base is not None and (total := _under_the_root(base)) is not None:
        return [total]
    reason = (
        "keeps the loss from being a weighted sum of squares, which the Gauss-Newton method needs; "
        "BroydenOptimizerInterface takes any smooth loss"
    )
    raise ValueError(reports.describe_op(op, reason))
