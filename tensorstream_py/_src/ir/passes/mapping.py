"""A loop whose iterations do not depend on each other becomes a batch, or a loop over batches if it is huge."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..layout import concat, reshape, slice_axis
from ..leaves import input_
from ..loop import Loop
from ..program import ancestors
from ..value import Primitive, Value
from .batching import Batch
from .each import merged

# In elements, of all the values that a batch computes. Most are fused away or short-lived, so far fewer are stored.
BATCH_LIMIT = 1 << 26
CHUNK_LIMIT = 1 << 23
RESULTS_FACTOR = 16  # a batch may pass the limit if it is at most this much larger than its results

_VIEWS = (Primitive.BROADCAST, Primitive.RESHAPE, Primitive.SLICE)


class Results(NamedTuple):
    lasts: Mapping[Value, Value]  # by carried parameter
    stacks: Mapping[Value, Value]  # by emitted value


def results_of(loop: Loop, labels: dict[Value, str]) -> Results:
    """The results of `loop`, which are `LOOP` values only where the iterations have to run in turn."""
    terms = summed_terms(loop)
    if is_parallel(loop):
        whole = _at_once(loop, terms, loop.starts, loop.sequences, labels)
        outputs = [*whole.lasts.values(), *whole.stacks.values()]
        elements = elements_computed(outputs, loop.args)
        if elements <= BATCH_LIMIT or elements <= RESULTS_FACTOR * sum(output.size for output in outputs):
            return whole
        each = elements_computed(loop.roots, loop.body.captured)
        # A power of two, so that the size of a chunk seldom depends on the sizes that were fed.
        rows = (1 << (CHUNK_LIMIT // (each + 1)).bit_length()) // 2
        if 1 < rows < loop.count:
            return _in_chunks(loop, terms, rows, labels)
    return Results({x: loop.last(x) for x in loop.starts}, {x: loop.stack(x) for x in loop.emits})


def is_parallel(loop: Loop) -> bool:
    """Whether no iteration needs anything of another."""
    return bool(loop.sequences) and len(summed_terms(loop)) == len(loop.starts)


def summed_terms(loop: Loop) -> dict[Value, Value]:
    """The carried values that only add up a term of each iteration, or unite a mask, and those terms."""
    uses = [*(arg for value in loop.inside for arg in value.args), *loop.roots] if loop.regroups else []
    return {
        x: successor.args[successor.args[0] is x]
        for x, successor in loop.successors.items()
        if (successor.is_map("add") or successor.is_map("or"))
        and x in successor.args
        and uses.count(x) == uses.count(successor) == 1
    }


def elements_computed(results: Iterable[Value], given: Iterable[Value]) -> int:
    """The sizes of the values that it takes to get `results` from `given`, counting one iteration of each loop."""
    known = set(ancestors(given))
    new = [value for value in ancestors(results, known) if value.args and value not in known]
    bodies = dict.fromkeys(value.attr.body for value in new if value.primitive is Primitive.LOOP)
    inner = sum(elements_computed([*body.successors, *body.emits], body.captured) for body in bodies)
    return inner + sum(value.size for value in new if value.primitive not in _VIEWS)


def operations_of(loop: Loop) -> int:
    """About how much arithmetic one iteration takes."""
    return sum(value.size * (depth_of(value) if value.primitive is Primitive.DOT else 1) for value in loop.inside)


def depth_of(product: Value) -> int:
    """The number of terms in each sum of a `DOT`."""
    return math.prod(product.args[0].shape[axis] for axis in product.attr.a_summed)


def _at_once(
    loop: Loop,
    terms: Mapping[Value, Value],
    starts: Mapping[Value, Value],
    sequences: Mapping[Value, Value],
    labels: dict[Value, str],
) -> Results:
    count = next(iter(sequences.values())).shape[0]
    batch = Batch([*terms.values(), *loop.emits], sequences, count, labels)
    lasts = {x: batch.added_to(starts[x], term) for x, term in terms.items()}
    return Results(lasts, {x: batch.of(x) for x in loop.emits})


def _in_chunks(loop: Loop, terms: Mapping[Value, Value], rows: int, labels: dict[Value, str]) -> Results:
    """A loop that takes `rows` rows at a time, and then one batch of those that are left."""
    chunks, left = loop.count // rows, loop.count % rows
    blocks = {x: input_(x.dtype, (rows, *x.shape), ("chunk", x)) for x in loop.sequences}
    sequences = {
        blocks[x]: reshape(slice_axis(sequence, 0, 0, chunks * rows), (chunks, rows, *x.shape))
        for x, sequence in loop.sequences.items()
    }
    step = _at_once(loop, terms, {x: x for x in terms}, blocks, labels)
    chunked = Loop(loop.starts, step.lasts, sequences, list(step.stacks.values()), regroups=loop.regroups)
    lasts = {x: chunked.last(x) for x in terms}
    stacks = {x: merged(chunked.stack(block)) for x, block in step.stacks.items()}
    if not left:
        return Results(lasts, stacks)
    tails = {x: slice_axis(sequence, 0, chunks * rows, left) for x, sequence in loop.sequences.items()}
    rest = _at_once(loop, terms, lasts, tails, labels)
    return Results(rest.lasts, {x: concat([stacks[x], rest.stacks[x]], 0) for x in stacks})
