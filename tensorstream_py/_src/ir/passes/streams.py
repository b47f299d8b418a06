"""Send fewer streams through each weight, by the linearity of a dot.

Forward mode carries one stream for each derivative. But a residual such as u_t + u u_x - k u_xx needs u_t and u_xx
only as u_t - k u_xx, and every layer is linear in the two, so that one stream can carry both. On the way back their
gradients are proportional, and again one is enough.

This is the one place where sums are regrouped: terms move into a dot, whose own order of summation is unspecified.
Only the dots that differentiation built take part. A sum of products that a user wrote may cancel or overflow if its
terms are added first, and is taken as written.
"""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from fractions import Fraction

import numpy as np

from ..arithmetic import select
from ..leaves import absent, full
from ..program import Derived, Program
from ..rewriting import rewrite, simplified
from ..value import Primitive, Value
from .proportions import Proportions

# A program in which fewer dots share an operand with another keeps its sums as they were written.
_LEAST_DOTS = 4


def merge_streams(program: Program) -> Program:
    """A program that means the same, with no more dots and often fewer. It may leave some inputs unused."""
    sharers = Counter((value.attr, side, arg) for value in _dots(program) for side, arg in enumerate(value.args))
    if sum(count for count in sharers.values() if count > 1) < _LEAST_DOTS:
        return program
    proportions, alike = Proportions(program), defaultdict(list)
    for value in filter(_derived(program).__contains__, _dots(program)):
        alike[proportions.of[value].form].append(value)
    # To merge a dot changes it, which would undo the proof that another is its multiple.
    definitions = _merged([group[0] for group in alike.values() if len(group) == 1], program, proportions)
    for group in alike.values():
        definitions |= _multiples(group, proportions)
    return _redefined(program, definitions)


def _dots(program: Program) -> list[Value]:
    dots = (value for value in program.values if value.primitive is Primitive.DOT)
    return [value for value in dots if value.dtype in (np.float32, np.float64)]


def _derived(program: Program) -> set[Value]:
    """The values with a `Derived` label, and those inside the same op: a product may be labelled behind a transpose."""
    derived, written = set[Value](), set[Value]()
    for value in reversed(program.values):
        if value in program.labels:
            (derived if isinstance(program.labels[value], Derived) else written).add(value)
        for values in derived, written:
            if value in values:
                values.update(arg for arg in value.args if arg not in program.labels)
    return derived - written


def _multiples(dots: list[Value], proportions: Proportions) -> dict[Value, Value]:
    """Proportional dots, as multiples of the largest."""
    factors = {value: proportions.of[value].factor for value in dots}
    largest = max(dots, key=lambda value: abs(factors[value]))
    shape, dtype = largest.shape, largest.dtype
    ratios = {
        value: full(shape, float(factors[value] / factors[largest]), dtype) for value in dots if value is not largest
    }
    return {value: Value(Primitive.MAP, (ratio, largest), "mul", dtype, shape) for value, ratio in ratios.items()}


def _merged(dots: list[Value], program: Program, proportions: Proportions) -> dict[Value, Value]:
    """New definitions for dots that the outputs see only as a * dot(x, w) + b * dot(y, w).

    The one with the largest factor becomes dot(x + b / a * y, w), and the others become absent.
    """
    influences = proportions.influences()
    definitions: dict[Value, Value] = {}
    position = {value: index for index, value in enumerate(program.values)}
    for stream, weight in (0, 1), (1, 0):  # the shared weight may be either operand
        groups: defaultdict[Hashable, dict[Value, Fraction]] = defaultdict(dict)
        for value in sorted(dots, key=lambda value: position[value.args[stream]]):
            if value not in definitions:
                influence, shared = influences[value], proportions.of[value.args[weight]]
                key = value.attr, value.args[stream].shape, influence.form, shared.form
                groups[key][value] = influence.factor * shared.factor
        for factors in (group for group in groups.values() if len(group) > 1):
            first = max(factors, key=lambda value: abs(factors[value]))
            terms = [(float(factor / factors[first]), value.args[stream]) for value, factor in factors.items()]
            args = {stream: _combination(terms), weight: first.args[weight]}
            definitions |= {value: absent(value.shape, value.dtype) for value in factors}
            definitions[first] = first.with_args((args[0], args[1]))
    return definitions


def _combination(terms: list[tuple[float, Value]]) -> Value:
    """The sum of multiples. A mask that all have goes outside it, where the sum may be one that is there already."""
    first = terms[0][1]
    if all(x.is_map("select") and x.args[2].is_absent and x.args[0] is first.args[0] for _, x in terms):
        return select(first.args[0], _combination([(factor, x.args[1]) for factor, x in terms]), first.args[2])
    return functools.reduce(operator.add, [x * factor for factor, x in terms])


def _redefined(program: Program, definitions: Mapping[Value, Value]) -> Program:
    """The program in which some values have other `definitions`. The arguments of those are values of this one."""
    if not definitions:
        return program
    unsimplified = set(definitions.values())

    def simplify_what_changed(value: Value, args: tuple[Value, ...]) -> Value:
        return simplified(value, args) if args != value.args or value in unsimplified else value

    return rewrite(program, simplify_what_changed, definitions)
