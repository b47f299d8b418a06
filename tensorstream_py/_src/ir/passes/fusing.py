"""Makes one loop of several that go through the same values, as a loop and those of its tangents do."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from ..generality import always_equal
from ..loop import Loop, results_by_loop
from ..program import Program, ancestors
from ..rewriting import rewrite
from ..value import Value


def fuse_loops(program: Program) -> Program:
    """`program`, in which no two independent loops share a parameter."""
    while True:
        pairs = itertools.combinations(results_by_loop(program.values).values(), 2)
        definitions = next(filter(None, itertools.starmap(_as_one, pairs)), None)
        if definitions is None:
            return program
        program = rewrite(program, definitions=definitions)


def _as_one(first: Sequence[Value], second: Sequence[Value]) -> dict[Value, Value] | None:
    """The results of two loops as those of one, if they have something in common, and can run side by side."""
    a, b = first[0].attr.body, second[0].attr.body
    in_a, in_b = (_bindings(results[0]) for results in (first, second))
    shared = in_a.keys() & in_b.keys()
    if not (shared and a.rows and b.rows) or a.reverse != b.reverse or any(in_a[x] != in_b[x] for x in shared):
        return None
    if not {*first, *second}.isdisjoint(ancestors([*first[0].args, *second[0].args])):
        return None
    (one, new_in_one), (other, new_in_other) = Loop.behind(first[0]), Loop.behind(second[0])
    if not always_equal(one.count, other.count):
        return None
    if any(one.successors[x] is not other.successors[x] for x in shared if x in one.successors):
        return None
    both = replace(
        one,
        starts={**one.starts, **other.starts},
        successors={**one.successors, **other.successors},
        sequences={**one.sequences, **other.sequences},
        emits=[*one.emits, *other.emits],
        regroups=one.regroups and other.regroups,
    )
    return {
        result: (both.stack if result.attr.is_stack else both.last)(new[result.attr.value])
        for results, new in [(first, new_in_one), (second, new_in_other)]
        for result in results
    }


def _bindings(result: Value) -> dict[Value, tuple[bool, Value]]:
    """For each parameter that changes, whether it is carried, and what it starts from or takes its rows from."""
    body = result.attr.body
    return {x: (x in body.carried, arg) for x, arg in zip([*body.carried, *body.rows], result.args)}
