"""One text for the kernels that differ only in their sizes, as a network's layers do.

`Kernel.number` marks each static size as `SIZE(n)`. Those on which a family of kernels disagrees move to the table, and
the rest stay digits. A division by a number from the table is slow, so a divisor moves only if it is a power of two,
which the compiler then sees, and turns into a shift.
"""

import collections
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from .kernel import Kernel

_SIZE = re.compile(r"(?P<division>[/%] (?:\(\w+\))?)?SIZE\((?P<digits>\d+)\)")


class Text(NamedTuple):
    body: str
    entries: list[int]  # they follow the kernel's own in the table


def texts(kernels: Iterable[Kernel], shares: bool) -> dict[Kernel, Text]:
    families: dict[Hashable, list[Kernel]] = collections.defaultdict(list)
    for kernel in kernels:
        body = kernel.body
        # A loop is unrolled so that its arithmetic on indices folds away.
        outline = _SIZE.sub(_outline, body) if shares and "UNROLLED" not in body else body
        families[kernel.name, len(kernel.table), outline].append(kernel)
    return {kernel: text for family in families.values() for kernel, text in zip(family, _shared(family))}


def _entry(size: re.Match[str]) -> int | None:
    """What the table would hold for this size, if it can move there."""
    number = int(size["digits"])
    if not size["division"]:
        return number
    return number.bit_length() - 1 if number.bit_count() == 1 else None


def _outline(size: re.Match[str]) -> str:
    return size[0] if _entry(size) is None else f"{size['division'] or ''}SIZE"


def _shared(family: Sequence[Kernel]) -> list[Text]:
    first, bodies = len(family[0].table), [kernel.body for kernel in family]
    variants = list(dict.fromkeys(bodies))
    places = zip(*map(_SIZE.finditer, variants))
    positions: dict[tuple[int, ...], int] = {}  # in the table, of the entry that is these numbers in the variants

    def written(size: re.Match[str]) -> str:
        entries = tuple(_entry(each) or 0 for each in next(places))
        if len(set(entries)) == 1:
            return (size["division"] or "") + size["digits"]
        name = f"s_{positions.setdefault(entries, first + len(positions))}"
        return f"{size['division']}(1L << {name})" if size["division"] else name

    statements = _SIZE.sub(written, variants[0])
    text = "".join(f"  const long s_{position} = table[{position}];\n" for position in positions.values()) + statements
    return [Text(text, [numbers[variant] for numbers in positions]) for variant in map(variants.index, bodies)]
