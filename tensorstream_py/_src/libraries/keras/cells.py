"""Keras' recurrent cells. Their weights have Keras' layout, which is not that of `tf.nn.rnn_cell`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ...base import nest
from ...graph import Tensor, TensorLike, TensorShape
from ...networks.layers._shared import by_phase, known_size
from ...networks.nn.activations import dropout
from ...networks.nn.rnn_cell.base import zeros_for
from ...ops.arrays.creation import ones, ones_like
from ...ops.arrays.joining import concat, split
from ...ops.arrays.shaping import shape
from .adapted import phase, resolve_names
from .layer import SHARED_ARGUMENTS, Layer


class AbstractRNNCell(Layer):
    """A subclass defines `state_size` and `output_size`, and `call(inputs, states)`, which returns both anew."""

    state_size: Any

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        """A state of zeros, in the structure of `state_size`."""
        return zeros_for(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Tensor | None = None, batch_size: TensorLike = None, dtype: Any = None) -> Any:
        """The `zero_state` for the batch size and dtype of `inputs`, or else for those given."""
        return self.zero_state(batch_size, dtype) if inputs is None else self.zero_state(shape(inputs)[0], inputs.dtype)


@dataclass(eq=False, repr=False)
class _Settings:
    units: int
    activation: Any = "tanh"
    recurrent_activation: Any = "hard_sigmoid"
    use_bias: bool = True
    kernel_initializer: Any = "glorot_uniform"
    recurrent_initializer: Any = "orthogonal"
    bias_initializer: Any = "zeros"
    unit_forget_bias: bool = True  # of an LSTM
    kernel_regularizer: Any = None
    recurrent_regularizer: Any = None
    bias_regularizer: Any = None
    kernel_constraint: Any = None
    recurrent_constraint: Any = None
    bias_constraint: Any = None
    dropout: float = 0.0
    recurrent_dropout: float = 0.0
    implementation: int = 1  # it has no effect
    reset_after: bool = False  # of a GRU


class _StandardCell(AbstractRNNCell, _Settings):
    gates: ClassVar[int]

    def __init__(self, units: int, activation: Any = "tanh", **kwargs: Any) -> None:
        super().__init__(**{name: kwargs.pop(name) for name in SHARED_ARGUMENTS if name in kwargs})
        _Settings.__init__(self, int(units), activation, **kwargs)
        resolve_names(self)
        self.state_size = self.output_size = self.units
        self._noise: dict[str, Tensor] = {}

    def build(self, input_shape: Any) -> None:
        depth, width = known_size(TensorShape(input_shape), -1, type(self).__name__), self.gates * self.units
        self.kernel = self._add("kernel", "kernel", [depth, width], self.kernel_initializer)
        self.recurrent_kernel = self._add(
            "recurrent", "recurrent_kernel", [self.units, width], self.recurrent_initializer
        )
        self.bias = self._add("bias", "bias", self._bias_shape(width), self._first_bias) if self.use_bias else None
        self.built = True

    def _add(self, role: str, name: str, sizes: list[int], initializer: Any) -> Tensor:
        regularizer, constraint = getattr(self, f"{role}_regularizer"), getattr(self, f"{role}_constraint")
        return self.add_weight(name, sizes, None, initializer, regularizer, True, constraint)

    def _bias_shape(self, width: int) -> list[int]:
        return [width]

    def _first_bias(self, shape: list[int], dtype: Any) -> Tensor:
        return self.bias_initializer(shape, dtype=dtype)

    def _begin_sequence(self, inputs: Tensor, output: Tensor, training: TensorLike) -> None:
        """Draw the dropout, which is the same at every step, for a step's inputs and the last output."""

        def noise(x: Tensor, rate: float) -> Tensor:
            return by_phase(phase(training), lambda: dropout(ones_like(x), rate=rate), lambda: ones_like(x))

        rates = {"input": (inputs, self.dropout), "output": (output, self.recurrent_dropout)}
        self._noise = {role: noise(x, rate) for role, (x, rate) in rates.items() if rate}

    def _end_sequence(self) -> None:
        self._noise = {}

    def _dropped(self, inputs: Tensor, output: Tensor, training: TensorLike) -> list[Tensor]:
        on_its_own = not self._noise
        if on_its_own:
            self._begin_sequence(inputs, output, training)
        given = {"input": inputs, "output": output}
        dropped = [x * self._noise[role] if role in self._noise else x for role, x in given.items()]
        if on_its_own:
            self._end_sequence()
        return dropped

    def _affine(self, inputs: Tensor, output: Tensor, training: TensorLike) -> Tensor:
        inputs, output = self._dropped(inputs, output, training)
        return _plus(inputs @ self.kernel, self.bias) + output @ self.recurrent_kernel


