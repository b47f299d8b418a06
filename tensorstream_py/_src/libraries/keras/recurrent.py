"""Layers that work along sequences."""

import copy
from typing import Any, ClassVar

import numpy as np

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape
from ...networks.nn.recurrence import by_time, unless_ended
from ...networks.nn.rnn_cell.base import zeros_for
from ...ops.arrays.creation import zeros_like
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import reshape, shape
from ...ops.control.loops import walk
from ...ops.math.elementwise import cast
from . import cells, settings
from .layer import SHARED_ARGUMENTS, Layer


class _TakesStates(Layer):
    """Its first states may also follow the sequences in a list of inputs."""

    def __call__(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        if isinstance(inputs, (list, tuple)) and initial_state is None:
            inputs, initial_state = inputs[0], list(inputs[1:]) or None
        return super().__call__(inputs, initial_state=initial_state, **kwargs)


class RNN(_TakesStates):
    """Run a cell, or a stack of them, along sequences, as one loop. A masked step repeats the last output.

    It gives the last output or, with `return_sequences`, all of them; with `return_state` the final states follow.
    A `stateful` layer starts from where its `updates` were last run.
    """

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,  # it has no effect
        time_major: bool = False,
        zero_output_for_mask: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell: Any = cells.StackedRNNCells(cell) if isinstance(cell, (list, tuple)) else cell
        self.return_sequences, self.return_state, self.go_backwards = return_sequences, return_state, go_backwards
        self.stateful, self.time_major, self.zero_output_for_mask = stateful, time_major, zero_output_for_mask
        self.states: list[Any] = []

    def build(self, input_shape: Any) -> None:
        sizes = TensorShape(input_shape).with_rank_at_least(3).as_list()
        del sizes[0 if self.time_major else 1]
        cells.build_within(self.cell, sizes, self.dtype)
        if self.stateful:
            if sizes[0] is None:
                raise ValueError(f"The stateful layer {self.name!r} needs to know its batch size; give batch_size")
            shapes = [[sizes[0], *TensorShape(size).as_list()] for size in nest.flatten(self.cell.state_size)]
            self.states = [self.add_weight("state", each, initializer="zeros", trainable=False) for each in shapes]
        self.built = True

    def _kept(self, kind: type) -> list[Any]:
        return [x for x in super()._kept(kind) if x not in self.states]  # states are not weights

    def reset_states(self, states: Any = None) -> None:
        """Set the states of a stateful layer, by default to zeros, in `backend.get_session()`."""
        values = [np.zeros(state.shape.as_list()) for state in self.states] if states is None else nest.flatten(states)
        for state, value in zip(self.states, values, strict=True):
            state.load(value, settings.get_session())

    def get_initial_state(self, inputs: Tensor) -> list[Tensor]:
        """The states to start from if none are given."""
        batch_size = shape(inputs)[1 if self.time_major else 0]
        if hasattr(self.cell, "get_initial_state"):
            return nest.flatten(self.cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=inputs.dtype))
        return nest.flatten(zeros_for(self.cell.state_size, batch_size, inputs.dtype))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask if self.return_sequences else None

    def call(self, inputs: Tensor, mask: Any = None, training: TensorLike = None, initial_state: Any = None) -> Any:
        first = (
            (self.states or self.get_initial_state(inputs)) if initial_state is None else nest.flatten(initial_state)
        )
        if len(first) != (count := len(nest.flatten(self.cell.state_size))):
            raise ValueError(f"Layer {self.name!r} has {count} states, but got {len(first)} in initial_state")
        rows = [by_time(x, self.time_major) for x in ([inputs] if mask is None else [inputs, cast(mask, dtypes.bool)])]
        rows = [x[::-1] for x in rows] if self.go_backwards else rows
        is_standard = isinstance(self.cell, cells._StandardCell)
        if is_standard:
            self.cell._begin_sequence(rows[0][0], first[0], training)
        (final, _), outputs = walk(self._step, rows, (first, self._first_output(rows)), back_prop=True)
        if is_standard:
            self.cell._end_sequence()
        self.add_update([state.assign(value) for state, value in zip(self.states, final)])
        outputs = by_time(outputs, self.time_major) if self.return_sequences else outputs[-1]
        return [outputs, *final] if self.return_state else outputs

    def _first_output(self, rows: list[Tensor]) -> list[Tensor]:
        """The last output is carried along only if a masked step may have to repeat it."""
        if len(rows) == 1 or self.zero_output_for_mask:
            return []
        size = getattr(self.cell, "output_size", None) or nest.flatten(self.cell.state_size)[0]
        return [zeros_for(size, shape(rows[0])[1], rows[0].dtype)]

    def _step(self, carried: tuple[list[Tensor], list[Tensor]], row: list[Tensor]) -> tuple[Any, Tensor]:
        states, last = carried
        output, successors = cells.step(self.cell, row[0], nest.pack_sequence_as(self.cell.state_size, states))
        successors = nest.flatten(successors)
        if len(row) > 1:
            output = unless_ended(row[1], output, last[0] if last else zeros_like(output))
            successors = [unless_ended(row[1], new, old) for new, old in zip(successors, states)]
        return (successors, [output] if last else []), output


