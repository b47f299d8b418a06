"""What a choice may ask about sizes without being tied to a coincidence, such as a batch as large as a layer is wide.

False means "not in general", so the caller's way for False has to be right whatever the sizes. True is always true: a
few probes only decide whether the question is worth a guard.
"""

import collections
import math
from collections.abc import Sequence
from typing import Any

from .formulas import atoms_of, bounds_of, current, exact_quotient, is_formula, symbol, terms_of
from .sizes import Sizes, substituted


def always_equal(a: int, b: int) -> bool:
    """Whether `a` and `b` are equal, and not by the luck of this run."""
    if not (is_formula(a) or is_formula(b)):
        return a == b
    if a is b:
        return True
    # Sizes that an op has needed to be equal, such as the rows of two feeds, are so in general.
    sizes = current.get(None)
    difference = substituted(a - b, sizes.equals()) if sizes else a - b
    return all(probe == 0 for probe in _probes(difference)) and a == b


def always_less(a: int, b: int) -> bool:
    """Whether `a` is less than `b`, and not by the luck of this run."""
    if not (is_formula(a) or is_formula(b)):
        return a < b
    if not is_formula(a) and all(factor > 0 for factor in terms_of(b).values()):
        return a < bounds_of(b)[0]
    return all(probe < 0 for probe in _probes(a - b)) and a < b


def always_divides(divisor: int, size: int) -> bool:
    """Whether `size` is a multiple of `divisor`, and not by the luck of this run."""
    if not (is_formula(divisor) or is_formula(size)):
        return size % divisor == 0
    return exact_quotient(size, divisor) is not None


def lesser(a: int, b: int) -> int:
    """`min(a, b)`. Where they are equal it gives the one that is the lesser in general, so one guard covers both."""
    low, high = (a, b) if sum(_probes(a - b)) <= 0 else (b, a)
    return low if low <= high else high


def is_periodic(size: int) -> bool:
    """Whether `size` stays small as the symbols grow, as a remainder does. It is then 0 or 1 in some runs."""
    return is_formula(size) and all(abs(probe) < _Unrelated.LEAST // 16 for probe in _probes(size))


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """Whether `a` and `b` are equal, item by item, and not by the luck of this run."""
    return len(a) == len(b) and all(x is y or always_equal(x, y) for x, y in zip(a, b))


def equal_shapes(a: Sequence[int], b: Sequence[int]) -> bool:
    """Like `a == b` for tuples, but it asks nothing about the sizes if the ranks or some fixed sizes differ."""
    if len(a) != len(b) or any(not (is_formula(x) or is_formula(y)) and x != y for x, y in zip(a, b)):
        return False
    return a == b


def typical(size: int, each: int = 256) -> int:
    """What `size` counts as in an estimate that is to be the same for all runs: its value if every symbol is `each`."""
    return _estimate(size, collections.defaultdict(lambda: each)) if is_formula(size) else size


def magnitude(size: int) -> int:
    """Like `typical`, but it tells small symbols from middling and large ones, at the price of a guard for each."""
    if not is_formula(size):
        return size
    symbols = {atom.args[0]: symbol(*atom.args) for atom in atoms_of([size]) if atom.function is None}
    return _estimate(size, {number: 8 if n < 16 else 64 if n < 256 else 1024 for number, n in symbols.items()})


def _estimate(size: int, values: Any) -> int:
    try:
        return abs(Sizes(values).value(size)) or min(values.values())
    except (ZeroDivisionError, ValueError):
        return min(values.values())


class _Unrelated(Sequence[int]):
    """Large sizes with nothing in common, that lie far apart and grow or shrink with the symbol's number."""

    LEAST = 1_000_003

    def __init__(self, direction: int) -> None:
        self._direction = direction

    def __getitem__(self, number: Any) -> Any:
        return self.LEAST + 9_699_690 * (number if self._direction > 0 else len(self) - number) ** 3 + 2 * number

    def __len__(self) -> int:
        return 1 << 10


def _probes(size: int) -> list[float]:
    try:
        return [Sizes(_Unrelated(direction)).value(size) for direction in (1, -1)]
    except (ZeroDivisionError, ValueError):
        return [math.nan]
