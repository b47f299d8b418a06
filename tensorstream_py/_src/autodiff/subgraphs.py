"""The derivatives of branches and loops. Each is again a branch or a loop, so it can be differentiated in turn."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ..base import dtypes
from ..base.dtypes import has_fractions
from ..graph import Operation, Tensor, TensorType, constant, convert_to_tensor
from ..graph.nodes import ancestors
from ..graph.subgraphs import Boundary, Loop, Subgraph, enclosure
from ..ops.arrays.creation import absent_like, zeros_like
from ..ops.arrays.gathering import IndexedSlices
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import reshape, shape
from ..ops.control.branches import choose
from ..ops.control.loop_op import Carry, as_emitted, close_loop, end_to_end, parameter, run_loop
from ..ops.core.basics import control_dependencies, identity
from ..ops.state.updates import assign, latest
from .masks import Masks
from .reverse import backpropagate, total_of
from .sparse import from_rows, rows_of
from .user_rules import Derive, Gradient, differentiable_inputs


def cond_gradients(derive: Derive, op: Operation, grads: Sequence[Gradient], masks: Masks) -> list[Gradient]:
    """A branch on the same predicate, over the gradients of each side. One that no side makes dense stays sparse."""
    sides: list[tuple[Boundary, dict[Tensor, Gradient]]] = []
    for branch in op.attrs["branches"]:
        with enclosure(op.graph, shared=branch.ops) as boundary:
            sides.append((boundary, _gradients(derive, branch.results, grads, branch.captured, masks)))
    xs = list(dict.fromkeys(x for _, gradients in sides for x in gradients))
    dense = {x for _, gradients in sides for x, gradient in gradients.items() if isinstance(gradient, Tensor)}
    # A mask comes out with a gradient if no side lacks one. A side that has no gradient discards everything.
    masked = [x for x in xs if x in dense and all(x not in each or masks.discards(each[x], x) for _, each in sides)]

    def results(gradient: Gradient, x: Tensor) -> list[Tensor]:
        if x not in dense:
            return rows_of(gradient, x)  # type: ignore[arg-type]
        return [absent_like(x) if gradient is None else convert_to_tensor(gradient)]

    branches = []
    for boundary, gradients in sides:
        parts = [result for x in xs for result in results(gradients.get(x), x)]
        branches.append(Subgraph.enclosing([*parts, *(masks.in_full(gradients.get(x), x) for x in masked)], boundary))
    outputs = iter(choose(op.inputs[0], *branches) if xs else ())
    by_input = {x: next(outputs) if x in dense else from_rows(next(outputs), next(outputs), x) for x in xs}
    for x, where in zip(masked, outputs):
        masks.note(by_input[x], (where,))
    for x in xs:
        if x in dense and x not in masked and (x in sides[0][1]) != (x in sides[1][1]):
            taken = reshape(op.inputs[0], [])
            masks.note(by_input[x], (taken if x in sides[0][1] else ~taken,))
    return [None, *map(by_input.get, op.inputs[1:])]


def loop_gradients(derive: Derive, op: Operation, grads: Sequence[Gradient], masks: Masks) -> list[Gradient]:
    """A loop over the recorded iterations in the opposite order, which replays each and walks back through it.

    The gradients by what is the same in every iteration are added up or, if they are sparse, laid end to end.
    A gradient that has a mask takes it along.
    """
    loop: Loop = op.attrs["loop"]
    count = len(loop.carried)
    given, lasts = dict(zip(loop.parameters, op.inputs)), dict(zip(loop.carried, op.outputs))
    successors, last_heads = dict(zip(loop.carried, loop.successors)), dict(zip(loop.carried, grads))
    constants = [x for x in loop.carried if successors[x] is x]
    # What the body sees in every iteration alike, and what that is outside.
    invariants = {x: given[x] for x in constants} | {x: x for x in loop.body.captured}
    stack_heads = [(x, masks.dense(grad)) for x, grad in zip(loop.emits, grads[count:]) if grad is not None]
    reached = _flowing(loop, [x for x in loop.carried if last_heads[x] is not None], [x for x, _ in stack_heads])
    flowing = [x for x in reached if x not in invariants]
    heads = [zeros_like(lasts[x]) if last_heads[x] is None else masks.dense(last_heads[x]) for x in flowing]
    # What the backward loop takes from outside is built outside.
    last_masks = {x: masks.in_full(None if last_heads[x] is None else head, head) for x, head in zip(flowing, heads)}
    stack_masks = [masks.in_full(head, head) if masks.discards(head) else None for _, head in stack_heads]
    zeros = {x: zeros_like(outside) for x, outside in invariants.items() if has_fractions(x.dtype)}
    unseen = {x: zeros_like(invariants[x], bool) for x in zeros}
    sequences = {x: stack for x, stack in _records(op).items() if x not in constants}
    sequences |= {x: given[x] for x in loop.sliced}
    cropped = {x: loop.padded[x] for x in sequences if x in loop.padded and x not in loop.sliced} | {**loop.cropped}

    with enclosure(op.graph, shared=loop.body.ops) as boundary:

        def row_of(x: Tensor, stack: Tensor) -> Tensor:
            """A parameter for the rows of `stack`, which have the shapes that `x` had."""
            row = parameter(TensorType(stack.dtype, x.type.shape))
            sequences[row] = stack
            if x in loop.padded:
                cropped[row] = loop.padded[x]
            return row

        ys = [*(successors[x] for x in flowing), *(x for x, _ in stack_heads)]
        adjoints = [*(parameter(successors[x].type) for x in flowing), *(row_of(*pair) for pair in stack_heads)]
        inner = Masks()
        for (x, _), row, stack in zip(stack_heads, adjoints[len(flowing) :], stack_masks):
            inner.note(row, () if stack is None else (row_of(x, stack),))
        masked = [x for x, head in zip(flowing, heads) if last_heads[x] is None or masks.discards(head)]
        gradients, carried_masks = _masked_gradients(
            derive, loop, ys, adjoints, dict(zip(flowing, adjoints)), masked, inner
        )
        sparse = [x for x in zeros if isinstance(gradients.get(x), IndexedSlices)]
        parts = {x: rows_of(gradients[x], x) for x in sparse}  # type: ignore[arg-type]
        parts |= {x: [convert_to_tensor(gradient)] for x, gradient in gradients.items() if x not in parts}
        outside = given | invariants
        leaving = [x for x in parts if x not in sparse and inner.discards(gradients[x], outside[x])]
        for x in dict.fromkeys([*leaving, *filter(parts.__contains__, carried_masks)]):
            parts[x].append(inner.in_full(gradients[x], x))
        if history := _variables_needed(op, [part for each in parts.values() for part in each], boundary):
            values = {variable: row_of(variable, stack) for variable, stack in history.items()}
            parts = _as_it_was(
                values,
                parts,
                [*loop.successors, *ys],
                boundary,
                [*sequences, *adjoints, *carried_masks.values(), *constants],
            )
        carries = {
            x: Carry(head, adjoint, parts[x][0] if x in parts else absent_like(x))
            for x, head, adjoint in zip(flowing, heads, adjoints)
        }
        mask_carries = {
            x: Carry(last_masks[x], where, parts[x][1] if x in parts else zeros_like(x, bool))
            for x, where in carried_masks.items()
        }
        for x in zeros:
            if x in parts and x not in sparse:
                carries[x] = Carry(zeros[x], total := parameter(x.type), total + parts[x][0])
                if x in leaving:
                    mask_carries[x] = Carry(unseen[x], seen := parameter(unseen[x].type), seen | parts[x][1])
        emits = {x: parts[x] for x in loop.sliced if x in parts}
        emits |= {x: [as_emitted(parts[x][0]), parts[x][1]] for x in sparse}
        emitted = [x for each in emits.values() for x in each]
        carried = [*carries.values(), *mask_carries.values(), *(Carry(given[x], x, x) for x in constants)]
        results = [*(carry.successor for carry in carried), *emitted]
        sliced = _needed(sequences, results, boundary, cropped)
        backward = close_loop(
            boundary,
            carried,
            emitted,
            sliced=sliced,
            cropped={x: cropped[x] for x in sliced if x in cropped},
            reverse=not loop.reverse,
            replays=True,
        )

    outputs = run_loop(backward, carried, [sequences[x] for x in sliced]).outputs
    by_input: dict[Tensor, Gradient] = dict(zip(carries, outputs))
    for x, where in zip(mask_carries, outputs[len(carries) :]):
        masks.note(by_input[x], (where,) if x in leaving or x not in parts else ())
    stacks = iter(outputs[len(carried) :])
    for x, each in emits.items():  # A loop that never ran has seen no row's shape, so they are told theirs.
        if x in loop.sliced:
            by_input[x], *wheres = (reshape(next(stacks), shape(sequences[x])) for _ in each)
            masks.note(by_input[x], tuple(wheres))
        else:
            indices, rows = end_to_end(each[0], [next(stacks), next(stacks)])
            rows = reshape(rows, concat([shape(indices), shape(invariants[x])[1:]], 0))
            by_input[x] = from_rows(indices, rows, invariants[x])
    for x in constants:
        by_input[x] = total_of([each for each in (by_input.get(x), last_heads[x]) if each is not None])
    return [by_input.get(x) for x in [*loop.parameters, *loop.body.captured]]


def _masked_gradients(
    derive: Derive,
    loop: Loop,
    ys: Sequence[Tensor],
    heads: Sequence[Tensor],
    adjoints: Mapping[Tensor, Tensor],
    masked: Sequence[Tensor],
    masks: Masks,
) -> tuple[dict[Tensor, Gradient], dict[Tensor, Tensor]]:
    """The gradients of one iteration, and a parameter for the mask of each of `adjoints` that can have one.

    Those are the ones that start `masked`, and those that an iteration masks for the next. Only a walk shows which.
    """
    carried: dict[Tensor, Tensor] = {}
    while True:
        for x in masked:
            carried[x] = parameter(TensorType(dtypes.bool, adjoints[x].type.shape))
            masks.note(adjoints[x], (carried[x],))
        gradients = _gradients(derive, ys, heads, [*loop.parameters, *loop.body.captured], masks)
        masked = [x for x in adjoints if x not in carried and (x not in gradients or masks.discards(gradients[x]))]
        if not masked:
            return gradients, carried


def _gradients(
    derive: Derive, ys: Sequence[Tensor], heads: Sequence[Gradient], sources: Sequence[Tensor], masks: Masks
) -> dict[Tensor, Gradient]:
    """The gradients by those of a subgraph's `sources` that are connected to `ys`."""
    xs = [x for x in sources if has_fractions(x.dtype)]
    gradients = backpropagate(derive, ys, heads, xs, sources, masks)
    return {x: gradient for x, gradient in zip(xs, gradients) if gradient is not None}


