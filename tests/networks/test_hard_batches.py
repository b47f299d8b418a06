"""Batches that are empty, padded or in float16, against the same computation without that difficulty."""

import numpy as np
import pytest

import tensorstream_py as tf

LARGE = np.float16(np.random.RandomState(0).uniform(-900, 900, (2, 1, 1, 4)))
NORMS = {
    "norm": tf.norm,
    "cubic_norm": lambda x: tf.norm(x, 3),
    "l2_normalize": tf.nn.l2_normalize,
    "clip_by_norm": lambda x: tf.clip_by_norm(x, 500),
    "global_norm": lambda x: tf.global_norm([x, x]),
    "clip_by_global_norm": lambda x: tf.clip_by_global_norm([60 * x, x], 500)[0][0],
    "reduce_std": tf.math.reduce_std,
    "reduce_variance": lambda x: tf.math.reduce_variance(tf.pad(tf.reshape(x, [-1]), [[0, 100]])),
    "reduce_logsumexp": lambda x: tf.reduce_logsumexp(tf.zeros([70000], x.dtype) * x[0, 0, 0, 0]),
    "lrn": tf.nn.lrn,
    "layer_norm": tf.contrib.layers.layer_norm,
    "batch_normalization": lambda x: tf.layers.batch_normalization(x, training=True),
}


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


@pytest.mark.parametrize("name", NORMS)
def test_float16_overflows_only_if_the_result_does(name):
    results = [NORMS[name](tf.constant(LARGE.astype(dtype))) for dtype in (np.float16, np.float32)]
    half, single = started().run(results)
    assert half.dtype == np.float16
    np.testing.assert_allclose(half, single, rtol=4e-3)


def by_hand(x):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, [0, 1, 2]), tf.Variable([0.0]), tf.Variable([1.0]), 1e-3)


BATCH_NORMS = {
    "layers": lambda x: tf.layers.batch_normalization(x, training=tf.constant(True)),
    "contrib": lambda x: tf.contrib.layers.batch_norm(x, scale=True, updates_collections=None),
    "fused": lambda x: tf.nn.fused_batch_norm(x, tf.Variable([1.0]), tf.Variable([0.0]))[0],
    "by_hand": by_hand,
}


@pytest.mark.parametrize("name", BATCH_NORMS)
def test_empty_batch_changes_no_variable(name):
    x = tf.placeholder(tf.float32, [None, 2, 2, 1])
    y = BATCH_NORMS[name](x)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y**2))
    session = started()
    before = session.run(tf.global_variables())
    session.run([y, step], {x: np.ones([0, 2, 2, 1])})
    np.testing.assert_array_equal(session.run(tf.global_variables()), before)


RECURRENCES = {
    "dynamic": lambda cell, x, n: tf.nn.dynamic_rnn(cell, x, n, dtype=x.dtype)[0],
    "static": lambda cell, x, n: tf.stack(tf.nn.static_rnn(cell, tf.unstack(x, axis=1), None, x.dtype, n)[0], 1),
    "both_ways": lambda cell, x, n: sum(tf.nn.bidirectional_dynamic_rnn(cell, cell, x, n, dtype=x.dtype)[0]),
}


@pytest.mark.parametrize("name", RECURRENCES)
@pytest.mark.parametrize("lengths", [[1, 3], [0, 0]])
@pytest.mark.slow
def test_padding_has_no_effect(name, lengths):
    x, n = tf.placeholder(tf.float64, [None, 4, 1]), tf.placeholder(tf.int32, [None])
    y = RECURRENCES[name](tf.nn.rnn_cell.LSTMCell(2), x, n)
    assert y.shape.as_list() == [None, 4, 2]
    fetches, session = [y, *tf.gradients(tf.sin(y), [x, *tf.trainable_variables()])], started()
    is_real = (np.arange(4) < np.array(lengths)[:, None])[..., None]
    clean, dirty = (session.run(fetches, {x: np.where(is_real, 0.5, filler), n: lengths}) for filler in (0, np.nan))
    for got, wanted in zip(dirty, clean):
        np.testing.assert_allclose(got, wanted, equal_nan=False)
