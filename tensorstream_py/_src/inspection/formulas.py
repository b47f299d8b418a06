"""A tensor as a formula. What it uses twice is defined once, so the formula grows only as the graph does."""

import collections
import itertools
from collections.abc import Sequence
from typing import Any

from ..graph.conversion import static_value
from ..graph.nodes import Operation, Tensor, ancestors
from ..graph.sizes import same_shape
from .notation import ATOM, SUM, Form, Latex, Term, Text

LENGTH_LIMIT = 160  # characters; a longer term gets a definition of its own
LISTED_ELEMENTS = 6  # a larger constant goes by its name


def formula(tensor: Tensor, latex: bool = False) -> str:
    return _Writer(Latex() if latex else Text()).write(_source(tensor))


def _source(x: Tensor) -> Tensor:
    """The tensor behind the ops that change nothing."""
    while _changes_nothing(x):
        x = x.inputs[0]
    return x


def _changes_nothing(x: Tensor) -> bool:
    definition = x.op.definition
    if definition.returns_input_if_same_shape:
        return same_shape(x.type.shape, x.inputs[0].type.shape)
    return definition.returns_input


def _operands(op: Operation) -> list[Tensor]:
    """The inputs that the formula shows."""
    if op.definition.is_source:
        return []
    is_total = op.definition.operation in ("sum", "mean") and op.outputs[0].type.rank == 0
    if is_total or _subscripts(op):
        return [_source(op.inputs[0])]
    if op.definition.operation == "cond":  # its other inputs are only what the branches use
        return [_source(x) for x in (op.inputs[0], *(x for branch in op.attrs["branches"] for x in branch.results))]
    return list(map(_source, op.inputs))


def _subscripts(op: Operation) -> str | None:
    """What a script writes between brackets for this op, if it is a slice with known bounds."""
    if op.definition.operation != "index":
        return None
    bounds = [static_value(x) for x in op.inputs[1:]]
    if any(bound is None for bound in bounds):
        return None
    entries = []
    for position, (begin, end, step) in enumerate(zip(*bounds)):  # type: ignore[arg-type]
        no_begin, no_end, ellipsis, new_axis, single = (mask >> position & 1 for mask in op.attrs["masks"])
        if ellipsis:
            entries.append("...")
        elif new_axis:
            entries.append("None")
        elif single:
            entries.append(str(begin))
        else:
            span = f"{'' if no_begin else begin}:{'' if no_end else end}"
            entries.append(span if step == 1 else f"{span}:{step}")
    return ", ".join(entries)


class _Writer:
    def __init__(self, notation: Text) -> None:
        self._notation = notation
        self._terms: dict[Operation, Term] = {}

    def write(self, result: Tensor) -> str:
        ops = ancestors([result.op], lambda op: [x.op for x in _operands(op)])
        uses = collections.Counter(x.op for op in ops for x in _operands(op))
        taken = {self._notation.name(op.name) for op in ops}
        names = (name for name in map(self._notation.temporary, itertools.count(1)) if name not in taken)
        definitions = []
        for op in ops:
            term = self._terms[op] = self._term(op)
            is_inner = op is not result.op and not op.definition.is_source
            if is_inner and (uses[op] > 1 or len(term.text) > LENGTH_LIMIT):
                self._terms[op] = Term(next(names))
                definitions.append((self._terms[op].text, term.text))
        return self._notation.layout(self._output(result).text, definitions)

    def _output(self, x: Tensor) -> Term:
        term = self._terms[x.op]
        return term if len(x.op.outputs) == 1 else self._subscripted(term, str(x.value_index))

    def _term(self, op: Operation) -> Term:
        notation, operation = self._notation, op.definition.operation
        operands = [self._output(x) for x in _operands(op)]
        if operation == "const" and op.attrs["value"].size <= LISTED_ELEMENTS and op.attrs["value"].dtype != object:
            return self._literal(op.attrs["value"])
        if op.definition.is_source:
            return Term(notation.name(op.name))
        if subscripts := _subscripts(op):
            return self._subscripted(operands[0], subscripts)
        if operation == "add_n":
            return Term(" + ".join(self._bound(term, SUM + bool(i)) for i, term in enumerate(operands)), SUM)
        if operation == "cond" and (count := len(op.outputs)) > 1:
            sides = (", ".join(x.text for x in operands[start : start + count]) for start in (1, 1 + count))
            operands[1:] = [Term(notation.brackets.format(side)) for side in sides]
        if operation == "matmul":
            flips = zip(operands, (op.attrs["transpose_a"], op.attrs["transpose_b"]))
            operands = [self._filled(notation.forms["transposed"], [x]) if flip else x for x, flip in flips]
        if operation in notation.forms:
            return self._filled(notation.forms[operation], operands)
        return Term(notation.function(operation) + notation.parentheses.format(", ".join(x.text for x in operands)))

    def _literal(self, array: Any) -> Term:
        if array.ndim:
            return Term(self._notation.brackets.format(", ".join(self._literal(row).text for row in array)))
        return self._notation.number(str(array[()]).removesuffix(".0"))

    def _subscripted(self, term: Term, subscripts: str) -> Term:
        return Term(self._bound(term, ATOM) + self._notation.brackets.format(subscripts))

    def _filled(self, form: Form, operands: Sequence[Term]) -> Term:
        return Term(form.template.format(*map(self._bound, operands, form.needs)), form.binding)

    def _bound(self, term: Term, binding: int) -> str:
        return term.text if term.binding >= binding else self._notation.parentheses.format(term.text)
