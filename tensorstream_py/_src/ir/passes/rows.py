"""Cut a program into regions that can run on a few rows at a time, and the shared work between them.

Dataflow gives each value one of three labels. A *row* value has an axis along which each block comes from the same
block of its arguments. A *partial* is a reduction or a dot over that axis. Everything else is *shared*.
"""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..generality import typical
from ..program import Program, ancestors
from ..rewriting import rewrite
from ..value import Primitive, Value
from .axes import Dimensions, Links, carried


class Partial(NamedTuple):
    """`value` is what `function` makes of all its terms, over all blocks of rows.

    A term is a `REDUCE` or a `DOT` of `value`'s shape. Its arguments are row values, and their row axis is among the
    axes that it combines. Only a sum has several terms.
    """

    value: Value
    function: str  # add, mul, max, min, and, or
    terms: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Region:
    """Work that any split of the rows into blocks gets right.

    For each block: slice `inputs`, compute `values` in order, store the `outputs`, and fold the terms of `partials`.
    A block of a value is its primitive, applied to blocks of the arguments that are in `axes` and to the whole of
    those in `shared`, which is never both. So only the size of the row axis changes, except that an `IOTA` along the
    rows starts at the block's first row.

    Broadcasts, uniform constants, iotas and what comes from them alone are among the `values` of every region that
    uses them, and so is work that is cheaper to repeat than to store.
    """

    rows: int  # at least 2; a `Varying` if it may change
    axes: dict[Value, int]  # the row axis of each of `inputs` and `values`
    shared: tuple[Value, ...]  # read whole
    inputs: tuple[Value, ...]  # read by rows: inputs, constants that are not uniform, or results of earlier steps
    values: tuple[Value, ...]  # each after its arguments
    outputs: tuple[Value, ...]  # those of `values` that later steps need, or the program returns
    partials: tuple[Partial, ...]

    @property
    def reads(self) -> tuple[Value, ...]:
        return self.shared + self.inputs

    @property
    def defines(self) -> tuple[Value, ...]:
        return self.outputs + tuple(partial.value for partial in self.partials)


@dataclass(frozen=True, eq=False)
class Partition:
    """`steps` compute the outputs of `program` in order. A step is a region, or one whole value (leaves too).

    Use this `program`, not the one that was cut: it has the same inputs, and its outputs mean the same, but its sums
    are regrouped so that the terms from one source of rows lie together.

    An evaluator may pass over any region, and compute what that `defines` from what it `reads` in its usual way.
    """

    program: Program
    steps: tuple[Region | Value, ...]

    @property
    def regions(self) -> list[Region]:
        return [step for step in self.steps if isinstance(step, Region)]


def partition(program: Program, splittable: Callable[[Value], bool] = lambda value: True) -> Partition:
    """Cut `program`. Values that `splittable` refuses stay out of the regions' own work, and are computed whole.

    Each source of rows has its own regions: one, or more where row work needs a partial of the same rows.
    """
    refused: set[int] = set()
    labels = _Labels(program, splittable, refused)
    if (regrouped := _regroup_sums(labels)) is not program:
        labels = _Labels(regrouped, splittable, refused)
    while True:
        try:
            return Partition(regrouped, tuple(_order(regrouped, _Cutter(labels).regions())))
        except _TwoRoles as conflict:
            refused.add(conflict.args[0])
            labels = _Labels(regrouped, splittable, refused)


class _TwoRoles(Exception):
    """A region would read one value both whole and by rows, or along two axes. The argument is its dimension."""


class _Labels:
    """Which values are rows or partials, of which dimension, and how many rounds of regions must run before each."""

    def __init__(self, program: Program, splittable: Callable[[Value], bool], refused: set[int]) -> None:
        self.program, self.splittable = program, splittable
        self.dimensions = Dimensions(program.values, splittable)
        self.sizes = self.dimensions.rows(refused, program.kept)
        self.uses = Counter([*program.outputs, *(arg for value in program.values for arg in value.args)])
        self.dimension: dict[Value, int] = {}  # of row values and partials
        self.axis: dict[Value, int] = {}  # of row values
        self.terms: dict[Value, tuple[Value, ...]] = {}  # of partials
        self.links: dict[Value, Links] = {}  # of row values and terms
        self.round: dict[Value, int] = {}
        for value in program.values:
            self._label(value)

    def _label(self, value: Value) -> None:
        for axis, number in enumerate(self.dimensions.of[value]):
            if number in self.sizes and self.splittable(value) and (links := carried(value, axis)) is not None:
                self.dimension[value], self.axis[value], self.links[value] = number, axis, links
        for number, links in self.dimensions.combined.get(value, ()):
            if number in self.sizes and value not in self.dimension:
                self.dimension[value], self.terms[value], self.links[value] = number, (value,), links
        if value.is_map("add") and all(map(self.is_addend, value.args)):
            x, y = value.args
            if self.dimension[x] == self.dimension[y]:
                self.dimension[value], self.terms[value] = self.dimension[x], self.terms[x] + self.terms[y]
                self.round[value] = max(self.round[x], self.round[y])
                return
        read_by_rows = [arg for arg, axis in zip(value.args, self.links.get(value, ())) if self.is_row(arg, axis)]
        self.round[value] = 0
        for arg in value.args:
            # What a region makes can be read whole only once that region has ended.
            must_wait = arg in self.dimension and arg not in read_by_rows
            self.round[value] = max(self.round[value], self.round[arg] + 1 if must_wait else self.round[arg])

    def is_row(self, value: Value, axis: int | None) -> bool:
        return axis is not None and self.axis.get(value) == axis

    def is_addend(self, value: Value) -> bool:
        """Whether this is a sum over rows that only one value uses."""
        return value in self.terms and self.uses[value] == 1 and self.function(value) == "add"

    def function(self, partial: Value) -> str:
        return partial.attr[0] if partial.primitive is Primitive.REDUCE else "add"

    def fits_any_rows(self, value: Value, axis: int) -> bool:
        return value not in self.dimension and self.dimensions.of[value][axis] is None


