"""Move rows between stored values, which are in C order, and a tile, which has one row in each lane."""

import math

import numpy as np

from tensorstream_py import ir

from ... import scalars
from ..code import Function, Machine


def load(machine: Machine, value: ir.Value, axis: int, address: str) -> str:
    """Lanes past the last row repeat it, so that they compute nothing slow, such as subnormal numbers."""
    dtype, helpers = value.dtype, machine.kernel.helpers
    if value.primitive is ir.Primitive.IOTA:
        lanes = machine.lanes
        numbers = f"(row + convert_long{lanes}({machine.lane_numbers()}))"
        converted = scalars.cast(numbers, np.dtype(np.int64), dtype, lanes, helpers)
        return f"*(global {machine.vector(dtype)} *)({address}) = {converted};"
    function = _transfer(machine, "load", value, axis, machine.kernel.read(value), address)
    with function.loop("i", "outer"), function.loop("lane", machine.lanes):
        function.line("long start = (i * rows + row + (lane < count ? lane : count - 1)) * inner;")
        with function.loop("j", "inner"):
            element = scalars.load("stored", "start + j", dtype, 1, helpers)
            function.line(f"lanes[(i * inner + j) * {machine.lanes} + lane] = {_sign(value)}{element};")
    return function.call()


def store(machine: Machine, value: ir.Value, axis: int, address: str) -> str:
    function = _transfer(machine, "store", value, axis, machine.kernel.write(value), address)
    with function.loop("i", "outer"), function.loop("lane", "count"), function.loop("j", "inner"):
        element = f"{_sign(value)}lanes[(i * inner + j) * {machine.lanes} + lane]"
        index = "(i * rows + row + lane) * inner + j"
        function.line(scalars.store("stored", index, element, value.dtype, 1, machine.kernel.helpers))
    return function.call()


def _sign(value: ir.Value) -> str:
    """Truth is -1 in a lane, and 1 in memory."""
    return "-" if value.dtype.kind == "b" else ""


def _transfer(machine: Machine, prefix: str, value: ir.Value, axis: int, stored: str, address: str) -> Function:
    """The stored value is taken as [outer, rows, inner]."""
    function = Function(machine, prefix)
    function.pointer(scalars.stored_type(value.dtype), "stored", stored)
    function.pointer(scalars.register_type(value.dtype), "lanes", address)
    function.parameter("long", "outer", int(math.prod(value.shape[:axis])))
    function.parameter("long", "inner", int(math.prod(value.shape[axis + 1 :])))
    for name in ("rows", "row", "count"):
        function.parameter("long", name, name)
    return function
