"""Runs the same elementwise update of many small arrays, as an optimizer makes, once on all of them end to end."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py.ir import Primitive, Value

MOST_ELEMENTS = 2048  # to copy a larger array in and out costs more than the calls that it saves
_LEAST_ARRAYS = 4


class _Update(NamedTuple):
    """Connected maps that nothing else reads."""

    operands: list[Value]
    maps: list[Value]


def pack(program: ir.Program) -> ir.Program:
    """A program with the same results, to the bit."""
    if len(program.kept) < _LEAST_ARRAYS:
        return program
    outputs = set(program.outputs)
    alike: defaultdict[Hashable, list[_Update]] = defaultdict(list)
    for update in _updates(program):
        copies = sum(scalar_in(operand) is None for operand in update.operands) + len(outputs & {*update.maps})
        if len(update.maps) > copies:
            alike[_form(update, outputs)].append(update)
    unpacked: dict[Value, Value] = {}
    for updates in alike.values():
        if len(updates) >= _LEAST_ARRAYS:
            unpacked |= _packed(updates, outputs)
    return ir.rewrite(program, definitions=unpacked) if unpacked else program


def _updates(program: ir.Program) -> list[_Update]:
    sums: set[Value] = set()  # a gradient's terms differ from one variable to the next, so they are no part of it
    for value in program.values:
        adds_sums = value.is_map("add") and sums.issuperset(value.args)
        if adds_sums or value.primitive in (Primitive.DOT, Primitive.REDUCE):
            sums.add(value)

    read_elsewhere: set[Value] = set()
    neighbours: defaultdict[Value, list[Value]] = defaultdict(list)
    final: set[Value] = set()
    for value in reversed(program.values):
        is_small_map = (
            value.primitive is Primitive.MAP and not ir.is_formula(value.size) and 1 < value.size <= MOST_ELEMENTS
        )
        if is_small_map and value not in sums and value not in read_elsewhere:
            final.add(value)
            for arg in value.args:
                neighbours[arg].append(value)
        else:
            read_elsewhere.update(value.args)

    component: dict[Value, Value] = {}
    for output in program.kept:
        stack = [output]
        while stack:
            if (value := stack.pop()) in final and value not in component:
                component[value] = output
                stack += [*value.args, *neighbours[value]]
    updates: defaultdict[Value, _Update] = defaultdict(lambda: _Update([], []))
    for value in filter(component.__contains__, program.values):
        operands, maps = updates[component[value]]
        operands += [arg for arg in value.args if arg not in component]
        maps.append(value)
    return [_Update(list(dict.fromkeys(operands)), maps) for operands, maps in updates.values()]


def scalar_in(value: Value) -> Value | None:
    """The scalar that `value` repeats, if it does."""
    if value.is_uniform:
        return ir.Value(Primitive.CONSTANT, (), value.attr, value.dtype, ())
    if value.primitive is Primitive.BROADCAST and value.args[0].size == 1:
        return ir.reshape(value.args[0], ())
    return None


def _form(update: _Update, outputs: set[Value]) -> Hashable:
    """Equal for updates that differ only in their arrays."""
    places = {value: place for place, value in enumerate(update.operands + update.maps)}
    return (
        tuple((scalar_in(operand), operand.dtype.name) for operand in update.operands),
        tuple((value.attr, value.dtype.name, value in outputs, *map(places.get, value.args)) for value in update.maps),
    )


def _packed(updates: list[_Update], outputs: set[Value]) -> dict[Value, Value]:
    """Each output of `updates`, as a piece of one long array."""
    model, sizes = updates[0], [update.maps[0].size for update in updates]
    shape, joined, pieces = (sum(sizes),), {}, {}
    for operands in zip(*(update.operands for update in updates)):
        if scalar := scalar_in(operands[0]):
            joined[operands[0]] = ir.broadcast(scalar, shape)
        else:
            joined[operands[0]] = ir.concat([ir.reshape(operand, [operand.size]) for operand in operands], 0)
    for place, value in enumerate(model.maps):
        joined[value] = Value(Primitive.MAP, tuple(map(joined.__getitem__, value.args)), value.attr, value.dtype, shape)
        start = 0
        for update, size in zip(updates, sizes) if value in outputs else ():
            member = update.maps[place]
            pieces[member] = ir.reshape(ir.slice_axis(joined[value], 0, start, size), member.shape)
            start += size
    return pieces
