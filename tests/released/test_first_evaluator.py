"""An evaluator that was written for the first release runs today's programs, and agrees with NumPy's."""

import numpy as np
import pytest
from released.first_evaluator import Evaluator

import tensorstream_py as tf


def weights(*shape):
    return tf.Variable(np.random.default_rng(0).normal(size=shape) / 2)


def equation(x):
    u = tf.tanh(x @ weights(4, 8)) @ weights(8, 1)
    return tf.gradients(tf.gradients(u, x)[0][:, :1], x)[0] + tf.erf(u)


def convolution(x):
    images = tf.nn.conv2d(tf.reshape(x, [-1, 2, 2, 1]), weights(2, 2, 1, 3), [1, 1, 1, 1], "SAME")
    return tf.nn.max_pool(images, [1, 2, 2, 1], [1, 1, 1, 1], "VALID")


def embedding(x):
    return tf.cumsum(tf.nn.embedding_lookup(weights(4, 3), tf.argsort(x)[:, 0]))


def recurrence(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), x[:, :, None], dtype=tf.float64)[0]


def mapping(x):
    w = weights(4)
    return tf.map_fn(lambda row: tf.sin(row * w), x)


def branch_and_mask(x):
    y = x * weights(4)
    return tf.cond(tf.shape(x)[0] > 3, lambda: tf.boolean_mask(y, x[:, 0] > 0), lambda: tf.lgamma(2 + y * y))


def losses(model, evaluator):
    with tf.Graph().as_default(), tf.Session(evaluator=evaluator) as session:
        tf.set_random_seed(0)
        x = tf.placeholder(tf.float64, [None, 4])
        loss = tf.reduce_sum(model(x) ** 2)
        step = tf.train.AdamOptimizer(0.1).minimize(loss)
        session.run(tf.global_variables_initializer())
        batches = [np.random.default_rng(rows).normal(size=(rows, 4)) for rows in (5, 3, 7, 5, 9)]
        return [session.run([loss, step], {x: batch})[0] for batch in batches]


@pytest.mark.parametrize("model", [equation, convolution, embedding, recurrence, mapping, branch_and_mask])
def test_training(model):
    np.testing.assert_allclose(losses(model, Evaluator()), losses(model, "numpy"), rtol=1e-8)


def test_explaining_and_profiling():
    x = tf.placeholder(tf.float32, [None])
    y = tf.sin(x)
    with tf.Session(evaluator=Evaluator(), profile_enabled=True) as session:
        assert "map(sin" in session.explain(y, {x: [1, 2]})
        session.run(y, {x: [1, 2]})
        assert "everything" in str(tf.profile_for(session))
