"""A sum of second derivatives by many columns, in one forward sweep whose size does not grow with their number.

The first derivatives of a tensor of shape [rows, ...] lie on one more axis, as [rows, directions, ...]. Its second
derivatives are needed only in their sum, and each op is linear in those of its inputs, so one stream carries the sum.
"""

import functools
import operator
import string
from collections.abc import Sequence

import numpy as np

from ..graph import Linearity, Operation, Tensor, building, constant
from ..graph.sizes import known, same_shape
from ..graph.subgraphs import subgraphs_of
from ..ops.arrays.creation import absent_like
from ..ops.arrays.shaping import broadcast_to, expand_dims, reshape, shape
from ..ops.linalg.determinants import LOG_DETERMINANT
from ..ops.linalg.functions import adjoint
from ..ops.linalg.systems import inv
from ..ops.math.contraction import CONTRACT
from ..ops.math.logic import mask
from ..ops.math.products import matmul
from ..ops.math.reductions import reduce_sum
from . import conditions, rules
from .reads import reads_of, spread_over
from .reverse import path_between
from .user_rules import differentiable_inputs, has_user_rule

# First derivatives, as a sum of `coefficient * bundle`. A bundle has the axis of directions, and may have one row for
# all. A coefficient has not, so elementwise work costs nothing for each direction.
Firsts = dict[Tensor, Tensor]  # from bundle to coefficient


class _Unsupported(Exception):
    """An op lies on the path that the sweep cannot take all directions through at once."""


