"""What a choice may ask about sizes without being tied to a coincidence, such as a batch as large as a layer is wide.

False means "not in general", so the caller's way for False has to be right whatever the sizes. True is always true: a
few probes only decide whether the question is worth a guard.
"""

import collections
import functools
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
    if math.isfinite(most := bounds_of(a - b)[1]):
        return most < 0
    return all(probe < 0 for probe in _probes(a - b)) and a < b


def always_divides(divisor: int, size: int) -> bool:
    """Whether `size` is a multiple of `divisor`, and not by the luck of this run."""
    if not (is_formula(divisor) or is_formula(size)):
        return size % divisor == 0
    return exact_quotient(size, divisor) is not None


def lesser(a: int, b: int) -> int:
    """`min(a, b)`. Where they are equal it gives the one that is the lesser in general, so one guard covers both."""
    probes = _probes(a - b)
    low, high = (a, b) if (sum(probes[:2]) or sum(probes)) <= 0 else (b, a)
    return low if low <= high else high


def at_most(size: int) -> int:
    """A number that `size` never passes, if it stays small as a remainder does. Otherwise it is `size` itself.

    A margin of that many elements suits every run, where the exact one would be empty in some.
    """
    least, most = bounds_of(size)
    return int(most) if is_formula(size) and math.isfinite(most - least) else size


def is_often_zero(size: int) -> bool:
    """Whether `size` may be 0 or 1 for many large sizes, as a remainder is, or an excess such as `max(n - 30, 0)`."""
    if not is_formula(size):
        return False
    least, most = bounds_of(size)
    is_clamped = least <= 1 and most >= -1 and any(atom.function in (min, max) for atom in atoms_of([size]))
    return is_clamped or all(abs(probe) < _Unrelated.LEAST // 16 for probe in _probes(size))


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


class _Round(_Unrelated):
    """Sizes that many strides divide, even one after the other, to which the `remainders` are added in turn."""

    UNIT = 2**10 * 3**3 * 5 * 7

    def __init__(self, *remainders: int) -> None:
        super().__init__(1)
        self._remainders = remainders

    def __getitem__(self, number: Any) -> Any:
        return super().__getitem__(number) // self.UNIT * self.UNIT + self._remainders[number % len(self._remainders)]


_PROBES = [_Unrelated(1), _Unrelated(-1), _Round(0), _Round(1), _Round(-1), _Round(0, 1), _Round(2, -1, 0)]


def _probes(size: int) -> Sequence[float]:
    return _probed(size) if is_formula(size) else [size]


@functools.lru_cache(1 << 14)
def _probed(size: int) -> Sequence[float]:
    has_remainders = any(atom.function for atom in atoms_of([size]))
    try:
        return [Sizes(sizes).value(size) for sizes in (_PROBES if has_remainders else _PROBES[:2])]
    except (ZeroDivisionError, ValueError):
        return [math.nan]