class _Standard(RNN):
    """It takes the arguments of its cell along with its own."""

    _cell_kind: ClassVar[type]
    _OWN = ("return_sequences", "return_state", "go_backwards", "stateful", "unroll", "time_major")

    def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:
        names = (*self._OWN, *SHARED_ARGUMENTS, "zero_output_for_mask", "activity_regularizer")
        own = {name: kwargs.pop(name) for name in names if name in kwargs}
        super().__init__(self._cell_kind(units, *args, trainable=own.get("trainable", True), **kwargs), **own)
        self.units = self.cell.units


class SimpleRNN(_Standard):
    """An `RNN` of a `SimpleRNNCell`, with the arguments of both."""

    _cell_kind = cells.SimpleRNNCell


class GRU(_Standard):
    """An `RNN` of a `GRUCell`, with the arguments of both."""

    _cell_kind = cells.GRUCell


class LSTM(_Standard):
    """An `RNN` of an `LSTMCell`, with the arguments of both."""

    _cell_kind = cells.LSTMCell


_MERGES = {
    "concat": lambda a, b: concat([a, b], -1),
    "sum": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "ave": lambda a, b: (a + b) / 2,
    None: lambda a, b: [a, b],
}


class Bidirectional(_TakesStates):
    """Run one copy of a recurrent layer forwards and another backwards, and merge their outputs."""

    def __init__(self, layer: RNN, merge_mode: str | None = "concat", backward_layer: RNN | None = None, **kwargs: Any):
        if merge_mode not in _MERGES:
            raise ValueError(f"merge_mode must be one of {list(_MERGES)}, but got {merge_mode!r}")
        if not isinstance(layer, RNN) or layer.built:
            raise ValueError(f"Bidirectional needs a recurrent layer that has not been used, but got {layer!r}")
        super().__init__(**kwargs)
        self._batch_input_shape = self._batch_input_shape or layer._batch_input_shape
        self.forward_layer, self.backward_layer = copy.deepcopy(layer), backward_layer or copy.deepcopy(layer)
        if backward_layer is None:
            self.backward_layer.go_backwards = not layer.go_backwards
        for direction, each in [("forward", self.forward_layer), ("backward", self.backward_layer)]:
            each.name, each.zero_output_for_mask = f"{direction}_{each.name}", each.return_sequences
        self.merge_mode = merge_mode

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return [self.forward_layer.compute_mask(inputs, mask)] * (1 if self.merge_mode else 2)

    def call(self, inputs: Tensor, mask: Any = None, initial_state: Any = None) -> Any:
        half = len(initial_state or ()) // 2
        firsts = (initial_state[:half], initial_state[half:]) if initial_state else (None, None)
        forward, *forward_states = nest.flatten(self.forward_layer(inputs, firsts[0], mask=mask))
        backward, *backward_states = nest.flatten(self.backward_layer(inputs, firsts[1], mask=mask))
        if self.backward_layer.return_sequences:
            backward = backward[::-1] if self.backward_layer.time_major else backward[:, ::-1]
        merged = _MERGES[self.merge_mode](forward, backward)
        return [*nest.flatten(merged), *forward_states, *backward_states] if forward_states else merged


class TimeDistributed(Layer):
    """Apply a layer to every step of a sequence."""

    supports_masking = True

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any) -> None:
        cells.build_within(self.layer, [None, *TensorShape(input_shape).as_list()[2:]], self.dtype)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        sizes = [shape(inputs)[axis] for axis in range(len(inputs.shape))]
        outputs = self.layer(reshape(inputs, [sizes[0] * sizes[1], *sizes[2:]]))
        return reshape(outputs, [*sizes[:2], *(shape(outputs)[axis] for axis in range(1, len(outputs.shape)))])
