"""Sizes that stand for all the runs of a plan: polynomials in the sizes that were fed or found.

A `Formula` holds no number, and is no real `int`, so nothing can read its value unseen, not even C code. Arithmetic
gives another formula. Every other use asks the current `Sizes`, which answers for this run and records a guard.
So what was built under some guards is exactly what would be built for any sizes that pass them.
"""

from __future__ import annotations

import contextvars
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

LEAST_SYMBOL = 2  # 0 and 1 change what an op means, or let it vanish, so they stay plain numbers
MARK = "\ue000"  # stands on both sides of a formula's serial number in text, and is valid in no source code


def _stays_varying(operation: Callable[..., int]) -> Any:
    @functools.wraps(operation)
    def method(*operands: Any) -> Any:
        result = operation(*operands)
        return result if result is NotImplemented else int.__new__(Varying, result)

    return method


class Varying(int):
    """A size that the next run may change, such as the number of rows fed. Arithmetic keeps the mark.

    It is only a hint: an evaluator that passes such numbers as arguments can reuse its code for a new batch size.
    """

    def __new__(cls, number: Any = 0) -> Any:
        return number if type(number) is Formula else super().__new__(cls, number)

    __add__, __radd__ = _stays_varying(int.__add__), _stays_varying(int.__radd__)
    __sub__, __rsub__ = _stays_varying(int.__sub__), _stays_varying(int.__rsub__)
    __mul__, __rmul__ = _stays_varying(int.__mul__), _stays_varying(int.__rmul__)
    __floordiv__, __rfloordiv__ = _stays_varying(int.__floordiv__), _stays_varying(int.__rfloordiv__)
    __mod__, __rmod__ = _stays_varying(int.__mod__), _stays_varying(int.__rmod__)
    __neg__ = _stays_varying(int.__neg__)


class Oracle(Protocol):
    """What a formula asks of the current `Sizes`."""

    def pin(self, formula: Formula) -> int: ...
    def is_zero(self, formula: Formula) -> bool: ...
    def is_negative(self, formula: Formula) -> bool: ...


current: contextvars.ContextVar[Any] = contextvars.ContextVar("sizes")


def _oracle() -> Oracle:
    try:
        return current.get()
    except LookupError:
        raise RuntimeError("A formula has a value only inside `with Sizes(...)`") from None


class Atom:
    """A factor of a term: size number `args[0]` of the run if there is no `function`, else what that gives."""

    __slots__ = ("args", "function", "least", "most", "serial")

    def __init__(self, function: Callable[..., int] | None, args: tuple[Any, ...]) -> None:
        self.function, self.args, self.serial = function, args, next(_serials)
        self.least, self.most = _bounds_of_result(function, args)


Term = tuple[Atom, ...]  # its factors, the latest first

_serials = itertools.count()
_atoms: dict[tuple[Any, ...], Atom] = {}
_formulas: dict[frozenset[tuple[Term, int]], Formula] = {}
by_serial: dict[int, Formula] = {}


