"""Feeds that change from step to step."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

T = TypeVar("T")


class Changing:
    """Stands for a fed array, and is the next of `arrays` in each run, since a session converts each feed once."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.dtype = arrays[0].dtype
        self.shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(array.shape for array in arrays))]
        self._arrays = itertools.cycle(arrays)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray:
        return np.array(next(self._arrays), dtype, copy=copy)


def in_turn(batches: Sequence[Sequence[np.ndarray]]) -> list[Changing]:
    """One feed for each array of a batch. Every step takes the next batch."""
    return [Changing(arrays) for arrays in zip(*batches)]


def shuffled(items: Iterable[T]) -> list[T]:
    items = list(items)
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))]
