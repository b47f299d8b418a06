"""Takes out of a loop the work that need not wait for the iteration before, and does it for all iterations at once.

What depends on the rows alone goes in front of the loop, as an RNN's product with its inputs does. What no later
iteration needs goes behind it, as the gradients of weights do. Many thin products thus become one.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..arithmetic import select
from ..contraction import dot
from ..layout import slice_, slice_axis, transpose
from ..leaves import input_
from ..loop import Loop, dependents, identity_of_loop, results_by_loop
from ..program import Program
from ..rewriting import Rule, rewrite, substitute
from ..value import Primitive, Value
from .batching import Batch
from .mapping import BATCH_LIMIT, Results, depth_of, elements_computed, is_parallel, summed_terms

# Work on more elements than this is efficient within one iteration, where it also stays in the cache.
THIN_LIMIT = 1 << 17
WIDE_PRODUCT = 128  # terms in each sum
RECORDS_LIMIT = 1 << 25  # elements that one loop may store for its derivative, beyond its carried values

_CHEAP_PRIMITIVES = (Primitive.RESHAPE, Primitive.TRANSPOSE, Primitive.BROADCAST, Primitive.SLICE, Primitive.CONCAT)
_CHEAP_FUNCTIONS = {"neg", "abs", "sign", "add", "sub", "mul", "max", "min", "select", "cast"}
_CHEAP_FUNCTIONS |= {"eq", "ne", "lt", "le", "and", "or", "not"}


def is_dear(value: Value) -> bool:
    """Whether it costs more to compute `value` than to load it."""
    if value.primitive is Primitive.MAP:
        return value.attr not in _CHEAP_FUNCTIONS
    return bool(value.args) and value.primitive not in _CHEAP_PRIMITIVES


def with_records(loop: Loop, labels: dict[Value, str]) -> tuple[Loop, Mapping[Value, Value]]:
    """A derivative's loop, which takes what is dear to replay from the loops that computed it first.

    Also gives the new form of each value of the body.
    """
    stacks: dict[Value, Value] = {}
    for results in results_by_loop(loop.sequences.values()).values():
        source, _ = Loop.behind(results[0])
        shared = [x for x in [*source.starts, *source.sequences] if x in loop.inside]
        is_replayed = source.sequences and all(loop.sequences.get(x) is source.stack(x) for x in shared)
        if is_replayed and identity_of_loop(results[0]) == (source.body, source.args):
            stacks |= {x: source.stack(x) for x in source.inside if x in loop.inside and is_dear(x)}
    recorded = loop.frontier(loop.roots, stacks.__contains__)
    # A narrow network on many rows replays a few of them in the cache sooner than it would load their records.
    is_thin = sum(x.size for x in recorded) <= THIN_LIMIT
    is_wide = any(x.primitive is Primitive.DOT and depth_of(x) >= WIDE_PRODUCT for x in stacks)
    if not (is_thin or is_wide) or sum(stacks[x].size for x in recorded) > RECORDS_LIMIT:
        recorded = []
    return _with_rows(loop, {x: stacks[x] for x in recorded}, labels)


def hoist(program: Program) -> Program:
    """`program` with lighter loops. Those inside their bodies are left until the bodies are compiled."""
    wanted, labels = results_by_loop(program.values), dict(program.labels)
    replaced: dict[Value, Value] = {}

    def rule(value: Value, args: tuple[Value, ...]) -> Value | None:
        if value.primitive is Primitive.LOOP and value not in replaced:
            results = wanted[identity_of_loop(value)]
            loop, new = Loop.needed_for(results, args)
            carry_labels(labels, new)
            lasts, stacks = _lightened(loop, labels)
            replaced.update({x: (stacks if x.attr.is_stack else lasts)[new[x.attr.value]] for x in results})
        return replaced.get(value)

    lighter = rewrite(program, rule)
    return replace(lighter, labels={**labels, **lighter.labels})


def carry_labels(labels: dict[Value, str], new: Mapping[Value, Value]) -> None:
    """Give the `new` forms of some values their labels."""
    labels.update({form: labels[value] for value, form in new.items() if value in labels and form not in labels})


def _lightened(loop: Loop, labels: dict[Value, str]) -> Results:
    if not loop.sequences or is_parallel(loop):
        return Results({x: loop.last(x) for x in loop.starts}, {x: loop.stack(x) for x in loop.emits})
    emits = loop.emits
    for change in _with_split_products, _with_weights_by_rows:
        loop, new = change(loop)
        carry_labels(labels, new)
    lasts, stacks = _sunk(loop, labels)
    return Results(lasts, {x: stacks[changed] for x, changed in zip(emits, loop.emits)})


def _sunk(loop: Loop, labels: dict[Value, str]) -> Results:
    """The results, where the sums and stacks that no iteration waits for are computed after the loop."""
    terms, in_turn = summed_terms(loop), dependents(loop.roots, loop.starts)
    recurrence = _recurrence(loop)

    def is_stacked(value: Value) -> bool:
        return value in in_turn and value in recurrence.inside

    def gains(emit: Value) -> bool:
        ends = loop.frontier([emit], lambda value: is_stacked(value) or is_dear(value))
        return emit not in in_turn or not all(map(is_stacked, ends))

    def results(terms: Mapping[Value, Value], late: Sequence[Value]) -> Results:
        handed_over = loop.frontier([*terms.values(), *late], is_stacked)
        early = [*(x for x in loop.emits if x not in late), *handed_over]
        lasts, stacks = _hoisted(loop.restricted([x for x in loop.starts if x not in terms], early), labels)
        rows = {**loop.sequences, **{x: stacks[x] for x in handed_over}}
        batch = Batch([*terms.values(), *late], rows, loop.count, labels)
        sums = {x: batch.added_to(loop.starts[x], term) for x, term in terms.items()}
        return Results({**lasts, **sums}, {**stacks, **{x: batch.of(x) for x in late}})

    late = [x for x in loop.emits if gains(x)]
    added = sum(x.size for x in loop.frontier([*terms.values(), *late], is_stacked) if x not in loop.emits)
    if added <= max(THIN_LIMIT, sum(x.size for x in terms)):
        sunk = results(terms, late)
        if elements_computed([*sunk.lasts.values(), *sunk.stacks.values()], loop.args) <= BATCH_LIMIT:
            return sunk
    return results({}, [])


def _recurrence(loop: Loop) -> Loop:
    """The part of `loop` that the next iteration waits for."""
    terms = summed_terms(loop)
    return loop.restricted([x for x in loop.starts if x not in terms], ())


def _hoisted(loop: Loop, labels: dict[Value, str]) -> Results:
    """The results, where the dear or tiny values that depend on the rows alone are computed before the loop."""
    in_turn = dependents(loop.roots, loop.starts)

    def is_ready(value: Value) -> bool:
        return bool(value.args) and value not in in_turn and value.primitive is not Primitive.RESHAPE

    early = loop.frontier(loop.roots, lambda value: is_ready(value) and (value.size == 1 or is_dear(value)))
    if sum(value.size for value in early) > THIN_LIMIT:
        early = loop.frontier(loop.roots, lambda value: is_ready(value) and value.size == 1)
    batch = Batch(early, loop.sequences, loop.count, labels)
    stacks = {x: batch.of(x) for x in early}
    fits = elements_computed(stacks.values(), loop.args) <= BATCH_LIMIT
    lighter, new = _with_rows(loop, stacks if fits else {}, labels)
    return Results({x: lighter.last(x) for x in loop.starts}, {x: lighter.stack(new[x]) for x in loop.emits})


def _with_rows(
    loop: Loop, stacks: Mapping[Value, Value], labels: dict[Value, str]
) -> tuple[Loop, Mapping[Value, Value]]:
    """The loop that takes some values of its body from their `stacks`, and the new form of each value."""
    rows = {x: input_(x.dtype, x.shape, ("row of", x)) for x in stacks}
    new = substitute(loop.roots, rows)
    carry_labels(labels, new)
    return replace(loop.on(new), sequences={**loop.sequences, **{rows[x]: stacks[x] for x in stacks}}), new


def _with_split_products(loop: Loop) -> tuple[Loop, Mapping[Value, Value]]:
    """Parts products with invariant weights where only a part is in the recurrence, as in `concat([x, h]) @ w`."""
    in_turn, recurrence = dependents(loop.roots, loop.starts), _recurrence(loop).inside
    users: dict[Value, list[Value]] = defaultdict(list)
    for value in loop.inside:
        for arg in value.args:
            users[arg].append(value)

    definitions: dict[Value, Value] = {}
    for product in recurrence:
        if product.primitive is Primitive.DOT and product.args[1] not in loop.inside and not product.attr.a_batch:
            x = product.args[0]
            is_joined = x.primitive is Primitive.CONCAT and product.attr.a_summed == (x.attr,)
            if is_joined and x in in_turn and not all(piece in in_turn for piece in x.args):
                definitions[product] = _piece_by_piece(product, in_turn)
            else:
                chain = [product]  # and the masks that a derivative has put on it
                while len(users[chain[-1]]) == 1 and _masks(users[chain[-1]][0], chain[-1]):
                    chain += users[chain[-1]]
                slices = users[chain[-1]]
                if set(chain).isdisjoint(loop.roots) and sum(user in recurrence for user in slices) == 1:
                    definitions |= _slice_by_slice(chain, slices)
    return _rewritten(loop, definitions=definitions)


def _with_weights_by_rows(loop: Loop) -> tuple[Loop, Mapping[Value, Value]]:
    """Weights that the recurrence reads by columns, as a derivative's does, are transposed once before the loop."""
    recurrence = _recurrence(loop).inside

    def rule(value: Value, args: tuple[Value, ...]) -> Value | None:
        if value.primitive is not Primitive.DOT or value not in recurrence or value.args[1] in loop.inside:
            return None
        if args[1].rank != 2 or value.attr.b_summed != (1,) or value.attr.b_batch:
            return None
        turned = args[0], transpose(args[1], (1, 0))  # `dot` would read through this again
        return Value(Primitive.DOT, turned, value.attr._replace(b_summed=(0,)), value.dtype, value.shape)

    return _rewritten(loop, rule)


