"""Cutting a CPU's long program into parts, which are built side by side.

A launch runs the kernels of one part only. So a part is the texts that a run of consecutive waves needs, and costs one
more launch. A text that recurs is built with each part that uses it.
"""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

LEAST_LENGTH = 40_000  # characters of a part; they take about half a second to build
LEAST_SAVING = 0.25  # of the time that the whole would take

Part = frozenset[int]  # the numbers of its texts


@dataclass(frozen=True)
class Texts:
    """Another batch size may order the same texts otherwise. It gets the same parts, so that nothing is built."""

    lengths: tuple[int, ...]
    waves: Sequence[Collection[int]] = field(compare=False)

    def length(self, numbers: Collection[int]) -> int:
        return sum(self.lengths[number] for number in numbers)


@functools.lru_cache(256)
def divide(texts: Texts, most: int) -> list[Part]:
    """At most `most` parts, about equally long, that have every text between them."""
    whole = frozenset(range(len(texts.lengths)))
    total = texts.length(whole)
    count = min(most, total // LEAST_LENGTH)
    limit = total / max(count, 1)
    while count > 1 and limit <= (1 - LEAST_SAVING) * total:
        if len(parts := _filled(texts, limit)) <= count:
            return parts
        limit *= 1.05
    return [whole]


def _filled(texts: Texts, limit: float) -> list[Part]:
    idle = set(range(len(texts.lengths))).difference(*texts.waves)
    parts, length = [set[int]()], 0
    for wave in [*texts.waves, *([number] for number in sorted(idle))]:
        added = texts.length(set(wave) - parts[-1])
        if parts[-1] and length + added > limit:
            parts.append(set())
            length, added = 0, texts.length(set(wave))
        parts[-1].update(wave)
        length += added
    return list(map(frozenset, parts))