def _regroup_sums(labels: _Labels) -> Program:
    """Make (a1 + b) + a2 into (a1 + a2) + b, where a1 and a2 are sums over the same rows, as weight gradients are."""
    program = labels.program
    sums = [value for value in program.values if value.is_map("add") and value not in labels.dimension]
    inner = {arg for value in sums for arg in value.args if labels.uses[arg] == 1}.intersection(sums)
    addends: dict[Value, list[Value]] = {}
    grouped: dict[Value, list[list[Value]]] = {}
    for value in sums:
        addends[value] = []
        for arg in value.args:
            addends[value] += addends.pop(arg) if arg in inner else [arg]
        if value not in inner:
            groups = defaultdict(list)
            for place, leaf in enumerate(addends[value]):
                key = ("rows", labels.dimension[leaf]) if labels.is_addend(leaf) else ("alone", place)
                groups[key].append(leaf)
            if len(groups) < len(addends[value]):
                grouped[value] = list(groups.values())
    if not grouped:
        return program

    def total(values: Iterable[Value]) -> Value:
        return functools.reduce(operator.add, values)

    return rewrite(program, definitions={value: total(map(total, groups)) for value, groups in grouped.items()})


class _Cutter:
    """Builds the regions from the last to the first, so that each knows what is wanted of it."""

    def __init__(self, labels: _Labels) -> None:
        self.labels = labels
        self.position = {value: index for index, value in enumerate(labels.program.values)}
        self.stored: set[Value] = set()
        self.wanted: defaultdict[tuple[int, int], list[Value]] = defaultdict(list)  # by round and dimension
        # Repeating work saves memory and its traffic, but may at most double the work on a dimension.
        self.allowance: Counter[int] = Counter()
        for value in labels.links:
            self.allowance[labels.dimension[value]] += self._cost(value)

    def regions(self) -> list[Region]:
        self._store(self.labels.program.outputs)
        regions = []
        while self.wanted:
            key = max(self.wanted)
            results = sorted(self.wanted.pop(key), key=self.position.__getitem__)
            regions.append(self._cheapest(*key, results))
            self._store(regions[-1].reads)
        return regions[::-1]

    def _store(self, values: Iterable[Value]) -> None:
        stack = list(values)
        while stack:
            if (value := stack.pop()) not in self.stored:
                self.stored.add(value)
                if value in self.labels.dimension:
                    self.wanted[self.labels.round[value], self.labels.dimension[value]].append(value)
                else:
                    stack += value.args

    def _cheapest(self, round_: int, dimension: int, results: list[Value]) -> Region:
        region = self._region(round_, dimension, results, repeats=True)
        repeated = [value for value in region.values if value in self.labels.axis and self.labels.round[value] < round_]
        cost = sum(map(self._cost, repeated))
        if cost > self.allowance[dimension]:
            return self._region(round_, dimension, results, repeats=False)
        self.allowance[dimension] -= cost
        return region

    def _cost(self, value: Value) -> int:
        """Operations for each row."""
        size = max([value.size, *(arg.size for arg in value.args if value in self.labels.terms)], key=typical)
        if value.primitive is Primitive.DOT:
            size = value.size
            for axis in value.attr.a_summed:
                size *= value.args[0].shape[axis]
        return int(typical(size // self.labels.sizes[self.labels.dimension[value]]))

    def _region(self, round_: int, dimension: int, results: list[Value], repeats: bool) -> Region:
        labels = self.labels
        outputs = [value for value in results if value in labels.axis]
        partials = [Partial(v, labels.function(v), labels.terms[v]) for v in results if v in labels.terms]

        def computes(value: Value, axis: int) -> bool:
            if not labels.is_row(value, axis):
                return labels.fits_any_rows(value, axis)
            if labels.round[value] == round_ or value.primitive in _VIEWS:
                return True
            return repeats and value not in self.stored

        roles: dict[Value, int | None] = {}  # the axis along which each value is read, or None if it is read whole
        computed: set[Value] = set()
        stack: list[tuple[Value, int | None]] = [(value, labels.axis[value]) for value in outputs]
        stack += [pair for partial in partials for term in partial.terms for pair in zip(term.args, labels.links[term])]
        while stack:
            value, axis = stack.pop()
            if value not in roles and axis is not None and computes(value, axis):
                computed.add(value)
                stack += zip(value.args, carried(value, axis) or ())
            if roles.setdefault(value, axis) != axis:
                raise _TwoRoles(dimension)
        ordered = sorted(roles, key=self.position.__getitem__)
        axes = {value: axis for value in ordered if (axis := roles[value]) is not None}
        return Region(
            rows=labels.sizes[dimension],
            axes=axes,
            shared=tuple(value for value in ordered if value not in axes),
            inputs=tuple(value for value in axes if value not in computed),
            values=tuple(value for value in axes if value in computed),
            outputs=tuple(outputs),
            partials=tuple(partials),
        )


_VIEWS = (Primitive.BROADCAST, Primitive.RESHAPE, Primitive.TRANSPOSE)


def _order(program: Program, regions: list[Region]) -> Iterable[Region | Value]:
    """The regions, each after the whole values that it reads, and then the whole values that remain."""
    done: set[Value] = set()
    for region in regions:
        needed = [value for value in ancestors(region.reads, leaves=done) if value not in done]
        yield from needed
        yield region
        done.update(needed, region.defines)
    yield from (value for value in ancestors(program.outputs, leaves=done) if value not in done)