def _arithmetic(symbolic: Callable[[Any, Any], Any], plain: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator and its reflection. With anything but an integer, the formula is pinned to its value."""

    def forward(self: Formula, other: Any) -> Any:
        if type(other) is Formula:
            return symbolic(self, other)
        if isinstance(other, (int, np.integer)):
            return symbolic(self, int(other))
        return plain(int(self), other) if isinstance(other, _NUMERIC) else NotImplemented

    def reflected(self: Formula, other: Any) -> Any:
        if isinstance(other, (int, np.integer)):
            return symbolic(int(other), self)
        return plain(other, int(self)) if isinstance(other, _NUMERIC) else NotImplemented

    return forward, reflected


def _pinning(plain: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return (lambda self, other: plain(int(self), other)), (lambda self, other: plain(other, int(self)))


_NUMERIC = (float, np.generic, np.ndarray)


def _is_less(a: Any, b: Any) -> bool:
    difference = _subtract(a, b)
    if type(difference) is not Formula:
        return difference < 0
    if difference.least >= 0 or difference.most < 0:
        return difference.most < 0
    return _oracle().is_negative(difference)


def _is_equal(a: Any, b: Any) -> bool:
    difference = _subtract(a, b)
    if type(difference) is not Formula:
        return difference == 0
    return difference.least <= 0 <= difference.most and _oracle().is_zero(difference)


@functools.lru_cache(1 << 14)
def _add(a: Any, b: Any) -> Any:
    terms = dict(terms_of(a))
    for term, factor in terms_of(b).items():
        terms[term] = terms.get(term, 0) + factor
    return from_terms(terms)


@functools.lru_cache(1 << 14)
def _subtract(a: Any, b: Any) -> Any:
    return _add(a, _multiply(b, -1))


@functools.lru_cache(1 << 14)
def _multiply(a: Any, b: Any) -> Any:
    terms: dict[Term, int] = {}
    for (left, x), (right, y) in itertools.product(terms_of(a).items(), terms_of(b).items()):
        term = tuple(sorted(left + right, key=lambda atom: -atom.serial))
        terms[term] = terms.get(term, 0) + x * y
    return from_terms(terms)


@functools.lru_cache(1 << 14)
def _floor_divide(a: Any, b: Any) -> Any:
    if type(b) is Formula:
        quotient = exact_quotient(a, b)
        return _applied(operator.floordiv, a, b) if quotient is None else quotient
    if b < 0:
        return _floor_divide(_multiply(a, -1), -b)
    whole = from_terms({term: factor // b for term, factor in a.terms.items() if factor % b == 0 or not term})
    rest = _subtract(a, _multiply(whole, b))
    if type(rest) is not Formula:
        return _add(whole, rest // b)
    if all(factor < 0 for term, factor in rest.terms.items() if term):  # so that all ways to round up give one formula
        return _subtract(whole, _floor_divide(_subtract(b - 1, rest), b))
    common = math.gcd(b, *(factor for term, factor in rest.terms.items() if term))
    rest = from_terms({term: factor // common for term, factor in rest.terms.items()})
    return _add(whole, _applied(operator.floordiv, rest, b // common))


def _modulo(a: Any, b: Any) -> Any:
    return _subtract(a, _multiply(_floor_divide(a, b), b))


class Formula:
    """A sum of `terms`, each with an integer factor. Equal formulas are one object, and none is a mere constant.

    It passes for an `int` and a `Varying` with `isinstance`. Its hash is its identity, so a dictionary finds it
    under the same formula, and never under a number that it happens to equal.
    """

    __slots__ = ("least", "most", "serial", "terms")
    __class__ = property(lambda self: Varying)  # type: ignore[assignment]
    __array_priority__ = 1.0  # so that a NumPy integer leaves the arithmetic to the formula

    def __init__(self, terms: dict[Term, int]) -> None:
        self.terms, self.serial = terms, next(_serials)
        self.least, self.most = _bounds(terms)

    __add__, __radd__ = _arithmetic(_add, operator.add)
    __sub__, __rsub__ = _arithmetic(_subtract, operator.sub)
    __mul__, __rmul__ = _arithmetic(_multiply, operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(_floor_divide, operator.floordiv)
    __mod__, __rmod__ = _arithmetic(_modulo, operator.mod)
    __lt__ = _arithmetic(_is_less, operator.lt)[0]
    __gt__ = _arithmetic(lambda a, b: _is_less(b, a), operator.gt)[0]
    __le__ = _arithmetic(lambda a, b: not _is_less(b, a), operator.le)[0]
    __ge__ = _arithmetic(lambda a, b: not _is_less(a, b), operator.ge)[0]
    __eq__ = _arithmetic(_is_equal, operator.eq)[0]
    __ne__ = _arithmetic(lambda a, b: not _is_equal(a, b), operator.ne)[0]
    __hash__ = object.__hash__
    __truediv__, __rtruediv__ = _pinning(operator.truediv)
    __pow__, __rpow__ = _pinning(operator.pow)
    __divmod__, __rdivmod__ = _pinning(divmod)
    __lshift__, __rlshift__ = _pinning(operator.lshift)
    __rshift__, __rrshift__ = _pinning(operator.rshift)
    __and__, __rand__ = _pinning(operator.and_)
    __or__, __ror__ = _pinning(operator.or_)

    def __neg__(self) -> Any:
        return _multiply(self, -1)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return not _is_equal(self, 0)

    def __index__(self) -> int:
        return _oracle().pin(self)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(int(self), dtype)

    def bit_length(self) -> int:
        return derived(int.bit_length, self)

    def __repr__(self) -> str:
        """A blank that `Sizes.fill` fills in, so that a message can be worded once and serve every run."""
        return f"{MARK}{self.serial}{MARK}"

    def __format__(self, specification: str) -> str:
        return format(int(self), specification) if specification else repr(self)


def symbol(number: int) -> int:
    """Size number `number` of a run, which is at least 2."""
    return _applied(None, number)


def is_formula(size: Any) -> bool:
    """Whether `size` stands for the sizes of many runs."""
    return type(size) is Formula


def derived(function: Callable[..., int], *sizes: Any) -> int:
    """`function(*sizes)`, to be worked out for each run, so that no comparison inside it becomes a guard.

    The function must be pure, and a global one rather than a closure. The result varies if an argument does.
    """
    if not any(type(size) is Formula for size in sizes):
        result = function(*sizes)
        return Varying(result) if any(type(size) is Varying for size in sizes) else result
    args = [size if type(size) is Formula else int(size) for size in sizes]
    if function in (min, max) and len(args) == 2:
        least, most = bounds_of(_subtract(*args))
        if least >= 0 or most <= 0:
            return Varying(args[(least >= 0) == (function is min)])
    return _applied(function, *args)


def terms_of(size: Any) -> Mapping[Term, int]:
    return size.terms if type(size) is Formula else {(): int(size)} if size else {}


def from_terms(terms: Mapping[Term, int]) -> Any:
    terms = {term: factor for term, factor in terms.items() if factor}
    if not any(terms):
        return terms.get((), 0)
    key = frozenset(terms.items())
    if key not in _formulas:
        formula = Formula(terms)
        if formula.least == formula.most:
            return int(formula.least)
        by_serial[formula.serial] = formula
        _formulas.setdefault(key, formula)  # another thread may have been first
    return _formulas[key]


def exact_quotient(a: Any, b: Any) -> Any:
    """The formula or number that gives `a` when it is multiplied by `b`, or None if there is none."""
    leading, factor = max(terms_of(b).items(), key=_rank)
    quotient = 0
    while terms := terms_of(a):
        term, multiple = max(terms.items(), key=_rank)
        left = list(term)
        for atom in leading:
            if atom not in left:
                return None
            left.remove(atom)
        if multiple % factor:
            return None
        step = from_terms({tuple(left): multiple // factor})
        quotient, a = _add(quotient, step), _subtract(a, _multiply(step, b))
    return quotient


def bounds_of(size: Any) -> tuple[float, float]:
    """Numbers that `size` lies between in every run."""
    return (size.least, size.most) if type(size) is Formula else (size, size)


def atoms_of(sizes: Iterable[Any]) -> list[Atom]:
    """All that `sizes` are made of, each after what it is made of."""
    found: set[Atom] = set()
    pending = [size for size in sizes if type(size) is Formula]
    for formula in pending:
        for atom in {atom for term in formula.terms for atom in term} - found:
            found.add(atom)
            pending += [arg for arg in atom.args if type(arg) is Formula]
    return sorted(found, key=lambda atom: atom.serial)


def _rank(item: tuple[Term, int]) -> tuple[int, list[int]]:
    return len(item[0]), [atom.serial for atom in item[0]]


def _applied(function: Callable[..., int] | None, *args: Any) -> Any:
    key = (function, *args)
    atom = _atoms.get(key) or _atoms.setdefault(key, Atom(function, args))
    return from_terms({(atom,): 1})


def _bounds_of_result(function: Callable[..., int] | None, args: tuple[Any, ...]) -> tuple[float, float]:
    if function is None:
        return LEAST_SYMBOL, math.inf
    if function in (min, max):
        lows, highs = zip(*map(bounds_of, args))
        return function(lows), function(highs)
    if function is operator.floordiv:
        (least, most), divisor = bounds_of(args[0]), args[1]
        if type(divisor) is not Formula:
            return _floor(least, divisor), _floor(most, divisor)
        if least >= 0 and divisor.least > 0:
            return 0, math.inf
    return -math.inf, math.inf


def _floor(bound: float, divisor: int) -> float:
    return bound if abs(bound) == math.inf else bound // divisor


def _bounds(terms: Mapping[Term, int]) -> tuple[float, float]:
    """Terms that pull against each other may cancel once their quotients are undone, as in `n - 2 * (n // 2)`.

    `a // b` is `(a - r) / b` for a remainder r below b. So `scale` times the formula is `terms` plus some slack.
    """
    least, most = _bounds_by_term(terms)
    if any(len(term) > 1 for term in terms):
        return least, most
    scale, least_slack, most_slack = 1, 0, 0
    while quotients := [term[0] for term, factor in terms.items() if factor and _is_quotient(term)]:
        latest = max(quotients, key=lambda atom: atom.serial)
        (dividend, divisor), factor = latest.args, terms[latest,]
        terms = {term: each * divisor for term, each in terms.items() if term != (latest,)}
        for term, each in dividend.terms.items():
            terms[term] = terms.get(term, 0) + each * factor
        slack, scale = -factor * (divisor - 1), scale * divisor
        least_slack, most_slack = least_slack * divisor + min(slack, 0), most_slack * divisor + max(slack, 0)
        low, high = _bounds_by_term(terms)
        least, most = max(least, -_floor(-low - least_slack, scale)), min(most, _floor(high + most_slack, scale))
    return least, most


def _is_quotient(term: Term) -> bool:
    return len(term) == 1 and term[0].function is operator.floordiv and type(term[0].args[1]) is not Formula


def _bounds_by_term(terms: Mapping[Term, int]) -> tuple[float, float]:
    least: float = 0
    most: float = 0
    for term, factor in terms.items():
        if not factor:
            continue
        if len(term) > 1 and any(atom.least < 0 for atom in term):
            return -math.inf, math.inf
        low, high = math.prod(atom.least for atom in term), math.prod(atom.most for atom in term)
        low, high = (low, high) if factor > 0 else (high, low)
        least, most = least + factor * low, most + factor * high
    return least, most
