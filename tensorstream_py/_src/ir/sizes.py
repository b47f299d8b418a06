"""The sizes of one run, the guards that their use leaves, and the code that works formulas out for other runs."""

from __future__ import annotations

import collections
import dataclasses
import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import formulas
from .formulas import MARK, Atom, Formula, Term, atoms_of, bounds_of, exact_quotient, from_terms, is_formula, terms_of

_BLANK = re.compile(f"{MARK}([0-9]+){MARK}")

Guards = Callable[[Sequence[int]], bool]


@dataclasses.dataclass
class _Range:
    """What has been assumed of one formula."""

    least: float = -math.inf
    most: float = math.inf
    excluded: set[int] = dataclasses.field(default_factory=set)


class Sizes:
    """In `with Sizes(values):`, `symbol(i)` is `values[i]`, and each question about a formula leaves a guard."""

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values
        self._known: dict[Formula | Atom, int] = {}
        self._ranges: dict[Formula, _Range] = {}
        self._zeros: dict[Formula, None] = {}

    def __enter__(self) -> Sizes:
        self._token = formulas.current.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        formulas.current.reset(self._token)
        if error is not None and any(isinstance(arg, str) and MARK in arg for arg in error.args):
            error.args = tuple(self.fill(arg) if isinstance(arg, str) else arg for arg in error.args)
            vars(error).update({name: self.fill(text) for name, text in vars(error).items() if isinstance(text, str)})

    def value(self, size: Any) -> int:
        """What `size` is in this run. It leaves no guard, so it is not for anything that other runs will use."""
        if not is_formula(size):
            return size
        if size not in self._known:
            self._known[size] = sum(factor * math.prod(map(self._atom, term)) for term, factor in size.terms.items())
        return self._known[size]

    def fill(self, text: str) -> str:
        """`text` with this run's numbers for the formulas that were formatted into it."""
        return fill_blanks(text, lambda formula: str(self.value(formula)))

    def take_guards(self) -> Guards:
        """A test of whether other sizes give the same answers to all that was asked since the last call."""
        ranges, self._ranges = self._ranges, {}
        if not ranges:
            return lambda sizes: True
        code, tests = _Code(ranges), []
        for formula, assumed in ranges.items():
            name = code.name(formula)
            tests += [f"{name} >= {assumed.least}"] if assumed.least > -math.inf else []
            tests += [f"{name} <= {assumed.most}"] if assumed.most < math.inf else []
            tests += [f"{name} != {number}" for number in assumed.excluded]
        passes = code.function(" and ".join(tests))

        def guards(sizes: Sequence[int]) -> bool:
            try:
                return passes(sizes)
            except (ZeroDivisionError, ValueError):  # a formula that was made after a guard which these sizes fail
                return False

        return guards

    def equals(self) -> dict[Atom, int]:
        """The symbols that were found equal to a number or to a formula in other symbols, and what they equal."""
        solved: dict[Atom, int] = {}
        for zero in self._zeros:
            if solution := _solved(substituted(zero, solved)):
                solved = {atom: substituted(size, solution) for atom, size in solved.items()} | solution
        return solved

    def pin(self, formula: Formula) -> int:
        """The value of `formula`, with a guard that it stays so."""
        value = self.value(formula)
        self.is_zero(formula - value)  # type: ignore[arg-type]
        return value

    def is_zero(self, formula: Formula) -> bool:
        """Whether `formula` is zero, with a guard that the answer stays the same."""
        core, scale, constant = _normalized(formula)
        if constant % scale:
            return False
        root, assumed = -constant // scale, self._range(core)
        if self.value(core) != root:
            assumed.excluded.add(root)
            return False
        assumed.least = assumed.most = root
        self._zeros[core - root] = None
        return True

    def is_negative(self, formula: Formula) -> bool:
        """Whether `formula` is below zero, with a guard that the answer stays the same."""
        answer = self.value(formula) < 0
        core, scale, constant = _normalized(-1 - formula if answer else formula)  # which is not negative
        assumed = self._range(core)
        if scale > 0:
            assumed.least = max(assumed.least, -(constant // scale))
        else:
            assumed.most = min(assumed.most, constant // -scale)
        return answer

    def _range(self, core: Formula) -> _Range:
        return self._ranges.get(core) or self._ranges.setdefault(core, _Range())

    def _atom(self, atom: Atom) -> int:
        if atom.function is None:
            return self.values[atom.args[0]]
        if atom not in self._known:
            self._known[atom] = atom.function(*map(self.value, atom.args))
        return self._known[atom]


def calculator(sizes: Iterable[int]) -> Callable[[Sequence[int]], list[int]]:
    """A quick function from the sizes of a run to the values of `sizes`, which may be formulas or plain numbers."""
    sizes = list(sizes)
    if not any(map(is_formula, sizes)):
        numbers = list(map(int, sizes))
        return lambda values: numbers.copy()
    code = _Code(sizes)
    return code.function(f"[{', '.join(map(code.name, sizes))}]")


def fill_blanks(text: str, write: Callable[[Any], str] = lambda formula: str(int(formula))) -> str:
    """`text` with what `write` gives for each formula that was formatted into it. By default they are pinned."""

    def written(blank: re.Match[str]) -> str:
        formula = formulas.by_serial.get(int(blank[1]))
        return blank[0] if formula is None else write(formula)

    return _BLANK.sub(written, text) if MARK in text else text


def substituted(size: Any, replacements: dict[Atom, int]) -> Any:
    """`size` with other sizes in place of some atoms. It still varies if it becomes a number."""
    if not is_formula(size) or not replacements:
        return size

    def factor_of(atom: Atom) -> int:
        if atom in replacements:
            return replacements[atom]
        if atom.function is None:
            return formulas.symbol(*atom.args)
        args = [substituted(arg, replacements) for arg in atom.args]
        is_division = atom.function is operator.floordiv
        return args[0] // args[1] if is_division else formulas.derived(atom.function, *args)

    return formulas.Varying(sum(factor * math.prod(map(factor_of, term)) for term, factor in size.terms.items()))


# What a choice may ask without tying the result to a coincidence, such as a batch as large as a layer is wide.
# False means "not in general", so the caller's way for False has to be right whatever the sizes.


def always_equal(a: int, b: int) -> bool:
    """Whether `a` and `b` are equal, and not by the luck of this run."""
    if not (is_formula(a) or is_formula(b)):
        return a == b
    return a is b or (all(probe == 0 for probe in _probes(a - b)) and a == b)


def always_less(a: int, b: int) -> bool:
    """Whether `a` is less than `b`, and not by the luck of this run."""
    if not (is_formula(a) or is_formula(b)):
        return a < b
    if not is_formula(a) and all(factor > 0 for factor in terms_of(b).values()):
        return a < bounds_of(b)[0]
    return all(probe < 0 for probe in _probes(a - b)) and a < b


def always_divides(divisor: int, size: int) -> bool:
    """Whether `size` is a multiple of `divisor`, and not by the luck of this run."""
    if not (is_formula(divisor) or is_formula(size)):
        return size % divisor == 0
    return exact_quotient(size, divisor) is not None


def lesser(a: int, b: int) -> int:
    """`min(a, b)`. Where they are equal it gives the one that is the lesser in general, so one guard covers both."""
    low, high = (a, b) if sum(_probes(a - b)) <= 0 else (b, a)
    return low if low <= high else high


def is_periodic(size: int) -> bool:
    """Whether `size` stays small as the symbols grow, as a remainder does. It is then 0 or 1 in some runs."""
    return is_formula(size) and all(abs(probe) < _Unrelated.LEAST // 16 for probe in _probes(size))


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """Whether `a` and `b` are equal, item by item, and not by the luck of this run."""
    return len(a) == len(b) and all(x is y or always_equal(x, y) for x, y in zip(a, b))


def equal_shapes(a: Sequence[int], b: Sequence[int]) -> bool:
    """Like `a == b` for tuples, but it asks nothing about the sizes if the ranks or some fixed sizes differ."""
    if len(a) != len(b) or any(not (is_formula(x) or is_formula(y)) and x != y for x, y in zip(a, b)):
        return False
    return a == b


def typical(size: int, each: int = 256) -> int:
    """What `size` counts as in an estimate that is to be the same for all runs: its value if every symbol is `each`."""
    return _estimate(size, collections.defaultdict(lambda: each)) if is_formula(size) else size


def magnitude(size: int) -> int:
    """Like `typical`, but it tells small symbols from middling and large ones, at the price of a guard for each."""
    if not is_formula(size):
        return size
    symbols = {atom.args[0]: formulas.symbol(*atom.args) for atom in atoms_of([size]) if atom.function is None}
    return _estimate(size, {number: 8 if n < 16 else 64 if n < 256 else 1024 for number, n in symbols.items()})


def _estimate(size: int, values: Any) -> int:
    try:
        return abs(Sizes(values).value(size)) or min(values.values())
    except (ZeroDivisionError, ValueError):
        return min(values.values())


class _Unrelated(Sequence[int]):
    """Large sizes with nothing in common, that lie far apart and grow or shrink with the symbol's number."""

    LEAST = 1_000_003

    def __init__(self, direction: int) -> None:
        self._direction = direction

    def __getitem__(self, number: Any) -> Any:
        return self.LEAST + 9_699_690 * (number if self._direction > 0 else len(self) - number) ** 3 + 2 * number

    def __len__(self) -> int:
        return 1 << 10


def _probes(size: int) -> list[float]:
    try:
        return [Sizes(_Unrelated(direction)).value(size) for direction in (1, -1)]
    except (ZeroDivisionError, ValueError):
        return [math.nan]


def _normalized(formula: Any) -> tuple[Any, int, int]:
    """`core`, `scale` and `constant` such that `formula` is `core * scale + constant`. Like guards share a core."""
    terms = dict(formula.terms)
    constant = terms.pop((), 0)
    first = min(terms, key=lambda term: [atom.serial for atom in term])
    scale = math.gcd(*terms.values()) * (1 if terms[first] > 0 else -1)
    return from_terms({term: factor // scale for term, factor in terms.items()}), scale, constant


def _solved(zero: Any) -> dict[Atom, int]:
    """The latest symbol that the equation `zero == 0` gives in terms of others, if any."""
    terms = terms_of(zero)
    alone = [term[0] for term, factor in terms.items() if len(term) == 1 and not term[0].function and abs(factor) == 1]
    for atom in sorted(alone, key=lambda atom: atom.args, reverse=True):
        rest = from_terms({term: -factor * terms[atom,] for term, factor in terms.items() if term != (atom,)})
        if atom not in atoms_of([rest]):
            return {atom: rest}
    return {}


class _Code:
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
