"""The two ways of writing a formula: as Python would, and in LaTeX."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..graph.reports import visible

COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)


class Term(NamedTuple):
    text: str
    binding: int = ATOM  # how tightly it holds together


class Form(NamedTuple):
    """A format string for an op's operands, and the binding that each needs to go without parentheses."""

    template: str
    binding: int
    needs: tuple[int, ...]


def _infix(symbol: str, binding: int) -> Form:
    return Form(f"{{}} {symbol} {{}}", binding, (max(binding, SUM), binding + 1))


def _enclosing(template: str, count: int = 1, binding: int = ATOM) -> Form:
    return Form(template, binding, (COMPARISON,) * count)


class Text:
    parentheses, brackets = "({})", "[{}]"
    forms = {  # noqa: RUF012
        "add": _infix("+", SUM),
        "bias_add": _infix("+", SUM),
        "sub": _infix("-", SUM),
        "mul": _infix("*", PRODUCT),
        "div": _infix("/", PRODUCT),
        "floor_div": _infix("//", PRODUCT),
        "floor_mod": _infix("%", PRODUCT),
        "matmul": _infix("@", PRODUCT),
        "less": _infix("<", COMPARISON),
        "less_equal": _infix("<=", COMPARISON),
        "greater": _infix(">", COMPARISON),
        "greater_equal": _infix(">=", COMPARISON),
        "equal": _infix("==", COMPARISON),
        "not_equal": _infix("!=", COMPARISON),
        "negative": Form("-{}", SUM, (PRODUCT,)),
        "pow": Form("{}**{}", POWER, (ATOM, POWER)),
        "monomial": Form("{2} * {0}**{1}", PRODUCT, (ATOM, POWER, PRODUCT)),
        "square": Form("{}**2", POWER, (ATOM,)),
        "squared_difference": Form("({} - {})**2", POWER, (SUM, PRODUCT)),
        "reciprocal": Form("1 / {}", PRODUCT, (POWER,)),
        "transposed": Form("{}.T", ATOM, (ATOM,)),
    }

    def name(self, name: str) -> str:
        return visible(name)

    def function(self, name: str) -> str:
        return name

    def temporary(self, number: int) -> str:
        return f"t{number}"

    def number(self, digits: str) -> Term:
        return Term(digits, SUM if digits.startswith("-") else ATOM)

    def layout(self, result: str, definitions: Sequence[tuple[str, str]]) -> str:
        return result + "\nwhere" * bool(definitions) + "".join(f"\n  {name} = {term}" for name, term in definitions)


class Latex(Text):
    parentheses, brackets = r"\left({}\right)", r"\left[{}\right]"
    forms = Text.forms | {
        "mul": _infix(r"\cdot", PRODUCT),
        "div": _enclosing(r"\frac{{{}}}{{{}}}", 2, POWER),
        "floor_div": _enclosing(r"\left\lfloor\frac{{{}}}{{{}}}\right\rfloor", 2),
        "floor_mod": _infix(r"\bmod", PRODUCT),
        "matmul": _infix(r"\,", PRODUCT),
        "less_equal": _infix(r"\le", COMPARISON),
        "greater_equal": _infix(r"\ge", COMPARISON),
        "equal": _infix("=", COMPARISON),
        "not_equal": _infix(r"\ne", COMPARISON),
        "pow": Form("{{{}}}^{{{}}}", POWER, (ATOM, COMPARISON)),
        "monomial": Form(r"{2} \cdot {{{0}}}^{{{1}}}", PRODUCT, (ATOM, COMPARISON, PRODUCT)),
        "square": Form("{{{}}}^2", POWER, (ATOM,)),
        "squared_difference": Form(r"\left({} - {}\right)^2", POWER, (SUM, PRODUCT)),
        "reciprocal": _enclosing(r"\frac{{1}}{{{}}}", binding=POWER),
        "transposed": Form(r"{{{}}}^\top", POWER, (ATOM,)),
        "sqrt": _enclosing(r"\sqrt{{{}}}"),
        "abs": _enclosing(r"\left|{}\right|"),
    }
    _ESCAPES = str.maketrans(
        {character: f"\\{character}" for character in "_{}$%&# "}
        | {"\\": r"\backslash{}", "^": r"\hat{}", "~": r"\sim{}"}
    )

    def name(self, name: str) -> str:
        if re.fullmatch("[A-Za-z]", name):
            return name
        printable = "".join(character if character.isprintable() else " " for character in name)
        return rf"\mathrm{{{printable.translate(self._ESCAPES)}}}"

    def function(self, name: str) -> str:
        return rf"\operatorname{{{name.translate(self._ESCAPES)}}}"

    def temporary(self, number: int) -> str:
        return f"t_{{{number}}}"

    def number(self, digits: str) -> Term:
        mantissa, power = re.fullmatch(r"(.*?)(?:e([-+]\d+))?", digits).groups()  # type: ignore[union-attr]
        if power is None:
            return super().number(digits.replace("inf", r"\infty"))
        return Term(rf"{mantissa} \cdot 10^{{{int(power)}}}", min(PRODUCT, super().number(digits).binding))

    def layout(self, result: str, definitions: Sequence[tuple[str, str]]) -> str:
        if not definitions:
            return result
        rows = [rf"& {result} \quad \text{{where}}", *(f"{name} &= {term}" for name, term in definitions)]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
