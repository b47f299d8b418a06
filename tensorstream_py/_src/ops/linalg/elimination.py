"""Factorizations of small matrices, unrolled into primitives that work on the whole batch at once.

No index depends on the data: a pivot's row is picked by a mask and stays where it is. So every matrix takes the same
steps, and they fit into a row tile with the network around them.
"""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ... import ir


class Step(NamedTuple):
    """The elimination of one column."""

    is_pivot: ir.Value  # [..., rows]: true in the one row that was chosen
    pivot: ir.Value  # [...]
    rest: ir.Value  # [..., later columns]: the chosen row, after its pivot
    factors: ir.Value  # [..., rows]: how much of the chosen row each other one gave up
    swaps: ir.Value  # [...]: how many rows the chosen one passed on its way up


def eliminate(matrix: ir.Value) -> list[Step]:
    """Gaussian elimination with partial pivoting. Equal values are one object, so ops on one matrix share it."""
    size, last = matrix.shape[-1], matrix.rank - 2
    rows = ir.iota([size], 0, matrix.dtype)
    is_free = ir.full(matrix.shape[:-1], True, bool)
    steps = []
    for _ in range(size):
        column, later = _first_and_rest(matrix, -1)
        # A NaN is taken for the greatest, so that it reaches the result and is not reported as a zero pivot.
        magnitudes = ir.select(ir.apply("eq", column, column), ir.apply("abs", column), np.inf)
        scores = ir.select(is_free, magnitudes, -1)
        is_best = ir.apply("eq", scores, _as_column(ir.reduce("max", scores, [last])))
        chosen = _as_column(ir.reduce("min", ir.select(is_best, rows, size), [last]))
        is_pivot = ir.apply("eq", rows, chosen)
        pivot, rest = _first_and_rest(_picked_row(is_pivot, matrix), -1)
        swaps = ir.reduce("add", ir.cast(is_free & (rows < chosen), matrix.dtype), [last])
        is_free = is_free & ~is_pivot
        # A pivot of zero has only zeros to eliminate.
        factors = ir.select(is_free, column / _as_column(ir.select(ir.apply("eq", pivot, 0), 1, pivot)), 0)
        matrix = later - _outer(factors, rest)
        steps.append(Step(is_pivot, pivot, rest, factors, swaps))
    return steps


def is_invertible(steps: list[Step]) -> ir.Value:
    return _all(ir.apply("ne", step.pivot, 0) for step in steps)


def solve(steps: list[Step], rhs: ir.Value) -> ir.Value:
    """The x for which `matrix @ x` is `rhs`, from the steps that eliminated the matrix."""
    eliminated = []
    for step in steps:
        eliminated.append(_picked_row(step.is_pivot, rhs))
        rhs = rhs - _outer(step.factors, eliminated[-1])
    row_axis = rhs.rank - 2
    solution = ir.slice_axis(rhs, row_axis, 0, 0)
    for step, row in zip(reversed(steps), reversed(eliminated)):
        if solution.shape[row_axis]:
            row = row - ir.reduce("add", _as_column(step.rest) * solution, [row_axis])
        solution = ir.concat([_as_row(row / _as_column(step.pivot)), solution], row_axis)
    return solution


def determinant(steps: list[Step]) -> ir.Value:
    return functools.reduce(operator.mul, [step.pivot for step in steps], _parity(steps))


def sign_and_logarithm(steps: list[Step]) -> list[ir.Value]:
    """Of the determinant, which may itself overflow."""
    sign = functools.reduce(operator.mul, [ir.apply("sign", step.pivot) for step in steps], _parity(steps))
    return [sign, functools.reduce(operator.add, [ir.apply("log", ir.apply("abs", step.pivot)) for step in steps])]


def _parity(steps: list[Step]) -> ir.Value:
    swaps = functools.reduce(operator.add, [step.swaps for step in steps])
    return 1 - 2 * (swaps - 2 * ir.apply("floor", swaps / 2))


def cholesky(matrix: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The lower factor, from the lower triangle alone, and whether each matrix is positive definite."""
    columns, pivots = [], []
    for done in range(matrix.shape[-1]):
        column, later = _first_and_rest(matrix, -1)
        pivot, below = _first_and_rest(column, -1)
        root = _as_column(ir.apply("sqrt", pivot))
        below = below / root
        matrix = _first_and_rest(later, -2)[1] - _outer(below, below)
        above = ir.full((*pivot.shape, done), 0, matrix.dtype)
        columns.append(_as_column(ir.concat([above, root, below], pivot.rank)))
        pivots.append(pivot)
    return ir.concat(columns, matrix.rank - 1), _all(pivot > 0 for pivot in pivots)


def solve_lower(matrix: ir.Value, rhs: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Forward substitution by the lower triangle, and whether each is invertible. The batches have one shape."""
    rows, pivots = [], []
    for _ in range(matrix.shape[-1]):
        column, later = _first_and_rest(matrix, -1)
        pivot, below = _first_and_rest(column, -1)
        row, rhs = _first_and_rest(rhs, -2)
        row = row / _as_column(pivot)
        matrix, rhs = _first_and_rest(later, -2)[1], rhs - _outer(below, row)
        rows.append(_as_row(row))
        pivots.append(pivot)
    return ir.concat(rows, rhs.rank - 2), _all(ir.apply("ne", pivot, 0) for pivot in pivots)


def _first_and_rest(x: ir.Value, axis: int) -> tuple[ir.Value, ir.Value]:
    """The first slice along `axis`, without that axis, and the other slices."""
    axis += x.rank
    first = ir.reshape(ir.slice_axis(x, axis, 0, 1), x.shape[:axis] + x.shape[axis + 1 :])
    return first, ir.slice_axis(x, axis, 1, x.shape[axis] - 1)


def _picked_row(is_picked: ir.Value, matrix: ir.Value) -> ir.Value:
    return ir.reduce("add", ir.select(_as_column(is_picked), matrix, 0), [matrix.rank - 2])


def _as_column(x: ir.Value) -> ir.Value:
    return ir.expand(x, [x.rank])


def _as_row(x: ir.Value) -> ir.Value:
    return ir.expand(x, [x.rank - 1])


def _outer(column: ir.Value, row: ir.Value) -> ir.Value:
    return _as_column(column) * _as_row(row)


def _all(conditions: Iterable[ir.Value]) -> ir.Value:
    return functools.reduce(operator.and_, conditions)
