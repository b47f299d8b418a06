"""Loops of fixed shapes, as values.

Each result of a loop is one `LOOP` value, and those with the same arguments and the same `Body` are computed together.
So a result that nothing uses costs nothing, and a derivative can ask later for the stack of any value in the body.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .layout import broadcast
from .program import ancestors
from .rewriting import substitute
from .value import Primitive, Value

_FREE_VIEWS = (Primitive.BROADCAST, Primitive.RESHAPE)


class Body(NamedTuple):
    """A loop without its arguments: the first values of `carried`, the sequences of `rows`, and `captured`."""

    carried: tuple[Value, ...]
    rows: tuple[Value, ...]
    captured: tuple[Value, ...]
    successors: tuple[Value, ...]
    emits: tuple[Value, ...]
    condition: Value | None
    reverse: bool
    regroups: bool

    @property
    def parameters(self) -> tuple[Value, ...]:
        """What stands for each argument."""
        return (*self.carried, *self.rows, *self.captured)

    @property
    def values(self) -> list[Value]:
        """The parameters, and all that an iteration computes from them, each after its arguments."""
        conditions = [] if self.condition is None else [self.condition]
        return ancestors([*self.parameters, *self.successors, *self.emits, *conditions], set(self.parameters))

    def on(self, new: Mapping[Value, Value]) -> Body:
        """The body that is made of the `new` forms of this one's values."""
        carried, rows, captured, successors, emits = (tuple(new[value] for value in group) for group in self[:5])
        condition = None if self.condition is None else new[self.condition]
        return Body(carried, rows, captured, successors, emits, condition, self.reverse, self.regroups)

    def __repr__(self) -> str:
        return f"body of {len(self.carried)} carried values and {len(self.rows)} rows"


class Result(NamedTuple):
    """The `attr` of a `LOOP`: the stack of a value of the body, or the last value of a carried one."""

    body: Body
    value: Value
    is_stack: bool