class Sweep:
    """The derivatives by the columns of some `xs` of shape [rows, width], none of which depends on another."""

    def __init__(self, xs: Sequence[Tensor]) -> None:
        self._xs = xs
        self._count = sum(map(_width, xs))
        self._firsts: dict[Tensor, Firsts] = {}
        self._slopes: dict[Operation, list[Tensor | None]] = {}
        self._products: dict[frozenset[Tensor], Tensor] = {}
        self._inverses: dict[Operation, Tensor] = {}
        self._done: set[Operation] = set()

    def laplacian(self, u: Tensor, weights: Sequence[float]) -> Tensor | None:
        """The sum of `weights` times the second derivatives of `u`, whose rows are independent, if this can do it."""
        with u.graph.as_default(), building.scoped(u.graph, control_inputs=(), gradient_overrides={}):
            try:
                return self._second_order(u, np.array(weights, np.float64))
            except _Unsupported:
                return None

    # First derivatives

    def _first_order(self, y: Tensor) -> Firsts:
        if not self._firsts:
            self._seed()
        for op in path_between(self._xs, [y]) if y not in self._firsts else ():
            if op not in self._done:
                with building.deriving(op):
                    self._firsts.update(zip(op.outputs, self._firsts_of(op)))
                self._done.add(op)
        return self._firsts.get(y, {})

    def _seed(self) -> None:
        start = 0
        for x in self._xs:
            with building.deriving(x.op):
                bundle = constant(np.eye(self._count, _width(x), -start)[None], x.dtype)
                self._firsts[x] = {bundle: constant(1, x.dtype)}
            start += _width(x)

    def _moving(self, op: Operation) -> list[int]:
        return [index for index in differentiable_inputs(op) if self._firsts.get(op.inputs[index])]

    def _firsts_of(self, op: Operation) -> list[Firsts]:
        y, moving = op.outputs[0], self._moving(op)
        if not moving or op.definition.operation == "kink":
            return []
        if has_user_rule(op) or subgraphs_of(op) or not all(map(_is_rows, op.outputs)):
            raise _Unsupported
        if any(conditions.kept_axes(op, index, y).get(0) != 0 for index in moving):
            raise _Unsupported
        if op.definition.elementwise and op.definition.operation not in ("where", "mask"):
            return [self._chain_rule(op, moving)]
        if op.type in ("SumTo", "BroadcastTo") and same_shape(op.inputs[0].type.shape, y.type.shape):
            return [self._firsts[op.inputs[0]]]
        if op.definition is LOG_DETERMINANT:
            self._inverses[op] = inv(matrix := reads_of(op).inputs(op)[0])
            traces = _trace_of_product(expand_dims(self._inverses[op], 1), self._bundle(op.inputs[0]))
            return [{}, {traces: constant(1, matrix.dtype)}]  # the sign stands still
        bundles = self._through(op, {index: self._bundle(op.inputs[index]) for index in moving})
        return [{bundle: constant(1, bundle.dtype)} for bundle in bundles]

    def _chain_rule(self, op: Operation, moving: Sequence[int]) -> Firsts:
        firsts: Firsts = {}
        for index in moving:
            for bundle, coefficient in self._firsts[op.inputs[index]].items():
                if (term := _sloped(op, index, coefficient)) is not None:
                    firsts[bundle] = firsts[bundle] + term if bundle in firsts else term
        return firsts

    def _bundle(self, x: Tensor) -> Tensor:
        """The first derivatives of `x` as one tensor. Later ops take that too, so that no sum of terms grows long."""
        terms = [_for_all_directions(coefficient, x) * bundle for bundle, coefficient in self._firsts[x].items()]
        bundle = functools.reduce(operator.add, terms)
        if (bundle.type.shape or ())[2:] != _row_shape(x):
            bundle = self._spread(bundle, x, _rows(bundle))
        if len(terms) > 1:
            self._firsts[x] = {bundle: constant(1, x.dtype)}
        return bundle

    def _spread(self, bundle: Tensor, x: Tensor, rows: Tensor | int) -> Tensor:
        return broadcast_to(bundle, [rows, self._count, *_row_shape(x)])

    def _through(self, op: Operation, bundles: dict[int, Tensor]) -> list[Tensor]:
        """The bundles of the outputs of an op that is linear in the inputs that move."""
        definition, y, inputs = op.definition, op.outputs[0], reads_of(op).inputs(op)
        if definition.elementwise:  # a selection, which must not multiply what it discards by zero
            parts = [mask(_for_all_directions(_selector(op, index), y), bundle) for index, bundle in bundles.items()]
            return [functools.reduce(operator.add, parts)]
        if definition.linear is None or (definition.linear is Linearity.SEPARATE and len(bundles) > 1):
            raise _Unsupported
        if definition.operation == "matmul" and list(bundles) == [0] and y.type.rank == 2:
            return [matmul(bundles[0], inputs[1], transpose_b=op.attrs["transpose_b"])]
        if definition.operation == "reshape":
            return [reshape(bundles[0], [_rows(bundles[0]), self._count, *_row_shape(y)])]
        if definition is CONTRACT and list(bundles) == [0] and (equation := _with_directions(op.attrs["equation"])):
            return [CONTRACT(bundles[0], inputs[1], equation=equation)]
        if op.type in ("Sum", "Mean") and (axes := inputs[1].type.known_elements) is not None:
            later = [axis % len(inputs[0].shape) + 1 for axis in axes]
            return [definition(bundles[0], constant(later, "int32"), **op.attrs)]
        return self._as_more_rows(op, bundles)

    def _as_more_rows(self, op: Operation, bundles: dict[int, Tensor]) -> list[Tensor]:
        """An op that treats each row on its own can take the directions for further rows."""
        y, inputs = op.outputs[0], list(reads_of(op).inputs(op))
        rows = 1 if all(bundle.type.shape[0] == 1 for bundle in bundles.values()) else _rows(y)  # type: ignore[index]
        added = differentiable_inputs(op) if op.definition.linear is Linearity.JOINT else list(bundles)
        for index, x in enumerate(inputs):
            if index in added and x.type.rank == 0:
                inputs[index] = absent_like(x)
            elif index in added and _is_rows(x):
                bundle = bundles[index] if index in bundles else absent_like(constant(0, x.dtype))
                inputs[index] = reshape(self._spread(bundle, x, rows), [-1, *_row_shape(x)])
            elif not x.type.is_static or 0 in conditions.kept_axes(op, index, y) or op.attrs.get("batch_dims"):
                raise _Unsupported
        try:
            longer = op.definition.build(*inputs, **op.attrs)
        except ValueError:
            raise _Unsupported from None
        if conditions.kept_axes(longer, next(iter(bundles)), longer.outputs[0]).get(0) != 0:
            raise _Unsupported  # it was told the number of rows
        return [reshape(x, [rows, self._count, *_row_shape(like)]) for x, like in zip(longer.outputs, op.outputs)]

    # The sum of the second derivatives

    def _second_order(self, u: Tensor, weights: np.ndarray) -> Tensor:
        self._first_order(u)
        path = path_between(self._xs, [u])
        if _may_multiply_zero_by_infinity(path):
            raise _Unsupported
        scale = float(weights[0]) if (weights == weights[0]).all() else None
        weighted = functools.cache(functools.partial(_over_directions, None if scale else weights))
        seconds: dict[Tensor, Tensor] = {}
        for op in path:
            given = {index: seconds[op.inputs[index]] for index in self._moving(op) if op.inputs[index] in seconds}
            with building.deriving(op):
                if op.definition.elementwise and self._moving(op):
                    terms = [term for index, x in given.items() if (term := _sloped(op, index, x)) is not None]
                    terms += [factor * weighted(product) for product, factor in self._curvature(op).items()]
                    if terms:
                        seconds[op.outputs[0]] = spread_over(functools.reduce(operator.add, terms), op.outputs[0])
                elif op in self._inverses:  # (log det A)'' = tr(A⁻¹ A'') - tr(A⁻¹ A' A⁻¹ A')
                    moves = matmul(expand_dims(self._inverses[op], 1), self._bundle(op.inputs[0]))
                    bent = -weighted(_trace_of_product(moves, moves))
                    seconds[op.outputs[1]] = bent + _trace_of_product(self._inverses[op], given[0]) if given else bent
                elif given:
                    seconds.update(zip(op.outputs, _applied_to(op, given)))
        with building.deriving(u.op):
            return absent_like(u) if u not in seconds else seconds[u] * (scale or 1.0)

    def _curvature(self, op: Operation) -> dict[Tensor, Tensor]:
        """The rate of each slope times the rate of its input, as products of two bundles with their coefficients."""
        y, terms = op.outputs[0], dict[Tensor, Tensor]()
        if op not in self._slopes:
            self._slopes[op] = rules.slopes(y, constant(1, y.dtype), reads_of(op).inputs(op))
        for index in self._moving(op):
            slope = self._slopes[op][index]
            for bundle, rate in ({} if slope is None else self._first_order(slope)).items():
                for other, coefficient in self._firsts[op.inputs[index]].items():
                    if (pair := frozenset([bundle, other])) not in self._products:
                        self._products[pair] = bundle * other
                    product = self._products[pair]
                    terms[product] = terms[product] + rate * coefficient if product in terms else rate * coefficient
        return terms


