"""An Adam step of a GRU encoder, and a decoder with additive attention that is written as a `while_loop`."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from problems import Data, Tensor, uniform, weights

from . import steps

VOCABULARY, UNITS, BATCH, LENGTH = 2000, 128, 32, 25


def data() -> Data:
    shapes = [(UNITS, UNITS), (UNITS, UNITS), (UNITS, 1), (UNITS, VOCABULARY)]
    sentences = [steps.integers(VOCABULARY, BATCH, LENGTH, seed=seed) for seed in range(3)]
    return [uniform(VOCABULARY, UNITS), *weights(shapes)], sentences


def in_tf1(tf: ModuleType, params: list[Tensor], source: Tensor, prompts: Tensor, targets: Tensor) -> Sequence[Any]:
    table, (keying, querying, scoring, classifier) = params[0], steps.groups(params[1:], 2)
    initializer = steps.seeded_initializer(tf)
    encoder, decoder = (tf.nn.rnn_cell.GRUCell(UNITS, kernel_initializer=initializer, name=name) for name in "ed")
    memory, state = tf.nn.dynamic_rnn(encoder, tf.gather(table, source), dtype=tf.float32)
    keys, inputs = tf.tensordot(memory, keying[0], 1) + keying[1], tf.gather(table, tf.transpose(prompts))

    def body(time: Tensor, state: Tensor, outputs: Any) -> Sequence[Any]:
        query = tf.nn.xw_plus_b(state, *querying)[:, None]
        shares = tf.nn.softmax(tf.reduce_sum(scoring[0][:, 0] * tf.tanh(keys + query), 2))
        context = tf.squeeze(tf.matmul(shares[:, None], memory), 1)
        output, state = decoder(tf.concat([inputs[time], context], 1), state)
        return time + 1, state, outputs.write(time, output)

    *_, outputs = tf.while_loop(lambda time, *_: time < LENGTH, body, (0, state, tf.TensorArray(tf.float32, LENGTH)))
    logits = tf.nn.xw_plus_b(tf.reshape(outputs.stack(), [-1, UNITS]), *classifier)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=tf.reshape(tf.transpose(targets), [-1]), logits=logits
    )
    return steps.tf1_adam(tf, tf.reduce_mean(losses))
