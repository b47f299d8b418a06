"""Seeds for the shuffles that happen on the host."""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

from typing import NamedTuple

import numpy as np

from ..graph import get_default_graph


class Seed(NamedTuple):
    """What the graph contributes to a shuffle's randomness, at the time when the shuffle is built."""

    of_graph: int | None
    place: int

    @staticmethod
    def here() -> Seed:
        graph = get_default_graph()
        return Seed(graph.seed, graph.version)

    def sequence(self, own: int | None) -> np.random.SeedSequence:
        """As for random ops, it is repeatable if the graph or the shuffle has a seed."""
        if own is None and self.of_graph is None:
            return np.random.SeedSequence()
        return np.random.SeedSequence(
            [int(part) % 2**64 for part in (self.of_graph or 0, self.place if own is None else own)]
        )
