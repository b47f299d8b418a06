"""Recognizing the trace of a Hessian, as a script adds it up, so that one sweep can compute it.

    slopes = tf.gradients(u, x)[0]
    laplacian = sum(tf.gradients(slopes[:, i], x)[0][:, i] for i in range(d))

Each tensor on the way gets a fact, from the facts of its op's inputs. Where terms are added, the user gets a shortcut.
"""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..graph import Operation, Tensor, building, static_value
from ..graph.shortcuts import Route
from ..graph.sizes import known, same_size
from ..ops.arrays.shaping import expand_dims
from ..ops.arrays.strided_slices import ranges_of
from ..ops.core.basics import identity
from ..ops.math.reductions import reduce_sum
from .choice import DIRECTIONS_LIMIT, Chooser
from .laplacians import Sweep
from .reports import Modes
from .user_rules import has_user_rule

_RESHAPING = ("identity", "reshape", "expand_dims", "squeeze")
_SWEEPS_FOR_A_TERM = 3  # what a term costs as it is written; one sweep takes one for each column, used or not


@dataclass(eq=False)
class _Hessian:
    """Of the sum of each row of `u`, by that row of `x`."""

    u: Tensor
    x: Tensor
    route: Route = field(default_factory=list)
    traces: dict[tuple[float, ...], Tensor | None] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return (self.x.type.shape or ())[1]

    @functools.cached_property
    def sweep(self) -> Sweep | None:
        alignment = Chooser.of(self.u.graph).alignment(self.u, self.x)
        return Sweep([self.x]) if alignment and (alignment.axes or {}).get(0) == 0 else None

    def trace(self, weights: dict[int, float]) -> Tensor | None:
        """The weighted sum of the diagonal, as a vector, if one sweep is the better way to it."""
        if len(weights) <= DIRECTIONS_LIMIT or _SWEEPS_FOR_A_TERM * len(weights) < self.width or not self.sweep:
            return None
        if (key := tuple(weights.get(column, 0.0) for column in range(self.width))) not in self.traces:
            each = self.sweep.laplacian(self.u, key)
            if each is not None and each.dtype is self.x.dtype:
                self.traces[key] = reduce_sum(each, list(range(1, len(each.shape))))
        return self.traces.setdefault(key, None)


class _Gradient(NamedTuple):
    """The gradient of `u` or, given a `column`, the gradient of that column of it."""

    hessian: _Hessian
    column: int | None


class _Slope(NamedTuple):
    """One column of the gradient of `u`."""

    hessian: _Hessian
    column: int


class _Sum(NamedTuple):
    """Elements of the diagonal with their weights, plus the tensors in `rest` with their signs."""

    hessian: _Hessian
    weights: dict[int, float]
    rest: tuple[tuple[float, Tensor], ...] = ()


class _Table(NamedTuple):
    """Sums side by side along `axis`."""

    sums: list[_Sum]
    axis: int


