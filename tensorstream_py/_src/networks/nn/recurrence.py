"""Running a recurrent cell along sequences: unrolled into the graph, or as one loop.

With `sequence_length`, an example's outputs are zero past its end, and its final state is the one at its end. A loop
stops at the longest sequence.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, constant, convert_to_tensor
from ...graph.composites import Composite, as_value
from ...ops.arrays import creation
from ...ops.arrays.joining import concat, stack, unstack
from ...ops.arrays.sequences import reverse_sequence
from ...ops.arrays.shaping import expand_dims, reshape, shape, size, transpose
from ...ops.arrays.slice_and_pad import slice_or_zeros
from ...ops.control.loops import walk, while_loop
from ...ops.control.tensor_arrays import TensorArray
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import cast, maximum, minimum
from ...ops.math.logic import is_finite, select
from ...ops.math.reductions import reduce_all, reduce_max
from ..sharing.scopes import variable_scope
from .rnn_cell.base import RNNCell


def static_rnn(
    cell: RNNCell,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """The output for each of a list of inputs, and the final state."""
    _require_steps(inputs)
    with variable_scope(scope or "rnn", values=nest.flatten(inputs)) as opened:
        batch_size = shape(nest.flatten(inputs)[0])[0]
        state, lengths = _first_state(cell, initial_state, batch_size, dtype), _lengths(sequence_length)
        outputs = []
        for time, step_inputs in enumerate(inputs):
            state, output = _step(cell, step_inputs, state, None if lengths is None else time < lengths)
            outputs.append(output)
            opened.reuse_variables()
        return outputs, state


def dynamic_rnn(
    cell: RNNCell,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The outputs and the final state, for inputs of shape [batch, time, ...], or the reverse if `time_major`."""
    with variable_scope(scope or "rnn", values=nest.flatten(inputs)):
        inputs = by_time(inputs, time_major)
        sizes = shape(nest.flatten(inputs)[0])
        first, lengths = _first_state(cell, initial_state, sizes[1], dtype), _lengths(sequence_length)
        if lengths is None:
            final, outputs = walk(lambda state, row: _step(cell, row, state, None), inputs, first, back_prop=True)
            return by_time(outputs, time_major), final
        steps = minimum(maximum(reduce_max(lengths), 1), sizes[0])  # even one step shows the shapes of the outputs
        rows = nest.map_structure(lambda x: x[:steps], inputs), expand_dims(creation.range(steps), 1) < lengths
        final, outputs = walk(lambda state, row: _step(cell, row[0], state, row[1]), rows, first, back_prop=True)
        return by_time(nest.map_structure(lambda x: _lengthened(x, sizes[0]), outputs), time_major), final


