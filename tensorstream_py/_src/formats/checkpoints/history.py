"""Which of a Saver's checkpoints stay, and which expire."""

import math
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from . import prefixes


class Saved(NamedTuple):
    prefix: str  # as the script spelled it
    location: str  # the same in every spelling, and after a change of the working directory
    time: float

    @staticmethod
    def at(prefix: str, time: float) -> "Saved":
        folder, name = os.path.split(prefix)
        return Saved(prefix, os.path.join(os.path.realpath(folder), name), time)


class History:
    """The last `max_to_keep` checkpoints, oldest first, or all if that is 0."""

    def __init__(self, max_to_keep: int, hours_between_kept: float) -> None:
        if max_to_keep < 0:
            raise ValueError(f"max_to_keep must not be negative, but is {max_to_keep}")
        self.max_to_keep, self.hours_between_kept = max_to_keep, hours_between_kept
        self.saved: list[Saved] = []
        self._next_to_keep_for_good = time.time() + 3600 * (hours_between_kept or math.inf)

    def kept_with(self, new: Saved) -> list[Saved]:
        """What `saved` will be once `new` is added."""
        return _distinct([*self.saved, new])[-self.max_to_keep :]

    def add(self, new: Saved, meta_graph_suffix: str) -> None:
        """Count a checkpoint that is safely on the disk, and delete those that expire."""
        before, self.saved = _distinct(self.saved), self.kept_with(new)
        kept = {each.location for each in self.saved}
        for expired in (each for each in before if each.location not in kept):
            if expired.time > self._next_to_keep_for_good:
                self._next_to_keep_for_good += 3600 * self.hours_between_kept
            else:
                prefixes.remove_checkpoint(expired.location, meta_graph_suffix)


def _distinct(history: Iterable[Saved]) -> list[Saved]:
    """The last save to each location."""
    latest: dict[str, Saved] = {}
    for each in history:
        latest.pop(each.location, None)
        latest[each.location] = each
    return list(latest.values())