def _rewritten(
    loop: Loop, rule: Rule | None = None, definitions: Mapping[Value, Value] | None = None
) -> tuple[Loop, Mapping[Value, Value]]:
    """`rewrite` for a body. Also gives the new form of each value that is left."""
    new: dict[Value, Value] = {}

    def noting(value: Value, args: tuple[Value, ...]) -> Value:
        new[value] = (rule and rule(value, args)) or value.with_args(args)
        return new[value]

    roots = loop.roots
    new |= zip(roots, rewrite(Program((), tuple(roots)), noting, definitions).fetched)
    return loop.on(new), new


def _piece_by_piece(product: Value, in_turn: Mapping[Value, None]) -> Value:
    (x, weights), terms, offset = product.args, {}, 0
    for number, piece in enumerate(x.args):
        length = piece.shape[x.attr]
        rows = slice_axis(weights, product.attr.b_summed[0], offset, length)
        terms[piece in in_turn, number] = dot(piece, rows, product.attr)
        offset += length
    return functools.reduce(operator.add, (terms[key] for key in sorted(terms)))


def _masks(user: Value, value: Value) -> bool:
    return user.is_map("select") and user.args[1] is value and user.args[2].is_uniform


def _slice_by_slice(chain: Sequence[Value], users: Iterable[Value]) -> dict[Value, Value]:
    """A product for each of `users`, if they all take some columns of the masked product that ends `chain`."""
    product, *masks = chain
    x, weights = product.args
    columns = product.attr.free_axes(x.rank, weights.rank)[1]
    products = {}
    for user in users:
        if user.primitive is not Primitive.SLICE or not columns:
            return {}
        if user.shape[:-1] != product.shape[:-1] or any(step != 1 for step in user.attr[1]):
            return {}
        part = dot(x, slice_axis(weights, columns[-1], user.attr[0][-1], user.shape[-1]), product.attr)
        for mask in masks:
            condition, _, otherwise = (slice_(arg, user.attr[0], user.attr[1], user.shape) for arg in mask.args)
            part = select(condition, part, otherwise)
        products[user] = part
    return products if sum(user.shape[-1] for user in products) <= product.shape[-1] else {}
