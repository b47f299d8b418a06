"""Dense updates whose last wave is held back until the commit, and then writes over the variables."""

import collections
import functools
from collections.abc import Sequence
from typing import Any

from tensorstream_py._src.runtime.evaluator import Write
from tensorstream_py.evaluator import Timing

from . import limits
from .executable import Compiled, OpenClExecutable
from .memory import Resident


class CompiledInPlace:
    """One set of kernels in two layouts: the `plain` one gives the new values a block of their own."""

    def __init__(self, plain: Compiled) -> None:
        overwritten = plain.schedule.overwritten
        self.plain, self.overwriting = plain, plain.overwriting(overwritten)
        self._targets = [plain.input_numbers[old] for old in overwritten.values()]
        self._has_run = False

    def __call__(self, sizes: Sequence[int] = ()) -> "InPlaceExecutable":
        return InPlaceExecutable(self, sizes)

    def claim(self, inputs: Sequence[Any]) -> bool:
        """Make ready to write over some of `inputs`, unless one of those is given twice or is not on the device."""
        memory, targets = self.plain.memory, [inputs[number] for number in self._targets]
        counts = collections.Counter(each.address for each in inputs if isinstance(each, Resident))
        if not all(isinstance(each, Resident) and counts[each.address] == 1 for each in targets):
            return False
        with limits.using(memory):
            memory.settle(targets)
            if not self._has_run:  # no step will want the blocks that the variables have left
                memory.drop_spares()
                self._has_run = True
        return True


class InPlaceExecutable:
    """A call is pure, like any executable's. Only what `in_place` adds to `writes` changes an input."""

    def __init__(self, compiled: CompiledInPlace, sizes: Sequence[int]) -> None:
        self._compiled, self._sizes = compiled, sizes
        self._overwriting = compiled.overwriting(sizes)

    @functools.cached_property
    def _plain(self) -> OpenClExecutable:
        return self._compiled.plain(self._sizes)

    def __call__(self, *inputs: Any) -> list[Any]:
        return self._plain(*inputs)

    def in_place(self, writes: list[Write], *inputs: Any) -> list[Any]:
        return self._overwriting.begin(writes, inputs) if self._compiled.claim(inputs) else self(*inputs)

    def explain(self) -> str:
        return self._overwriting.explain()

    def profile(self, *inputs: Any) -> list[Timing]:
        return self._plain.profile(*inputs)
