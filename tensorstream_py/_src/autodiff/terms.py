"""Sums of products, kept with like terms collected, so that repeated derivatives follow Leibniz's rule."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from ..graph import OP_TYPES, Operation, OpType, Tensor, constant, static_value
from ..ops.math.elementwise import add_n
from ..ops.math.logic import MASK
from .reads import may_broadcast, spread_over


class Scaled(NamedTuple):
    """`factor * atom`. The number stays outside the graph for as long as it can, where it combines with others."""

    factor: float
    atom: Tensor


class Product(NamedTuple):
    """`op` applied to `operands` instead of its own inputs; or without an op, their product, element by element."""

    op: Operation | None
    operands: tuple[Tensor, ...]
    where: tuple[Tensor, ...] = ()  # the masks over it


Sum = dict[Product, float]


def times(*operands: Tensor, where: tuple[Tensor, ...] = ()) -> Product:
    return Product(None, tuple(sorted(operands, key=lambda x: (x.op.id, x.value_index))), where)


class Algebra:
    """Writes sums into the graph, never the same op twice, and remembers the sum that each result stands for.

    No operand may be a variable, whose value depends on who reads it; see `Reads`.
    """

    def __init__(self) -> None:
        self.sums: dict[Tensor, Sum] = {}
        self._twins: dict[Hashable, Operation] = {}
        self._own: set[Operation] = set()

    def apply(self, definition: OpType, *inputs: Tensor, **attrs: Any) -> Operation:
        key = _key(definition, inputs, attrs)
        if key not in self._twins:
            self._twins[key] = op = definition.build(*inputs, **attrs)
            self._own.add(op)
        return self._twins[key]

    def number(self, value: float, like: Tensor) -> Tensor:
        key = (value, like.dtype)
        if key not in self._twins:
            self._twins[key] = constant(value, like.dtype).op
            self._own.add(self._twins[key])
        return self._twins[key].outputs[0]

    def adopt(self, ops: Sequence[Operation], results: Iterable[Tensor | None]) -> list[Tensor | None]:
        """`results`, where each of the new `ops` that a rule made has given way to an earlier twin if it has one."""
        canonical: dict[Tensor, Tensor] = {}
        for op in ops:
            inputs = tuple(canonical.get(x, x) for x in op.inputs)
            if op.type == "Const" and op.attrs["value"].ndim == 0:
                twin = self._twins.setdefault((op.attrs["value"].item(), op.outputs[0].dtype), op)
            else:
                op.inputs = inputs  # nothing else refers to it yet
                twin = self._twins.setdefault(_key(op.definition, inputs, op.attrs), op)
            self._own.add(twin)
            canonical.update(zip(op.outputs, twin.outputs))
        return [None if result is None else canonical.get(result, result) for result in results]

    def factored(self, x: Tensor) -> tuple[float, Tensor | None, tuple[Tensor, ...]]:
        """`x` as a number, times a tensor or None, under some masks. A user's constants stay: they may be fed."""
        if x.op not in self._own:
            return 1.0, x, ()
        if x.operation == "const" and x.type.rank == 0:
            return float(static_value(x)), None, ()  # type: ignore[arg-type]
        if x.operation in ("negative", "mask"):
            factor, rest, where = self.factored(x.inputs[-1])
            return (-factor, rest, where) if x.operation == "negative" else (factor, rest, (*where, x.inputs[0]))
        if x.operation == "mul":
            for number, other in (x.inputs, x.inputs[::-1]):
                if number.operation == "const" and (scale := self.factored(number))[1] is None:
                    factor, rest, where = self.factored(other)
                    return scale[0] * factor, rest, where
        return 1.0, x, ()

    def unmasked(self, x: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        where: tuple[Tensor, ...] = ()
        while x.operation == "mask" and x.op in self._own:
            x, where = x.inputs[1], (x.inputs[0], *where)
        return x, where

    def tensor(self, scaled: Scaled) -> Tensor:
        if scaled.factor == 1:
            return scaled.atom
        return self.multiply(self.number(scaled.factor, scaled.atom), scaled.atom)

    def write(self, terms: Sum, like: Tensor) -> Scaled | None:
        """The sum as a tensor of the shape of `like`, or None if it is empty."""
        terms = {product: factor for product, factor in terms.items() if factor}
        if not terms:
            return None
        common = min(terms.values(), key=abs)
        if any(factor % common for factor in terms.values()):
            common = 1.0
        by_mask: dict[tuple[Tensor, ...], Sum] = {}
        for product, factor in terms.items():
            by_mask.setdefault(product.where, {})[product._replace(where=())] = factor / common
        parts = [functools.reduce(self._masked, where, self._plain_sum(part, like)) for where, part in by_mask.items()]
        return Scaled(common, parts[0] if len(parts) == 1 else add_n(parts))

    def _plain_sum(self, terms: Sum, like: Tensor) -> Tensor:
        key = frozenset(terms.items()), like if may_broadcast(like.op) else like.type.shape or like
        if key not in self._twins:
            first_new = like.graph.version
            parts = [self.tensor(Scaled(factor, self._product(product))) for product, factor in terms.items()]
            parts = [spread_over(part, like) for part in parts]
            total = parts[0] if len(parts) == 1 else add_n(parts)
            if total.op.id < first_new or len(total.op.outputs) > 1:
                return total
            self._twins[key], self.sums[total] = total.op, terms
        return self._twins[key].outputs[0]

    def _product(self, product: Product) -> Tensor:
        if product.op is None:
            return functools.reduce(self.multiply, product.operands)
        return self.apply(product.op.definition, *product.operands, **product.op.attrs).outputs[0]

    def multiply(self, x: Tensor, y: Tensor) -> Tensor:
        return self.apply(OP_TYPES["Mul"], x, y).outputs[0]

    def _masked(self, x: Tensor, condition: Tensor) -> Tensor:
        return self.apply(MASK, condition, x).outputs[0]


def _key(definition: OpType, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Hashable:
    settings = [value if isinstance(value, Hashable) else id(value) for value in attrs.values()]
    return definition, *inputs, *settings
