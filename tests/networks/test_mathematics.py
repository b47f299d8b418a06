"""Where mathematics is the judge: TensorFlow gives a NaN or a wrong derivative, or cannot run the case on a CPU."""

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.autodiff.choice import Chooser

RANDOM = np.random.default_rng(0)
IMAGES, FILTER, CUBE = RANDOM.normal(size=(2, 6, 5, 2)), RANDOM.normal(size=(3, 2, 2, 2)), RANDOM.normal(size=(2, 3, 2))


def run(fetches, feed=None):
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feed)


def check_to_third_order(function, *points):
    xs = [tf.placeholder(tf.float64, [None, *point.shape[1:]]) for point in points]
    ys = tf.nest.flatten(function(*xs))
    with tf.Session(evaluator="numpy"):
        tf.global_variables_initializer().run()
        assert tf.check_gradients(ys, xs, dict(zip(xs, points)), order=3) < 1e-6


def in_format(data_format, height, width):
    return [{"H": height, "W": width}.get(axis, 1) for axis in data_format]


ON_IMAGES = {
    "conv2d": lambda x, f: tf.nn.conv2d(x, FILTER, in_format(f, 2, 1), "SAME", data_format=f, dilations=[2, 3]),
    "conv2d_transpose": lambda x, f: tf.nn.conv2d_transpose(
        x, FILTER, tf.shape(x) * in_format(f, 2, 3), [2, 3], "SAME", f
    ),
    "max_pool": lambda x, f: tf.nn.max_pool(x, in_format(f, 3, 2), in_format(f, 2, 1), "SAME", f),
    "avg_pool": lambda x, f: tf.nn.avg_pool(x, in_format(f, 3, 2), in_format(f, 2, 1), "SAME", f),
    "bias_add": lambda x, f: tf.nn.bias_add(x, [1.0, 2.0], f),
    "fused_batch_norm": lambda x, f: tf.nn.fused_batch_norm(x, [1.0, 2.0], [3.0, 4.0], data_format=f)[0],
}


@pytest.mark.parametrize("shape", [None, [None] * 4], ids=["unknown rank", "unknown sizes"])
@pytest.mark.parametrize("name", ON_IMAGES)
def test_channels_first_is_a_transpose(name, shape):
    x = tf.placeholder(tf.float64, shape)
    last = ON_IMAGES[name](x, "NHWC")
    first = tf.transpose(ON_IMAGES[name](tf.transpose(x, [0, 3, 1, 2]), "NCHW"), [0, 2, 3, 1])
    for got, wanted in zip(*run([[y, *tf.gradients(tf.sin(y), x)] for y in (first, last)], {x: IMAGES})):
        np.testing.assert_allclose(got, wanted, atol=1e-12)


@pytest.mark.parametrize("name", ["conv2d", "conv2d_transpose", "max_pool", "avg_pool"])
def test_an_empty_batch_of_images(name):
    x = tf.placeholder(tf.float64, [None, 6, 5, 2])
    y = ON_IMAGES[name](x, "NHWC")
    values, (gradient,) = run([y, tf.gradients(y, x)], {x: IMAGES[:0]})
    assert (values.shape, gradient.shape) == ((0, *y.shape[1:]), (0, 6, 5, 2))


def test_a_dilated_filter_is_one_with_holes():
    with_holes = np.zeros((5, 4, 2, 2))
    with_holes[::2, ::3] = FILTER
    plain = tf.nn.conv2d(IMAGES, with_holes, [2, 1], "SAME")
    np.testing.assert_allclose(*run([ON_IMAGES["conv2d"](IMAGES, "NHWC"), plain]), atol=1e-12)


def recurrence(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(2), x, [3, 1], dtype=tf.float64)[0]


COMPOSITES = {
    "dilated convolution": (lambda x, w: tf.nn.conv2d(x, w, [2, 1], "SAME", dilations=[2, 3]), IMAGES, FILTER),
    "moments": (lambda x: tf.nn.moments(x, [0, 1]), CUBE),
    "batch norm": (lambda x: tf.layers.batch_normalization(x, training=tf.constant(True)), CUBE),
    "labels of any sum": (lambda x, y: tf.nn.softmax_cross_entropy_with_logits_v2(y, x, axis=1), CUBE, CUBE[::-1]),
    "shared labels": (lambda x, y: tf.nn.softmax_cross_entropy_with_logits_v2(y, x), CUBE, CUBE[0, 0]),
    "learned leak": (tf.nn.leaky_relu, CUBE, CUBE[0, 0]),
    "gelu": (lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, approximate=True)], CUBE),
    "dynamic_rnn": (recurrence, CUBE),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("rnn" in name)) for name in COMPOSITES]
)
def test_right_to_third_order(name):
    check_to_third_order(*COMPOSITES[name])


