"""Running a recurrent cell along sequences: unrolled into the graph, or as one loop.

With `sequence_length`, an example's outputs are zero past its end, and its final state is the one at its end.
"""

from collections.abc import Sequence
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...ops.arrays import creation
from ...ops.arrays.joining import concat, stack, unstack
from ...ops.arrays.sequences import reverse_sequence
from ...ops.arrays.shaping import expand_dims, reshape, shape, transpose
from ...ops.control.loops import walk
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import cast
from ...ops.math.logic import select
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
        inputs = _by_time(inputs, time_major)
        sizes = shape(nest.flatten(inputs)[0])
        first, lengths = _first_state(cell, initial_state, sizes[1], dtype), _lengths(sequence_length)
        if lengths is None:
            final, outputs = walk(lambda state, row: _step(cell, row, state, None), inputs, first, back_prop=True)
        else:
            rows = inputs, expand_dims(creation.range(sizes[0]), 1) < lengths
            final, outputs = walk(lambda state, row: _step(cell, row[0], state, row[1]), rows, first, back_prop=True)
        return _by_time(outputs, time_major), final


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
        columns = [unstack(_reversed(stack(column), sequence_length)) for column in zip(*map(nest.flatten, steps))]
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
        return nest.map_structure(lambda x: _reversed(x, sequence_length), sequences)

    with variable_scope(scope or "bidirectional_rnn", values=nest.flatten(inputs)):
        inputs = _by_time(inputs, time_major)
        forward, state_fw = run(cell_fw, inputs, initial_state_fw, "fw")
        backward, state_bw = run(cell_bw, reversed_all(inputs), initial_state_bw, "bw")
        return _by_time((forward, reversed_all(backward)), time_major), (state_fw, state_bw)


def _require_steps(inputs: Any) -> None:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"inputs must be a list with one entry for each step, but got {inputs!r}; see tf.unstack")
    if not inputs:
        raise ValueError("inputs must have at least one step")


def _first_state(cell: RNNCell, initial_state: Any, batch_size: Tensor, dtype: Any) -> Any:
    if not callable(cell) or not hasattr(cell, "state_size"):
        raise TypeError(f"cell must be an RNNCell, but got {cell!r}")
    if initial_state is not None:
        return nest.map_structure(convert_to_tensor, initial_state)
    if dtype is None:
        raise ValueError("Give either an initial_state or a dtype for a state of zeros")
    return cell.zero_state(batch_size, dtype)


def _lengths(sequence_length: TensorLike) -> Tensor | None:
    return None if sequence_length is None else ensure_shape(cast(sequence_length, dtypes.int32), [None])


def _step(cell: RNNCell, inputs: Any, state: Any, is_running: Tensor | None) -> tuple[Any, Any]:
    """The next state, and the output."""
    output, successor = cell(inputs, state)
    if is_running is None:
        return successor, output

    def unless_ended(new: Tensor, otherwise: TensorLike) -> Tensor:
        return select(reshape(is_running, [shape(is_running)[0], *[1] * (len(new.shape) - 1)]), new, otherwise)

    leaves = map(unless_ended, nest.flatten(successor), nest.flatten(state))
    return nest.pack_sequence_as(successor, leaves), nest.map_structure(lambda x: unless_ended(x, 0), output)


def _by_time(sequences: Any, time_major: bool) -> Any:
    """With the axes of the batch and of time exchanged, unless time is first already."""

    def exchanged(x: TensorLike) -> Tensor:
        x = convert_to_tensor(x)
        if (x.type.rank or 0) < 2:
            raise ValueError(f"A sequence needs axes for the batch and for time, but {x.name!r} has shape {x.shape}")
        return x if time_major else transpose(x, [1, 0, *range(2, len(x.shape))])

    return nest.map_structure(exchanged, sequences)


def _reversed(x: Tensor, sequence_length: TensorLike) -> Tensor:
    """`x`, of shape [time, batch, ...], with each example reversed up to its own length."""
    if (lengths := _lengths(sequence_length)) is None:
        return x[::-1]
    return reverse_sequence(x, lengths, seq_axis=0, batch_axis=1)
