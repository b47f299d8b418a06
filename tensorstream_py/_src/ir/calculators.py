"""Generated functions that work formulas out, since every new size has to wait for that."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .formulas import Formula, Term, atoms_of, is_formula


def calculator(sizes: Iterable[int]) -> Callable[[Sequence[int]], list[int]]:
    """A quick function from the sizes of a run to the values of `sizes`, which may be formulas or plain numbers."""
    sizes = list(sizes)
    if not any(map(is_formula, sizes)):
        numbers = list(map(int, sizes))
        return lambda values: numbers.copy()
    code = Code(sizes)
    return code.function(f"[{', '.join(map(code.name, sizes))}]")


class Code:
    """Straight-line Python that works out some formulas. Only numbers and names made here go into its text."""

    def __init__(self, sizes: Iterable[Any]) -> None:
        self._lines: list[str] = []
        self._names: dict[Formula | Term, str] = {}
        self._scope: dict[str, Any] = {}
        for atom in atoms_of(sizes):
            if atom.function is None:
                expression = f"sizes[{atom.args[0]}]"
            elif atom.function is operator.floordiv:
                expression = " // ".join(map(self.name, atom.args))
            else:
                self._scope[f"f{atom.serial}"] = atom.function
                expression = f"f{atom.serial}({', '.join(map(self.name, atom.args))})"
            self._define((atom,), expression)

    def name(self, size: Any) -> str:
        if not is_formula(size):
            return str(int(size))
        if size not in self._names:
            self._define(size, " + ".join(self._product(*pair) for pair in size.terms.items()))
        return self._names[size]

    def function(self, result: str) -> Callable[[Sequence[int]], Any]:
        text = "\n  ".join(["def calculate(sizes):", *self._lines, f"return {result}"])
        exec(compile(text, "<tensorstream_py sizes>", "exec"), self._scope)
        return self._scope.pop("calculate")

    def _product(self, term: Term, factor: int) -> str:
        if not term:
            return str(factor)
        if term not in self._names:
            self._define(term, " * ".join(self._names[atom,] for atom in term))
        return self._names[term] if factor == 1 else f"{factor} * {self._names[term]}"

    def _define(self, key: Formula | Term, expression: str) -> None:
        if expression.isidentifier():
            self._names[key] = expression
        else:
            self._names[key] = f"v{len(self._lines)}"
            self._lines.append(f"{self._names[key]} = {expression}")
