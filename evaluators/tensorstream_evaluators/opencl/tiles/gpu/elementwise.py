"""The steps in which a job is one lane of one element: fused loops, and moving rows in and out."""

import math

import numpy as np

from tensorstream_py import ir

from ... import scalars
from .. import loops
from ..code import Function
from .group import Group


class Writer(loops.Writer):
    """A job runs along the axes that a reduction combines, so that no two of them write to one place."""

    machine: Group

    def call(self) -> str:
        shape, lanes = self.body.shape, self.machine.lanes
        combining = [write.place.strides for write in self.body.writes if write.function]
        shared = [axis for axis in range(len(shape)) if all(strides[axis] for strides in combining)]
        with self.machine.share(self.function, lanes * math.prod(shape[axis] for axis in shared)):
            self.function.line(f"const int lane = job % {lanes};")
            for axis in shared:
                inner = lanes * math.prod(shape[later] for later in shared if later > axis)
                wrap = "" if axis == shared[0] else f" % {shape[axis]}"
                self.function.line(f"const int {self.indices[axis]} = job / {inner}{wrap};")
            self.run_along(axis for axis in range(len(shape)) if axis not in shared)
        return self.function.call()

    def index(self, element: str) -> str:
        return f"({element}) * {self.machine.lanes} + lane"


def load(group: Group, value: ir.Value, axis: int, address: str) -> str:
    """Lanes past the last row repeat it."""
    function, helpers = Function(group, "load"), group.kernel.helpers
    if value.primitive is ir.Primitive.IOTA:
        jobs, element = group.lanes, scalars.cast("(row + job)", np.dtype(np.int64), value.dtype, 1, helpers)
    else:
        function.pointer(scalars.stored_type(value.dtype), "stored", group.kernel.read(value))
        jobs, index = _stored_lanes(group, value, axis, f"LESSER(job % {group.lanes}, count - 1)")
        element = scalars.load("stored", index, value.dtype, 1, helpers)
    _declare_rows(function, group, value, address)
    with group.share(function, jobs):
        function.line(f"lanes[job] = {element};")
    return function.call()


def store(group: Group, value: ir.Value, axis: int, address: str) -> str:
    function, lane = Function(group, "store"), f"job % {group.lanes}"
    function.pointer(scalars.stored_type(value.dtype), "stored", group.kernel.write(value))
    _declare_rows(function, group, value, address)
    jobs, index = _stored_lanes(group, value, axis, lane)
    with group.share(function, jobs), function.block(f"if ({lane} < count)"):
        function.line(scalars.store("stored", index, "lanes[job]", value.dtype, 1, group.kernel.helpers))
    return function.call()


def _declare_rows(function: Function, group: Group, value: ir.Value, address: str) -> None:
    function.pointer(group.vector(value.dtype), "lanes", address)
    for name in ("rows", "row", "count"):
        function.parameter("long", name, name)


def _stored_lanes(group: Group, value: ir.Value, axis: int, lane: str) -> tuple[int, str]:
    """How many jobs there are, and where each lies in the stored value, which is taken as [outer, rows, inner]."""
    outer, inner = int(math.prod(value.shape[:axis])), int(math.prod(value.shape[axis + 1 :]))
    index = f"(job / {inner * group.lanes} * rows + row + {lane}) * {inner} + job / {group.lanes} % {inner}"
    return outer * inner * group.lanes, index
