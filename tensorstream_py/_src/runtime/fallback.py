"""What `auto` does with a program that its device cannot run: it gives it to the next one that can."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ir
from ..base import errors

# The device lacks something, or its driver is in trouble. To run out of memory is an answer that scripts ask for.
_INABILITIES = (errors.UnimplementedError, errors.InternalError)


class WithFallback:
    """An evaluator that is `first` in all but what that cannot compile. The variables stay with `first`."""

    def __init__(self, first: Any, find_others: Callable[[], Iterable[Any]]) -> None:
        self._first, self._others = first, functools.cache(lambda: list(find_others()))
        self.name, self.device, self.upload, self.download = first.name, first.device, first.upload, first.download
        self._reported: set[type] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_first"), name)

    def compile(self, program: ir.Program) -> Any:
        return self.compile_for_all_sizes(program)(())

    def compile_for_all_sizes(self, program: ir.Program) -> Callable[[Sequence[int]], Any]:
        return self._first_or_elsewhere(self._first.compile_for_all_sizes, program)

    def compile_in_place(self, program: ir.Program, replaces: Mapping[int, int]) -> Callable[[Sequence[int]], Any]:
        return self._first_or_elsewhere(self._first.compile_in_place, program, replaces)

    def _first_or_elsewhere(
        self, compile_first: Callable[..., Any], program: ir.Program, *settings: Any
    ) -> Callable[[Sequence[int]], Any]:
        try:
            first = compile_first(program, *settings)
        except _INABILITIES as error:
            return self._elsewhere(program, error)

        def executable_for(sizes: Sequence[int]) -> Any:
            try:
                return first(sizes)
            except _INABILITIES as error:  # a device may leave its compiling until it knows the sizes
                return self._elsewhere(ir.at_sizes(program, ir.Sizes(sizes)), error)(())

        return executable_for

    def prepare_scatters(self, scatters: Sequence[Any]) -> Sequence[Callable[[], object]]:
        return self._first.prepare_scatters(scatters)  # type: ignore[no-any-return]

    def _elsewhere(self, program: ir.Program, error: errors.OpError) -> Callable[[Sequence[int]], Any]:
        for other in self._others():
            try:
                away = other.compile_for_all_sizes(program)
            except _INABILITIES:
                continue
            reason = f"{other.device.name} runs what {self.device.name} cannot: {error.message.splitlines()[0]}"
            if type(error) not in self._reported:
                self._reported.add(type(error))
                print(f"tensorstream_py: {reason}", file=sys.stderr)
            break
        else:
            raise error
        return lambda sizes: _Elsewhere(away(sizes), len(program.fetched), self._first, other, reason)


class _Elsewhere:
    """An executable of the evaluator `away`, which takes and gives the residents of `home`."""

    def __init__(self, executable: Any, fetched: int, home: Any, away: Any, reason: str) -> None:
        self._executable, self._fetched, self._home, self._away, self._reason = executable, fetched, home, away, reason

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        results = self._executable(*map(self._array, inputs))
        kept = [self._home.upload(self._away.download(resident)) for resident in results[self._fetched :]]
        return [*results[: self._fetched], *kept]

    def _array(self, given: Any) -> np.ndarray:
        return given if isinstance(given, np.ndarray) else self._home.download(given)

    def explain(self) -> str:
        return f"{self._reason}\n{self._executable.explain()}"

    def profile(self, *inputs: Any) -> list[Any]:
        return self._executable.profile(*map(self._array, inputs))
