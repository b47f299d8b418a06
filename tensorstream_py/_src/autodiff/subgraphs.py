"""The derivatives of branches and loops. Each is again a branch or a loop, so it can be differentiated in turn."""

from collections.abc import Collection, Iterable, Sequence

from ..graph import Operation, Tensor, convert_to_tensor, reports
from ..graph.nodes import ancestors
from ..graph.subgraphs import Boundary, Loop, Subgraph, enclosure
from ..ops.arrays.creation import absent_like, zeros_like
from ..ops.arrays.shaping import reshape, shape
from ..ops.control.branches import choose
from ..ops.control.loop_op import Carry, close_loop, parameter, run_loop
from .reverse import backpropagate
from .user_rules import Derive, Gradient, differentiable_inputs


def cond_gradients(derive: Derive, op: Operation, grads: Sequence[Tensor | None]) -> list[Gradient]:
    """A branch on the same predicate, over the gradients of each side."""
    sides: list[tuple[Boundary, dict[Tensor, Tensor]]] = []
    for branch in op.attrs["branches"]:
        with enclosure(op.graph, shared=branch.ops) as boundary:
            sides.append((boundary, _gradients(derive, branch.results, grads, branch.captured)))
    xs = list(dict.fromkeys(x for _, gradients in sides for x in gradients))
    branches = []
    for boundary, gradients in sides:
        results = [gradients[x] if x in gradients else absent_like(x) for x in xs]
        branches.append(Subgraph.enclosing(results, boundary))
    by_input = dict(zip(xs, choose(op.inputs[0], *branches))) if xs else {}
    return [None, *map(by_input.get, op.inputs[1:])]


def loop_gradients(derive: Derive, op: Operation, grads: Sequence[Tensor | None]) -> list[Gradient]:
    """A loop over the recorded iterations in the opposite order, which replays each and walks back through it."""
    loop: Loop = op.attrs["loop"]
    count = len(loop.carried)
    lasts = dict(zip(loop.carried, op.outputs))
    successors, last_heads = dict(zip(loop.carried, loop.successors)), dict(zip(loop.carried, grads))
    stack_heads = [(x, grad) for x, grad in zip(loop.emits, grads[count:]) if grad is not None]
    flowing = _flowing(loop, [x for x in loop.carried if last_heads[x] is not None], [x for x, _ in stack_heads])
    heads = [zeros_like(lasts[x]) if last_heads[x] is None else convert_to_tensor(last_heads[x]) for x in flowing]
    zeros = {x: zeros_like(x) for x in loop.body.captured if x.dtype.is_floating}
    sequences = _records(op) | dict(zip(loop.sliced, op.inputs[count:]))
    cropped = {x: loop.padded[x] for x in sequences if x in loop.padded and x not in loop.sliced} | {**loop.cropped}

    with enclosure(op.graph, shared=loop.body.ops) as boundary:
        ys = [*(successors[x] for x in flowing), *(x for x, _ in stack_heads)]
        adjoints = [parameter(y.type) for y in ys]
        for (x, grad), row in zip(stack_heads, adjoints[len(flowing) :]):
            sequences[row] = grad
            if x in loop.padded:
                cropped[row] = loop.padded[x]
        gradients = _gradients(derive, ys, adjoints, [*loop.parameters, *loop.body.captured])
        carries = {
            x: Carry(head, adjoint, gradients[x] if x in gradients else absent_like(x))
            for x, head, adjoint in zip(flowing, heads, adjoints)
        }
        for x in filter(gradients.__contains__, zeros):
            carries[x] = Carry(zeros[x], total := parameter(x.type), total + gradients[x])
        rows = {x: gradients[x] for x in loop.sliced if x in gradients}
        results = [*(carry.successor for carry in carries.values()), *rows.values()]
        _refuse_changing_variables(op, results, boundary)
        sliced = _needed(sequences, results, boundary, cropped)
        backward = close_loop(
            boundary,
            list(carries.values()),
            list(rows.values()),
            sliced=sliced,
            cropped={x: cropped[x] for x in sliced if x in cropped},
            reverse=not loop.reverse,
            replays=True,
        )

    outputs = run_loop(backward, list(carries.values()), [sequences[x] for x in sliced]).outputs
    by_input = dict(zip([*carries, *rows], outputs))
    for x in rows:
        by_input[x] = reshape(by_input[x], shape(sequences[x]))  # a loop that never ran has seen no row's shape
    return [by_input.get(x) for x in [*loop.parameters, *loop.body.captured]]


def _gradients(
    derive: Derive, ys: Sequence[Tensor], heads: Sequence[Tensor | None], sources: Sequence[Tensor]
) -> dict[Tensor, Tensor]:
    """The dense gradients by those of a subgraph's `sources` that are connected to `ys`."""
    xs = [x for x in sources if x.dtype.is_floating]
    gradients = backpropagate(derive, ys, heads, xs, stops=sources)
    return {x: convert_to_tensor(gradient) for x, gradient in zip(xs, gradients) if gradient is not None}


def _flowing(loop: Loop, carried: Iterable[Tensor], emits: Sequence[Tensor]) -> list[Tensor]:
    """The carried values that a gradient reaches in some iteration, if it enters at `carried` and `emits`."""
    flowing = set(carried)
    while True:
        ys = [*emits, *(successor for x, successor in zip(loop.carried, loop.successors) if x in flowing)]
        ops = ancestors((y.op for y in ys if y.op in loop.body.ops), lambda op: _inner_operands(op, loop.body.ops))
        reached = {*ys, *(op.inputs[index] for op in ops for index in differentiable_inputs(op))}
        new = {x for x in loop.carried if x in reached and x.dtype.is_floating} - flowing
        if not new:
            return [x for x in loop.carried if x in flowing]
        flowing |= new


def _inner_operands(op: Operation, inside: Collection[Operation]) -> list[Operation]:
    return [op.inputs[index].op for index in differentiable_inputs(op) if op.inputs[index].op in inside]


def _records(op: Operation) -> dict[Tensor, Tensor]:
    """The stacks of those tensors of a loop that a replay could not compute, and of their shapes."""
    loop: Loop = op.attrs["loop"]
    shapes = set(loop.padded.values())
    stacks = zip(loop.emits, op.outputs[len(loop.carried) :])
    return {x: stack for x, stack in stacks if x in loop.carried or x in shapes or _ran_on_the_host(x, loop)}


def _ran_on_the_host(x: Tensor, loop: Loop) -> bool:
    return x.op.definition.host is not None and x.op in loop.body.ops


def _needed(
    sequences: Collection[Tensor], results: Sequence[Tensor], boundary: Boundary, cropped: dict[Tensor, Tensor]
) -> list[Tensor]:
    """The rows that `results` need. There is always one, since the rows count the iterations."""
    used = Subgraph.enclosing(results, boundary, given=sequences).used()
    needed = [x for x in sequences if x in used] or [min(sequences, key=lambda x: x.type.shape != ())]
    return list(dict.fromkeys(needed + [cropped[x] for x in needed if x in cropped]))


def _refuse_changing_variables(op: Operation, results: Sequence[Tensor], boundary: Boundary) -> None:
    """A replay would not see the values that such a variable had in each iteration."""
    updated = op.attrs["loop"].body.updated_variables()
    roots = (x.op for x in results) if updated else ()
    for inner in ancestors(roots, lambda op: [x.op for x in op.inputs if boundary(op)]):
        if updated.intersection(inner.outputs):
            reason = f"has no derivative, as that depends on {inner.name!r}, which it updates; use a loop variable"
            raise LookupError(reports.describe_op(op, reason))
