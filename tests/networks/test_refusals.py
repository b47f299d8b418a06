"""What cannot be honoured is refused, with the reason."""

import numpy as np
import pytest

import tensorstream_py as tf

ROWS, IMAGES, FILTER = np.ones((2, 3), np.float32), np.ones((1, 4, 4, 2), np.float32), np.ones((2, 2, 2, 1), np.float32)


def template_of_a_plain_variable():
    template = tf.make_template("unshared", lambda: tf.Variable(1.0))
    return template(), template()


REFUSED = {
    "named arguments": lambda: tf.nn.sigmoid_cross_entropy_with_logits(ROWS, ROWS),
    "along the batch or the channels": lambda: tf.nn.max_pool(IMAGES, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
    "strides needs a positive number": lambda: tf.nn.conv2d(IMAGES, FILTER, 0, "SAME"),
    "data_format must be": lambda: tf.nn.conv2d(IMAGES, FILTER, 1, "SAME", data_format="HWCN"),
    "padding must be": lambda: tf.nn.conv2d(IMAGES, FILTER, 1, [[1, 0], [0, 0], [0, 0], [0, 0]]),
    "convolving its result": lambda: tf.nn.conv2d_transpose(IMAGES[..., :1], FILTER, [1, 5, 5, 2], 2),
    "the shape that was declared": lambda: tf.nn.bias_add(IMAGES, [1.0], "NCHW"),
    "Cannot sample 5 distinct": lambda: tf.nn.uniform_candidate_sampler([[0]], 1, 5, True, 4),
    "2 groups cannot share 1 output": lambda: tf.nn.conv2d(IMAGES, FILTER[:, :, :1], 1, "SAME"),
    "filters of rank 3 to 5": lambda: tf.nn.convolution(IMAGES[None, None], FILTER[None, None], "SAME"),
    "pool does not support dilation": lambda: tf.nn.pool(IMAGES, [2, 2], "MAX", "SAME", [2, 2]),
    "linalg.sqrtm is unsupported": lambda: tf.linalg.sqrtm(ROWS),
    "variable_def": lambda: tf.Variable(variable_def=b""),
    "renorm": lambda: tf.layers.batch_normalization(ROWS, renorm=True),
    "zero_debias_moving_mean": lambda: tf.contrib.layers.batch_norm(ROWS, zero_debias_moving_mean=True),
    "no activation named 'rleu'": lambda: tf.layers.dense(ROWS, 1, "rleu"),
    "no initializer named 'variables'": lambda: tf.layers.dense(ROWS, 1, kernel_initializer="variables"),
    "use tf.get_variable": template_of_a_plain_variable,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refused(reason):
    with pytest.raises((ValueError, NotImplementedError), match=reason):
        REFUSED[reason]()


def test_a_bad_label_fails_a_training_step_that_never_computes_the_loss():
    logits, labels = tf.Variable(ROWS), tf.placeholder(tf.int32, [2])
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    step = tf.train.GradientDescentOptimizer(1.0).minimize(loss)
    with tf.Session(evaluator="numpy") as session:
        session.run(logits.initializer)
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"labels in \[0, 3\), but got -1"):
            session.run(step, {labels: [0, -1]})
        assert (session.run(logits) == 1).all()


def test_an_error_closes_the_variable_scope():
    with pytest.raises(ValueError, match="does not exist"), tf.variable_scope("net", reuse=True):
        tf.get_variable("w", [])
    assert tf.get_variable("w", []).name == "w:0"
