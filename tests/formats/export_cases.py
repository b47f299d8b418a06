"""Small graphs whose export must compute what they do: every derivative case, and the ops that those lack."""

import numpy as np
from autodiff.op_cases import CASES as DIFFERENTIABLE, FILTER, IMAGES, ROW, A, B, spread

import tensorstream_py as tf

CUBE = spread(2, 3, 2)


def after(op, x):
    with tf.control_dependencies([op]):
        return tf.identity(x)


def logic(x, y):
    a, b = x > 0, y <= x
    flags = [a ^ b, a | ~b, a & (x >= y), tf.not_equal(x, y), tf.is_nan(x), tf.is_inf(1 / x), tf.is_finite(x), x < y]
    return [*flags, tf.reduce_all(a, 0), tf.reduce_any(b), tf.where(a), tf.zeros_like(x, tf.int32), tf.ones_like(x)]


def integers(x):
    n = tf.cast(x * 9, tf.int32)
    return [n // 2, n % 4, tf.argmax(x), tf.argmin(x, 1), tf.range(tf.size(x)), tf.floor(x), tf.ceil(x), tf.round(x)]


def sets(x):
    n = tf.cast(tf.reshape(x, [-1]) * 3 + 3, tf.int32)
    order = tf.argsort(n)
    found = tf.searchsorted(tf.sort(n), n, "right"), tf.searchsorted(tf.sort(x), x)
    return [*tf.unique_with_counts(n), *tf.setdiff1d(n, [3]), order, tf.invert_permutation(order), *found]


def nested_loops(x, y):
    def body(i, h):
        return i + 1, tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: row * y, lambda: tf.cos(row)), h)

    return tf.while_loop(lambda i, h: i < 2, body, [0, x])[1]


def growing_loop(x):
    invariants = [tf.TensorShape([None, None])]
    return tf.while_loop(lambda h: tf.size(h) < 20, lambda h: tf.concat([h, h], 0), [tf.stop_gradient(x)], invariants)


def images_as_files(x):
    pixels = tf.cast(100 + 100 * x[0, ..., :1], tf.uint8)
    return tf.image.decode_png(tf.image.encode_png(pixels))


def constants(x):
    names = ["float16", "float32", "int8", "int16", "int64", "uint8", "uint16", "uint32", "uint64", "bool"]
    numbers = [tf.constant(np.array(value).astype(name), shape=[2]) for name in names for value in (3, [0, 7])]
    return [*numbers, tf.constant(-0.0), tf.constant(np.zeros([0, 2])), tf.equal([b"a\0", b""], "")]


CASES = {
    **DIFFERENTIABLE,
    "logic": (logic, A, B),
    "integers": (integers, A),
    "sets": (sets, A),
    "constants": (constants, A),
    "depthwise of equal strides": (lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"), IMAGES, FILTER),
    "one_hot": (lambda x: tf.one_hot(tf.argmax(x, 1), 4, axis=0), A),
    "partition": (lambda x: tf.dynamic_partition(x, tf.cast(x > 0, tf.int32), 2), A),
    "boolean_mask": (lambda x: tf.boolean_mask(x, tf.reshape(x[:, 0], [-1]) > -9), A),
    "computed index": (lambda x: x[:, -tf.size(x[0])], A),
    "batch gather": (lambda x: tf.gather(x, [[2, 0], [1, 1]], axis=1, batch_dims=1), A),
    "even split": (lambda x: tf.split(x, 3, -1), A),
    "negative axes": (lambda x: tf.transpose(tf.reduce_sum(x[..., None], [0, -1]), [-1, 0]), CUBE),
    "softmax of columns": (lambda x: tf.nn.softmax(x, 0), A),
    "broadcasting einsum": (lambda x, y: tf.einsum("...ij,...jk->...ik", x, y), CUBE, spread(1, 2, 3)),
    "checks": (lambda x: after(tf.assert_less(x, 9.0 + x), tf.repeat(x, [1, 2], 0)), A),
    "case": (lambda x: tf.case([(x[0, 0] > 9, lambda: x), (x[0, 0] < 9, lambda: x * x)], exclusive=True), A),
    "nested loops": (nested_loops, A, ROW),
    "growing loop": (growing_loop, A),
    "loop that never runs": (lambda x: tf.map_fn(tf.sin, tf.ensure_shape(x, [None, 3])[:0]), A),
    "images as files": (images_as_files, IMAGES),
}


def export(name, ranks_known=True):
    """The GraphDef of a case and its gradient, the feeds by name, and the values by name that it must give."""
    function, *points = CASES[name]
    with tf.Graph().as_default() as graph, tf.Session(evaluator="numpy") as session:
        xs = [tf.placeholder(point.dtype, [None, *point.shape[1:]] if ranks_known else None) for point in points]
        ys = [tf.identity(y) for y in tf.nest.flatten(function(*xs))]
        gradients = tf.gradients([tf.sin(y) for y in ys if y.dtype.is_floating], xs)
        ys += [tf.identity(gradient) for gradient in gradients if gradient is not None]
        feeds = {x.name: point for x, point in zip(xs, points)}
        return graph.as_graph_def(add_shapes=True), feeds, session.run({y.name: y for y in ys}, feeds)


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (value.dtype, value.shape), name
        np.testing.assert_allclose(actual[name], value, rtol=1e-6, atol=1e-7, err_msg=name)
