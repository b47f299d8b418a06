"""The standard cells. Their variables have TensorFlow's names and layouts, so its checkpoints fit."""

from typing import Any

from ....graph import Tensor, TensorShape
from ....ops.arrays.joining import concat, split
from ....ops.math.elementwise import sigmoid, tanh
from ....ops.math.norms import clip_by_value
from ....ops.state.variables import Variable
from ... import initializers
from ..activations import as_activation, xw_plus_b
from .base import LSTMStateTuple, RNNCell


class _StandardCell(RNNCell):
    def __init__(self, num_units: int, activation: Any, reuse: Any, name: str | None, dtype: Any, **kwargs: Any):
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units, self._activation = int(num_units), as_activation(activation or tanh) or (lambda x: x)

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units

    def _add_affine(
        self, prefix: str, input_shape: Any, gates: int, kernel_initializer: Any = None, bias_initializer: Any = None
    ) -> tuple[Variable, Variable]:
        """The kernel and the bias that take an input, joined to the last output, to `gates` values for each unit."""
        depth = TensorShape(input_shape).with_rank(2).as_list()[1]
        if depth is None:
            raise ValueError(f"{type(self).__name__} needs inputs of known width, but got shape {input_shape}")
        width = gates * self._num_units
        kernel = self.add_weight(f"{prefix}kernel", [depth + self.output_size, width], initializer=kernel_initializer)
        return kernel, self.add_weight(f"{prefix}bias", [width], initializer=bias_initializer or initializers.zeros)


class BasicRNNCell(_StandardCell):
    """The output and the new state are both `activation([inputs, state] @ kernel + bias)`."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_affine("", input_shape, 1)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output = self._activation(xw_plus_b(concat([inputs, state], 1), self._kernel, self._bias))
        return output, output


class GRUCell(_StandardCell):
    """A gated recurrent unit. The biases of its gates start at one, so that at first it keeps its state."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        kernel, bias = self._kernel_initializer, self._bias_initializer
        self._gates = self._add_affine("gates/", input_shape, 2, kernel, bias or initializers.ones)
        self._candidate = self._add_affine("candidate/", input_shape, 1, kernel, bias)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        reset, update = split(sigmoid(xw_plus_b(concat([inputs, state], 1), *self._gates)), 2, axis=1)
        candidate = self._activation(xw_plus_b(concat([inputs, reset * state], 1), *self._candidate))
        output = update * state + (1 - update) * candidate
        return output, output


class LSTMCell(_StandardCell):
    """Long short-term memory, with optional peepholes, clipping, and a projection of the output to `num_proj`."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        if num_unit_shards or num_proj_shards:
            raise NotImplementedError("Partitioned variables are unsupported; leave out the numbers of shards")
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._use_peepholes, self._cell_clip, self._initializer = use_peepholes, cell_clip, initializer
        self._num_proj, self._proj_clip = num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_affine("", input_shape, 4, self._initializer)
        self._peepholes = {
            gate: self.add_weight(f"w_{gate}_diag", [self._num_units], initializer=self._initializer)
            for gate in ("fio" if self._use_peepholes else "")
        }
        if self._num_proj:
            shape = [self._num_units, self._num_proj]
            self._proj_kernel = self.add_weight("projection/kernel", shape, initializer=self._initializer)
        self.built = True

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        memory, output = state if self._state_is_tuple else split(state, [self._num_units, self.output_size], axis=1)
        i, candidate, f, o = split(xw_plus_b(concat([inputs, output], 1), self._kernel, self._bias), 4, axis=1)
        kept = self._gate("f", f + self._forget_bias, memory) * memory
        memory = _clipped(kept + self._gate("i", i, memory) * self._activation(candidate), self._cell_clip)
        output = self._gate("o", o, memory) * self._activation(memory)
        if self._num_proj:
            output = _clipped(output @ self._proj_kernel, self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else concat([memory, output], 1)

    def _gate(self, gate: str, logits: Tensor, memory: Tensor) -> Tensor:
        return sigmoid(logits + self._peepholes[gate] * memory if self._peepholes else logits)


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else clip_by_value(x, -limit, limit)


class BasicLSTMCell(LSTMCell):
    """An `LSTMCell` without its options."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        trainable: bool = True,
    ) -> None:
        super().__init__(
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
            name=name,
            dtype=dtype,
            trainable=trainable,
        )
