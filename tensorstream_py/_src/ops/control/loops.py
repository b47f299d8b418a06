"""Loops as a script writes them: `while_loop`, and the functions that walk along a first axis."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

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
from ...graph.sizes import may_equal
from ...graph.subgraphs import Boundary, enclosure
from ..arrays.joining import concat
from ..core.basics import ensure_shape, identity, stop_gradient
from ..math.elementwise import cast
from .branches import as_result
from .loop_op import Carry, close_loop, parameter, run_loop, unrelated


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
        initial = [convert_to_tensor(x) for x in nest.flatten(loop_vars)]
        invariants = [x.shape for x in initial] if shape_invariants is None else _shapes(shape_invariants, initial)
        with _counted_body(get_default_graph()) as (boundary, counter):
            carried = [_carried(x, invariant) for x, invariant in zip(initial, invariants)]
            arguments = nest.pack_sequence_as(loop_vars, carried)
            condition = convert_to_tensor(cond(*arguments))
            if maximum_iterations is not None:
                condition &= counter.parameter < cast(maximum_iterations, dtypes.int32)
            carries = [*_carries(initial, carried, body(*arguments)), counter]
            loop = close_loop(boundary, carries, condition=condition)
        finals = _delivered(run_loop(loop, carries).outputs[: len(initial)], back_prop)
        packed = nest.pack_sequence_as(loop_vars, finals)
        return packed[0] if len(finals) == 1 and not return_same_structure else packed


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
    sequences, initial = nest.flatten(elems), [convert_to_tensor(x) for x in nest.flatten(state)]
    with _counted_body(get_default_graph()) as (boundary, counter):
        carried = [_carried(x, x.shape) for x in initial]
        rows = [parameter(TensorType(x.dtype, x.type.shape and x.type.shape[1:])) for x in sequences]
        successors, emitted = step(nest.pack_sequence_as(state, carried), nest.pack_sequence_as(elems, rows))
        carries = _carries(initial, carried, successors)
        if emitted is _STATE:
            emitted = nest.pack_sequence_as(state, [carry.successor for carry in carries])
        emits = [convert_to_tensor(x) for x in nest.flatten(emitted)]
        carries.append(counter)
        loop = close_loop(boundary, carries, emits, sliced=rows, reverse=reverse)
    outputs = run_loop(loop, carries, sequences).outputs
    finals, stacks = outputs[: len(initial)], outputs[len(carries) :][: len(emits)]
    return (
        nest.pack_sequence_as(state, _delivered(finals, back_prop)),
        nest.pack_sequence_as(emitted, _delivered(stacks, back_prop)),
    )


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


def _shapes(invariants: Any, initial: Sequence[Tensor]) -> list[TensorShape]:
    shapes = [TensorShape(invariant) for invariant in nest.flatten(invariants)]
    if len(shapes) != len(initial):
        raise ValueError(f"shape_invariants needs a TensorShape for each of the {len(initial)} loop_vars")
    return shapes


def _carried(initial: Tensor, invariant: TensorShape) -> Tensor:
    if not may_equal(initial.type.shape, building.static_shape(invariant)):
        raise ValueError(f"{initial.name!r} has shape {initial.shape}, which its invariant {invariant} does not allow")
    return parameter(TensorType(initial.dtype, unrelated(building.static_shape(invariant))))


def _carries(initial: Sequence[Tensor], carried: Sequence[Tensor], returned: Any) -> list[Carry]:
    leaves = nest.flatten(returned)
    if len(leaves) != len(carried):
        raise ValueError(f"A loop's body must return as many values as it takes ({len(carried)}), not {len(leaves)}")
    carries = []
    for first, x, leaf in zip(initial, carried, leaves):
        successor = as_result(leaf, x) if hasattr(leaf, "graph") else convert_to_tensor(leaf, x.dtype)
        if successor.dtype is not x.dtype:
            raise ValueError(f"{first.name!r} enters the loop as {x.dtype.name}, but becomes {successor.dtype.name}")
        if not may_equal(x.type.shape, successor.type.shape):
            raise ValueError(
                f"{first.name!r} enters the loop with shape {x.shape}, but has shape {successor.shape} after one "
                "iteration. To let it change, give while_loop a less specific shape in shape_invariants."
            )
        carries.append(Carry(_kept_to(first, x.shape), x, _kept_to(successor, x.shape)))
    return carries


def _kept_to(x: Tensor, invariant: TensorShape) -> Tensor:
    """`x`, with a check while running of whatever its static shape leaves open."""
    return x if x.type.is_static or invariant.ndims is None else ensure_shape(x, invariant)


def _delivered(outputs: Sequence[Tensor], back_prop: bool) -> list[Tensor]:
    """Each output through an op of its own, so that waiting for one runs only its part of the loop."""
    return [(identity if back_prop else stop_gradient)(output, name="Exit") for output in outputs]
