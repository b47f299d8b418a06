"""Attention over a memory of shape [batch, time, depth], and the cell that applies it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, constant, convert_to_tensor, name_scope
from ...networks import initializers
from ...networks.layers.core import Dense
from ...networks.nn.activations import softmax
from ...networks.nn.rnn_cell.base import RNNCell
from ...networks.sharing.scopes import variable_scope
from ...networks.sharing.store import get_variable
from ...ops.arrays.creation import zeros
from ...ops.arrays.joining import concat
from ...ops.arrays.selection import one_hot, sequence_mask
from ...ops.arrays.shaping import shape
from ...ops.control.tensor_arrays import TensorArray
from ...ops.core.assertions import assert_equal, assert_positive
from ...ops.core.basics import control_dependencies, identity
from ...ops.math.elementwise import rsqrt, square, tanh
from ...ops.math.logic import select
from ...ops.math.products import matmul
from ...ops.math.reductions import argmax, reduce_sum


def hardmax(logits: TensorLike, name: str | None = None) -> Tensor:
    """One at the first maximum along the last axis, and zero elsewhere."""
    logits = convert_to_tensor(logits)
    return one_hot(argmax(logits, -1), shape(logits)[-1], dtype=logits.dtype, name=name)


class AttentionMechanism:
    """Called with a query and its last state, it gives a weight for each step of its `values`, and its next state."""

    values: Tensor
    alignments_size: Any

    @property
    def state_size(self) -> Any:
        return self.alignments_size

    def initial_alignments(self, batch_size: TensorLike, dtype: Any) -> Tensor:
        """Weights of zero."""
        return zeros([batch_size, self.alignments_size], dtype)

    def initial_state(self, batch_size: TensorLike, dtype: Any) -> Tensor:
        """A state of zeros."""
        return zeros([batch_size, self.state_size], dtype)


class _Scored(AttentionMechanism):
    """Its weights are the softmax of a score of the query and each key."""

    _default_scope: str

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        lengths: TensorLike,
        probability_fn: Callable[[Tensor], Tensor] | None,
        score_mask_value: TensorLike,
        dtype: Any,
        name: str,
    ) -> None:
        with name_scope(name, values=[memory]):
            memory, self._is_real = convert_to_tensor(memory), None
            if lengths is not None:
                with control_dependencies([assert_positive(lengths, message="Attention needs a memory of some steps")]):
                    self._is_real = sequence_mask(identity(lengths), shape(memory)[1])
            self.values = memory if self._is_real is None else select(self._is_real[..., None], memory, 0)
            self.memory_layer = Dense(num_units, use_bias=False, name="memory_layer", dtype=dtype)
            self.keys = self.memory_layer(self.values)
        self.dtype, self._num_units, self._probability_fn = self.keys.dtype, num_units, probability_fn or softmax
        self._mask_value = -math.inf if score_mask_value is None else score_mask_value
        self.batch_size, self.alignments_size = (self.keys.shape.as_list()[i] or shape(self.keys)[i] for i in (0, 1))

    def _score(self, query: Tensor) -> Tensor:
        raise NotImplementedError

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        with variable_scope(None, self._default_scope, [query]):
            score = self._score(query)
        weights = self._probability_fn(
            score if self._is_real is None else select(self._is_real, score, self._mask_value)
        )
        return weights, weights


class LuongAttention(_Scored):
    """The score is `key . query`, times a learned number with `scale` (Luong, Pham and Manning, 2015)."""

    _default_scope = "luong_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        scale: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: TensorLike = None,
        dtype: Any = None,
        *,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(num_units, memory, memory_sequence_length, probability_fn, score_mask_value, dtype, name)
        self._scale = scale

    def _score(self, query: Tensor) -> Tensor:
        if not query.shape[-1:].is_compatible_with([self._num_units]):
            raise ValueError(f"LuongAttention needs num_units ({self._num_units}) to fit the query, of {query.shape}")
        score = matmul(query[:, None], self.keys, transpose_b=True)[:, 0]
        return score * get_variable("attention_g", [], self.dtype, initializers.ones) if self._scale else score


class BahdanauAttention(_Scored):
    """The score is `v . tanh(key + W query)` (Bahdanau, Cho and Bengio, 2015). `normalize` learns v's length apart."""

    _default_scope = "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        normalize: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: TensorLike = None,
        dtype: Any = None,
        *,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(num_units, memory, memory_sequence_length, probability_fn, score_mask_value, dtype, name)
        self.query_layer, self._normalize = Dense(num_units, use_bias=False, name="query_layer", dtype=dtype), normalize

    def _score(self, query: Tensor) -> Tensor:
        offset, units = self.query_layer(query), self._num_units
        v: Tensor = get_variable("attention_v", [units], self.dtype)
        if self._normalize:
            length = get_variable("attention_g", [], self.dtype, initializers.constant(units**-0.5))
            offset += get_variable("attention_b", [units], self.dtype, initializers.zeros)
            v = v * (length * rsqrt(reduce_sum(square(v))))
        return reduce_sum(v * tanh(self.keys + offset[:, None]), 2)


