"""Carry partial results from a tile's lanes to the stored value, always in the same order.

Lanes accumulate for a few tiles only. Then they are folded into the worker's subtotals, which are float64 for a sum
of float32, so that accuracy does not fall with the number of rows. A second kernel combines the workers' subtotals.
"""

import numpy as np

from tensorstream_py import ir

from ... import scalars
from ..cells import Total
from ..code import DType, Function, Machine
from .outer import Layout

TILES_PER_FOLD = 32


def subtotal_type(total: Total) -> DType:
    return np.dtype(np.float64) if total.dtype == np.float32 else total.dtype


def subtotal_bytes(total: Total, layout: Layout) -> int:
    return layout.height * layout.vectors * layout.columns * subtotal_type(total).itemsize


def start(machine: Machine, total: Total, layout: Layout, lanes: str, subtotals: str) -> str:
    function = _over_accumulators(machine, "start", total, layout, lanes, subtotals)
    with function.loop("i", "count"):
        function.line(f"lanes[i] = {_identity(total, total.dtype, machine.lanes)};")
        function.line(f"subtotals[i] = {_identity(total, subtotal_type(total), layout.columns)};")
    return function.call()


def fold(machine: Machine, total: Total, layout: Layout, lanes: str, subtotals: str) -> str:
    function = _over_accumulators(machine, "fold", total, layout, lanes, subtotals)
    width, helpers, wide = machine.lanes, machine.kernel.helpers, subtotal_type(total)
    with function.loop("i", "count"):
        function.line(f"{machine.vector(total.dtype)} v{width} = lanes[i];")
        function.line(f"lanes[i] = {_identity(total, total.dtype, width)};")
        while width > layout.columns:
            halves, width = [f"v{width}.even", f"v{width}.odd"], width // 2
            folded = scalars.apply(total.function, halves, total.dtype, width, helpers)
            function.line(f"{scalars.register_type(total.dtype, width)} v{width} = {folded};")
        widened = scalars.cast(f"v{width}", total.dtype, wide, width, helpers)
        combined = scalars.apply(total.function, ["subtotals[i]", widened], wide, width, helpers)
        function.line(f"subtotals[i] = {combined};")
    return function.call()


def finish(machine: Machine, total: Total, layout: Layout, subtotals: str, worker_bytes: int) -> str:
    """The call that combines this work-item's share of the subtotals. The first worker's are at `subtotals`."""
    function, wide, helpers = Function(machine, "finish"), subtotal_type(total), machine.kernel.helpers
    kind = scalars.register_type(wide)
    function.pointer(f"const {kind}", "subtotals", subtotals)
    function.pointer(scalars.stored_type(total.value.dtype), "result", machine.kernel.write(total.value))
    down, across = (1, layout.height) if layout.transposed else (layout.width, 1)
    numbers = {
        "workers": "workers",
        "apart": worker_bytes // wide.itemsize,
        "first": f"{layout.height} * share / shares",
        "end": f"{layout.height} * (share + 1) / shares",
        "width": layout.width,
        "padded": layout.vectors * layout.columns,
        "down": down,
        "across": across,
    }
    for name, number in numbers.items():
        function.parameter("long", name, number)
    with function.loop("k", "end", "first"), function.loop("j", "width"):
        function.line(f"{kind} all = subtotals[k * padded + j];")
        with function.loop("worker", "workers", 1):
            function.line(f"{kind} next = subtotals[worker * apart + k * padded + j];")
            function.line(f"all = {scalars.apply(total.function, ['all', 'next'], wide, 1, helpers)};")
        function.line("result[k * down + j * across] = all;")
    return function.call()


def _over_accumulators(
    machine: Machine, prefix: str, total: Total, layout: Layout, lanes: str, subtotals: str
) -> Function:
    function = Function(machine, prefix)
    function.pointer(machine.vector(total.dtype), "lanes", lanes)
    function.pointer(scalars.register_type(subtotal_type(total), layout.columns), "subtotals", subtotals)
    function.parameter("long", "count", layout.height * layout.vectors)
    return function


def _identity(total: Total, dtype: DType, width: int) -> str:
    return scalars.literal(ir.identity_of(total.function, dtype), dtype, width)
