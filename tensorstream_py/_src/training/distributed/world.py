"""The ranks of a job, and the exchange of arrays between them.

MPI pairs collectives by their order alone, and hangs or mixes up data if ranks disagree. So each exchange starts with
a roll call of 16 bytes, in which all ranks compare a digest of what they are about to do.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import itertools
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import errors

SPIN_SECONDS = 0.005  # how long a waiting rank polls before it starts to sleep
NAP_SECONDS = 0.0001


class ReduceOp(enum.Enum):
    """How `allreduce` combines the ranks' values."""

    Average = "average"
    Sum = "sum"
    Min = "min"
    Max = "max"
    Product = "product"


class Operand(NamedTuple):
    label: str  # a variable's name, so that no rank takes one variable's gradient for another's
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        return f"{self.label!r} as {self.dtype.name} {list(self.shape)}"


class Intent(NamedTuple):
    """What a rank is about to do, on which all ranks must agree."""

    action: str
    operands: tuple[Operand, ...] = ()


LEAVING = Intent("has reached its end")


class World:
    """This process among the others. Without a `communicator` it is alone."""

    def __init__(self, communicator: Any = None) -> None:
        self._communicator = communicator
        self.rank, self.size, self.local_rank, self.local_size = 0, 1, 0, 1
        if communicator is not None:
            from mpi4py import MPI

            self.rank, self.size = communicator.rank, communicator.size
            self._host = communicator.Split_type(MPI.COMM_TYPE_SHARED, key=self.rank)
            self.local_rank, self.local_size = self._host.rank, self._host.size
            self._operations = {
                ReduceOp.Average: MPI.SUM,
                ReduceOp.Sum: MPI.SUM,
                ReduceOp.Min: MPI.MIN,
                ReduceOp.Max: MPI.MAX,
                ReduceOp.Product: MPI.PROD,
            }

    def checked_root(self, root: int) -> int:
        if root not in range(self.size):
            raise ValueError(f"root_rank must be from 0 to {self.size - 1}, but got {root!r}")
        return int(root)

    def allreduce(
        self, name: str, arrays: Sequence[np.ndarray], op: ReduceOp, labels: Sequence[str]
    ) -> list[np.ndarray]:
        """Each array combined over all ranks. They travel as one message, in the widest of their dtypes."""
        self.agree(Intent(f"takes the {op.value} in {name!r}", _operands(arrays, labels)))
        message = np.concatenate([array.ravel() for array in arrays])
        message = self._combined(message.astype(np.float32) if message.dtype == np.float16 else message, op)
        if op is ReduceOp.Average:
            message = message / self.size
        ends = itertools.accumulate(array.size for array in arrays)
        return [message[end - array.size : end].reshape(array.shape) for array, end in zip(arrays, ends)]

    def allgather(self, name: str, arrays: Sequence[np.ndarray], labels: Sequence[str]) -> list[np.ndarray]:
        """Each array of all ranks, joined along its first axis."""
        operands = tuple(x._replace(shape=(None, *x.shape[1:])) for x in _operands(arrays, labels))
        everyone = self.allgather_object([np.atleast_1d(x) for x in arrays], Intent(f"gathers {name!r}", operands))
        return [np.concatenate(pieces) for pieces in zip(*everyone)]

    def broadcast(self, name: str, arrays: Sequence[np.ndarray], root: int, labels: Sequence[str]) -> list[np.ndarray]:
        intent = Intent(f"broadcasts {name!r} from rank {root}", _operands(arrays, labels))
        return self.broadcast_object(list(arrays), root, intent)

    def allgather_object(self, item: Any, intent: Intent) -> list[Any]:
        self.agree(intent)
        return self._communicator.allgather(item) if self.size > 1 else [item]

    def broadcast_object(self, item: Any, root: int, intent: Intent) -> Any:
        self.agree(intent)
        return self._communicator.bcast(item, root) if self.size > 1 else item

    def gather_on_this_host(self, item: Any) -> list[Any]:
        return self._host.allgather(item) if self.size > 1 else [item]

    def agree(self, intent: Intent) -> None:
        """Wait for all ranks. If they are not about to do the same, each raises an error that says how they differ."""
        highest, negated_lowest = self._combined(_ballot(intent), ReduceOp.Max)
        if highest != -negated_lowest:
            raise errors.FailedPreconditionError(None, None, _disagreement(self._communicator.allgather(intent)))

    def leave(self) -> None:
        """Wait until all ranks end. Any that starts a collective meanwhile gets an error instead of a hang."""
        while True:
            try:
                return self.agree(LEAVING)
            except errors.FailedPreconditionError:
                continue

    def _combined(self, message: np.ndarray, op: ReduceOp) -> np.ndarray:
        if self.size == 1:
            return message
        result = np.empty_like(message)
        _wait_for(self._communicator.Iallreduce(message, result, self._operations[op]).Test)
        return result


def _operands(arrays: Sequence[np.ndarray], labels: Sequence[str]) -> tuple[Operand, ...]:
    return tuple(Operand(label, array.dtype, array.shape) for label, array in zip(labels, arrays, strict=True))


@functools.lru_cache(1024)
def _ballot(intent: Intent) -> np.ndarray:
    """A digest and its negative: their maxima over all ranks cancel only if all digests are equal."""
    digest = hashlib.blake2b(repr([intent.action, *map(str, intent.operands)]).encode(), digest_size=7).digest()
    return np.array([1, -1], np.int64) * int.from_bytes(digest, "little")


def _wait_for(is_done: Callable[[], bool]) -> None:
    """Poll, giving way to others. MPI's own wait would hold a core that a slower rank may need, and ignore Ctrl-C."""
    deadline = time.monotonic() + SPIN_SECONDS
    while not is_done():
        if time.monotonic() < deadline and hasattr(os, "sched_yield"):
            os.sched_yield()
        else:
            time.sleep(NAP_SECONDS)


def _disagreement(intents: Sequence[Intent]) -> str:
    first = intents[0]
    rank, other = next((rank, intent) for rank, intent in enumerate(intents) if intent != first)
    if other.action != first.action:
        return (
            f"All ranks must run the same collectives in the same order, "
            f"but rank 0 {first.action} while rank {rank} {other.action}."
        )
    start = f"Every rank {first.action}, which needs the same variables, shapes and dtypes on all"
    for owner, ours, lacker, theirs in [(0, first, rank, other), (rank, other, 0, first)]:
        labels = {x.label for x in theirs.operands}
        if extra := next((x for x in ours.operands if x.label not in labels), None):
            return f"{start}, but rank {owner} has {extra} and rank {lacker} does not."
    pairs = itertools.zip_longest(map(str, first.operands), map(str, other.operands))
    mine, yours = next((a, b) for a, b in pairs if a != b)
    return f"{start}, but rank 0 has {mine} and rank {rank} has {yours}."