def test_gelu():
    exact, approximate = run([tf.nn.gelu([-1.0, 2.0]), tf.nn.gelu([-1.0, 2.0], approximate=True)])
    np.testing.assert_allclose(exact, [-0.15865525, 1.95449974], rtol=1e-6)
    np.testing.assert_allclose(approximate, exact, atol=2e-4)


def test_a_class_removed_by_minus_infinity_gives_no_nan(evaluator):
    logits = tf.placeholder(tf.float32, [None, 3])
    loss = tf.nn.softmax_cross_entropy_with_logits(labels=[[1.0, 0.0, 0.0]], logits=logits)
    (slope,) = tf.gradients(loss, logits)
    fetches = [loss, tf.nn.softmax(logits), slope, tf.gradients(slope[:, 0], logits)[0]]
    results = tf.Session().run(fetches, {logits: [[500, 500, -np.inf]]})
    np.testing.assert_allclose(
        np.concatenate(results, None), [np.log(2), 0.5, 0.5, 0, -0.5, 0.5, 0, 0.25, -0.25, 0], 1e-6
    )


def test_logistic_loss_of_sure_predictions():
    logits = tf.constant([np.inf, -np.inf, 30.0])
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0, 1.0], logits=logits)
    tiny = np.exp(-30)
    np.testing.assert_allclose(run([loss, *tf.gradients(loss, logits)]), [[0, 0, tiny], [0, 0, -tiny]], rtol=1e-5)


def test_huber_loss_has_curvature_where_the_error_is_zero():
    x = tf.constant([0.0, 0.5, 3.0])
    (slope,) = tf.gradients(tf.losses.huber_loss([0.0] * 3, x, reduction=tf.losses.Reduction.SUM), x)
    assert run(tf.gradients(slope, x)[0]).tolist() == [1, 1, 0]


def test_float16_softmax_over_more_classes_than_it_can_count():
    logits = tf.zeros([1, 70_000], tf.float16)
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[3], logits=logits)
    np.testing.assert_allclose(run(loss), [np.log(70_000)], rtol=1e-3)


@pytest.mark.parametrize("activation", ["elu", "gelu", "leaky_relu", "relu", "selu", "softmax", "softplus", "swish"])
def test_nested_gradients_of_dense_layers_take_forward_mode(activation):
    x = tf.placeholder(tf.float64, [None, 2])
    y = tf.layers.dense(tf.layers.dense(tf.layers.dense(x, 4, tf.tanh), 4, activation), 1)

    def third(mode):
        derivative = y
        for _ in range(3):
            derivative = tf.gradients(derivative, x, mode=mode)[0][:, :1]
        return derivative

    assert Chooser.of(x.graph).obstacle([y], [x], []) is None
    np.testing.assert_allclose(*run([third("auto"), third("reverse")], {x: CUBE[0]}), atol=1e-12)


def test_one_dynamic_rnn_serves_sequences_of_any_length():
    x = tf.placeholder(tf.float64, [None, None, 2])
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), x, dtype=tf.float64)
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        whole = session.run(outputs, {x: CUBE})
        np.testing.assert_allclose(session.run(state, {x: CUBE[:1, :2]}), whole[:1, 1])
        assert session.run(state, {x: CUBE[:, :0]}).tolist() == [[0, 0, 0]] * 2


def test_a_training_step_that_waits_for_the_updates_moves_the_averages():
    x, training = tf.placeholder(tf.float64, [None, 2]), tf.placeholder(tf.bool, [])
    layer = tf.layers.BatchNormalization(momentum=0.5)
    loss = tf.reduce_mean(tf.square(layer(x, training=training) - 1))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.5).minimize(loss)
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        session.run(step, {x: CUBE[0], training: True})
        np.testing.assert_allclose(session.run([layer.moving_mean, layer.beta]), [CUBE[0].mean(0) / 2, [0.5, 0.5]])