@dataclass(frozen=True, eq=False)
class Loop:
    """A loop while it is built or changed. Its parameters are inputs, and its body uses the values round it directly.

    It runs once for each row of its `sequences` or, if it has none, while `condition` holds. Then it has no stacks.
    """

    starts: Mapping[Value, Value]  # by carried parameter
    successors: Mapping[Value, Value]  # likewise
    sequences: Mapping[Value, Value] = field(default_factory=dict)  # by the parameter that takes their rows
    emits: Sequence[Value] = ()
    condition: Value | None = None
    reverse: bool = False  # takes the last row first; each emitted value stays in the place of its row
    regroups: bool = False  # what it adds up over the iterations may be added in any order

    @staticmethod
    def behind(result: Value, args: Sequence[Value] | None = None) -> tuple[Loop, Mapping[Value, Value]]:
        """The loop of a `LOOP` value, on other `args` if they are given, and what each value of its body is there."""
        body, given = result.attr.body, iter(result.args if args is None else args)
        starts, sequences, captured = (dict(zip(xs, given)) for xs in (body.carried, body.rows, body.captured))
        new = substitute(body.values, captured)
        successors = dict(zip(body.carried, body.successors))
        return Loop(starts, successors, sequences, body.emits, body.condition, body.reverse, body.regroups).on(new), new

    @staticmethod
    def needed_for(results: Sequence[Value], args: Sequence[Value] | None = None) -> tuple[Loop, Mapping[Value, Value]]:
        """Like `behind`, for the loop that does no more than it must for some of its `results`."""
        loop, new = Loop.behind(results[0], args)
        lasts = [result.attr.value for result in results if not result.attr.is_stack]
        return loop.restricted(lasts, [new[result.attr.value] for result in results if result.attr.is_stack]), new

    def on(self, new: Mapping[Value, Value]) -> Loop:
        """The loop whose iterations compute the `new` forms of what this one's do."""
        successors = {x: new[successor] for x, successor in self.successors.items()}
        condition = None if self.condition is None else new[self.condition]
        return replace(self, successors=successors, emits=[new[x] for x in self.emits], condition=condition)

    @property
    def count(self) -> int:
        """The number of iterations of a loop with sequences."""
        return next(iter(self.sequences.values())).shape[0]

    @property
    def roots(self) -> list[Value]:
        """What each iteration computes."""
        return [*self.successors.values(), *self.emits, *([] if self.condition is None else [self.condition])]

    @functools.cached_property
    def inside(self) -> dict[Value, None]:
        """The parameters, and the values that change with them, each after its arguments."""
        return dependents(self.roots, [*self.starts, *self.sequences])

    @functools.cached_property
    def body(self) -> Body:
        """What the results of this loop share."""
        used = [*(arg for value in self.inside for arg in value.args), *self.roots]
        sources = dict.fromkeys(unviewed(value) for value in used if value not in self.inside)
        captured = tuple(value for value in sources if not value.is_constant and value.primitive is not Primitive.IOTA)
        parameters = tuple(self.starts), tuple(self.sequences), captured
        successors = tuple(self.successors[x] for x in self.starts)
        return Body(*parameters, successors, tuple(self.emits), self.condition, self.reverse, self.regroups)

    @functools.cached_property
    def args(self) -> tuple[Value, ...]:
        """All that the loop takes from outside."""
        return (*self.starts.values(), *self.sequences.values(), *self.body.captured)

    def last(self, carried: Value) -> Value:
        """What a carried parameter is after the last iteration."""
        if self.successors[carried] is carried:
            return self.starts[carried]
        return Value(Primitive.LOOP, self.args, Result(self.body, carried, False), carried.dtype, carried.shape)

    def stack(self, value: Value) -> Value:
        """What a value of the body is in each iteration, along a new first axis."""
        shape = (self.count, *value.shape)
        if value in self.sequences:
            return self.sequences[value]
        if value not in self.inside:
            return broadcast(value, shape)
        return Value(Primitive.LOOP, self.args, Result(self.body, value, True), value.dtype, shape)

    def restricted(self, carried: Iterable[Value], emits: Iterable[Value]) -> Loop:
        """The loop that does no more than it must for the last values of `carried` and the stacks of `emits`."""
        emits = list(dict.fromkeys(emits))
        needed: set[Value] = set()
        waiting = [*carried, *emits, *([] if self.condition is None else [self.condition])]
        while waiting:
            if (value := waiting.pop()) not in needed and value in self.inside:
                needed.add(value)
                waiting += [self.successors[value]] if value in self.successors else value.args
        # One sequence stays in any case, since it counts the iterations.
        smallest = sorted(self.sequences, key=lambda row: row.rank)[:1]
        rows = [row for row in self.sequences if row in needed] or smallest
        return replace(
            self,
            starts={x: start for x, start in self.starts.items() if x in needed},
            successors={x: successor for x, successor in self.successors.items() if x in needed},
            sequences={row: self.sequences[row] for row in rows},
            emits=emits,
        )

    def frontier(self, roots: Iterable[Value], stops: Callable[[Value], bool]) -> list[Value]:
        """The values of the body at which a walk back from `roots` `stops`."""
        ends = {value for value in self.inside if stops(value)}
        outside = {arg for value in self.inside for arg in value.args if arg not in self.inside}
        return [value for value in ancestors((x for x in roots if x in self.inside), ends | outside) if value in ends]


def dependents(roots: Iterable[Value], sources: Iterable[Value], leaves: Container[Value] = ()) -> dict[Value, None]:
    """`sources`, then the ancestors of `roots` that are computed from them. The walk ends at `leaves`."""
    found = dict.fromkeys(sources)
    for value in ancestors(roots, leaves):
        if value not in leaves and any(arg in found for arg in value.args):
            found[value] = None
    return found


def unviewed(value: Value) -> Value:
    """What `value` is a reshape or a broadcast of."""
    while value.primitive in _FREE_VIEWS:
        value = value.args[0]
    return value


def identity_of_loop(result: Value) -> tuple[Body, tuple[Value, ...]]:
    """What is equal for the `LOOP` values that are computed together."""
    return result.attr.body, result.args


def results_by_loop(values: Iterable[Value]) -> dict[tuple[Body, tuple[Value, ...]], list[Value]]:
    """The `LOOP` values among `values`, in the groups that are computed together."""
    groups: dict[tuple[Body, tuple[Value, ...]], list[Value]] = {}
    for value in values:
        if value.primitive is Primitive.LOOP:
            groups.setdefault(identity_of_loop(value), []).append(value)
    return groups
