"""Follow axes through a program, to find those along which its work is many independent rows."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence

from ..formulas import Varying
from ..generality import always_equal, typical
from ..value import Primitive, Value

# For each argument of a value, the axis that it is read along, or None if all of it is read.
Links = tuple[int | None, ...]

LEAST_STATIC_ROWS = 16


def carried(value: Value, axis: int, is_equal: Callable[[int, int], bool] = always_equal) -> Links | None:
    """How a block of `value` along `axis` comes from the same block of its arguments, or None if it does not."""
    attr = value.attr
    match value.primitive:
        case Primitive.CONSTANT if value.is_uniform:
            return ()
        case Primitive.IOTA | Primitive.MAP:
            return (axis,) * len(value.args)
        case Primitive.CONCAT if axis != attr:
            return (axis,) * len(value.args)
        case Primitive.BROADCAST:
            return (axis if value.args[0].shape[axis] == value.shape[axis] else None,)
        case Primitive.TRANSPOSE:
            return (attr[axis],)
        case Primitive.RESHAPE:
            old, before = value.args[0].shape, math.prod(value.shape[:axis])
            for i, size in enumerate(old):
                if is_equal(size, value.shape[axis]) and is_equal(math.prod(old[:i]), before):
                    return (i,)
        case Primitive.SLICE if attr[1][axis] == 1 and is_equal(value.args[0].shape[axis], value.shape[axis]):
            return (axis,)
        case Primitive.REDUCE:
            return ([i for i in range(value.args[0].rank) if i not in attr[1]][axis],)
        case Primitive.ARG_REDUCE:
            return (axis if axis < attr[1] else axis + 1,)
        case Primitive.SCAN if axis != attr[1]:
            return (axis,)
        case Primitive.ARGSORT if axis != value.rank - 1:
            return (axis,)
        case Primitive.WINDOWS | Primitive.OVERLAP_ADD if axis == 0:
            return (0,)
        case Primitive.DOT:
            a_free, b_free = attr.free_axes(*(arg.rank for arg in value.args))
            links: list[Links] = list(zip(attr.a_batch, attr.b_batch))
            return (links + [(i, None) for i in a_free] + [(None, i) for i in b_free])[axis]
        case Primitive.GATHER:
            index_rank = value.args[1].rank
            if attr <= axis < attr + index_rank:
                return (None, axis - attr)
            return (axis if axis < attr else axis - index_rank + 1, None)
    return None


def combined(value: Value) -> list[Links]:
    """The axes of its arguments that a reduction or a dot combines away."""
    if value.primitive is Primitive.REDUCE:
        return [(axis,) for axis in value.attr[1]]
    if value.primitive is Primitive.DOT:
        return list(zip(value.attr.a_summed, value.attr.b_summed))
    return []


class Dimensions:
    """Numbers the axes of values, so that two have one number when their elements meet one to one.

    Equal sizes prove nothing. An axis has no number if it fits any: it has size one, or comes only from broadcasts and
    uniform constants. Values that `splittable` refuses give their axes new numbers, as inputs do.
    """

    def __init__(self, values: Sequence[Value], splittable: Callable[[Value], bool]) -> None:
        self._parents: list[int] = []
        self.of: dict[Value, list[int | None]] = {}
        self.combined: dict[Value, list[tuple[int | None, Links]]] = {}
        for value in values:
            splits = splittable(value)
            self.of[value] = [self._number(value, axis, splits) for axis in range(value.rank)]
            if splits and (all_links := combined(value)):
                self.combined[value] = [(self._join(value, links), links) for links in all_links]
        for value, numbers in self.of.items():
            self.of[value] = [self._root(number) for number in numbers]
        for value, pairs in self.combined.items():
            self.combined[value] = [(self._root(number), links) for number, links in pairs]

    def rows(self, refused: Container[int], kept: Iterable[Value]) -> dict[int, int]:
        """The dimensions to take as rows, with their sizes. No value has two of them: the likelier one wins.

        How often a dimension is used comes last in that choice, since the width of a layer is used by every batch
        that goes through it.
        """
        sizes: dict[int, int] = {}
        uses: Counter[int] = Counter()
        rivals: defaultdict[int, set[int]] = defaultdict(set)
        for value, numbers in self.of.items():
            known = [(axis, number) for axis, number in enumerate(numbers) if number is not None]
            for axis, number in known:
                uses[number] += 1
                if not isinstance(sizes.get(number), Varying):
                    sizes[number] = value.shape[axis]
            for (_, number), (_, other) in itertools.permutations(known, 2):
                rivals[number].add(other)

        batches, widths = self._of_batches(), self._of_weights(kept)

        def likelihood(number: int) -> tuple[bool, bool, bool, int]:
            size = sizes[number]
            return number in batches, isinstance(size, Varying), number not in widths, typical(size) * uses[number]

        chosen: dict[int, int] = {}
        for number in sorted(sizes, key=likelihood, reverse=True):
            large = isinstance(sizes[number], Varying) or sizes[number] >= LEAST_STATIC_ROWS
            if large and number not in refused and rivals[number].isdisjoint([number, *chosen]):
                chosen[number] = sizes[number]
        return chosen

    def _of_batches(self) -> set[int | None]:
        """The first dimensions of the inputs in which they vary, and of the slices of those."""
        found: set[int | None] = set()
        for value, numbers in self.of.items():
            if value.primitive is Primitive.SLICE:
                found |= {new for old, new in zip(self.of[value.args[0]], numbers) if old is not None and old in found}
            elif numbers and not value.args and isinstance(value.shape[0], Varying):
                found.add(numbers[0])
        return found

    def _of_weights(self, kept: Iterable[Value]) -> set[int | None]:
        """The dimensions along which a dot sums a variable: an input of which a new version is kept."""
        updated = {tuple(self.of[value]) for value in kept}
        return {
            number
            for value, pairs in self.combined.items()
            if value.primitive is Primitive.DOT
            and any(arg.primitive is Primitive.INPUT and tuple(self.of[arg]) in updated for arg in value.args)
            for number, _ in pairs
        }

    def _number(self, value: Value, axis: int, splits: bool) -> int | None:
        if value.shape[axis] <= 1:
            return None
        links = carried(value, axis) if splits else None
        return self._new() if links is None else self._join(value, links)

    def _join(self, value: Value, links: Links) -> int | None:
        roots = [self._root(number) for number in self._linked(value, links)]
        known = [root for root in roots if root is not None]
        for root in known:
            self._parents[root] = known[0]
        return known[0] if known else None

    def _linked(self, value: Value, links: Links) -> Iterable[int | None]:
        for arg, axis in zip(value.args, links):
            if axis is not None:
                # Equal iotas are one object, which must not tie its users together.
                counts = arg.primitive is Primitive.IOTA and arg.attr == axis and arg.shape[axis] > 1
                yield self._new() if counts else self.of[arg][axis]

    def _new(self) -> int:
        self._parents.append(len(self._parents))
        return self._parents[-1]

    def _root(self, number: int | None) -> int | None:
        while number is not None and self._parents[number] != number:
            self._parents[number] = self._parents[self._parents[number]]
            number = self._parents[number]
        return number