class Traces:
    """The facts about one graph."""

    def __init__(self) -> None:
        self._facts: dict[Tensor, _Gradient | _Slope | _Sum | _Table] = {}

    def note_gradient(self, y: Tensor, x: Tensor, gradient: Tensor) -> None:
        """`gradient` is that of the sum of `y` by `x`."""
        shape = x.type.shape or ()
        if len(shape) == 2 and known(shape[1]) and shape[1] > DIRECTIONS_LIMIT and not gradient.op.control_inputs:
            slope = self._facts.get(y)
            if isinstance(slope, _Slope) and slope.hessian.x is x:
                self._note(gradient, _Gradient(slope.hessian, slope.column), slope.hessian)
            else:
                self._note(gradient, _Gradient(_Hessian(y, x), None))

    def _note(self, x: Tensor, fact: _Gradient | _Slope | _Sum | _Table, passed_for: _Hessian | None = None) -> None:
        self._facts[x] = fact
        building.shortcuts(x.graph).watchers[x] = self._follow
        if passed_for:
            _pass_by(x, passed_for)

    def _follow(self, op: Operation) -> Operation:
        if op.control_inputs or not op.outputs or has_user_rule(op):
            return op
        y, operation = op.outputs[0], op.definition.operation
        match self._facts.get(op.inputs[0]), operation:
            case _Gradient(hessian, row), _:
                for output, column in zip(op.outputs, _columns(op)):
                    if row is None:
                        self._note(output, _Slope(hessian, column))
                    elif row == column:
                        self._note(output, _Sum(hessian, {column: 1.0}), hessian)
            case _Slope() as slope, _ if operation in _RESHAPING:
                self._note(y, slope)
            case _Sum(hessian, _, ()) as terms, _ if operation in _RESHAPING and _is_column(y, hessian):
                self._note(y, terms, hessian)
            case _Table(sums, axis), "sum" if op.inputs[1].type.known_elements in ((axis,), (axis - 2,)):
                return self._added(op, [(1.0, each) for each in sums])
            case _, "add" | "add_n" | "sub":
                signs = [1.0, -1.0] if operation == "sub" else [1.0] * len(op.inputs)
                return self._added(op, [(sign, self._sum_for(x, y) or x) for sign, x in zip(signs, op.inputs)])
            case _, "mul" | "negative":
                self._note_multiple(op)
            case _, "stack" | "concat":
                self._note_table(op)
        return op

    def _sum_for(self, x: Tensor, y: Tensor) -> _Sum | None:
        fact = self._facts.get(x)
        return fact if isinstance(fact, _Sum) and x.type.rank == y.type.rank and _is_column(y, fact.hessian) else None

    def _note_multiple(self, op: Operation) -> None:
        y = op.outputs[0]
        for index, x in enumerate(op.inputs):
            others = op.inputs[:index] + op.inputs[index + 1 :]
            is_number = all(other.operation == "const" and other.type.rank == 0 for other in others)
            if (terms := self._sum_for(x, y)) and not terms.rest and is_number:
                factor = float(static_value(others[0])) if others else -1.0  # type: ignore[arg-type]
                weights = {column: factor * weight for column, weight in terms.weights.items()}
                self._note(y, _Sum(terms.hessian, weights), terms.hessian)
                for number in others:
                    _pass_by(number, terms.hessian)

    def _note_table(self, op: Operation) -> None:
        y, is_stack = op.outputs[0], op.definition.operation == "stack"
        pieces, axis = (op.inputs, op.attrs["axis"]) if is_stack else (op.inputs[:-1], static_value(op.inputs[-1]))
        sums = [fact for x in pieces if isinstance(fact := self._facts.get(x), _Sum)]
        is_one_trace = len(sums) == len(pieces) and len({each.hessian for each in sums}) == 1
        if is_one_trace and not any(each.rest for each in sums) and y.type.rank == 2 and (is_stack or axis in (1, -1)):
            self._note(y, _Table(sums, 0 if axis in (0, -2) else 1), sums[0].hessian)

    def _added(self, op: Operation, parts: Sequence[tuple[float, _Sum | Tensor]]) -> Operation:
        """Note the sum that `op` makes, and give a shortcut to it if there is one."""
        y, sums = op.outputs[0], [part for _, part in parts if isinstance(part, _Sum)]
        if not sums or not _is_column(y, hessian := sums[0].hessian):
            return op
        weights: dict[int, float] = {}
        rest: list[tuple[float, Tensor]] = []
        for number, (sign, part) in enumerate(parts):
            if isinstance(part, _Sum) and part.hessian is hessian:
                weights |= {column: weights.get(column, 0.0) + sign * each for column, each in part.weights.items()}
                rest += [(sign * own_sign, x) for own_sign, x in part.rest]
            else:
                rest.append((sign, op.inputs[number]))
        gains_terms = len(weights) > max(len(each.weights) for each in sums)
        with op.graph.name_scope(f"{op.name}/"), building.deriving(op):
            if gains_terms and (trace := hessian.trace(weights)) is not None:
                trace = expand_dims(trace, 1) if y.type.rank == 2 else trace
                rest = rest and [(1.0, functools.reduce(operator.add, [sign * x for sign, x in rest]))]
                op = _replaced(op, rest[0][1] + trace if rest else trace, hessian)
        self._note(op.outputs[0], _Sum(hessian, weights, tuple(rest)), hessian)
        return op


def _replaced(op: Operation, shortcut: Tensor, hessian: _Hessian) -> Operation:
    """An identity of `shortcut`, which takes over the name of `op`."""
    name = op.name
    building.rename(op, op.graph.unique_name("as_written"))
    with building.scoped(op.graph, derived_from=None):
        result = identity(shortcut, f"{name}/")
    building.refine(result, op.outputs[0].type.shape)
    hessian.route.append((result.op, op.outputs[0]))
    building.attachment(op.graph, Modes).record_trace(hessian.u, hessian.x, result)
    return result.op


def _pass_by(x: Tensor, hessian: _Hessian) -> None:
    building.shortcuts(x.graph).passed_by.setdefault(x, []).append(hessian.route)


def _is_column(y: Tensor, hessian: _Hessian) -> bool:
    """Whether `y` has one element for each row of the points."""
    shape = y.type.shape or ()
    return bool(shape) and shape[1:] in ((), (1,)) and same_size(shape[0], (hessian.x.type.shape or ())[0])


def _columns(op: Operation) -> Sequence[int]:
    """The column of its first input, a matrix, that each output of `op` is, if they are whole columns."""
    rows, width = op.inputs[0].type.shape or ()
    shapes = [output.type.shape or () for output in op.outputs]
    if not all(shape and same_size(shape[0], rows) and shape[1:] in ((), (1,)) for shape in shapes):
        return []
    numbers = [x.type.known_elements for x in op.inputs[1:]]
    match op.definition.operation, *numbers:
        case "index", *_ if (ranges := ranges_of(op)) and ranges[0].is_whole and ranges[0].target == 0:
            return [ranges[1].start] if known(ranges[1].start) else []
        case ("slice", (0, column), _) | ("gather", (column,), (1 | -1,)) if 0 <= column < width:
            return [column]
        case "split", _, (1 | -1,):
            return range(width)
        case ("unstack",) if op.attrs["axis"] in (1, -1):
            return range(width)
    return []
