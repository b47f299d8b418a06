"""An Adam step of an LSTM of 256 units, which labels each of 100 steps in 32 sequences."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import LEARNING_RATE, Data, Step, Tensor, uniform, weights

from . import steps

LENGTH, INPUTS, UNITS, CLASSES = 100, 64, 256, 64


def data() -> Data:
    return weights([(UNITS, CLASSES)]), [uniform(32, LENGTH, INPUTS), steps.integers(CLASSES, 32, LENGTH)]


def kernel() -> np.ndarray:
    """The cell's weights as TensorFlow orders them: the input gate, the candidate, the forget and output gates."""
    return steps.normal(0.1, INPUTS + UNITS, 4 * UNITS)


def in_tf1(tf: ModuleType, params: list[Tensor], sequences: Tensor, labels: Tensor) -> Sequence[Any]:
    cell = tf.nn.rnn_cell.LSTMCell(UNITS, initializer=tf.constant_initializer(kernel()))
    outputs, _ = tf.nn.dynamic_rnn(cell, sequences, dtype=tf.float32)
    logits = tf.nn.xw_plus_b(tf.reshape(outputs, [-1, UNITS]), *params)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(labels, [-1]), logits=logits)
    return steps.tf1_adam(tf, tf.reduce_mean(losses))


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import cross_entropy

    def loss_of(params: list[Tensor], sequences: Tensor, labels: Tensor) -> Tensor:
        from_input, from_state, bias, w, b = params

        def cell(state: Any, projected: Tensor) -> tuple[Any, Tensor]:
            memory, output = state
            enter, candidate, forget, leave = jnp.split(projected + output @ from_state, 4, axis=1)
            memory = memory * jax.nn.sigmoid(forget + 1) + jax.nn.sigmoid(enter) * jnp.tanh(candidate)
            output = jax.nn.sigmoid(leave) * jnp.tanh(memory)
            return (memory, output), output

        zeros = jnp.zeros((len(sequences), UNITS))
        _, outputs = jax.lax.scan(cell, (zeros, zeros), sequences.swapaxes(0, 1) @ from_input + bias)
        return cross_entropy(outputs.reshape(-1, UNITS) @ w + b, labels.T.ravel())

    return steps.jax_adam(loss_of, [*np.split(kernel(), [INPUTS]), np.zeros(4 * UNITS, np.float32), *params], arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch
    import torch.nn.functional as F

    enter, candidate, forget, leave = torch.from_numpy(kernel()).T.chunk(4)
    from_input, from_state = torch.cat([enter, forget, candidate, leave]).split([INPUTS, UNITS], dim=1)
    forget_bias = torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(UNITS)
    lstm = torch.nn.LSTM(INPUTS, UNITS, batch_first=True)
    lstm.load_state_dict(dict(zip(lstm.state_dict(), [from_input, from_state, torch.zeros(4 * UNITS), forget_bias])))
    w, b = (param.requires_grad_() for param in steps.torch_tensors(params))
    sequences, labels = steps.torch_tensors(arrays)

    def loss_of() -> Tensor:
        return F.cross_entropy(torch.addmm(b, lstm(sequences)[0].flatten(0, 1), w), labels.flatten())

    trained = [lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0, w, b]
    return steps.torch_step(loss_of, torch.optim.Adam(trained, LEARNING_RATE, fused=True))
