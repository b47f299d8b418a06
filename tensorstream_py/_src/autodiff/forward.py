"""Forward mode, from the same rules as reverse mode, at a cost that is polynomial in the order.

An elementwise rule is its own transpose, a linear op is its own tangent, and any other tangent is the rule
differentiated by a dummy head. Each partial derivative is built once, whatever the order of its directions.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..base.dtypes import has_fractions
from ..graph import Linearity, Operation, Tensor, building, convert_to_tensor
from ..graph.subgraphs import with_nested
from ..ops.arrays.creation import absent_like, ones_like, zeros_like
from ..ops.math.logic import MASK
from . import rules
from .loop_tangents import carries_tangents, loop_tangents
from .reads import reads_of
from .reverse import backpropagate, path_between, take_hold_of
from .rules import _compute_derivative
from .support import Supports
from .terms import Algebra, Product, Scaled, Sum, times
from .user_rules import differentiable_inputs, has_user_rule

_MOST_STEEP_TERMS = 4  # Each later op of a chain multiplies every one of them.


@dataclass(frozen=True, eq=False)
class Direction:
    """Moving each tensor of `seeds` at its rate. Only directions whose rates are constant can commute."""

    seeds: dict[Tensor, Tensor]
    is_constant: bool


Partial = tuple[Tensor, frozenset[tuple[Direction, int]]]  # a tensor, and how often it is differentiated along what


class ForwardMode:
    """The tangents of a graph."""

    def __init__(self) -> None:
        self._algebra, self._supports = Algebra(), Supports()
        self._tangents: dict[Direction, dict[Tensor, Scaled | None]] = {}
        self._partials: dict[Partial, Scaled | None] = {}
        self._origins: dict[Tensor, tuple[float, Tensor, Counter[Direction]]] = {}  # which partial is factor * this
        self._slopes: dict[Operation, list[Tensor | None]] = {}
        self._commutes: dict[tuple[Direction, Direction], bool] = {}
        self._in_bodies: dict[Direction, _BodySweep] = {}
        self._steep: set[Tensor] = set()  # slopes that may be nearly too large for their dtype
        self._bent: set[Direction] = set()  # those that met a user's rule, which need not be any function's gradient

    def tangent(self, y: Tensor, direction: Direction) -> Tensor | None:
        """The rate at which `y` moves, or None if it stands still."""
        known = self._tangents.setdefault(direction, {x: Scaled(1.0, rate) for x, rate in direction.seeds.items()})
        take_hold_of(direction.seeds)
        oldest = min(x.op.id for x in direction.seeds)
        # These ops are shared with later calls, so they must not take on the scopes of this one.
        with building.scoped(y.graph, control_inputs=(), gradient_overrides={}):
            stack = [y]
            while stack:
                x = stack[-1]
                if x in known:
                    stack.pop()
                elif x.op.id <= oldest or not has_fractions(x.dtype):
                    known[x] = None
                elif (partial := self._partial(x, direction)) in self._partials:
                    known[x] = _rescaled(self._partials[partial], 1 / self._origin(x, direction)[0])
                elif waiting := [operand for operand in self._operands(x) if operand not in known]:
                    stack += waiting
                else:
                    self._differentiate(x, direction, known)
            return None if (result := known[y]) is None else self._algebra.tensor(result)

    def ones_where(self, condition: Tensor, like: Tensor) -> Tensor:
        """A rate of one where `condition` holds, under a mask that travels with it."""
        return self._algebra.apply(MASK, condition, ones_like(like)).outputs[0]

    # Naming partial derivatives

    def _origin(self, x: Tensor, direction: Direction) -> tuple[float, Tensor, Counter[Direction]]:
        """What `x` is a partial derivative of, if its directions all commute with one more."""
        origin = self._origins.get(x)
        if origin is None or not all(self._commute(earlier, direction) for earlier in origin[2]):
            return 1.0, x, Counter()
        return origin

    def _partial(self, x: Tensor, direction: Direction) -> Partial:
        _, base, directions = self._origin(x, direction)
        return base, frozenset((directions + Counter([direction])).items())

    def _commute(self, a: Direction, b: Direction) -> bool:
        if a is not b and not self._bent.isdisjoint([a, b]):
            return False
        if (a, b) not in self._commutes:
            related = path_between(a.seeds, b.seeds) or path_between(b.seeds, a.seeds)
            self._commutes[a, b] = a.is_constant and b.is_constant and not related
        return self._commutes[a, b]

    # Differentiating one tensor

    def _operands(self, x: Tensor) -> list[Tensor]:
        if x in self._algebra.sums:
            return [operand for product in self._algebra.sums[x] for operand in product.operands]
        inputs = reads_of(x.op).inputs(x.op)
        return [inputs[index] for index in differentiable_inputs(x.op)]

    def _differentiate(self, x: Tensor, direction: Direction, known: dict[Tensor, Scaled | None]) -> None:
        op, first_new = x.op, x.graph.version
        if not any(known[operand] for operand in self._operands(x)):
            known[x] = None
            return
        if any(map(has_user_rule, with_nested([op]))):
            self._bent.add(direction)
        with _on_behalf_of(op):
            tangents = self._through_loop(op, direction) if carries_tangents(op) else self._by_rule(x, known)
        for output, tangent in zip(op.outputs, tangents, strict=True):
            if output not in known:
                factor, base, directions = self._origin(output, direction)
                known[output] = tangent
                self._partials[self._partial(output, direction)] = partial = _rescaled(tangent, factor)
                if partial is not None and partial.atom.op.id >= first_new:
                    self._origins.setdefault(partial.atom, (partial.factor, base, directions + Counter([direction])))

    def _by_rule(self, x: Tensor, known: dict[Tensor, Scaled | None]) -> Sequence[Scaled | None]:
        op, algebra, definition = x.op, self._algebra, x.op.definition
        if x in algebra.sums:
            return [algebra.write(self._leibniz(algebra.sums[x], known), x)]
        operands = zip(differentiable_inputs(op), self._operands(x))
        moving = {index: tangent for index, operand in operands if (tangent := known[operand])}
        has_real_slopes = definition.elementwise and not x.dtype.is_complex  # the algebra knows no others
        if has_user_rule(op) or not (has_real_slopes or definition.linear):
            return self._by_dummy_head(op, moving)
        if has_real_slopes:
            return [algebra.write(self._chain_rule(x, moving), x)]
        if definition.linear is Linearity.SEPARATE:
            return [algebra.write(self._leibniz({Product(op, reads_of(op).inputs(op)): 1.0}, known), x)]
        factor = 1.0 if x.dtype.is_complex else next(iter(moving.values())).factor
        inputs = list(op.inputs)
        for index in differentiable_inputs(op):
            tangent = _rescaled(moving.get(index), 1 / factor)
            inputs[index] = absent_like(inputs[index]) if tangent is None else algebra.tensor(tangent)
        return [Scaled(factor, output) for output in algebra.apply(definition, *inputs, **op.attrs).outputs]

    def _leibniz(self, terms: Sum, known: dict[Tensor, Scaled | None]) -> Sum:
        derivative: Sum = {}
        for (op, operands, _), factor in terms.items():
            for index in range(len(operands)) if op is None else differentiable_inputs(op):
                if tangent := known[operands[index]]:
                    changed = (*operands[:index], tangent.atom, *operands[index + 1 :])
                    product = times(*changed) if op is None else Product(op, changed)
                    derivative[product] = derivative.get(product, 0.0) + factor * tangent.factor
        return derivative

    def _chain_rule(self, x: Tensor, moving: dict[int, Scaled]) -> Sum:
        algebra, terms = self._algebra, Sum()
        if x.op not in self._slopes:
            one, inputs = algebra.number(1.0, x), reads_of(x.op).inputs(x.op)
            first_new = x.graph.version
            slopes = rules.slopes(x, one, inputs)
            self._slopes[x.op] = algebra.adopt(building.ops_since(x.graph, first_new), slopes)
        for index, tangent in moving.items():
            if (slope := self._slopes[x.op][index]) is not None:
                factor, rest, own_masks = algebra.factored(slope)
                atom, masks = algebra.unmasked(tangent.atom)
                if x.op.definition.has_vertical_points(x.op):
                    masks += self._supports.of(atom)
                where = tuple(dict.fromkeys(masks + own_masks))
                for product, share in self._sloped(x, rest, atom).items():
                    product = product._replace(where=where)
                    terms[product] = terms.get(product, 0.0) + factor * tangent.factor * share
        return terms

    def _sloped(self, x: Tensor, slope: Tensor | None, atom: Tensor) -> Sum:
        """`slope * atom`, as a part of the tangent of `x`.

        The tangent of exp(20 * x) overflows before the value does, although the slope of the next op may bring it back.
        So along a chain that starts with such an op the slopes are multiplied first, as they are in reverse mode.
        """
        terms = self._algebra.sums.get(atom, {})
        is_short = len(terms) <= _MOST_STEEP_TERMS and all(product.op is None for product in terms)
        if not is_short or all(self._steep.isdisjoint(product.operands) for product in terms):
            if slope is not None and x.op.definition.grows_exponentially(x.op):
                self._steep.add(slope)
            return {times(atom) if slope is None else times(slope, atom): 1.0}
        if slope is None:
            return terms
        sloped: Sum = {}
        for product, share in terms.items():
            first, *others = sorted(product.operands, key=lambda operand: operand not in self._steep)
            joint = self._algebra.multiply(slope, first)
            if first in self._steep:
                self._steep.add(joint)
            sloped[times(joint, *others)] = sloped.get(times(joint, *others), 0.0) + share
        return sloped

    def _through_loop(self, op: Operation, direction: Direction) -> list[Scaled | None]:
        if direction not in self._in_bodies:
            inner = Direction({}, is_constant=False)
            self._in_bodies[direction] = _BodySweep(self, inner, self._tangents.setdefault(inner, {}))
        sweep = self._in_bodies[direction]
        sweep.seed(direction.seeds)
        rates = loop_tangents(op, lambda x: self.tangent(x, direction), sweep)
        return [None if rate is None else Scaled(1.0, rate) for rate in rates]

    def _by_dummy_head(self, op: Operation, moving: dict[int, Scaled]) -> list[Scaled | None]:
        """A gradient is linear in its head, so differentiating it by the head transposes the Jacobian back."""
        dummies: list[Any] = [zeros_like(output) if has_fractions(output.dtype) else None for output in op.outputs]
        gradients = _compute_derivative(op.outputs[0], dummies if len(dummies) > 1 else dummies[0])
        flowing = [index for index in moving if gradients[index] is not None]
        ys, heads = (
            [convert_to_tensor(gradients[i]) for i in flowing],
            [self._algebra.tensor(moving[i]) for i in flowing],
        )
        floats = [dummy for dummy in dummies if dummy is not None]
        tangents = dict(zip(floats, backpropagate(_compute_derivative, ys, heads, floats)))
        return [
            None if tangents.get(dummy) is None else Scaled(1.0, convert_to_tensor(tangents[dummy]))
            for dummy in dummies
        ]


@dataclass(frozen=True)
class _BodySweep:
    """A direction of its own for the bodies of loops, as a derivative taken inside one holds its parameters fixed."""

    forward: ForwardMode
    direction: Direction
    known: dict[Tensor, Scaled | None]

    def seed(self, rates: Mapping[Tensor, Tensor]) -> None:
        self.direction.seeds.update(rates)
        self.known.update({x: Scaled(1.0, rate) for x, rate in rates.items()})

    def seed_of(self, x: Tensor) -> Tensor | None:
        return self.direction.seeds.get(x)

    def tangent(self, y: Tensor) -> Tensor | None:
        return self.forward.tangent(y, self.direction)


def _rescaled(scaled: Scaled | None, by: float) -> Scaled | None:
    return scaled and Scaled(scaled.factor * by, scaled.atom)


@contextlib.contextmanager
def _on_behalf_of(op: Operation) -> Iterator[None]:
    with op.graph.name_scope(f"{op.name.rpartition('/')[2]}_tangent"), building.deriving(op):
        yield
