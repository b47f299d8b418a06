"""Dense updates whose last ufuncs are held back until the commit, and then write over the variables.

They go through the arrays a block at a time, so that what lies between two of them stays in cache.
"""

import collections
import contextvars
import dataclasses
import functools
import operator
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.runtime.evaluator import Write
from tensorstream_py.evaluator import Timing
from tensorstream_py.ir import Primitive, Value

from .executable import Translated
from .memory import Workspace
from .packing import scalar_in

BLOCK_ELEMENTS = 1 << 15

_EXACT = {"add", "sub", "mul", "div", "sqrt", "neg", "abs", "sign", "max", "min"}  # whatever the length of a call


class _Update(NamedTuple):
    """Connected maps of one shape that nothing else reads."""

    maps: list[Value]
    olds: dict[Value, Value]  # for some of the maps, the input that each is written over

    @property
    def operands(self) -> list[Value]:
        return list(dict.fromkeys(arg for value in self.maps for arg in value.args if arg not in self.maps))


def translate(program: ir.Program, replaces: Mapping[int, int], idle: list[Workspace]) -> Callable[..., Any]:
    counts = collections.Counter(program.outputs)
    pairs = ((program.kept[new], program.inputs[old]) for new, old in replaces.items())
    updates = _updates(program, {new: old for new, old in pairs if counts[new] == 1 and old not in counts})
    return TranslatedInPlace(program, updates, idle) if updates else Translated(program, idle)


def _updates(program: ir.Program, olds: Mapping[Value, Value]) -> list[_Update]:
    held, targets = _held_back(program, olds), set(olds.values())
    neighbours: collections.defaultdict[Value, list[Value]] = collections.defaultdict(list)
    links = [(value, arg) for value in held for arg in value.args if arg in held or arg in targets]
    for one, other in [*links, *(pair for pair in olds.items() if pair[0] in held)]:
        neighbours[one].append(other)
        neighbours[other].append(one)
    component: dict[Value, Value] = {}
    for output in olds:
        stack = [output]
        while stack:
            if (value := stack.pop()) not in component:
                component[value] = output
                stack += neighbours[value]
    members = collections.defaultdict(list)
    for value in held:
        members[component[value]].append(value)
    updates = [_Update(maps, {new: olds[new] for new in maps if new in olds}) for maps in members.values()]
    return [update for update in updates if _saves_memory(update)]


def _held_back(program: ir.Program, olds: Mapping[Value, Value]) -> dict[Value, None]:
    """The maps that only the new values need, in order. A sum of gradients is left out, or its terms would last."""
    targets = set(olds.values())
    from_targets, source = set(targets), dict[Value, Value]()  # the one array that a map is a function of
    for value in program.values:
        if value.primitive is Primitive.MAP and value.attr in _EXACT and value.rank:
            sources = {source.get(arg, arg) for arg in value.args if not scalar_in(arg)}
            if not from_targets.isdisjoint(value.args):
                from_targets.add(value)
            elif len(sources) == 1:
                source[value] = sources.pop()
    needed_earlier, held = set(program.outputs) - olds.keys(), []
    for value in reversed(program.values):
        if value.args and (value in from_targets or value in source) and value not in needed_earlier:
            held.append(value)
        else:
            needed_earlier.update(value.args)
    return dict.fromkeys(reversed(held))


def _saves_memory(update: _Update) -> bool:
    return sum(bool(x.args) and not scalar_in(x) for x in update.operands) <= len(update.olds)


class _Calls:
    """The ufuncs of an update. Each takes its arrays by number: the operands, the results, then blocks of scratch."""

    def __init__(self, update: _Update) -> None:
        self.operands, self.olds = update.operands, update.olds
        places = {value: place for place, value in enumerate(self.operands)}
        results = {value: place for place, value in enumerate(update.olds, len(places))}
        last_read = {arg: position for position, value in enumerate(update.maps) for arg in value.args}
        first_scratch, vacant, copies = len(places) + len(results), list[int](), []
        self._calls: list[tuple[Any, list[int], int]] = []
        self._scratch_count = 0
        for position, value in enumerate(update.maps):
            spent = {places[arg] for arg in value.args if last_read[arg] == position and arg not in results}
            vacant += sorted(place for place in spent if place >= first_scratch)
            if value in results and last_read.get(update.olds[value], 0) <= position:
                places[value] = results[value]
            else:
                if not vacant:
                    vacant.append(first_scratch + self._scratch_count)
                    self._scratch_count += 1
                places[value] = vacant.pop()
                if value in results:  # a later map still reads the old value
                    copies.append((np.positive, [places[value]], results[value]))
            self._calls.append((ir.FUNCTIONS[value.attr].numpy, [places[arg] for arg in value.args], places[value]))
        self._calls += copies

    def scratch_bytes(self) -> int:
        return self._scratch_count * BLOCK_ELEMENTS * self.operands[0].dtype.itemsize

    def bound(self, operands: Sequence[np.ndarray], results: Sequence[np.ndarray], memory: np.ndarray) -> list[Write]:
        size, calls = results[0].size, list[Write]()
        scratch = memory[: self.scratch_bytes()].view(results[0].dtype).reshape(-1, BLOCK_ELEMENTS)
        flat = [array.reshape(-1) if array.ndim else array for array in [*operands, *results]]
        for start in range(0, size, BLOCK_ELEMENTS):
            blocks = [array[start : start + BLOCK_ELEMENTS] if array.ndim else array for array in flat]
            blocks.extend(scratch[:, : size - start])
            calls += [
                functools.partial(ufunc, *map(blocks.__getitem__, args), out=blocks[out])
                for ufunc, args, out in self._calls
            ]
        return calls


