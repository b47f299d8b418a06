"""The wrappers of `contrib.rnn`, and stacks of bidirectional layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...base import nest
from ...graph import Tensor, TensorLike, get_default_graph
from ...networks import initializers
from ...networks.nn.activations import xw_plus_b
from ...networks.nn.embeddings import embedding_lookup
from ...networks.nn.recurrence import bidirectional_dynamic_rnn, static_bidirectional_rnn
from ...networks.nn.rnn_cell.base import RNNCell
from ...networks.nn.rnn_cell.wrappers import Wrapper
from ...networks.sharing.scopes import get_variable_scope, variable_scope
from ...networks.sharing.store import get_variable
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import reshape
from ...ops.math.elementwise import sigmoid


def linear(inputs: Sequence[Tensor], size: int) -> Tensor:
    """An affine map of the inputs side by side, by the variables "kernel" and "bias" of the current scope."""
    x = concat(list(inputs), 1)
    kernel = get_variable("kernel", [x.shape[1], size], x.dtype)
    return xw_plus_b(x, kernel, get_variable("bias", [size], x.dtype, initializers.zeros))


class DeviceWrapper(Wrapper):
    """Builds a cell under `tf.device`, which is recorded and places nothing."""

    def __init__(self, cell: RNNCell, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        with get_default_graph().device(self._device):
            return self._step(inputs, state, scope)


class HighwayWrapper(Wrapper):
    """A gate that is computed from the inputs mixes them into the outputs (Srivastava et al., 2015)."""

    def __init__(self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell)
        self._is_coupled, self._carry_bias = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        def gate(name: str, bias: float) -> Tensor:
            size = inputs.shape[-1]
            kernel = get_variable(f"{name}_w", [size, size], inputs.dtype)
            return sigmoid(
                xw_plus_b(inputs, kernel, get_variable(f"{name}_b", [size], inputs.dtype, initializers.constant(bias)))
            )

        outputs, state = self._step(inputs, state, scope)
        carry = gate("carry", self._carry_bias)
        return inputs * carry + outputs * (
            1 - carry if self._is_coupled else gate("transform", -self._carry_bias)
        ), state


class _Scoped(Wrapper):
    """A wrapper with weights, which has a scope of its own as any other cell does."""

    def __init__(self, cell: RNNCell, activation: Callable[[Tensor], Tensor] | None, reuse: Any) -> None:
        super().__init__(cell)
        self.weights, self._reuse, self._activation = list(self.weights), reuse, activation or (lambda x: x)


class OutputProjectionWrapper(_Scoped):
    """Applies a dense layer to the cell's outputs."""

    def __init__(self, cell: RNNCell, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, activation, reuse)
        self._output_size = output_size

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        outputs, state = self.wrapped_cell(inputs, state)
        return self._activation(linear([outputs], self._output_size)), state


class InputProjectionWrapper(_Scoped):
    """Applies a dense layer to the cell's inputs."""

    def __init__(self, cell: RNNCell, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None):
        super().__init__(cell, activation, reuse)
        self._num_proj = num_proj

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        return self.wrapped_cell(self._activation(linear([inputs], self._num_proj)), state)


class EmbeddingWrapper(_Scoped):
    """Takes ids, and gives the cell a learned vector for each."""

    def __init__(
        self, cell: RNNCell, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, None, reuse)
        self._sizes, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        of_unit_variance = initializers.random_uniform(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or get_variable_scope().initializer or of_unit_variance
        embedding = get_variable("embedding", self._sizes, nest.flatten(state)[0].dtype, initializer)
        return self.wrapped_cell(embedding_lookup(embedding, reshape(inputs, [-1])), state)


def _stacked(layer: Callable[..., Any], x: Any, cells: Sequence[Any], states: Sequence[Any], scope: Any) -> Any:
    finals = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        firsts = [each or [None] * len(cells[0]) for each in states]
        for number, arguments in enumerate(zip(*cells, *firsts, strict=True)):
            with variable_scope(f"cell_{number}"):
                x, *final = layer(x, *arguments)
            finals.append(final)
    return x, *zip(*finals)


def stack_bidirectional_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Sequence[Any],
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """Layers of `static_bidirectional_rnn`, each on both outputs of the last. Each direction's final states follow."""

    def layer(x: Any, forward: RNNCell, backward: RNNCell, first_fw: Any, first_bw: Any) -> Any:
        return static_bidirectional_rnn(forward, backward, x, first_fw, first_bw, dtype, sequence_length)

    return _stacked(layer, inputs, (cells_fw, cells_bw), (initial_states_fw, initial_states_bw), scope)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: TensorLike,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Tensor, Any, Any]:
    """Layers of `bidirectional_dynamic_rnn`, each on both outputs of the last. Each direction's final states follow."""

    def layer(x: Any, forward: RNNCell, backward: RNNCell, first_fw: Any, first_bw: Any) -> Any:
        outputs, finals = bidirectional_dynamic_rnn(
            forward, backward, x, sequence_length, first_fw, first_bw, dtype, time_major=time_major
        )
        return concat(list(outputs), 2), *finals

    return _stacked(layer, inputs, (cells_fw, cells_bw), (initial_states_fw, initial_states_bw), scope)
