"""The stages of a pipeline, as generators.

A generator that raises is finished, but a pipeline must go on after a bad element. So a failure travels as an item, in
the place of its element, and only the iterator at the end raises it.
"""

from __future__ import annotations  # or the annotations would import numpy.random, which takes time

import collections
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ...base import errors
from ...runtime.resources import Access, current_access
from ..batches import Element

Item = Any  # an element, or the exception that took its place
Stream = Iterator[Item]


def failed(item: Item) -> bool:
    return isinstance(item, BaseException)


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:  # also Ctrl-C, so that a notebook can go on with the same iterator
        return error


def guarded(open_stream: Callable[..., Iterable[Item]], *arguments: Any) -> Stream:
    """The stream, with the exception that ends it as its last item."""
    try:
        yield from open_stream(*arguments)
    except Exception as error:
        yield error


def mapped(stream: Stream, function: Callable[[Any], Any]) -> Stream:
    return (item if failed(item) else attempt(function, item) for item in stream)


def mapped_in_threads(stream: Stream, function: Callable[[Element], Element], threads: int) -> Stream:
    store = current_access().store

    def call(item: Item) -> Item:
        with Access(store):
            return item if failed(item) else attempt(function, item)

    pool, pending = ThreadPoolExecutor(threads, "tf.data map"), collections.deque[Future[Item]]()
    try:
        while True:
            pending.extend(pool.submit(call, item) for item in itertools.islice(stream, 2 * threads - len(pending)))
            if not pending:
                return
            while failed(interruption := attempt(_await, pending[0])):
                yield interruption
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _await(future: Future[Item]) -> None:
    finished = threading.Condition()

    def announce(_: Future[Item]) -> None:
        with finished:
            finished.notify()

    if not future.done():
        future.add_done_callback(announce)
        with finished:
            current_access().wait(finished, future.done)


def filtered(stream: Stream, predicate: Callable[[Element], bool]) -> Stream:
    for item in stream:
        verdict = item if failed(item) else attempt(predicate, item)
        if failed(verdict) or verdict:
            yield verdict if failed(verdict) else item


def repeated(open_stream: Callable[[], Iterator[Any]], count: int) -> Iterator[Any]:
    for _ in itertools.count() if count < 0 else range(count):
        item = None
        for item in open_stream():
            yield item
        if item is None:
            return


def selected(stream: Stream, start: int, stop: int | None, step: int) -> Stream:
    """A slice of the stream. Failures are passed on, and do not count."""
    position = 0
    while position != stop and (item := next(stream, None)) is not None:
        if failed(item) or (position >= start and (position - start) % step == 0):
            yield item
        position += not failed(item)


def zipped(streams: Sequence[Stream]) -> Stream:
    for items in zip(*streams):
        yield next(filter(failed, items), None) or sum(items, ())


def shuffled(stream: Stream, size: int, slots: np.random.Generator, rest: np.random.Generator) -> Stream:
    """Each element takes the place of a random one in a full buffer. At the end the rest comes in random order."""
    buffer: list[Element] = []
    for item in stream:
        if failed(item):
            yield item
        elif len(buffer) < size:
            buffer.append(item)
        else:
            slot = int(slots.random() * size)
            chosen, buffer[slot] = buffer[slot], item
            yield chosen
    yield from (buffer[index] for index in rest.permutation(len(buffer)))


def grouped(stream: Stream, size: int, drop_remainder: bool, shift: int | None = None) -> Stream:
    """Lists of `size` elements. Each starts `shift` elements after the last, by default where that ends."""
    group: list[Element] = []
    shift, gap = shift or size, 0
    for item in stream:
        if failed(item):
            yield item
        elif gap:
            gap -= 1
        else:
            group.append(item)
            if len(group) == size:
                yield group
                group, gap = group[shift:], max(shift - size, 0)
    while group and not drop_remainder:
        yield group
        group = group[shift:]


def grouped_by_key(stream: Stream, key_of: Callable[[Element], int], size_for: Callable[[int], int]) -> Stream:
    """Pairs of a key and a list of elements that have it: each list when it is full, then the rest by key."""
    groups: dict[int, list[Element]] = collections.defaultdict(list)

    def add(element: Element) -> Item:
        groups[key := key_of(element)].append(element)
        return (key, groups.pop(key)) if len(groups[key]) >= size_for(key) else None

    yield from (item for item in mapped(stream, add) if item is not None)
    yield from sorted(groups.items())


def interleaved(stream: Stream, open_inner: Callable[[Any], Iterable[Item]], cycle: int, block: int) -> Stream:
    """Takes `block` items in turn from each of `cycle` inner streams. One that ends is replaced at its next turn."""
    inner: list[Stream | None] = [None] * cycle
    has_more = True
    for slot in itertools.cycle(range(cycle)):
        if inner[slot] is None and has_more:
            if (item := next(stream, None)) is None:
                has_more = False
            else:
                inner[slot] = iter([item]) if failed(item) else guarded(open_inner, item)
        if (current := inner[slot]) is not None:
            count = 0
            for item in itertools.islice(current, block):
                count += 1
                yield item
            if count < block:
                inner[slot] = None
        elif not any(inner):
            return


def flattened(stream: Stream, open_inner: Callable[[Any], Iterable[Item]]) -> Stream:
    for item in stream:
        yield from [item] if failed(item) else guarded(open_inner, item)


def cached(open_stream: Callable[[], Stream], whole: list[list[Element]]) -> Stream:
    """The first pass that reaches the end leaves its elements in `whole`."""
    if whole:
        yield from whole[0]
        return
    seen = []
    for item in open_stream():
        if not failed(item):
            seen.append(item)
        yield item
    whole.append(seen)


def without_errors(stream: Stream) -> Stream:
    of_the_run = (errors.CancelledError, errors.DeadlineExceededError)
    return (item for item in stream if not isinstance(item, errors.OpError) or isinstance(item, of_the_run))


def prefetched(stream: Stream, size: int) -> Stream:
    """A thread keeps `size` items ready. It ends when this generator is dropped, or the session closed."""
    buffer, changed, is_wanted = collections.deque[Item](), threading.Condition(), True
    store = current_access().store

    def produce() -> None:
        with Access(store) as access:
            for item in itertools.chain(guarded(lambda: stream), [None]):
                with changed:
                    buffer.append(item)
                    changed.notify_all()
                    if failed(attempt(access.wait, changed, lambda: len(buffer) < size or not is_wanted)):
                        return
                if not is_wanted or store.is_closed:
                    return

    def take() -> Item:
        with changed:
            current_access().wait(changed, lambda: buffer)
            changed.notify_all()
            return buffer.popleft()

    threading.Thread(target=produce, name="tf.data prefetch", daemon=True).start()
    try:
        while (item := attempt(take)) is not None:
            yield item
    finally:
        with changed:
            is_wanted = False
            changed.notify_all()
