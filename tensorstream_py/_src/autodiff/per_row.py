"""Derivatives for batches of points, where each row of `u` is a function of that row of `x` alone."""

import operator
from typing import Any

from ..graph import Tensor, TensorLike, building, convert_to_tensor, name_scope, reports
from ..graph.sizes import known
from ..ops.arrays.creation import zeros_like
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import expand_dims
from ..ops.core.basics import identity
from ..ops.math.elementwise import add_n
from .choice import DIRECTIONS_LIMIT, Chooser
from .gradients import as_list
from .independence import Lost, Place
from .laplacians import Sweep
from .reports import Modes
from .reverse import path_between


def derivative(u: TensorLike, x: Tensor, order: int = 1, name: str | None = "derivative") -> Tensor:
    """The derivative of each element of `u` by the element of `x` in its row, `order` times over.

    If `x` has several columns, so has the result: column j is by `x[:, j]`, of `u[:, j]` or of u's only column.

    >>> from tensorstream_py import Session, constant
    >>> x = constant([[1.0], [2.0]])
    >>> Session(evaluator="numpy").run(derivative(x**4, x, order=3)).tolist()
    [[24.0], [48.0]]
    """
    if operator.index(order) < 0:
        raise ValueError(f"derivative needs an order of 0 or more, but got {order}")
    with name_scope(name, "derivative", [u, x]) as scope:
        u = convert_to_tensor(u)
        lost = _lost_axes("derivative", u, x)
        if not lost and (u.type.rank == x.type.rank or _width(x) == 1):
            return _delivered(_repeated(u, x, None, order), u, [x], scope)
        columns = _columns("derivative", x)
        table = expand_dims(u, 1) if u.type.rank == 1 else u
        if table.type.rank != 2 or table.shape[1] not in (1, len(columns)):
            raise ValueError(
                f"derivative needs u to have one column, or as many as x, but got shapes {u.shape} and {x.shape}; "
                "take one column of u at a time"
            )
        if _axes(u, x).get(0, 0) != 0:
            raise ValueError(f"derivative needs the rows of {x.name!r} along axis 0 of {u.name!r}; transpose it")
        pieces = [_repeated(table, x, column, order) for column in columns]
        if table.shape[1] != 1:
            pieces = [piece[:, j : j + 1] for j, piece in enumerate(pieces)]
        return _delivered(concat(pieces, 1), u, [x], scope)


def laplacian(u: TensorLike, xs: Any, name: str | None = "laplacian") -> Tensor:
    """The sum of the second derivatives of each element of `u` by every column of each of `xs` in its row.

    >>> from tensorstream_py import Session, constant
    >>> points = constant([[1.0, 2.0]])
    >>> Session(evaluator="numpy").run(laplacian(points[:, :1] ** 2 * points[:, 1:] ** 3, points)).tolist()
    [[28.0]]
    """
    if not (xs := as_list(xs)):
        raise ValueError("laplacian needs at least one of xs")
    with name_scope(name, "laplacian", [u, *xs]) as scope:
        u = convert_to_tensor(u)
        sweeps = [(x, j) for x in xs for j in (_columns("laplacian", x) if _lost_axes("laplacian", u, x) else [None])]
        total = _in_one_sweep(u, xs) if len(sweeps) > DIRECTIONS_LIMIT else None
        if total is None:
            total = add_n([_repeated(u, x, column, 2) for x, column in sweeps])
        return _delivered(total, u, xs, scope)


def _in_one_sweep(u: Tensor, xs: list[Tensor]) -> Tensor | None:
    are_tables = all(x.type.rank == 2 and known((x.type.shape or ())[1]) and _axes(u, x).get(0) == 0 for x in xs)
    if not are_tables or len(set(xs)) < len(xs) or path_between(xs, xs):
        return None
    return Sweep(xs).laplacian(u, [1.0] * sum(map(_width, xs)))


def _lost_axes(function: str, u: Tensor, x: Tensor) -> list[int]:
    """The axes of `x` along which `u` mixes its elements. The rows must not be among them."""
    if not isinstance(x, Tensor) or not x.dtype.is_floating or not u.dtype.is_floating:
        raise TypeError(f"{function} needs float tensors, but got {u!r} and {x!r}")
    if x.type.rank is None:
        raise ValueError(f"{function} needs to know the rank of {x.name!r}; give it a shape such as [None, 1]")
    lost = {axis: to for axis, to in _axes(u, x).items() if isinstance(to, Lost)}
    if 0 in lost:
        remedy = "Use tf.jacobian for all the derivatives, or tf.stop_gradient to hold a statistic of the batch fixed."
        if lost[0].hides_a_rank:
            remedy = "The proof needs known ranks: give tf.squeeze its axis, and every placeholder a shape."
        raise ValueError(
            f"{function} needs each row of {u.name!r} to depend on that row of {x.name!r} alone, but "
            f"{reports.describe_op(lost[0].culprit, f'{lost[0].verb} the rows')}\n{remedy}"
        )
    return list(lost)


def _axes(u: Tensor, x: Tensor) -> dict[int, Place]:
    alignment = Chooser.of(u.graph).alignment(u, x)
    return (alignment and alignment.axes) or {}


def _width(x: Tensor) -> Any:
    return x.shape[1:].num_elements() if x.type.rank else 1


def _columns(function: str, x: Tensor) -> range:
    if x.type.rank != 2 or not known((x.type.shape or ())[1]):
        raise ValueError(f"{function} needs {x.name!r} to be a matrix of known width, but it has shape {x.shape}")
    return range(x.shape[1])


def _repeated(u: Tensor, x: Tensor, column: int | None, order: int) -> Tensor:
    chooser, result = Chooser.of(u.graph), u
    for _ in range(order):
        if (tangent := chooser.forward.tangent(result, chooser.direction(x, column))) is None:
            return zeros_like(u)
        result = tangent
    building.refine(result, u.type.shape)
    return result


def _delivered(result: Tensor, u: Tensor, xs: list[Tensor], name: str) -> Tensor:
    result = identity(result, name)
    building.attachment(u.graph, Modes).record([u], xs, [result], obstacle=None)
    return result