def _plus(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


class SimpleRNNCell(_StandardCell):
    """The output and the new state are both `activation(inputs @ kernel + state @ recurrent_kernel + bias)`."""

    gates = 1

    def call(self, inputs: Tensor, states: Any, training: TensorLike = None) -> tuple[Tensor, Any]:
        output = self.activation(self._affine(inputs, nest.flatten(states)[0], training))
        return output, nest.pack_sequence_as(states, [output])


class GRUCell(_StandardCell):
    """A gated recurrent unit. With `reset_after`, it resets the product of the state rather than the state itself."""

    gates = 3

    def _bias_shape(self, width: int) -> list[int]:
        return [2, width] if self.reset_after else [width]

    def call(self, inputs: Tensor, states: Any, training: TensorLike = None) -> tuple[Tensor, Any]:
        (state,), cut = nest.flatten(states), 2 * self.units
        inputs, seen = self._dropped(inputs, state, training)
        biases = (self.bias[0], self.bias[1]) if self.reset_after and self.bias is not None else (self.bias, None)
        of_inputs = _plus(inputs @ self.kernel, biases[0])
        of_state = _plus(
            seen @ (self.recurrent_kernel if self.reset_after else self.recurrent_kernel[:, :cut]), biases[1]
        )
        update, reset = split(self.recurrent_activation(of_inputs[:, :cut] + of_state[:, :cut]), 2, axis=1)
        recalled = reset * of_state[:, cut:] if self.reset_after else (reset * seen) @ self.recurrent_kernel[:, cut:]
        output = update * state + (1 - update) * self.activation(of_inputs[:, cut:] + recalled)
        return output, nest.pack_sequence_as(states, [output])


class LSTMCell(_StandardCell):
    """Long short-term memory. Its state is the last output, then the memory."""

    gates = 4

    def __init__(self, units: int, activation: Any = "tanh", recurrent_activation: Any = "hard_sigmoid", **kwargs: Any):
        super().__init__(units, activation, recurrent_activation=recurrent_activation, **kwargs)
        self.state_size = [self.units, self.units]

    def _first_bias(self, shape: list[int], dtype: Any) -> Tensor:
        bias, units = super()._first_bias(shape, dtype), self.units
        return concat([bias[:units], ones([units], dtype), bias[2 * units :]], 0) if self.unit_forget_bias else bias

    def call(self, inputs: Tensor, states: Any, training: TensorLike = None) -> tuple[Tensor, Any]:
        (output, memory), gate = states, self.recurrent_activation
        admit, keep, candidate, emit = split(self._affine(inputs, output, training), 4, axis=1)
        memory = gate(keep) * memory + gate(admit) * self.activation(candidate)
        output = gate(emit) * self.activation(memory)
        return output, [output, memory]


class StackedRNNCells(AbstractRNNCell):
    """A stack of cells, each of which feeds its output to the next."""

    def __init__(self, cells: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = list(cells)
        self.state_size, self.output_size = tuple(cell.state_size for cell in cells), cells[-1].output_size

    def build(self, input_shape: Any) -> None:
        for cell in self.cells:
            build_within(cell, input_shape, self.dtype)
            input_shape = TensorShape(input_shape)[:1].concatenate(cell.output_size)
        self.built = True

    def call(self, inputs: Tensor, states: Any) -> tuple[Tensor, Any]:
        successors = []
        for cell, state in zip(self.cells, nest.pack_sequence_as(self.state_size, nest.flatten(states))):
            inputs, successor = step(cell, inputs, state)
            successors += nest.flatten(successor)
        return inputs, nest.pack_sequence_as(self.state_size, successors)


def build_within(inner: Any, input_shape: Any, dtype: Any) -> None:
    """Make a layer's weights in the name scope of the one that holds it, which is where checkpoints have them."""
    if isinstance(inner, Layer) and not inner.built:
        inner.dtype = inner.dtype or dtype
        inner.build(TensorShape(input_shape))
        inner.built = True


def step(cell: Any, inputs: Any, state: Any) -> tuple[Any, Any]:
    """Call a cell of either family. One of Keras' takes even a single state in a list."""
    return cell(inputs, [state] if isinstance(cell, Layer) and not nest.is_nested(state) else state)
