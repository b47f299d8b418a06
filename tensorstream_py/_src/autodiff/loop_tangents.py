"""Forward mode through a loop: the same loop, which carries a tangent beside each value that moves.

It stores nothing. A derivative of order k along one direction carries k + 1 values, since a tangent that the loop
already carries is not added again.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from ..base.dtypes import has_fractions
from ..graph import Operation, Tensor
from ..graph.nodes import ancestors
from ..graph.subgraphs import Boundary, Loop, enclosure, with_nested
from ..ops.arrays.creation import zeros_like
from ..ops.control.loop_op import Carry, close_loop, parameter, run_loop
from ..ops.core.basics import control_dependencies
from .reverse import path_between
from .user_rules import has_user_rule


class Sweep(Protocol):
    """Forward mode inside the bodies of loops, along one direction."""

    def seed(self, rates: Mapping[Tensor, Tensor]) -> None:
        """Let some more tensors move."""

    def seed_of(self, x: Tensor) -> Tensor | None:
        """The rate that `x` was given."""

    def tangent(self, y: Tensor) -> Tensor | None:
        """The rate at which `y` moves."""


def carries_tangents(op: Operation) -> bool:
    """Whether `op` is a loop that can simply run again, and whose tangents need no masks between iterations."""

    def is_plain(inner: Operation) -> bool:
        definition = inner.definition
        has_effects = definition.host or definition.updates_variable
        needs_masks = definition.operation == "cond" or definition.has_vertical_points(inner)
        return not (has_effects or needs_masks or has_user_rule(inner))

    return op.definition.operation == "while_loop" and all(map(is_plain, with_nested([op])))


def loop_tangents(op: Operation, outside: Callable[[Tensor], Tensor | None], sweep: Sweep) -> list[Tensor | None]:
    """The tangents of the outputs of a loop that `carries_tangents`, given those of the tensors `outside` it."""
    loop: Loop = op.attrs["loop"]
    given = dict(zip([*loop.parameters, *loop.body.captured], op.inputs))
    rates = {x: rate for x, each in given.items() if has_fractions(x.dtype) and (rate := outside(each)) is not None}
    moving = _moving(loop, rates)
    entering = {x: rates[x] if x in rates else zeros_like(given[x]) for x in moving}
    sweep.seed({x: rates[x] for x in loop.body.captured if x in rates})

    with enclosure(op.graph, shared=loop.body.ops) as is_new_or_shared:
        sweep.seed({x: parameter(x.type) for x in moving if sweep.seed_of(x) is None})
        inner: dict[Tensor, Any] = {x: sweep.seed_of(x) for x in moving}
        added = [x for x in moving if inner[x] not in loop.parameters]
        carries = [Carry(given[x], x, successor) for x, successor in zip(loop.carried, loop.successors)]
        for x, successor in zip(loop.carried, loop.successors):
            if x in added:
                rate = sweep.tangent(successor)
                carries.append(Carry(entering[x], inner[x], zeros_like(successor) if rate is None else rate))
        sequences = {x: given[x] for x in loop.sliced} | {inner[x]: entering[x] for x in loop.sliced if x in added}
        cropped = {**loop.cropped, **{inner[x]: shape for x, shape in loop.cropped.items() if x in added}}
        emits = {x: rate for x in loop.emits if has_fractions(x.dtype) and (rate := sweep.tangent(x)) is not None}
        results = [*(carry.successor for carry in carries), *emits.values()]
        boundary = _with_earlier_tangents(is_new_or_shared, loop, [*inner.values()], results)
        wider = close_loop(
            boundary,
            carries,
            list(emits.values()),
            sliced=sequences,
            condition=loop.condition,
            cropped=cropped,
            reverse=loop.reverse,
            replays=True,
        )
    with control_dependencies(op.control_inputs):
        outputs = run_loop(wider, carries, sequences.values()).outputs
    lasts, stacks = dict(zip(wider.carried, outputs)), dict(zip(emits, outputs[len(carries) :]))
    return [*(lasts[inner[x]] if x in inner else None for x in loop.carried), *map(stacks.get, loop.emits)]


def _moving(loop: Loop, sources: Iterable[Tensor]) -> list[Tensor]:
    """The parameters that move in some iteration, if `sources` do in the first."""
    moving = set(sources)
    while True:
        path = path_between(moving, loop.successors)
        reached = moving.union(*(op.outputs for op in path))
        new = {x for x, y in zip(loop.carried, loop.successors) if y in reached and has_fractions(x.dtype)} - moving
        if not new:
            return [x for x in loop.parameters if x in moving]
        moving |= new


def _with_earlier_tangents(
    boundary: Boundary, loop: Loop, parameters: Sequence[Tensor], results: Sequence[Tensor]
) -> Boundary:
    """Also encloses what forward mode has built on this body before, for another loop, and now uses again."""
    inside = {*loop.body.ops, *(x.op for x in [*loop.parameters, *parameters])}
    oldest = min(op.id for op in inside)
    for op in ancestors((x.op for x in results), lambda op: [x.op for x in op.inputs if x.op.id >= oldest]):
        if any(x.op in inside for x in op.inputs):
            inside.add(op)
    return lambda op: op in inside or boundary(op)