def raw_rnn(
    cell: RNNCell,
    loop_fn: Callable[[Tensor, Any, Any, Any], Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Run `cell` until every example is finished. Gives `TensorArray`s of what was emitted, and both final states.

    `loop_fn(time, output, state, loop_state)` returns which examples are finished, the next input, the next state,
    what to emit, and the next loop state. It is first called with None for all but the time, and may then give the
    shape and dtype of one example's emission in its place, if those are not the cell's.
    """
    with variable_scope(scope or "rnn"):
        start = constant(0)
        finished, inputs, state, example, loop_state = loop_fn(start, None, None, None)
        state = _first_state(cell, state, start, None)
        if example is None:
            dtype = nest.flatten(state)[0].dtype
            example = nest.map_structure(lambda size: creation.zeros(TensorShape(size), dtype), cell.output_size)
        arrays = nest.map_structure(lambda x: TensorArray(x.dtype, 0, dynamic_size=True), example)

        def body(time: Tensor, finished: Tensor, inputs: Any, state: Any, arrays: Any, carried: Any) -> Any:
            told = None if loop_state is None else carried
            ends, inputs, successor, emitted, told = loop_fn(time + 1, *cell(inputs, state), told)
            successor, emitted = _masked_step(~finished, successor, state, emitted)
            arrays = nest.map_structure(lambda array, x: array.write(time, x), arrays, emitted)
            return time + 1, finished | ends, inputs, successor, arrays, carried if told is None else told

        first = [start, finished, inputs, state, arrays, start if loop_state is None else loop_state]
        *_, state, arrays, carried = while_loop(lambda time, finished, *_: ~reduce_all(finished), body, first)
        return arrays, state, None if loop_state is None else carried


def static_bidirectional_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """The outputs of both directions side by side, then the final state of each."""
    _require_steps(inputs)

    def reversed_steps(steps: Sequence[Any]) -> list[Any]:
        if sequence_length is None:
            return list(reversed(steps))
        columns = [
            unstack(reversed_in_time(stack(column), sequence_length)) for column in zip(*map(nest.flatten, steps))
        ]
        return [nest.pack_sequence_as(steps[0], leaves) for leaves in zip(*columns)]

    with variable_scope(scope or "bidirectional_rnn", values=nest.flatten(inputs)):
        forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, "fw")
        backward, state_bw = static_rnn(cell_bw, reversed_steps(inputs), initial_state_bw, dtype, sequence_length, "bw")
        return nest.map_structure(lambda *pair: concat(pair, 1), forward, reversed_steps(backward)), state_fw, state_bw


def bidirectional_dynamic_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """The outputs of each direction, and the final state of each."""

    def run(cell: RNNCell, sequences: Any, state: Any, direction: str) -> tuple[Any, Any]:
        return dynamic_rnn(cell, sequences, sequence_length, state, dtype, time_major=True, scope=direction)

    def reversed_all(sequences: Any) -> Any:
        return nest.map_structure(lambda x: reversed_in_time(x, sequence_length), sequences)

    with variable_scope(scope or "bidirectional_rnn", values=nest.flatten(inputs)):
        inputs = by_time(inputs, time_major)
        forward, state_fw = run(cell_fw, inputs, initial_state_fw, "fw")
        backward, state_bw = run(cell_bw, reversed_all(inputs), initial_state_bw, "bw")
        return by_time((forward, reversed_all(backward)), time_major), (state_fw, state_bw)


def _require_steps(inputs: Any) -> None:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"inputs must be a list with one entry for each step, but got {inputs!r}; see tf.unstack")
    if not inputs:
        raise ValueError("inputs must have at least one step")


def _first_state(cell: RNNCell, initial_state: Any, batch_size: Tensor, dtype: Any) -> Any:
    if not callable(cell) or not hasattr(cell, "state_size"):
        raise TypeError(f"cell must be an RNNCell, but got {cell!r}")
    if initial_state is not None:
        return nest.map_structure(as_value, initial_state)
    if dtype is None:
        raise ValueError("Give either an initial_state or a dtype for a state of zeros")
    return cell.zero_state(batch_size, dtype)


def _lengths(sequence_length: TensorLike) -> Tensor | None:
    return None if sequence_length is None else ensure_shape(cast(sequence_length, dtypes.int32), [None])


def _step(cell: RNNCell, inputs: Any, state: Any, is_running: Tensor | None) -> tuple[Any, Any]:
    """The next state, and the output."""
    if is_running is None:
        output, successor = cell(inputs, state)
        return successor, output

    def harmless(x: TensorLike) -> Tensor:
        """Padding that is infinite or NaN would reach the weights' gradients, as its product with zero."""
        x = convert_to_tensor(x)
        return select(_by_example(is_running, x) | is_finite(x), x, 0) if x.dtype.is_floating and x.shape else x

    output, successor = cell(nest.map_structure(harmless, inputs), state)
    return _masked_step(is_running, successor, state, output)


def _masked_step(is_running: Tensor, successor: Any, state: Any, output: Any) -> tuple[Any, Any]:
    """The next state and the output, where an example that has ended keeps its state and gives zeros."""
    either = functools.partial(unless_ended, is_running)
    leaves = map(either, nest.flatten(successor), nest.flatten(state))
    return nest.pack_sequence_as(successor, leaves), nest.map_structure(lambda x: either(x, 0), output)


def unless_ended(is_running: Tensor, new: Any, otherwise: TensorLike) -> Any:
    if isinstance(new, Composite) or convert_to_tensor(new).type.rank == 0:  # it is not one for each example
        return new
    return select(_by_example(is_running, new), new, otherwise)


def _by_example(flags: Tensor, like: Tensor) -> Tensor:
    return reshape(flags, [size(flags), *[1] * (len(like.shape) - 1)])


def _lengthened(outputs: Tensor, steps: Tensor) -> Tensor:
    """`outputs`, followed by zeros up to so many `steps`."""
    sizes = concat([[steps], shape(outputs)[1:]], 0)
    return slice_or_zeros(outputs, creation.zeros_like(sizes), sizes)


def by_time(sequences: Any, time_major: bool) -> Any:
    """With the axes of the batch and of time exchanged, unless time is first already."""

    def exchanged(x: TensorLike) -> Tensor:
        x = convert_to_tensor(x)
        if (x.type.rank or 0) < 2:
            raise ValueError(f"A sequence needs axes for the batch and for time, but {x.name!r} has shape {x.shape}")
        return x if time_major else transpose(x, [1, 0, *range(2, len(x.shape))])

    return nest.map_structure(exchanged, sequences)


def reversed_in_time(x: Tensor, sequence_length: TensorLike) -> Tensor:
    """`x`, of shape [time, batch, ...], with each example reversed up to its own length."""
    if (lengths := _lengths(sequence_length)) is None:
        return x[::-1]
    return reverse_sequence(x, lengths, seq_axis=0, batch_axis=1)