class AttentionWrapperState(NamedTuple):
    """The state of an `AttentionWrapper`. The last three are tuples if it was given a list of mechanisms."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> "AttentionWrapperState":
        """A copy with some fields replaced."""
        return self._replace(**kwargs)


def _attend(mechanism: Any, query: Tensor, state: Any, layer: Any) -> tuple[Tensor, Tensor, Any]:
    weights, state = mechanism(query, state=state)
    context = matmul(weights[:, None], mechanism.values)[:, 0]
    return context if layer is None else layer(concat([query, context], 1)), weights, state


class AttentionWrapper(RNNCell):
    """A cell that reads its last attention beside its inputs, and then queries the mechanisms with its output.

    The attention is the weighted mean of the memory or, with `attention_layer_size`, a dense layer of that mean and
    the cell's output. With `output_attention` it is the wrapper's output too.
    """

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Tensor, Tensor], Tensor] | None = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(name=name)
        self._is_multi, self._mechanisms = nest.is_nested(attention_mechanism), nest.flatten(attention_mechanism)
        if attention_layer_size is not None:
            if attention_layer is not None:
                raise ValueError("AttentionWrapper takes an attention_layer_size or an attention_layer, not both")
            sizes = nest.flatten(attention_layer_size)
            attention_layer = [Dense(size, use_bias=False, name="attention_layer") for size in sizes]
        self._layers = [None] * len(self._mechanisms) if attention_layer is None else nest.flatten(attention_layer)
        if len(self._layers) != len(self._mechanisms):
            raise ValueError(f"AttentionWrapper needs a layer for each of its {len(self._mechanisms)} mechanisms")
        self._attention_size = sum(
            int(mechanism.values.shape[-1] if layer is None else layer.units)
            for mechanism, layer in zip(self._mechanisms, self._layers)
        )
        self._cell, self._first_cell_state, self._attend = cell, initial_cell_state, attention_fn or _attend
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: concat([inputs, attention], -1))
        self._keeps_history, self._output_attention = alignment_history, output_attention

    def _each(self, values: Any) -> Any:
        return tuple(values) if self._is_multi else next(iter(values))

    @property
    def output_size(self) -> Any:
        return self._attention_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        steps = [mechanism.alignments_size for mechanism in self._mechanisms]
        history = self._each(each if self._keeps_history else () for each in steps)
        states = self._each(mechanism.state_size for mechanism in self._mechanisms)
        sizes = self._cell.state_size, self._attention_size, TensorShape([])
        return AttentionWrapperState(*sizes, self._each(steps), history, states)

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> AttentionWrapperState:
        cell_state = self._first_cell_state
        cell_state = self._cell.zero_state(batch_size, dtype) if cell_state is None else cell_state
        weights = [mechanism.initial_alignments(batch_size, dtype) for mechanism in self._mechanisms]
        histories = (TensorArray(dtype, 0, True, element_shape=w.shape) if self._keeps_history else () for w in weights)
        advice = "The memory needs a row for each row of the state; for a beam search, see tile_batch"
        checks = [assert_equal(shape(each.values)[0], batch_size, message=advice) for each in self._mechanisms]
        with control_dependencies(checks):
            attention = identity(zeros([batch_size, self._attention_size], dtype))
        states = self._each(mechanism.initial_state(batch_size, dtype) for mechanism in self._mechanisms)
        time = constant(0, dtypes.int32)
        return AttentionWrapperState(cell_state, attention, time, self._each(weights), self._each(histories), states)

    def call(self, inputs: Tensor, state: AttentionWrapperState) -> tuple[Tensor, AttentionWrapperState]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(f"AttentionWrapper needs a state from its zero_state, or a clone of one, but got {state!r}")
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        before, histories = (x if self._is_multi else [x] for x in (state.attention_state, state.alignment_history))
        results = [self._attend(m, output, own, layer) for m, own, layer in zip(self._mechanisms, before, self._layers)]
        attentions, weights, after = zip(*results)
        if self._keeps_history:
            histories = [history.write(state.time, each) for history, each in zip(histories, weights)]
        attention = concat(list(attentions), 1)
        state = AttentionWrapperState(
            cell_state, attention, state.time + 1, *map(self._each, (weights, histories, after))
        )
        return attention if self._output_attention else output, state