def _flowing(loop: Loop, carried: Iterable[Tensor], emits: Sequence[Tensor]) -> list[Tensor]:
    """The carried values that a gradient reaches in some iteration, if it enters at `carried` and `emits`."""
    flowing = set(carried)
    while True:
        ys = [*emits, *(successor for x, successor in zip(loop.carried, loop.successors) if x in flowing)]
        ops = ancestors((y.op for y in ys if y.op in loop.body.ops), lambda op: _inner_operands(op, loop.body.ops))
        reached = {*ys, *(op.inputs[index] for op in ops for index in differentiable_inputs(op))}
        new = {x for x in loop.carried if x in reached and has_fractions(x.dtype)} - flowing
        if not new:
            return [x for x in loop.carried if x in flowing]
        flowing |= new


def _inner_operands(op: Operation, inside: Collection[Operation]) -> list[Operation]:
    return [op.inputs[index].op for index in differentiable_inputs(op) if op.inputs[index].op in inside]


def _stacks(op: Operation) -> dict[Tensor, Tensor]:
    loop: Loop = op.attrs["loop"]
    return dict(zip(loop.emits, op.outputs[len(loop.carried) :]))


def _records(op: Operation) -> dict[Tensor, Tensor]:
    """The stacks of those tensors of a loop that a replay could not compute, and of their shapes."""
    loop: Loop = op.attrs["loop"]
    shapes = set(loop.padded.values())
    return {
        x: stack for x, stack in _stacks(op).items() if x in loop.carried or x in shapes or _ran_on_the_host(x, loop)
    }


