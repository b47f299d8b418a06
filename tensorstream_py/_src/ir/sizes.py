"""The sizes of one run, and the guards that their use leaves."""

from __future__ import annotations

import dataclasses
import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import formulas
from .calculators import Code
from .formulas import MARK, Atom, Formula, atoms_of, from_terms, is_formula, terms_of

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
        self._equals: dict[Atom, int] = {}  # the solution of the first `_solved` of them
        self._solved = 0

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
        code, tests = Code(ranges), []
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
        for zero in itertools.islice(self._zeros, self._solved, None):
            if solution := _solution(substituted(zero, self._equals)):
                self._equals = {atom: substituted(size, solution) for atom, size in self._equals.items()} | solution
        self._solved = len(self._zeros)
        return self._equals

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


def fill_blanks(text: str, write: Callable[[Any], str] = lambda formula: str(int(formula))) -> str:
    """`text` with what `write` gives for each formula that was formatted into it. By default they are pinned."""

    def written(blank: re.Match[str]) -> str:
        formula = formulas.by_serial.get(int(blank[1]))
        return blank[0] if formula is None else write(formula)

    return _BLANK.sub(written, text) if MARK in text else text


def substituted(size: Any, replacements: Mapping[Atom, int]) -> Any:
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


def _normalized(formula: Any) -> tuple[Any, int, int]:
    """`core`, `scale` and `constant` such that `formula` is `core * scale + constant`. Like guards share a core."""
    terms = dict(formula.terms)
    constant = terms.pop((), 0)
    first = min(terms, key=lambda term: [atom.serial for atom in term])
    scale = math.gcd(*terms.values()) * (1 if terms[first] > 0 else -1)
    return from_terms({term: factor // scale for term, factor in terms.items()}), scale, constant


def _solution(zero: Any) -> dict[Atom, int]:
    """The latest symbol that the equation `zero == 0` gives in terms of others, if any."""
    terms = terms_of(zero)
    alone = [term[0] for term, factor in terms.items() if len(term) == 1 and not term[0].function and abs(factor) == 1]
    for atom in sorted(alone, key=lambda atom: atom.args, reverse=True):
        rest = from_terms({term: -factor * terms[atom,] for term, factor in terms.items() if term != (atom,)})
        if atom not in atoms_of([rest]):
            return {atom: rest}
    return {}
