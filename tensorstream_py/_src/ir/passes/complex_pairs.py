"""Turning a program with complex values into one with pairs of real ones."""

import dataclasses
from collections.abc import Hashable

import numpy as np

from ..arithmetic import apply, select
from ..layout import concat, expand, reshape, slice_axis
from ..leaves import input_
from ..program import Program
from ..value import Literal, Primitive, Value


@dataclasses.dataclass(frozen=True)
class Paired:
    """The tag of the input that holds the parts of the complex one with `tag`."""

    tag: Hashable


def is_complex(value: Value) -> bool:
    return value.dtype.kind == "c"


def in_pairs(program: Program) -> Program:
    """`program` in real values alone. A complex input or output gains a last axis, for its two parts.

    That is how NumPy lays complex numbers out, so the arrays need only another view.
    """
    new: dict[Value, tuple[Value, ...]] = {}  # one value for a real one, and two for a complex one
    for value in program.values:
        new[value] = _parts(value, [new[arg] for arg in value.args])

    def whole(value: Value) -> Value:
        parts = new[value]
        return concat([expand(part, [value.rank]) for part in parts], value.rank) if is_complex(value) else parts[0]

    return dataclasses.replace(
        program,
        inputs=tuple(_paired_input(value) if is_complex(value) else value for value in program.inputs),
        fetched=tuple(map(whole, program.fetched)),
        kept=tuple(map(whole, program.kept)),
        labels={part: label for value, label in program.labels.items() for part in new.get(value, ())},
    )


def _part_dtype(value: Value) -> np.dtype:
    return np.finfo(value.dtype).dtype


def _paired_input(value: Value) -> Value:
    return input_(_part_dtype(value), (*value.shape, 2), Paired(value.attr))


def _parts(value: Value, args: list[tuple[Value, ...]]) -> tuple[Value, ...]:
    if value.is_map("real") or value.is_map("imag"):
        return (args[0][value.attr == "imag"],)
    if not is_complex(value):
        return (value.with_args(tuple(arg for (arg,) in args)),)
    if value.is_map("complex"):
        return tuple(arg for (arg,) in args)
    return _part(value, 0, [arg[0] for arg in args]), _part(value, 1, [arg[-1] for arg in args])


def _part(value: Value, position: int, args: list[Value]) -> Value:
    """The real or the imaginary part of `value`, from the same part of each of its complex arguments."""
    match value.primitive:
        case Primitive.INPUT:
            return reshape(slice_axis(_paired_input(value), value.rank, position, 1), value.shape)
        case Primitive.CONSTANT:
            array = np.array(value.attr.array.imag if position else value.attr.array.real)
            return Value(Primitive.CONSTANT, (), Literal(array, absent=value.is_absent), array.dtype, value.shape)
        case Primitive.MAP if value.attr == "select":
            return select(*args)
        case Primitive.MAP:
            assert value.attr in ("add", "sub", "neg"), f"{value} does not work part by part"
            return apply(value.attr, *args)
    return Value(value.primitive, tuple(args), value.attr, _part_dtype(value), value.shape)
