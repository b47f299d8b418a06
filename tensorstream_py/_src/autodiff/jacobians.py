"""Whole matrices of derivatives, and products with them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..base import nest
from ..base.dtypes import has_fractions
from ..graph import Tensor, TensorLike, building, convert_to_tensor, name_scope
from ..graph.subgraphs import subgraphs_of
from ..ops.arrays.creation import ones_like, range as count_to, zeros_like
from ..ops.arrays.joining import concat, stack
from ..ops.arrays.shaping import broadcast_like, reshape, shape, size, transpose
from ..ops.control.loops import map_fn
from ..ops.core.basics import identity
from ..ops.core.debugging import checked
from ..ops.math.elementwise import add_n, cast
from ..ops.math.logic import equal, select
from ..ops.math.reductions import reduce_prod
from .choice import Chooser
from .forward import Direction
from .gradients import as_list, gradients, shaped_like
from .reverse import backpropagate, path_between
from .rules import _compute_derivative
from .user_rules import has_user_rule

UNROLL_LIMIT = 4  # sweeps; more are one map, to which the compiler gives a batch axis
FEW_COLUMNS = 8  # so many forward sweeps cost less than one backward pass that stores a gradient for each row
MOST_PIECES = 16  # of a concatenation, that get sweeps of their own

_MOVE_ROWS = ("concat", "slice", "index", "reshape", "squeeze")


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
        leaves = [_moving(x, "jacobian") for x in nest.flatten(xs)]
        return nest.pack_sequence_as(xs, _jacobians(convert_to_tensor(y), leaves))


def _jacobians(y: Tensor, xs: list[Tensor]) -> list[Tensor]:
    results = []
    for x, matrix in zip(xs, _in_order(y, xs)):
        results.append(reshape(matrix, concat([shape(y), shape(x)], 0)))
        results[-1].set_shape(y.shape.concatenate(x.shape))
    return results


def _in_order(y: Tensor, xs: list[Tensor]) -> list[Tensor]:
    """The elements of each Jacobian, in any shape."""
    if pieces := _end_to_end(y, xs):  # their rows may be independent where those of y are not
        by_piece = [_in_order(piece, xs) for piece in pieces]
        if len(pieces) == 1:
            return by_piece[0]
        sizes = [size(piece) for piece in pieces]
        return [concat([reshape(m, [n, size(x)]) for m, n in zip(each, sizes)], 0) for x, *each in zip(xs, *by_piece)]
    shared = [x for x in xs if _keeps_rows_apart(y, x)]
    is_worth_a_pass = sum(map(_count, shared)) > FEW_COLUMNS
    by_rows = [x for x in xs if _count(x) >= _count(y) or (is_worth_a_pass and x in shared)]
    matrices = dict(zip(by_rows, _by_rows(y, by_rows))) if by_rows else {}
    return [matrices[x] if x in matrices else _by_columns(y, x) for x in xs]


def _end_to_end(y: Tensor, xs: list[Tensor]) -> list[Tensor]:
    """The tensors whose elements, one after another, are those of `y`, if it flattens or joins a few."""
    if y in xs or has_user_rule(y.op) or y.op.control_inputs:
        return []
    if y.operation == "reshape":
        return [y.inputs[0]]
    is_along_rows = y.operation == "concat" and y.inputs[-1].type.known_elements == (0,)
    return list(y.inputs[:-1]) if is_along_rows and len(y.inputs) <= MOST_PIECES else []


# Masks rather than zeros pick an element, so that an infinite slope spoils no other entry.


def _gradients_of(picked: Tensor, y: Tensor, xs: list[Tensor]) -> list[Tensor]:
    results = backpropagate(_compute_derivative, [select(picked, y, zeros_like(y))], [ones_like(y)], xs)
    return [zeros_like(x) if result is None else convert_to_tensor(result) for x, result in zip(xs, results)]


def _by_columns(y: Tensor, x: Tensor) -> Tensor:
    def column(picked: Tensor) -> list[Tensor]:
        seed = Chooser.of(x.graph).forward.ones_where(picked, x)
        return [reshape(_rate(y, [Direction({x: seed}, is_constant=False)]), [size(y)])]

    return cast(transpose(_for_each_element(shape(x), column)[0]), x.dtype)


def _by_rows(y: Tensor, xs: list[Tensor]) -> list[Tensor]:
    """The gradients of the elements of `y`, in their order.

    The first axis has a map of its own. Where its rows are independent, the compiler makes that one backward pass.
    """
    if (y.type.rank or 0) < 2 or _count(y) <= UNROLL_LIMIT:
        return _for_each_element(shape(y), lambda picked: _gradients_of(picked, y, xs))

    def column(in_column: Tensor) -> list[Tensor]:
        def row(in_row: Tensor) -> list[Tensor]:
            in_row = reshape(in_row, [shape(y)[0], *[1] * (len(y.shape) - 1)])
            return _gradients_of(in_row & in_column, y, xs)

        return _for_each_element(shape(y)[:1], row)

    stacks = _for_each_element(shape(y)[1:], column)
    flat = [reshape(each, [shape(each)[0], shape(y)[0], size(x)]) for each, x in zip(stacks, xs)]
    return [transpose(each, [1, 0, 2]) for each in flat]


def row_by_row(y: Tensor, x: Tensor) -> Tensor:
    """The Jacobian of each row of `y` by that row of `x`, which is taken to be all of `x` that it depends on."""
    x = _moving(x, "batch_jacobian")
    if 0 in (y.type.rank, x.type.rank) or not y.shape[:1].is_compatible_with(x.shape[:1]):
        raise ValueError(f"batch_jacobian needs as many rows in output as in inp, but got {y.shape} and {x.shape}")
    y = checked(y, equal(shape(y)[0], shape(x)[0]), "needs as many rows in output as in inp")

    def column(picked: Tensor) -> list[Tensor]:
        return _gradients_of(broadcast_like(picked, y), y, [x])

    (columns,) = _for_each_element(shape(y)[1:], column)
    flat = reshape(columns, [shape(columns)[0], shape(x)[0], reduce_prod(shape(x)[1:])])
    result = reshape(transpose(flat, [1, 0, 2]), concat([shape(y), shape(x)[1:]], 0))
    result.set_shape(y.shape.concatenate(x.shape[1:]))
    return result


def _count(x: Tensor) -> Any:
    return math.prod(x.shape) if x.type.is_static else math.inf


def _keeps_rows_apart(y: Tensor, x: Tensor) -> bool:
    """Whether `x` seems to be a weight that the rows of `y` share. Only the cost of a Jacobian depends on this."""
    path, rows = path_between([x], [y]), {y}
    moving = {output for op in path for output in op.outputs}
    for op in reversed(path):
        if subgraphs_of(op):
            return False
        keeps_axis = op.definition.keeps_axis
        for index, operand in enumerate(op.inputs):
            if operand not in moving:
                continue
            has_ranks = all(each.type.rank is not None for each in [*op.inputs, *op.outputs])
            keeps_rows = operand.type.rank and has_ranks and keeps_axis and keeps_axis(op, index, 0) == 0
            if not rows.isdisjoint(op.outputs) and (keeps_rows or op.definition.operation in _MOVE_ROWS):
                rows.add(operand)
            elif _count(operand) > _count(x):
                return False
    return True


def _for_each_element(sizes: Tensor, sweep: Callable[[Tensor], list[Tensor]]) -> list[Tensor]:
    """The stacked results of `sweep`, which gets bools of shape `sizes` that pick each element in turn."""
    known = sizes.type.known_elements
    count: Any = reduce_prod(sizes) if known is None else math.prod(known)
    positions = reshape(count_to(count), sizes)
    if known is not None and 0 < count <= UNROLL_LIMIT:
        return [stack(results) for results in zip(*(sweep(equal(positions, position)) for position in range(count)))]
    return list(map_fn(lambda position: sweep(equal(positions, position)), count_to(count)))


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
        return [_jacobians(convert_to_tensor(first), [x])[0] for first, x in zip(firsts, xs)]
