"""Whole matrices of derivatives, and products with them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..base import nest
from ..base.dtypes import has_fractions
from ..graph import Tensor, TensorLike, building, convert_to_tensor, name_scope
from ..ops.arrays.creation import ones_like, range as count_to, zeros_like
from ..ops.arrays.joining import concat, stack
from ..ops.arrays.shaping import reshape, shape, size, transpose
from ..ops.control.loops import map_fn
from ..ops.core.basics import identity
from ..ops.math.elementwise import add_n
from ..ops.math.logic import equal, select
from .choice import Chooser
from .forward import Direction
from .gradients import as_list, gradients, shaped_like
from .reverse import backpropagate, path_between
from .rules import _compute_derivative

UNROLL_LIMIT = 16  # sweeps; more than that run in a loop, so that the graph stays small


def jvp(ys: Any, xs: Any, tangents: Any = None, name: str | None = "jvp") -> Any:
    """The rate at which `ys` move when `xs` move at the rates `tangents`, by default ones. It is shaped like `ys`.

    >>> from tensorstream_py import Session, constant
    >>> x = constant([1.0, 2.0])
    >>> Session(evaluator="numpy").run(jvp(x * x, x, [1.0, 0.5]))
    array([2., 2.], dtype=float32)
    """
    given = _tangent_of_each(xs, tangents)
    xs = [_moving(x, "jvp") for x in nest.flatten(xs)]
    with name_scope(name, "jvp", xs):
        rates = [ones_like(x) if v is None else shaped_like(x, v, "tangent") for x, v in zip(xs, given)]
        # One sweep would stop at an x that depends on another.
        together = len(set(xs)) == len(xs) and not path_between(xs, xs)
        seeds = [dict(zip(xs, rates))] if together else [{x: rate} for x, rate in zip(xs, rates)]
        directions = [Direction(seed, is_constant=False) for seed in seeds if seed]
        return nest.map_structure(lambda y: _rate(convert_to_tensor(y), directions), ys)


def _tangent_of_each(xs: Any, tangents: Any) -> list[Any]:
    """`tangents`, flattened only as deep as `xs`, since a list of numbers is one tangent."""
    if not nest.is_nested(xs):
        return [tangents]
    if tangents is None:
        return [None] * len(nest.flatten(xs))
    if isinstance(xs, Mapping) and isinstance(tangents, Mapping) and set(xs) == set(tangents):
        xs, tangents = ([each[key] for key in sorted(xs)] for each in (xs, tangents))
    given = as_list(tangents)
    if isinstance(xs, Mapping) or len(given) != len(xs):
        raise ValueError(f"jvp needs one of tangents for each of the {len(xs)} xs, but got {tangents!r}")
    return [tangent for x, each in zip(xs, given) for tangent in _tangent_of_each(x, each)]


def _moving(x: TensorLike, function: str) -> Tensor:
    if not isinstance(x, Tensor) or not has_fractions(x.dtype):
        raise TypeError(f"{function} needs to differentiate by float tensors, but got {x!r}")
    return x


def _rate(y: Tensor, directions: list[Direction]) -> Tensor:
    tangents = [Chooser.of(y.graph).forward.tangent(y, direction) for direction in directions]
    rate = identity(add_n([tangent for tangent in tangents if tangent is not None] or [zeros_like(y)]))
    building.refine(rate, y.type.shape)
    return rate


def jacobian(y: TensorLike, xs: Any, name: str | None = "jacobian") -> Any:
    """The derivative of each element of `y` by each element of `x`, of shape `y.shape + x.shape`, for each of `xs`.

    >>> from tensorstream_py import Session, constant
    >>> x = constant([1.0, 2.0])
    >>> Session(evaluator="numpy").run(jacobian(x * x[0], x)).tolist()
    [[2.0, 0.0], [2.0, 1.0]]
    """
    with name_scope(name, "jacobian", [y, *nest.flatten(xs)]):
        y = convert_to_tensor(y)
        return nest.map_structure(lambda x: _jacobian(y, _moving(x, "jacobian")), xs)


def _jacobian(y: Tensor, x: Tensor) -> Tensor:
    # Masks rather than zeros pick an element, so that an infinite slope spoils no other entry.
    def row(picked: Tensor) -> Tensor:
        (gradient,) = backpropagate(_compute_derivative, [select(picked, y, zeros_like(y))], [ones_like(y)], [x])
        return zeros_like(x) if gradient is None else convert_to_tensor(gradient)

    def column(picked: Tensor) -> Tensor:
        seed = Chooser.of(x.graph).forward.ones_where(picked, x)
        return _rate(y, [Direction({x: seed}, is_constant=False)])

    matrix = transpose(_for_each_element(x, column)) if _count(x) < _count(y) else _for_each_element(y, row)
    result = reshape(matrix, concat([shape(y), shape(x)], 0))
    result.set_shape(y.shape.concatenate(x.shape))
    return result


def _count(x: Tensor) -> Any:
    return math.prod(x.shape) if x.type.is_static else math.inf


def _for_each_element(x: Tensor, sweep: Callable[[Tensor], Tensor]) -> Tensor:
    """A matrix with one flattened `sweep` in each row. That gets bools which pick one element of `x`."""
    positions = reshape(count_to(size(x)), shape(x))

    def flat_sweep(position: TensorLike) -> Tensor:
        return reshape(sweep(equal(positions, position)), [-1])

    if 0 < _count(x) <= UNROLL_LIMIT:
        return stack([flat_sweep(position) for position in range(_count(x))])
    return map_fn(flat_sweep, count_to(size(x)))


def hessians(
    ys: Any,
    xs: Any,
    name: str | None = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
) -> list[Tensor]:
    """For each of `xs`, the second derivatives of the sum of `ys`, of shape `x.shape + x.shape`."""
    xs = [_moving(x, "hessians") for x in as_list(xs)]
    with name_scope(name, "hessians", xs):
        firsts = gradients(ys, xs, unconnected_gradients="zero")
        return [_jacobian(convert_to_tensor(first), x) for first, x in zip(firsts, xs)]
