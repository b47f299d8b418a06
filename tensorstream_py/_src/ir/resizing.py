"""Programs whose shapes hold formulas."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from .formulas import Varying, is_formula
from .leaves import FOLDING_LIMIT, SizeTag
from .program import Program
from .sizes import Sizes
from .value import Primitive, Value


def resized(program: Program, change: Callable[[int], int]) -> Program:
    """`program` with what `change` gives in place of each formula. Inputs keep their tags."""

    def changed(item: Any) -> Any:
        if is_formula(item):
            return change(item)
        if isinstance(item, tuple):
            items = map(changed, item)
            return item._make(items) if hasattr(item, "_make") else tuple(items)
        return resized(item, change) if isinstance(item, Program) else item

    new: dict[Value, Value] = {}
    for value in dict.fromkeys([*program.inputs, *program.values]):
        attr = value.attr if value.primitive is Primitive.INPUT else changed(value.attr)
        args, shape = tuple(new[arg] for arg in value.args), changed(value.shape)
        is_same = value.primitive in (Primitive.RESHAPE, Primitive.BROADCAST) and _is_same(args[0].shape, shape)
        new[value] = args[0] if is_same else Value(value.primitive, args, attr, value.dtype, shape)
    return dataclasses.replace(program.rewritten(new), inputs=tuple(new[value] for value in program.inputs))


def at_sizes(program: Program, sizes: Sizes) -> Program:
    """`program` with plain shapes, for one run."""
    return resized(program, lambda formula: Varying(sizes.value(formula)))


def formulas_in(program: Program) -> list[int]:
    """The formulas in the shapes and settings of `program`."""
    found: dict[int, None] = {}
    pending: list[Any] = [program]
    for item in pending:
        if is_formula(item):
            found[item] = None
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
            if is_plain and value.primitive is not Primitive.BROADCAST:
                known[value] = any(known[arg] for arg in value.args)
    read = [arg for value in program.values if value not in known for arg in value.args]
    return [value for value in dict.fromkeys([*program.outputs, *read]) if known.get(value)]


def _is_same(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return len(a) == len(b) and all(x is y if is_formula(x) or is_formula(y) else x == y for x, y in zip(a, b))
