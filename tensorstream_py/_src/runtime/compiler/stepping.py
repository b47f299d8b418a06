"""Loops that an evaluator does not run by itself. Each iteration is one call of a compiled body, and needs no plan."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..evaluator import Evaluator, Executable, Timing


@dataclasses.dataclass(frozen=True)
class _Stepping:
    evaluator: Evaluator
    step: Any  # the executable of one iteration
    carried: int

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        raise NotImplementedError

    def explain(self) -> str:
        return f"One call for each iteration.\n{self.step.explain()}"

    def profile(self, *inputs: Any) -> list[Timing]:
        timings: list[Timing] = []

        def timed(*arrays: Any) -> Any:
            timings.extend(self.step.profile(*arrays))
            return self.step(*arrays)

        dataclasses.replace(self, step=timed)(*inputs)
        return timings

    def _residents(self, arrays: Sequence[Any]) -> list[Any]:
        return [self.evaluator.upload(array) if isinstance(array, np.ndarray) else array for array in arrays]


@dataclasses.dataclass(frozen=True)
class WhileItHolds(_Stepping):
    """A loop that only its condition ends. A step also tells whether another follows."""

    first: Executable  # tells whether there is a first iteration

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        state, invariants = self._residents(inputs[: self.carried]), inputs[self.carried :]
        (holds,) = self.first(*inputs)
        while holds:
            holds, *state = self.step(*state, *invariants)
        return state


@dataclasses.dataclass(frozen=True)
class RowByRow(_Stepping):
    """A loop over the rows of its sequences. A step fetches what it emits."""

    sequences: int
    reverse: bool

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        state, end = inputs[: self.carried], self.carried + self.sequences
        sequences = [x if isinstance(x, np.ndarray) else self.evaluator.download(x) for x in inputs[self.carried : end]]
        count, invariants = len(sequences[0]), inputs[end:]
        stacks: list[np.ndarray] = []
        for index in reversed(range(count)) if self.reverse else range(count):
            results = self.step(*state, *(sequence[index, ...] for sequence in sequences), *invariants)
            emitted = len(results) - self.carried
            stacks = stacks or [np.empty((count, *row.shape), row.dtype) for row in results[:emitted]]
            for stack, row in zip(stacks, results):
                stack[index] = row
            state = tuple(results[emitted:])
        return [*state, *self._residents(stacks)]
