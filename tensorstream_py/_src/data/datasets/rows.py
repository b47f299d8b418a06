"""The quick way through a pipeline over arrays.

Shuffling, repeating and selecting only decide which rows come in what order. So they work on chunks of row numbers,
and a batch is one gather: no Python runs for a single element. The order is the very one that `streams.py` gives.

A chunk has a row for each element, and a column for each source that was zipped into it.
"""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..batches import Element

Chunks = Iterator[np.ndarray]

CHUNK_SIZE = 4096


class Rows(NamedTuple):
    """Both functions take the `Context` in which the dataset is opened."""

    chunks: Callable[[Any], Chunks]
    read: Callable[[Any, np.ndarray], Element]  # the batch that a chunk stands for
    width: int = 1
    is_shuffled: bool = False


def counted(numbers: range) -> Chunks:
    while part := numbers[:CHUNK_SIZE]:
        yield (part.start + np.arange(len(part)) * part.step)[:, None]
        numbers = numbers[CHUNK_SIZE:]


def selected(chunks: Chunks, start: int, stop: int | None, step: int) -> Chunks:
    position = 0
    while (stop is None or position < stop) and (chunk := next(chunks, None)) is not None:
        first = start - position if position <= start else (start - position) % step
        if len(part := chunk[first : None if stop is None else stop - position : step]):
            yield part
        position += len(chunk)


def resized(chunks: Chunks, size: int, drop_remainder: bool = False) -> Chunks:
    """The same rows in chunks of `size`."""
    parts, count = [], 0
    for chunk in chunks:
        parts.append(chunk)
        count += len(chunk)
        if count >= size:
            joined, whole = np.concatenate(parts), count - count % size
            yield from joined[:whole].reshape(-1, size, joined.shape[1])
            parts, count = [joined[whole:]], count - whole
    if count and not drop_remainder:
        yield np.concatenate(parts)


def zipped(sources: Sequence[Rows]) -> Rows:
    bounds = np.cumsum([0, *(source.width for source in sources)]).tolist()

    def chunks(context: Any) -> Chunks:
        for parts in zip(*(resized(source.chunks(context.apart(n)), CHUNK_SIZE) for n, source in enumerate(sources))):
            yield np.hstack([part[: min(map(len, parts))] for part in parts])

    def read(context: Any, chunk: np.ndarray) -> Element:
        parts = (source.read(context, chunk[:, start:stop]) for source, start, stop in zip(sources, bounds, bounds[1:]))
        return sum(parts, ())

    return Rows(chunks, read, bounds[-1], any(source.is_shuffled for source in sources))


def shuffled(chunks: Chunks, size: int, slots: np.random.Generator, rest: np.random.Generator) -> Chunks:
    parts, count = [], 0
    while count < size and (chunk := next(chunks, None)) is not None:
        parts.append(chunk)
        count += len(chunk)
    if not parts:
        return
    buffer, surplus = np.split(np.concatenate(parts), [min(size, count)])
    for incoming in filter(len, itertools.chain([surplus], chunks)):
        yield _exchanged(buffer, incoming, (slots.random(len(incoming)) * size).astype(np.intp))
    yield buffer[rest.permutation(len(buffer))]


def _exchanged(buffer: np.ndarray, incoming: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """What leaves `buffer` as each incoming row in turn takes its slot: the row that took it last, else the old one."""
    order = np.argsort(slots, kind="stable")
    is_taken_again = slots[order[:-1]] == slots[order[1:]]
    leaving = buffer[slots]
    leaving[order[1:][is_taken_again]] = incoming[order[:-1][is_taken_again]]
    staying = order[np.append(~is_taken_again, True)]
    buffer[slots[staying]] = incoming[staying]
    return leaving