def _over_directions(weights: np.ndarray | None, product: Tensor) -> Tensor:
    if weights is not None:
        weights = weights.reshape(-1, *[1] * (len(product.shape) - 2))
        product = mask(constant(weights != 0), product * constant(weights, product.dtype))
    return reduce_sum(product, 1)


def _with_directions(equation: str) -> str | None:
    """The equation of a contraction whose first operand is a bundle, if the second has no rows."""
    rows = equation[0]
    spare = next((letter for letter in string.ascii_letters if letter not in equation), None)
    return equation.replace(rows, rows + spare) if spare and equation.count(rows) == 2 else None


def _trace_of_product(a: Tensor, b: Tensor) -> Tensor:
    return reduce_sum(adjoint(a) * b, [-2, -1])


def _applied_to(op: Operation, given: dict[int, Tensor]) -> list[Tensor]:
    """The outputs of a linear op whose moving inputs are `given`."""
    inputs = list(reads_of(op).inputs(op))
    for index in differentiable_inputs(op) if op.definition.linear is Linearity.JOINT else given:
        inputs[index] = given[index] if index in given else absent_like(inputs[index])
    return op.definition.build(*inputs, **op.attrs).outputs


def _sloped(op: Operation, index: int, x: Tensor) -> Tensor | None:
    """`x` times the slope of an elementwise op by one input. The rule does that, since it is its own transpose."""
    return rules.slopes(op.outputs[0], x, reads_of(op).inputs(op))[index]


def _selector(op: Operation, index: int) -> Tensor:
    return op.inputs[0] if index == 1 else ~op.inputs[0]


def _may_multiply_zero_by_infinity(path: Sequence[Operation]) -> bool:
    """Whether a root may be taken of what a kink has made flat. Only `ForwardMode` keeps track of that."""
    flat: set[Tensor] = set()
    for op in path:
        if op.definition.operation in ("relu", "relu6", "maximum", "minimum") or flat.intersection(op.inputs):
            flat.update(op.outputs)
        if op.definition.has_vertical_points(op) and flat.intersection(op.inputs):
            return True
    return False


def _for_all_directions(x: Tensor, like: Tensor) -> Tensor:
    """`x`, which broadcasts against `like`, in a shape that does so against the bundles of `like`."""
    if x.type.rank is None:
        raise _Unsupported
    return expand_dims(x, 1) if x.type.rank == like.type.rank else x


def _is_rows(x: Tensor) -> bool:
    return x.dtype.is_floating and bool(x.type.rank) and known(*_row_shape(x))


def _row_shape(x: Tensor) -> tuple[int, ...]:
    return (x.type.shape or ())[1:]


def _rows(x: Tensor) -> Tensor | int:
    return rows if known(rows := (x.type.shape or ())[0]) else shape(x)[0]


def _width(x: Tensor) -> int:
    return _row_shape(x)[0]