class TranslatedInPlace:
    """A program as a function that gives the operands of some updates in place of their results, and those updates."""

    def __init__(self, program: ir.Program, updates: Sequence[_Update], idle: list[Workspace]) -> None:
        self.program, self.updates = program, list(map(_Calls, updates))
        self.olds = {new: old for update in updates for new, old in update.olds.items()}
        self.sources = {x: scalar_in(x) or x for update in self.updates for x in update.operands}
        self.constants = {x: x.attr.array for x in self.sources.values() if x.is_constant}
        given = {*program.inputs, *self.constants}
        self.others = [value for value in program.kept if value not in self.olds]
        self.computed = [x for x in dict.fromkeys(self.sources.values()) if x not in given]
        self.first_part = Translated(dataclasses.replace(program, kept=(*self.others, *self.computed)), idle)
        self.scratch = np.empty(max(update.scratch_bytes() for update in self.updates), np.uint8)

    def __call__(self, sizes: Sequence[int] = ()) -> "InPlaceExecutable":
        return InPlaceExecutable(self, sizes)


class InPlaceExecutable:
    """A call is pure, like any executable's. Only what `in_place` adds to `writes` changes an input."""

    def __init__(self, translated: TranslatedInPlace, sizes: Sequence[int]) -> None:
        self._translated, self._first_part = translated, translated.first_part(sizes)

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        results, finish = self._begin(inputs, np.empty_like)
        finish()
        return results

    def in_place(self, writes: list[Write], *inputs: np.ndarray) -> Sequence[np.ndarray]:
        arrays, counts = dict(zip(self._translated.program.inputs, inputs)), collections.Counter(map(id, inputs))
        if any(counts[id(arrays[old])] > 1 for old in self._translated.olds.values()):
            return self(*inputs)
        results, finish = self._begin(inputs, lambda old: old)
        writes.append(finish)
        return results

    def _begin(
        self, inputs: Sequence[np.ndarray], place_for: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[list[np.ndarray], Write]:
        """The outputs, and the call that fills those which the updates give."""
        translated, program = self._translated, self._translated.program
        results = iter(self._first_part(*inputs))
        fetched, others = [next(results) for _ in program.fetched], iter([next(results) for _ in translated.others])
        arrays = translated.constants | dict(zip(program.inputs, inputs)) | dict(zip(translated.computed, results))
        news = {new: place_for(arrays[old]) for new, old in translated.olds.items()}
        calls = []
        for update in translated.updates:
            operands = [arrays[translated.sources[x]] for x in update.operands]
            calls += update.bound(operands, [news[new] for new in update.olds], translated.scratch)
        quiet = contextvars.Context()
        quiet.run(np.seterr, all="ignore")
        finish = functools.partial(quiet.run, collections.deque, map(operator.call, calls), 0)
        return fetched + [news[value] if value in news else next(others) for value in program.kept], finish

    def explain(self) -> str:
        note = f"# in place: blocks of ufuncs then write over {len(self._translated.olds)} of the variables"
        return f"{self._first_part.explain()}\n{note}"

    def profile(self, *inputs: np.ndarray) -> list[Timing]:
        _, finish = self._begin(inputs, np.copy)  # whose pages the system has found already
        start = time.perf_counter()
        finish()
        seconds, labels = time.perf_counter() - start, self._translated.program.labels
        ops = tuple(dict.fromkeys(labels[new] for new in self._translated.olds if new in labels))
        return [*self._first_part.profile(*inputs), Timing("updates in place", seconds, ops)]
