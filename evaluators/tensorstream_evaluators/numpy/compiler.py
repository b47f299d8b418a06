"""From a program to its statements."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.ir.passes.conditions import conditions
from tensorstream_py._src.ir.passes.rows import Region, partition

from . import blocks
from .listing import Listing, Statement
from .lowering import Lowering
from .packing import pack
from .views import Buffer, Scalar

LEAST_PARTITIONED = 4096  # elements; a program with no value so large gains nothing from a search for rows


class Compiled(NamedTuple):
    program: ir.Program  # as it was rewritten
    listing: Listing
    inputs: list[Buffer]
    result: Statement


def compile_program(program: ir.Program) -> Compiled:
    listing, inputs = Listing(), []
    lowering = Lowering(listing)
    for value in program.inputs:
        inputs.append(Buffer(lowering.result(value).shape, value.dtype, value))
        inputs[-1].is_input = True
        lowering.known[value] = inputs[-1].whole

    program = pack(program)
    steps: Sequence[Region | ir.Value] = program.values
    if any(ir.magnitude(value.size) >= LEAST_PARTITIONED for value in program.values if value.args):
        parts = partition(program)
        program, steps = parts.program, parts.steps
    lowering.conditions = conditions(program.values, program.outputs, lambda value: value.args)
    for step in steps:
        if isinstance(step, Region):
            blocks.lower_region(lowering, step, program.outputs)
        else:
            lowering.lower([step])

    results = [_hand_over(lowering, output) for output in program.outputs]
    template = f"return [{', '.join(text for text, _ in results)}]"
    operands = tuple(operand for _, operands in results for operand in operands)
    return Compiled(program, listing, inputs, Statement(template, operands, None))


def _hand_over(lowering: Lowering, output: ir.Value) -> tuple[str, tuple[Any, ...]]:
    """An expression for a C-contiguous array that holds `output`, and shares memory with nothing."""
    known = lowering.known[output]
    if isinstance(known, Scalar):
        return (f"{{}}({{}}, ndmin={output.rank})" if output.rank else "{}({})"), (np.array, known)
    buffer = known.buffer
    is_free = not buffer.is_input and buffer.contents is None and not buffer.returned
    if is_free and known.fills_buffer:
        buffer.returned, buffer.whole = True, known
        return "{}", (known,)
    return "{}.copy()", (known,)
