"""Flatten a grid of points, [batch, points, features], into [rows, features], since a region has one row axis."""

import functools

from ..contraction import dot, reduce
from ..formulas import Varying
from ..generality import same_shape
from ..layout import broadcast, concat, reshape, slice_
from ..program import Derived, Program
from ..rewriting import rewrite
from ..value import Contraction, Primitive, Shape, Value
from .each import merged

_MOST_KEPT = 8  # a shorter second axis stays a part of each row
_MOST_DIRECTIONS = 64


def flatten_grids(program: Program) -> Program:
    """The same results, with one row axis in the dense layers on a grid and in the work between them."""
    while grid := _first_grid(program):
        program = rewrite(program, functools.partial(_with_flat_grid, grid))
    return program


def _first_grid(program: Program) -> Shape | None:
    for value in program.values:
        grid = _grid_of(value)
        if grid and not (isinstance(program.labels.get(value), Derived) and _are_few_directions(grid[1])):
            return grid
    return None


def _are_few_directions(size: int) -> bool:
    """A Laplacian sums over its directions in every layer, so they are better left within their row."""
    return not isinstance(size, Varying) and size <= _MOST_DIRECTIONS


def _with_flat_grid(grid: Shape, value: Value, args: tuple[Value, ...]) -> Value:
    """Each value keeps its shape. The reshapes between two flattened values cancel."""
    same = value.with_args(args)
    return reshape(_flattened(same, grid) or same, value.shape)


def _grid_of(value: Value) -> Shape | None:
    """The first two sizes of what a dense layer takes, if they are both worth counting as rows."""
    if value.primitive is not Primitive.DOT:
        return None
    x, w = value.args
    is_dense_layer = x.rank > 2 and w.rank == 2 and value.attr.a_summed == (x.rank - 1,) and not value.attr.a_batch
    if is_dense_layer and (isinstance(x.shape[1], Varying) or x.shape[1] > _MOST_KEPT):
        return x.shape[:2]
    return None


def _flattened(value: Value, grid: Shape) -> Value | None:
    """The elements of `value`, computed with the axes of `grid` as one; or None if it tells the two apart."""
    attr, has_grid = value.attr, [same_shape(arg.shape[:2], grid) for arg in value.args]
    args = [merged(arg) if flattens else arg for arg, flattens in zip(value.args, has_grid)]
    keeps_grid = same_shape(value.shape[:2], grid)
    match value.primitive:
        case Primitive.RESHAPE:
            return reshape(value.args[0], value.shape)
        case Primitive.BROADCAST if keeps_grid and (has_grid[0] or value.args[0].shape[:2] == (1, 1)):
            return broadcast(merged(value.args[0]), merged(value).shape)
        case Primitive.MAP if has_grid[0]:
            return Value(Primitive.MAP, tuple(args), attr, value.dtype, args[0].shape)
        case Primitive.CONCAT if has_grid[0] and attr > 1:
            return concat(args, attr - 1)
        case Primitive.SLICE if has_grid[0] and keeps_grid and attr[1][:2] == (1, 1):
            return slice_(args[0], attr[0][1:], attr[1][1:], merged(value).shape)
        case Primitive.REDUCE if has_grid[0] and (0 in attr[1]) == (1 in attr[1]):
            return reduce(attr[0], args[0], _moved(attr[1]))
        case Primitive.DOT if has_grid[0] and not attr.a_batch and not {0, 1} & set(attr.a_summed):
            return dot(args[0], value.args[1], Contraction(_moved(attr.a_summed), attr.b_summed))
        case Primitive.DOT if all(has_grid) and not attr.a_batch and attr.a_summed[:2] == attr.b_summed[:2] == (0, 1):
            return dot(args[0], args[1], Contraction(_moved(attr.a_summed), _moved(attr.b_summed)))
    return None


def _moved(axes: tuple[int, ...]) -> tuple[int, ...]:
    """What `axes` are called once the first two axes are one."""
    return tuple(axis - 1 for axis in axes if axis)
