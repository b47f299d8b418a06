"""The one op type behind every loop, and behind every loop's derivative."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, NoReturn

from ... import ir
from ...base import dtypes
from ...graph import Operation, OpType, ShapeError, Site, StaticShape, Tensor, TensorType, Unknown
from ...graph.sizes import common_shape, known, merge_sizes
from ...graph.subgraphs import Boundary, Loop, Subgraph
from ..arrays.gathering import gather_or_zero
from ..arrays.joining import concat
from ..arrays.selection import where
from ..arrays.shaping import reshape, shape, size
from ..core.basics import control_dependencies
from ..math.elementwise import cast
from .branches import require_predicate


class Carry(NamedTuple):
    initial: Tensor
    parameter: Tensor
    successor: Tensor

    @property
    def is_constant(self) -> bool:
        return self.successor is self.parameter


def parameter(like: TensorType) -> Tensor:
    """What a loop's body gets anew in each iteration."""
    return PARAMETER(type=TensorType(like.dtype, like.shape))


def _lower_parameter(site: Site, type: TensorType) -> NoReturn:
    raise ShapeError("needs its loop to run, so nothing that depends on it can be fetched; return it from the body")


PARAMETER = OpType("LoopParameter", lambda *, type: type, _lower_parameter, differentiable=False)


def unrelated(shape: StaticShape) -> StaticShape:
    """`shape` with no claim that its unknown sizes equal any others, since they may change as a loop runs."""
    return None if shape is None else tuple(size if known(size) else Unknown() for size in shape)


def close_loop(
    boundary: Boundary,
    carries: Sequence[Carry],
    emits: Sequence[Tensor] = (),
    *,
    sliced: Iterable[Tensor] = (),
    condition: Tensor | None = None,
    cropped: Mapping[Tensor, Tensor] | None = None,
    reverse: bool = False,
    replays: bool = False,
    uneven: Iterable[Tensor] = (),
) -> Loop:
    """The loop of a body that has been built. It also emits what its derivative would need to replay an iteration.

    That costs nothing unless a derivative is run, because only the stacks that something uses are computed.
    Those of `emits` that are `uneven` may change shape from one iteration to the next, and are padded with zeros.
    """
    carried, successors = tuple(c.parameter for c in carries), tuple(c.successor for c in carries)
    sliced, conditions = tuple(sliced), [] if condition is None else [condition]
    given = {*carried, *sliced}
    work = Subgraph.enclosing([*successors, *emits], boundary, given)
    ops = sorted(work.ops, key=lambda op: op.id)
    unrepeatable = [x for op in ops if op.definition.host for x in op.outputs if x not in given]
    updated = Subgraph.enclosing([*work.results, *conditions], boundary, given).updated_variables()
    records = [*carried, *unrepeatable, *(x for x in work.captured if x in updated)]
    padded = {x: shape(x) for x in [*records, *(emits if replays else uneven)] if not x.type.is_static}
    emits = (*emits, *records, *padded.values())
    body = Subgraph.enclosing([*successors, *emits, *conditions], boundary, given)
    return Loop(carried, successors, sliced, emits, condition, body, padded, cropped or {}, reverse, replays)


def run_loop(loop: Loop, carries: Sequence[Carry], sequences: Iterable[Tensor] = ()) -> Operation:
    with control_dependencies(loop.body.awaited):
        return WHILE.build(*(carry.initial for carry in carries), *sequences, *loop.body.captured, loop=loop)


def as_emitted(indices: Tensor) -> Tensor:
    """A vector of `indices` in the form that `end_to_end` takes, in which zero is padding."""
    return indices if indices.type.is_static else indices + 1 - cast(indices < 0, indices.dtype)


def end_to_end(emitted: Tensor, stacks: Sequence[Tensor]) -> list[Tensor]:
    """The rows of all iterations, one after another, where each iteration emitted some rows and their indices.

    The first of `stacks` is that of the indices, which were `emitted`.
    """
    count = size(stacks[0])
    indices, *rows = [reshape(stack, concat([[count], shape(stack)[2:]], 0)) for stack in stacks]
    if emitted.type.is_static:
        return [indices, *rows]
    real = where(cast(indices, dtypes.bool))[:, 0]
    return [gather_or_zero(indices, real) - 1, *(gather_or_zero(x, real) for x in rows)]


def _while_type(*inputs: TensorType, loop: Loop) -> list[TensorType]:
    if loop.condition is not None:
        require_predicate(loop.condition.type)
    length = Unknown()
    for sequence in inputs[len(loop.carried) : len(loop.parameters)]:
        if sequence.shape == ():
            raise ShapeError("needs sequences of rank 1 or more, but got a scalar")
        length = merge_sizes(length, (sequence.shape or [length])[0], "sequences of one length")
    finals = [
        TensorType(x.dtype, functools.reduce(common_shape, [initial.shape, x.type.shape, successor.type.shape]))
        for initial, x, successor in zip(inputs, loop.carried, loop.successors)
    ]
    rows = [(x.dtype, unrelated(x.type.shape)) for x in loop.emits]
    return finals + [TensorType(dtype, None if row is None else (length, *row)) for dtype, row in rows]


def _lower_while(site: Site, *inputs: ir.Value, loop: Loop) -> list[ir.Value | None]:
    return site.repeat(loop, inputs)


WHILE = OpType("While", _while_type, _lower_while, operation="while_loop")
