"""Proofs, in exact arithmetic, that two values are proportional, or that they act on the outputs in proportion.

Both give each value a `Multiple`: a number times a form. Forms are numbered by their structure, so two equal forms
stand for the same function of the inputs. Unequal ones prove nothing.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..formulas import Varying
from ..program import Program
from ..value import Primitive, Value

_ONE = Fraction(1)
_LARGEST_FACTOR = 2.0**24  # moving a more extreme one past a sum could overflow where the program did not
_LINEAR = (Primitive.BROADCAST, Primitive.CONCAT, Primitive.RESHAPE, Primitive.SLICE, Primitive.TRANSPOSE)


class Multiple(NamedTuple):
    factor: Fraction  # never zero
    form: int

    def times(self, factor: Fraction | int) -> "Multiple":
        return self if factor == 1 else Multiple(self.factor * factor, self.form)

    def over(self, divisor: Fraction) -> "Multiple":
        return self if divisor == 1 else Multiple(self.factor / divisor, self.form)


class Proportions:
    """`of[v]` writes the value v as a number times an expression.

    `influences()[v]` does the same for the outputs' sensitivity to v.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._forms: dict[Hashable, int] = {}
        self._masks: dict[int, Hashable] = {}  # for the form of a selection: its condition, and which sides are zero
        self.of: dict[Value, Multiple] = {}
        for value in program.values:
            multiple = self._linear(value) if value.dtype.kind == "f" else None
            self.of[value] = multiple or self._named(value)

    def influences(self) -> dict[Value, Multiple]:
        """The linear map from a change of each value to the change of the outputs."""
        uses = defaultdict(list, {output: [self._named("output", output)] for output in self._program.outputs})
        influences = {}
        for value in reversed(self._program.values):
            influences[value] = influence = self._sum(uses.pop(value))
            for index, arg in enumerate(value.args):
                through = self._through(value, index, influence) if arg.dtype.kind == "f" else None
                uses[arg].append(through or self._named("use", value, index))
        return influences

    def _linear(self, value: Value) -> Multiple | None:
        """`value` with the factors of its arguments pulled out in front, or None if they cannot be."""
        args = [self.of[arg] for arg in value.args]
        if value.primitive is Primitive.MAP:
            match value.attr:
                case "neg":
                    return args[0].times(-1)
                case "add" | "sub":
                    return self._sum([args[0], args[1].times(_sign(value, 1))])
                case "mul" | "div":
                    return self._product(value, *args)
                case "select":
                    return self._selection(value)
        if value.primitive is Primitive.DOT:
            return self._named(value.attr, args[0].form, args[1].form).times(args[0].factor).times(args[1].factor)
        return self._jointly(_operation(value), value.args) if _is_linear(value) else None

    def _selection(self, value: Value) -> Multiple:
        """To mask again what has been masked changes nothing, also if it was scaled in between."""
        condition, *sides = value.args
        zeros = tuple(side.is_zero for side in sides)
        if any(zeros) and self._masks.get((kept := self.of[sides[zeros[0]]]).form) == (condition, zeros):
            return kept
        result = self._jointly(("select", self.of[condition]), sides)
        self._masks[result.form] = (condition, zeros)
        return result

    def _product(self, value: Value, x: Multiple, y: Multiple) -> Multiple:
        if number := _number(value.args[1]):
            return x.times(number if value.attr == "mul" else 1 / number)
        if value.attr == "div":
            return self._named("div", x.form, y.form).times(x.factor).over(y.factor)
        if number := _number(value.args[0]):
            return y.times(number)
        return self._named("mul", *sorted([x.form, y.form])).times(x.factor).times(y.factor)

    def _jointly(self, operation: Hashable, args: Sequence[Value]) -> Multiple:
        """An operation that is linear in all of `args` together. A zero is any multiple of itself."""
        factor = next((self.of[arg].factor for arg in args if not arg.is_zero), _ONE)
        parts = [("zero", arg.shape) if arg.is_zero else self.of[arg].over(factor) for arg in args]
        return self._named(operation, *parts).times(factor)

    def _through(self, value: Value, index: int, influence: Multiple) -> Multiple | None:
        """The influence that argument `index` has by way of `value`, if `value` is linear in it."""
        other = value.args[1 - index] if len(value.args) == 2 else value.args[0]
        factor, form = self.of[other]
        if value.primitive is Primitive.MAP:
            match value.attr, index:
                case "neg" | "add" | "sub", _:
                    return influence.times(_sign(value, index))
                case ("mul", _) | ("div", 0) if number := _number(other):
                    return influence.times(number if value.attr == "mul" else 1 / number)
                case "mul", _:
                    return self._after(influence, "mul", form).times(factor)
                case "div", 0:
                    return self._after(influence, "div", form).over(factor)
                case "select", _:
                    return self._after(influence, "select", index, form)
        elif value.primitive is Primitive.DOT:
            return self._after(influence, value.attr, index, form, value.args[index].shape).times(factor)
        elif _is_linear(value):
            return self._after(influence, _operation(value), index)
        return None

    def _after(self, influence: Multiple, *step: Hashable) -> Multiple:
        """The influence of a change that goes through the linear `step`, and then has `influence`."""
        return self._named("after", influence.form, *step).times(influence.factor)

    def _sum(self, terms: Iterable[Multiple]) -> Multiple:
        """Like terms are added up unless they cancel, so that the sum still shows all that it depends on."""
        ordered = sorted(terms, key=lambda term: term.form)
        if len(ordered) == 1:
            return ordered[0]
        if ordered[0].form == ordered[-1].form and (factor := sum(term.factor for term in ordered)):
            return Multiple(factor, ordered[0].form)
        factor = ordered[0].factor
        return self._named("sum", *(term.over(factor) for term in ordered)).times(factor)

    def _named(self, *structure: Hashable) -> Multiple:
        """One times the form that has this `structure`. A structure that is new gets the next number."""
        return Multiple(_ONE, self._forms.setdefault(structure, len(self._forms)))


def _sign(value: Value, index: int) -> int:
    """The sign with which argument `index` enters an "add", a "sub" or a "neg"."""
    return -1 if value.attr == "neg" or (value.attr, index) == ("sub", 1) else 1


def _number(value: Value) -> Fraction | None:
    """The moderate number that `value` holds everywhere, whatever the size of the batch."""
    if not value.is_uniform or value.attr.varying:
        return None
    number = float(value.attr.array)
    return Fraction(number) if 1 / _LARGEST_FACTOR <= abs(number) <= _LARGEST_FACTOR else None


def _is_linear(value: Value) -> bool:
    """Whether `value` only moves or adds up the elements of its arguments.

    One that does away with a batch does not count, since two batches may be equally large only by chance.
    """
    is_sum = value.primitive is Primitive.REDUCE and value.attr[0] == "add"
    if not is_sum and value.primitive not in _LINEAR:
        return False
    return isinstance(value.size, Varying) or not isinstance(value.args[0].size, Varying)


def _operation(value: Value) -> Hashable:
    return value.primitive, value.attr, value.shape, tuple(arg.shape for arg in value.args)
