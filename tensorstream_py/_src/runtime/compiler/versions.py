"""Which value of a variable each op sees."""

from collections.abc import Callable, Iterable

from ... import ir
from ...graph import Operation, Tensor


class Versions:
    """The updates of a run, numbered in order. A set of them is an int, with one bit for each."""

    def __init__(self, before_the_run: Callable[[Tensor], ir.Value]) -> None:
        self._before_the_run = before_the_run
        self._history: dict[Tensor, list[tuple[int, ir.Value]]] = {}
        self._seen_by: dict[Operation, int] = {}
        self._seen_by_all = 0
        self._count = 0

    def inherit(self, op: Operation, parents: Iterable[Operation]) -> None:
        """Let `op` see the updates that `parents` have seen or made."""
        if self._count:
            seen = self._seen_by.get(op, 0)
            for parent in parents:
                seen |= self._seen_by.get(parent, 0)
            self._seen_by[op] = seen

    def read(self, variable: Tensor, reader: Operation | None) -> ir.Value:
        seen = self._seen_by_all | (self._seen_by.get(reader, 0) if reader else 0)
        for update, value in reversed(self._history.get(variable, [])):
            if update & seen:
                return value
        return self._before_the_run(variable)

    def latest(self, variable: Tensor) -> ir.Value:
        return self._history[variable][-1][1] if variable in self._history else self._before_the_run(variable)

    def write(self, variable: Tensor, value: ir.Value, writer: Operation) -> None:
        update = 1 << self._count
        self._count += 1
        self._history.setdefault(variable, []).append((update, value))
        self._seen_by[writer] = self._seen_by.get(writer, 0) | update
        if writer.attrs.get("initializes"):  # so that one variable can start from another
            self._seen_by_all |= update

    def is_updated(self, variable: Tensor) -> bool:
        return variable in self._history

    def final(self) -> dict[Tensor, ir.Value]:
        return {variable: history[-1][1] for variable, history in self._history.items()}
