"""Gives a pure computation a batch axis, so that it is done for many rows at once.

Each value that depends on the rows gets a new first axis. All the others are shared, and stay as they are.
"""

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..arithmetic import select
from ..contraction import arg_reduce, argsort, dot, reduce, scan
from ..indexing import gather, overlap_add, scatter, windows
from ..layout import broadcast, concat, expand, reshape, slice_, transpose
from ..leaves import input_
from ..loop import Loop, dependents
from ..program import ancestors
from ..value import Contraction, Primitive, Value
from . import diagonals
from .diagonals import Diagonal
from .each import gather_each, merged, scatter_each


class Batch:
    """The ancestors of `roots`, when each key of `rows` takes all the rows of the array that it maps to.

    The new values get the `labels` of those that they stand for.
    """

    def __init__(
        self, roots: Iterable[Value], rows: Mapping[Value, Value], count: int, labels: dict[Value, str] | None = None
    ) -> None:
        self.count, self._labels = count, {} if labels is None else labels
        self._forms: dict[Value, Value | Diagonal] = dict(rows)
        self._uses = Counter(roots)
        for value in ancestors(list(self._uses), leaves=rows):
            if value not in rows and any(arg in self._forms for arg in value.args):
                self._uses.update(value.args)
                self._forms[value] = form = self._batched(value)
                if value in self._labels and isinstance(form, Value):
                    self._labels.setdefault(form, self._labels[value])

    def of(self, value: Value) -> Value:
        """`value` for each row, along a new first axis."""
        form = self._forms.get(value)
        if form is None:
            return broadcast(value, (self.count, *value.shape))
        return form.dense(self.count) if isinstance(form, Diagonal) else form

    def added_to(self, start: Value, value: Value) -> Value:
        """`start` plus `value` for each row. For bools that is their union."""
        return start | reduce("or", self.of(value), [0]) if value.dtype == bool else start + self.total(value)

    def total(self, value: Value) -> Value:
        """The sum of `value` over the rows. Products are summed as they are made, rather than stored for each row."""
        terms, waiting = [], [value]
        while waiting:
            term = waiting.pop()
            if term.is_map("add") and self._is_private(term):
                waiting += reversed(term.args)
            else:
                terms.append(self._total_of_term(term))
        return functools.reduce(operator.add, terms)

    def _is_private(self, value: Value) -> bool:
        """Whether only one value needs `value` for each row."""
        return self._uses[value] == 1 and value in self._forms and any(arg in self._forms for arg in value.args)

    def _is_dense(self, value: Value) -> bool:
        return isinstance(self._forms.get(value), Value)

    def _total_of_term(self, term: Value) -> Value:
        if self._is_private(term):
            moving = [arg for arg in term.args if arg in self._forms]
            is_scaled = term.is_map("neg") or (term.is_map("mul") and len(moving) == 1)
            if is_scaled or term.primitive in (Primitive.RESHAPE, Primitive.TRANSPOSE):
                return term.with_args(tuple(self.total(arg) if arg in moving else arg for arg in term.args))
            if term.primitive is Primitive.REDUCE and term.attr[0] == "add" and self._is_dense(term.args[0]):
                return reduce("add", self.of(term.args[0]), (0, *_shifted(term.attr[1])))
            if term.primitive is Primitive.SCATTER and term.attr == "add" and term.args[0].is_zero:
                return scatter("add", term.args[0], *(merged(self.of(arg)) for arg in term.args[1:]))
        return reduce("add", self.of(term), [0])

    def _batched(self, value: Value) -> Value | Diagonal:
        sparse = diagonals.through(*diagonals.without_dense_masks(value, self._forms), self.count)
        if sparse is not None:
            return sparse
        attr, shape = value.attr, (self.count, *value.shape)
        match value.primitive:
            case Primitive.DOT:
                return self._dot(value)
            case Primitive.GATHER:
                return self._gather(value)
            case Primitive.LOOP:
                return self._loop(value)
        args = [self.of(arg) for arg in value.args]
        x = args[0]
        match value.primitive:
            case Primitive.MAP:
                return diagonals.mapped(value, args)
            case Primitive.RESHAPE:
                return reshape(x, shape)
            case Primitive.TRANSPOSE:
                return transpose(x, (0, *_shifted(attr)))
            case Primitive.BROADCAST:
                return broadcast(x, shape)
            case Primitive.SLICE:
                return slice_(x, (0, *attr[0]), (1, *attr[1]), shape)
            case Primitive.CONCAT:
                return concat(args, attr + 1)
            case Primitive.REDUCE:
                return reduce(attr[0], x, _shifted(attr[1]))
            case Primitive.ARG_REDUCE:
                return arg_reduce(attr[0], x, attr[1] + 1)
            case Primitive.SCAN:
                return scan(attr[0], x, attr[1] + 1)
            case Primitive.ARGSORT:
                return argsort(x)
            case Primitive.SCATTER:
                return scatter_each(attr, *args)
            case Primitive.WINDOWS:
                return reshape(windows(merged(x), attr[0], value.shape[1:3], value.shape[3:5], attr[1]), shape)
            case Primitive.OVERLAP_ADD:
                return reshape(overlap_add(merged(x), attr, value.shape[1:3]), shape)
        raise NotImplementedError(f"{value.primitive} has no rule for a batch")

    def _dot(self, value: Value) -> Value:
        (a, b), (a_summed, b_summed, a_batch, b_batch) = value.args, value.attr
        if a in self._forms and b in self._forms:
            axes = Contraction(_shifted(a_summed), _shifted(b_summed), (0, *_shifted(a_batch)), (0, *_shifted(b_batch)))
            return dot(self.of(a), self.of(b), axes)
        # The rows become one more free axis of their operand, so the shared one is read only once.
        if a.rank == 2 and a_summed == (1,) and not a_batch and self.of(a).primitive is Primitive.TRANSPOSE:
            # An RNN's inputs come with time second. A product is faster on their copy than on their strides.
            return reshape(dot(merged(self.of(a)), b, value.attr), (self.count, *value.shape))
        if a in self._forms:
            product = dot(self.of(a), b, Contraction(_shifted(a_summed), b_summed, _shifted(a_batch), b_batch))
            return _to_front(product, len(a_batch))
        product = dot(a, self.of(b), Contraction(a_summed, _shifted(b_summed), a_batch, _shifted(b_batch)))
        return _to_front(product, a.rank - len(a_summed))

    def _gather(self, value: Value) -> Value:
        (x, indices), axis = value.args, value.attr
        if indices not in self._forms:
            return gather(self.of(x), indices, axis + 1)
        if x not in self._forms:
            return _to_front(gather(x, self.of(indices), axis), axis)
        before, after = range(1, axis + 1), range(axis + 2, x.rank + 1)
        picked = gather_each(transpose(self.of(x), [0, axis + 1, *before, *after]), self.of(indices))
        end = 1 + indices.rank
        return transpose(picked, [0, *range(end, end + axis), *range(1, end), *range(end + axis, picked.rank)])

    def _loop(self, result: Value) -> Value:
        """One loop for all the rows. If they stop at different times, those that have stopped keep their values."""
        loop, new = Loop.behind(result)
        moving = _moving_parameters(loop, [arg for arg in result.args if arg in self._forms], self._forms)
        wider = {x: input_(x.dtype, (self.count, *x.shape), ("batched", x)) for x in moving}
        captured = {x: self.of(x) for x in result.args[len(loop.starts) + len(loop.sequences) :] if x in self._forms}
        body = Batch(loop.roots, captured | wider, self.count, self._labels)

        def form(x: Value) -> Value:
            return body.of(x) if x in body._forms else x

        starts = {form(x): self.of(start) if x in wider else start for x, start in loop.starts.items()}
        successors = {form(x): body.of(y) if x in wider else y for x, y in loop.successors.items()}
        sequences = {form(x): _to_front(self.of(xs), 1) if x in wider else xs for x, xs in loop.sequences.items()}
        condition = loop.condition
        if condition in body._forms:
            running = body.of(condition)
            successors = {x: select(expand(running, range(1, x.rank)), y, x) for x, y in successors.items()}
            condition = reduce("or", running)
        emits = list(map(form, loop.emits))
        loop = replace(loop, starts=starts, successors=successors, sequences=sequences, emits=emits)
        loop, value = replace(loop, condition=condition), new[result.attr.value]
        if not result.attr.is_stack:
            return broadcast(loop.last(form(value)), (self.count, *result.shape))
        if form(value) not in loop.inside:  # a value that a derivative records, and that batching simplified away
            loop = replace(loop, emits=[*emits, form(value)])
        stack = loop.stack(form(value))
        return _to_front(stack, 1) if value in body._forms else broadcast(stack, (self.count, *result.shape))


def _moving_parameters(loop: Loop, moving_args: Sequence[Value], batched: Mapping[Value, object]) -> list[Value]:
    """The parameters of `loop` that differ between the rows of a batch, in some iteration."""
    moving = [x for x, given in {**loop.starts, **loop.sequences}.items() if given in batched]
    while True:
        reached = dependents(loop.roots, [*moving_args, *moving])
        more = [
            x for x, y in loop.successors.items() if x not in moving and (y in reached or loop.condition in reached)
        ]
        if not more:
            return moving
        moving += more


def _shifted(axes: Iterable[int]) -> tuple[int, ...]:
    return tuple(axis + 1 for axis in axes)


def _to_front(x: Value, axis: int) -> Value:
    return transpose(x, [axis, *range(axis), *range(axis + 1, x.rank)])
