"""Programs whose shapes hold formulas."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .formulas import Varying, is_formula
from .leaves import FOLDING_LIMIT, SizeTag, full, input_
from .loop import Body, Result
from .program import Program
from .rewriting import rewrite
from .sizes import Sizes
from .value import Primitive, Value


def resized(program: Program, change: Callable[[int], int]) -> Program:
    """`program` with what `change` gives in place of each formula. Inputs keep their tags."""
    resizer = _Resizer(change)
    new = resizer.values([*program.inputs, *program.values], {})
    labelled = dataclasses.replace(program, labels={**resizer.labels(program.labels), **program.labels})
    return dataclasses.replace(labelled.rewritten(new), inputs=tuple(new[value] for value in program.inputs))


class _Resizer:
    def __init__(self, change: Callable[[int], int]) -> None:
        self._change = change
        self._bodies: dict[Body, dict[Value, Value]] = {}  # the new forms of the values in each

    def values(self, values: Iterable[Value], new: dict[Value, Value]) -> dict[Value, Value]:
        for value in values:
            if value not in new:
                attr = value.attr if value.primitive is Primitive.INPUT else self._changed(value.attr)
                args, shape = tuple(new[arg] for arg in value.args), self._changed(value.shape)
                is_same = value.primitive in (Primitive.RESHAPE, Primitive.BROADCAST) and _is_same(args[0].shape, shape)
                new[value] = args[0] if is_same else Value(value.primitive, args, attr, value.dtype, shape)
        return new

    def labels(self, labels: Mapping[Value, str]) -> dict[Value, str]:
        """Those of the new values in the bodies of loops."""
        return {form: labels[value] for new in self._bodies.values() for value, form in new.items() if value in labels}

    def _changed(self, item: Any) -> Any:
        if is_formula(item):
            return self._change(item)
        if isinstance(item, Result):
            return self._result(item)
        if isinstance(item, tuple):
            items = map(self._changed, item)
            return item._make(items) if hasattr(item, "_make") else tuple(items)
        return resized(item, self._change) if isinstance(item, Program) else item

    def _result(self, result: Result) -> Result:
        body = result.body
        if body not in self._bodies:
            given = {x: input_(x.dtype, self._changed(x.shape), ("resized", x)) for x in body.parameters}
            self._bodies[body] = self.values(body.values, given)
        new = self._bodies[body]
        return Result(body.on(new), new[result.value], result.is_stack)


def at_sizes(program: Program, sizes: Sizes) -> Program:
    """`program` with plain shapes, for one run."""
    return resized(program, lambda formula: Varying(sizes.value(formula)))


def formulas_in(program: Program) -> list[int]:
    """The formulas in the shapes and settings of `program`."""
    found: dict[int, None] = {}
    pending: list[Any] = [program]
    bodies: set[Body] = set()
    for item in pending:
        if is_formula(item):
            found[item] = None
        elif isinstance(item, Body):
            values = [] if item in bodies else item.values
            pending += [*(value.shape for value in values), *(value.attr for value in values if value.args)]
            bodies.add(item)
        elif isinstance(item, tuple):
            pending += item
        elif isinstance(item, Program):
            pending += [value.shape for value in (*item.inputs, *item.values)]
            pending += [value.attr for value in item.values if value.args]
    return list(found)


def size_in(scalar: Value) -> int | None:
    """The integer that `scalar` holds, if it is a constant or a formula."""
    if scalar.is_constant:
        number = int(scalar.attr.array.item())
        return Varying(number) if scalar.attr.varying else number
    is_narrowed = False
    while scalar.primitive is Primitive.RESHAPE or (scalar.is_map("cast") and scalar.dtype in (np.int32, np.int64)):
        is_narrowed |= scalar.dtype == np.int32
        (scalar,) = scalar.args
    if not isinstance(scalar.attr, SizeTag) or (is_narrowed and not -(1 << 31) <= scalar.attr.size < 1 << 31):
        return None
    return scalar.attr.size


def computed_from_sizes(program: Program) -> list[Value]:
    """The small values that depend on formulas and constants alone, and that the rest of `program` reads."""
    known: dict[Value, bool] = {}  # whether it depends on a formula
    for value in program.values:
        if value.primitive is Primitive.INPUT:
            if isinstance(value.attr, SizeTag):
                known[value] = True
        elif all(arg in known for arg in value.args) and not is_formula(value.size) and value.size <= FOLDING_LIMIT:
            is_plain = value.primitive is Primitive.MAP or not formulas_in(Program((), (value,)))
            if is_plain and value.primitive not in (Primitive.BROADCAST, Primitive.LOOP):
                known[value] = any(known[arg] for arg in value.args)
    read = [arg for value in program.values if value not in known for arg in value.args]
    return [value for value in dict.fromkeys([*program.outputs, *read]) if known.get(value)]


def without_new_size_inputs(program: Program) -> Program:
    """A pass cannot add an input, so a formula that it has used as an operand is pinned."""
    given = set(program.inputs)
    added = [value for value in program.values if isinstance(value.attr, SizeTag) and value not in given]
    pinned = {value: full((), Varying(int(value.attr.size)), value.dtype) for value in added}
    return rewrite(program, definitions=pinned) if pinned else program


def _is_same(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return len(a) == len(b) and all(x is y if is_formula(x) or is_formula(y) else x == y for x, y in zip(a, b))
