"""Ops that run on the host, between two stages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Operation, ShapeError, StaticShape, Tensor, TensorType
from .computation import program_for
from .frame import Frame
from .plan import Lowered
from .walk import Walk


def terminal_ops(ops: Sequence[Operation]) -> set[Operation]:
    """The host ops that nothing but other such ops waits for, with the groups that only gather them."""
    if not any(op.definition.host for op in ops):
        return set()
    awaited: set[Operation] = set()
    terminal = set()
    for op in reversed(ops):
        if op not in awaited and not op.definition.collective and (op.definition.host or op.type == "NoOp"):
            terminal.add(op)
        else:
            awaited.update([x.op for x in op.inputs], op.control_inputs)
    return terminal if any(op.definition.host for op in terminal) else set()


def actual_shape(declared: StaticShape, actual: Iterable[int]) -> ir.Shape:
    """`actual`, with the sizes that were not declared marked as varying."""
    sizes = tuple(actual)
    fixed = declared if declared is not None and len(declared) == len(sizes) else [None] * len(sizes)
    return tuple(
        promised if isinstance(promised, int) and size == promised else ir.Varying(size)
        for size, promised in zip(sizes, fixed)
    )


def given_input(x: Tensor, shape: ir.Shape, number: int) -> Lowered:
    """`x` as the array of `shape` that a run is given under `number`."""
    value = ir.input_(x.dtype.numpy, actual_shape(x.type.shape, shape), number)
    return Lowered(value, TensorType(x.dtype, value.shape))


def results_of(op: Operation, shapes: Sequence[ir.Shape | None]) -> list[Any]:
    """Inputs for the arrays that an action left in the frame under the op's outputs."""
    return [
        None if shape is None else ir.input_(x.dtype.numpy, actual_shape(x.type.shape, shape), x)
        for x, shape in zip(op.outputs, shapes)
    ]


def call(lowering: Walk, op: Operation, arguments: Sequence[ir.Value], function: Callable[..., Any]) -> list[ir.Value]:
    """The outputs of `op`, where `function` gives a list of their arrays from those of `arguments`."""
    describe = lowering.describer(op)

    def action(frame: Frame, arrays: Sequence[np.ndarray]) -> tuple[ir.Shape, ...]:
        call = op, frame.iterations.get(op, ())
        try:
            results = frame.answers[call] if call in frame.answers else function(*arrays)
        except ShapeError as reason:
            raise errors.InvalidArgumentError(None, op, describe(reason)) from None
        if op in frame.iterations and call not in frame.answers:
            frame.answers[call] = [np.array(result) for result in results]
        for x, result in zip(op.outputs, results, strict=True):
            frame[x] = np.array(result, x.dtype.numpy, order="C")
        return tuple(frame[x].shape for x in op.outputs)

    shapes = lowering.cut(f"runs {op.name!r} on the host", arguments, [], action, has_effects=True, measures=True)
    return results_of(op, shapes)


def interpret(
    lowering: Walk, op: Operation, arguments: Sequence[Any], values: Sequence[ir.Value]
) -> Sequence[ir.Value]:
    """`values`, computed on the host because their `arguments` include strings."""
    if not any(value.args for value in values if value is not None and value not in arguments):
        return values
    given = {argument for argument in arguments if isinstance(argument, ir.Value) and not argument.is_constant}
    program = program_for(values, [], given, {})
    inputs = [leaf.attr if leaf.attr in given else leaf for leaf in program.inputs]
    return call(lowering, op, inputs, lambda *arrays: ir.interpret(program, arrays))
