"""Loops as a script writes them: `while_loop`, and the functions that walk along a first axis."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from ...base import dtypes, nest
from ...base.naming import named
from ...graph import (
    Graph,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    building,
    constant,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from ...graph.composites import as_value
from ...graph.subgraphs import Boundary, Subgraph, enclosure
from ..arrays.joining import concat
from ..core.basics import ensure_shape, identity, stop_gradient
from ..math.elementwise import cast
from .loop_op import Carry, close_loop, parameter, run_loop
from .loop_variables import loop_variable


def while_loop(
    cond: Callable[..., TensorLike],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike = None,
    return_same_structure: bool = False,
) -> Any:
    """Replace `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` holds.

    >>> while_loop(lambda i: i < 10, lambda i: i + 3, [0]).dtype.name
    'int32'
    """
    if not callable(cond) or not callable(body):
        raise TypeError(f"while_loop needs functions as cond and body, but got {cond!r} and {body!r}")
    if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
        raise TypeError(f"while_loop needs a list or tuple of loop_vars, not empty, but got {loop_vars!r}")
    with name_scope(name, "while", nest.flatten(loop_vars)):

        def step(arguments: Any, rows: Any, count: Tensor) -> _Iteration:
            condition = convert_to_tensor(cond(*arguments))
            if maximum_iterations is not None:
                condition &= count < cast(maximum_iterations, dtypes.int32)
            return _Iteration(body(*arguments), (), condition)

        finals, _ = _repeat(step, (), loop_vars, back_prop, shape_invariants)
        return finals[0] if len(nest.flatten(finals)) == 1 and not return_same_structure else finals


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked. Either may be a structure of tensors."""
    declared = dtype if fn_output_signature is None else fn_output_signature

    def step(state: Any, row: Any) -> tuple[Any, Any]:
        result = fn(row)
        if declared is None:
            return state, result
        leaves, wanted = nest.flatten(result), nest.flatten(declared)
        if len(leaves) != len(wanted):
            raise ValueError(f"map_fn needs one dtype for each of the {len(leaves)} results, but got {declared!r}")
        return state, nest.pack_sequence_as(declared, map(convert_to_tensor, leaves, wanted))

    with name_scope(name, "map", nest.flatten(elems)):
        return walk(step, _sequences(elems), (), back_prop)[1]


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each state that `fn(state, row)` leads to, stacked. Without `initializer` the first row is the first state."""

    def with_first(stack: Tensor, sequence: Tensor) -> Tensor:
        whole = concat([stack, sequence[-1:]] if reverse else [sequence[:1], stack], 0)
        return ensure_shape(whole, sequence.shape)

    with name_scope(name, "scan", nest.flatten(elems)):
        elems = _sequences(elems)
        rows, first = _start(elems, initializer, reverse)
        _, states = walk(lambda state, row: (fn(state, row), _STATE), rows, first, back_prop, reverse)
        return nest.map_structure(with_first, states, elems) if initializer is None else states


class Fold(Protocol):
    def __call__(
        self,
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any: ...


def _fold(default_name: str, reverse: bool) -> Fold:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, default_name, nest.flatten(elems)):
            rows, first = _start(_sequences(elems), initializer, reverse)
            return walk(lambda state, row: (fn(state, row), ()), rows, first, back_prop, reverse)[0]

    order = "last to first" if reverse else "first to last"
    return named(fold, default_name, f"The last state that `fn(state, row)` leads to, over the rows from {order}.")


foldl, foldr = _fold("foldl", reverse=False), _fold("foldr", reverse=True)

_STATE = object()  # what a step returns in order to emit its new state


def walk(
    step: Callable[[Any, Any], tuple[Any, Any]], elems: Any, state: Any, back_prop: bool, reverse: bool = False
) -> tuple[Any, Any]:
    """The last state and the stacked emissions, where `step(state, row)` gives the next state and what to emit."""
    return _repeat(lambda state, row, count: _Iteration(*step(state, row)), elems, state, back_prop, reverse=reverse)


class _Iteration(NamedTuple):
    state: Any
    emitted: Any
    condition: Tensor | None = None  # for there to be this iteration at all


def _repeat(
    step: Callable[[Any, Any, Tensor], _Iteration],
    elems: Any,
    state: Any,
    back_prop: bool,
    shape_invariants: Any = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Any loop that a script writes. `step` takes the state, a row of `elems`, and the number of the iteration."""
    sequences, firsts = nest.flatten(elems), [as_value(x) for x in nest.flatten(state)]
    with _counted_body(get_default_graph()) as (boundary, counter):
        variables = list(map(loop_variable, firsts, _shapes(shape_invariants, len(firsts))))
        rows = [parameter(TensorType(x.dtype, x.type.shape and x.type.shape[1:])) for x in sequences]
        inside = nest.pack_sequence_as(state, [variable.inside for variable in variables])
        returned, emitted, condition = step(inside, nest.pack_sequence_as(elems, rows), counter.parameter)
        leaves = nest.flatten(returned)
        if len(leaves) != len(firsts):
            raise ValueError(f"A loop's body must return as many values as it takes ({len(firsts)}), not {len(leaves)}")
        for variable, leaf in zip(variables, leaves):
            variable.close(leaf)
        if emitted is _STATE:
            emitted = nest.pack_sequence_as(state, [variable.successor for variable in variables])
        emits = [convert_to_tensor(x) for x in nest.flatten(emitted)]
        needs = [*emits, *(x for variable in variables for x in variable.needs())]
        used = Subgraph.enclosing(needs if condition is None else [*needs, condition], boundary).used()
        for variable in variables:
            variable.settle(used)
        carries = [*(carry for variable in variables for carry in variable.carries), counter]
        writes = [x for variable in variables for x in variable.emits]
        loop = close_loop(
            boundary, carries, [*emits, *writes], sliced=rows, condition=condition, reverse=reverse, uneven=writes
        )
    outputs = run_loop(loop, carries, sequences).outputs
    # Each output goes through an op of its own, so that waiting for one runs only its part of the loop.
    deliver = functools.partial(identity if back_prop else stop_gradient, name="Exit")
    finals = map(deliver, outputs)
    stacks = map(deliver, outputs[len(carries) :])
    written = map(deliver, outputs[len(carries) + len(emits) :])
    lasts = [variable.last(finals, written) for variable in variables]
    return nest.pack_sequence_as(state, lasts), nest.pack_sequence_as(emitted, [next(stacks) for _ in emits])


