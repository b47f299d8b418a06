"""The arrays that one run has at hand."""

import collections
import hashlib
import os
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from ...base import errors
from ...graph import Operation, Tensor
from ..evaluator import Resident, Timing, Write


class RandomStreams:
    """A session's place in the stream of each random op."""

    def __init__(self) -> None:
        self.draws: dict[str, int] = {}  # by the op's name
        self._entropy = os.urandom(16)

    def next_key(self, op: Operation) -> np.ndarray:
        draw = self.draws[op.name] = self.draws.get(op.name, 0) + 1
        seed = op.attrs["seed"] or (self._entropy, op.id)
        digest = hashlib.blake2b(repr((*seed, draw)).encode(), digest_size=8).digest()
        return np.array(int.from_bytes(digest, "little"), np.uint64)


class Frame(dict[Hashable, Any]):
    """Arrays by the tags of the inputs that take them: a feed's number, a variable, a random op, an earlier result.

    A plan that runs to its end puts the variables' new values in `store`. Nothing else outlives the run.
    """

    __slots__ = ("answers", "iterations", "lent", "parent", "sizes", "store", "streams", "timings", "writes")
    store: dict[Tensor, Resident]
    lent: Collection[Any]  # what others hold besides `store`, and which must therefore not be written over
    writes: list[Write]  # what the last stage has left for the commit to do
    streams: RandomStreams
    sizes: tuple[int, ...]  # what the symbols in formulas stand for: the parent's, then those found so far
    parent: "Frame | None"  # of the run whose loop this is an iteration of
    timings: list[Timing] | None  # collected only while profiling
    iterations: dict[Operation, tuple[int, ...]]  # for each host op that is replayed, where the loops round it are
    answers: dict[tuple[Operation, tuple[int, ...]], list[np.ndarray]]  # what those ops gave, in which iterations

    def has_value(self, variable: Tensor) -> bool:
        return variable in self or (self.parent is not None and self.parent.has_value(variable))

    def holds_alone(self, variables: Iterable[Tensor], evaluator: Any) -> bool:
        """Whether nothing but each of `variables` itself has the memory that it had when the run began."""
        changed = [resident for variable, resident in self.store.items() if resident is not self.get(variable)]
        holders = collections.Counter(map(evaluator.address, [*self.values(), *changed, *self.lent]))
        return all(variable in self and holders[evaluator.address(self[variable])] == 1 for variable in variables)

    def nested(self, store: dict[Tensor, Resident], lent: Collection[Any]) -> "Frame":
        frame = Frame(store.items())
        frame.store, frame.streams, frame.parent, frame.timings = store, self.streams, self, self.timings
        frame.sizes, frame.lent, frame.iterations, frame.answers = self.sizes, lent, self.iterations, self.answers
        frame.writes = []
        return frame

    def __missing__(self, tag: Any) -> Any:
        if self.parent is not None:
            return self.parent[tag]
        if isinstance(tag, Operation):
            key = self[tag] = self.streams.next_key(tag)
            return key
        raise errors.FailedPreconditionError(
            None,
            tag.op,
            f"Attempting to use uninitialized variable {tag.op.name!r}. "
            f"Run tf.global_variables_initializer(), or restore it, first.\n  built at {tag.op.origin}",
        )
