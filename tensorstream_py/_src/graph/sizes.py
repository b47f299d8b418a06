"""Sizes that may be unknown until the feeds are seen, and what can be proved about them all the same."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from ..ir import equal_shapes

_sources = itertools.count()


class ShapeError(ValueError):
    """Why an op cannot take its inputs, worded to follow the op's name. The graph adds the rest."""


class Unknown:
    """A size that only the feeds decide: the one that its `sources` broadcast to, and the very size of its `equals`.

    Knowing that two unknown sizes are the same spares gradients a sum over axes that were never broadcast,
    and is what proves that forward mode applies. Arithmetic on one gives an unrelated size.
    """

    __slots__ = ("equals", "sources")

    def __init__(self, sources: frozenset[int] = frozenset(), equals: frozenset[int] = frozenset()) -> None:
        self.sources = sources or frozenset([next(_sources)])
        self.equals = equals if sources else self.sources

    def __add__(self, other: Any) -> Size:
        return self if other == 0 else Unknown()

    def __mul__(self, other: Any) -> Size:
        return self if other == 1 else 0 if other == 0 else Unknown()

    def __floordiv__(self, other: Any) -> Size:
        return self if other == 1 else Unknown()

    def _unrelated(self, other: Any = None) -> Size:
        return Unknown()

    __radd__, __sub__, __rmul__ = __add__, __add__, __mul__
    __rsub__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = _unrelated

    def __repr__(self) -> str:
        return "None"


Size: TypeAlias = Any  # an int or an Unknown; the same arithmetic serves both
StaticShape: TypeAlias = tuple[Size, ...] | None  # None when even the rank is unknown


def known(*sizes: Size) -> bool:
    return not any(isinstance(size, Unknown) for size in sizes)


def unknown_shape(rank: Size | None) -> StaticShape:
    return tuple(Unknown() for _ in range(rank)) if isinstance(rank, int) else None


def same_size(a: Size, b: Size) -> bool:
    """Whether the sizes are provably equal."""
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return a.sources == b.sources or not a.equals.isdisjoint(b.equals)
    return bool(a == b)


def same_shape(a: StaticShape, b: StaticShape) -> bool:
    return a is not None and b is not None and len(a) == len(b) and all(map(same_size, a, b))


def may_equal(a: StaticShape, b: StaticShape) -> bool:
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(x == y or not known(x, y) for x, y in zip(a, b))


def merge_sizes(a: Size, b: Size, what: str = "equal sizes") -> Size:
    """The size that both must be. `what` completes "needs ..." if they differ."""
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return a if a is b else Unknown(a.sources | b.sources, a.equals | b.equals)
    if known(a, b) and a != b:
        raise ShapeError(f"needs {what}, but got {a} and {b}")
    return b if isinstance(a, Unknown) or (type(a) is not int and known(b)) else a


def merge_shapes(a: StaticShape, b: StaticShape, what: str = "equal shapes") -> StaticShape:
    if a is None or b is None:
        return b if a is None else a
    if not may_equal(a, b):
        raise ShapeError(f"needs {what}, but got {list(a)} and {list(b)}")
    return tuple(map(merge_sizes, a, b))


def common_shape(a: StaticShape, b: StaticShape) -> StaticShape:
    """What is known of a shape that is one of the two."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if same_size(x, y) else Unknown() for x, y in zip(a, b))


def broadcast_shapes(shapes: Iterable[StaticShape]) -> StaticShape:
    joint: tuple[Size, ...] = ()
    for shape in shapes:
        if shape is None:
            return None
        if not joint or not shape or equal_shapes(shape, joint):
            joint = joint or shape
            continue
        pairs = list(itertools.zip_longest(reversed(joint), reversed(shape), fillvalue=1))
        if any(known(a, b) and 1 not in (a, b) and a != b for a, b in pairs):
            raise ShapeError(f"needs shapes that broadcast, but got {list(joint)} and {list(shape)}")
        joint = tuple(_broadcast_sizes(a, b) for a, b in reversed(pairs))
    return joint


def _broadcast_sizes(a: Size, b: Size) -> Size:
    if a == 1 or b == 1:
        return b if a == 1 else a
    if not (isinstance(a, Unknown) and isinstance(b, Unknown)) or same_size(a, b):
        return merge_sizes(a, b)
    if a.sources <= b.sources or b.sources <= a.sources:
        return a if b.sources <= a.sources else b
    return Unknown(a.sources | b.sources)


def normalize_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"needs an axis in [{-rank}, {rank}), but got {axis}")
    return int(axis) % rank


def normalize_axes(axes: Iterable[int], rank: int) -> list[int]:
    return sorted({normalize_axis(axis, rank) for axis in axes})


def replaced(shape: Sequence[Size], axis: int, *sizes: Size) -> tuple[Size, ...]:
    """`shape` with `sizes`, which may be none, in the place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
