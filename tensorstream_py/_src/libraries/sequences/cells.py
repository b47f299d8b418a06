"""The cells of `contrib.rnn`. Their variables have TensorFlow's names and layouts, so its checkpoints fit."""

from collections.abc import Callable
from typing import Any

from ...graph import Tensor, TensorLike
from ...networks import initializers
from ...networks.contrib_layers.normalization import layer_norm
from ...networks.nn.activations import dropout, relu
from ...networks.nn.recurrence import dynamic_rnn, reversed_in_time
from ...networks.nn.rnn_cell.base import LSTMStateTuple, RNNCell
from ...networks.nn.rnn_cell.cells import GRUCell, LSTMCell
from ...networks.nn.rnn_cell.wrappers import Wrapper
from ...networks.sharing.scopes import get_variable_scope, variable_scope
from ...networks.sharing.store import get_variable
from ...ops.arrays.joining import concat, split, stack, unstack
from ...ops.math.elementwise import sigmoid, tanh
from .wrappers import linear


class LSTMBlockCell(LSTMCell):
    """An `LSTMCell`, which here is as fused as any other."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        cell_clip = None if cell_clip is None or cell_clip < 0 else cell_clip
        super().__init__(
            num_units, use_peephole, cell_clip, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype
        )


class GRUBlockCellV2(GRUCell):
    """A `GRUCell`, which here is as fused as any other."""

    def __init__(self, num_units: int, reuse: Any = None, name: str = "gru_cell") -> None:
        super().__init__(num_units, reuse=reuse, name=name)


class LSTMBlockFusedCell(LSTMBlockCell):
    """An LSTM that is called once, with whole sequences of shape [time, batch, depth]."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(num_units, forget_bias, cell_clip, use_peephole, dtype, reuse, name)
        self.num_units = num_units

    def __call__(  # type: ignore[override]
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: TensorLike = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        self._claim_scope(scope)
        x = stack(inputs) if isinstance(inputs, list) else inputs
        first = None if initial_state is None else LSTMStateTuple(*initial_state)
        outputs, state = dynamic_rnn(_Stepping(self), x, sequence_length, first, dtype or x.dtype, time_major=True)
        return unstack(outputs, len(inputs)) if isinstance(inputs, list) else outputs, state


class _Stepping(Wrapper):
    """A fused cell, a step at a time."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        return RNNCell.__call__(self.wrapped_cell, inputs, state)


class TimeReversedFusedRNN:
    """A fused cell that reads each sequence from its end."""

    def __init__(self, cell: Callable[..., Any]) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Tensor,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: TensorLike = None,
        scope: Any = None,
    ) -> tuple[Tensor, Any]:
        backwards = reversed_in_time(inputs, sequence_length)
        outputs, state = self._cell(backwards, initial_state, dtype, sequence_length, scope)
        return reversed_in_time(outputs, sequence_length), state


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM that normalizes each gate and its memory (Ba et al., 2016), with dropout on what enters the memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Callable[[Tensor], Tensor] = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: TensorLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size, self.output_size = LSTMStateTuple(num_units, num_units), num_units
        self._forget_bias, self._activation, self._normalizes = forget_bias, activation, layer_norm
        self._first_values = {"gamma": norm_gain, "beta": norm_shift}
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        if not self._normalizes:
            return x
        with variable_scope(scope):
            for name, value in self._first_values.items():
                get_variable(name, [self.output_size], x.dtype, initializers.constant(value))
        return layer_norm(x, reuse=True, scope=scope)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        memory, output = state
        x, width = concat([inputs, output], 1), 4 * self.output_size
        gates = x @ get_variable("kernel", [x.shape[1], width], x.dtype)
        gates = gates if self._normalizes else gates + get_variable("bias", [width], x.dtype)
        admit, candidate, keep, emit = map(
            self._normalized, split(gates, 4, 1), ("input", "transform", "forget", "output")
        )
        candidate = dropout(self._activation(candidate), self._keep_prob, seed=self._seed)
        memory = self._normalized(memory * sigmoid(keep + self._forget_bias) + sigmoid(admit) * candidate, "state")
        output = self._activation(memory) * sigmoid(emit)
        return output, LSTMStateTuple(memory, output)


class NASCell(RNNCell):
    """The cell that Zoph and Le's architecture search found (2017): a tree that joins eight gates in pairs."""

    def __init__(
        self, num_units: int, num_proj: int | None = None, use_bias: bool = False, reuse: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self._num_units, self._num_proj, self._use_bias = num_units, num_proj, use_bias
        self.output_size = num_proj or num_units
        self.state_size = LSTMStateTuple(num_units, self.output_size)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        (memory, output), width, dtype = state, 8 * self._num_units, inputs.dtype
        of_output = output @ get_variable("recurrent_kernel", [self.output_size, width], dtype)
        of_inputs = inputs @ get_variable("kernel", [inputs.shape[1], width], dtype)
        if self._use_bias:
            of_output += get_variable("bias", [width], dtype, initializers.zeros)
        pairs = enumerate(zip(split(of_inputs, 8, 1), split(of_output, 8, 1)))
        joined = [x * h if leaf == 3 else x + h for leaf, (x, h) in pairs]
        activations = [sigmoid, relu, sigmoid, relu, tanh, sigmoid, tanh, sigmoid]
        a, b, c, d, e, f, g, h = (activation(x) for activation, x in zip(activations, joined))
        memory = tanh(tanh(a * b) + memory) * tanh(c + d)
        output = tanh(memory * tanh(tanh(e * f) + sigmoid(g + h)))
        if self._num_proj:
            output @= get_variable("projection_weights", [self._num_units, self._num_proj], dtype)
        return output, LSTMStateTuple(memory, output)


class UGRNNCell(RNNCell):
    """A cell with a single gate, between its state and a candidate (Collins et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Callable[[Tensor], Tensor] = tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size = self.output_size = num_units
        self._initializer, self._forget_bias, self._activation = initializer, forget_bias, activation

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            gate, candidate = split(linear([inputs, state], 2 * self.output_size), 2, 1)
        keep = sigmoid(gate + self._forget_bias)
        output = keep * state + (1 - keep) * self._activation(candidate)
        return output, output