def _sequences(elems: Any) -> Any:
    sequences = nest.map_structure(convert_to_tensor, elems)
    if not nest.flatten(sequences) or any(x.type.shape == () for x in nest.flatten(sequences)):
        raise ValueError(f"elems must be tensors of rank 1 or more, and a list is a structure of them; got {elems!r}")
    return sequences


def _start(elems: Any, initializer: Any, reverse: bool) -> tuple[Any, Any]:
    """The rows to walk, and the first state."""
    if initializer is not None:
        return elems, initializer
    rest, first = (slice(-1), -1) if reverse else (slice(1, None), 0)
    return nest.map_structure(lambda x: x[rest], elems), nest.map_structure(lambda x: x[first], elems)


@contextlib.contextmanager
def _counted_body(graph: Graph) -> Iterator[tuple[Boundary, Carry]]:
    zero = constant(0)
    with enclosure(graph) as boundary:
        count = parameter(zero.type)
        with building.scoped(graph, loop_counters=(*building.scopes(graph).loop_counters, count)):
            yield boundary, Carry(zero, count, count + 1)


def _shapes(invariants: Any, count: int) -> Sequence[TensorShape | None]:
    if invariants is None:
        return [None] * count
    shapes = [TensorShape(invariant) for invariant in nest.flatten(invariants)]
    if len(shapes) != count:
        raise ValueError(f"shape_invariants needs a TensorShape for each of the {count} loop_vars")
    return shapes