def _ran_on_the_host(x: Tensor, loop: Loop) -> bool:
    return x.op.definition.host is not None and x.op in loop.body.ops


def _needed(
    sequences: Collection[Tensor], results: Sequence[Tensor], boundary: Boundary, cropped: dict[Tensor, Tensor]
) -> list[Tensor]:
    """The rows that `results` need. There is always one, since the rows count the iterations."""
    replay = Subgraph.enclosing(results, boundary, given=sequences)
    used = replay.used() | {x for op in replay.ops for x in op.outputs}  # a host op that is only waited for counts too
    needed = [x for x in sequences if x in used] or [min(sequences, key=lambda x: x.type.shape != ())]
    return list(dict.fromkeys(needed + [cropped[x] for x in needed if x in cropped]))


def _variables_needed(op: Operation, results: Sequence[Tensor], boundary: Boundary) -> dict[Tensor, Tensor]:
    """If `results` depend on a variable that the loop updates, what each such held at the start of each iteration."""
    updated = op.attrs["loop"].body.updated_variables()
    roots = (x.op for x in results) if updated else ()
    ops = ancestors(roots, lambda op: [x.op for x in op.inputs if boundary(op)])
    if not any(updated.intersection(each.outputs) for each in ops):
        return {}
    return {x: stack for x, stack in _stacks(op).items() if x in updated}


def _as_it_was(
    values: Mapping[Tensor, Tensor],
    parts: Mapping[Tensor, list[Tensor]],
    forward: Sequence[Tensor],
    boundary: Boundary,
    given: Iterable[Tensor],
) -> dict[Tensor, list[Tensor]]:
    """`parts`, computed while some variables hold the `values` that they had when the iteration began.

    The ops to replay are older than the assignments, so they cannot wait for them. A branch that is always taken can.
    It repeats all that leads to `forward`, so that each read follows the same updates as it did.
    """
    outside = {x.op for x in given}
    wanted = [part for each in parts.values() for part in each]
    replay = Subgraph.enclosing([*wanted, *forward], lambda op: boundary(op) and op not in outside)
    present = {variable: latest(variable) for variable in values}
    with control_dependencies(present.values()):
        rewound = [assign(variable, value, validate_shape=False) for variable, value in values.items()]
    with control_dependencies(rewound):
        outputs = choose(constant(True), replay, replay)[: len(wanted)]
    with control_dependencies(outputs):
        restored = [assign(variable, value, validate_shape=False) for variable, value in present.items()]
    with control_dependencies(restored):
        results = map(identity, outputs)
        return {x: [next(results) for _ in each] for x, each in parts.items()}
