"""Graphs on a batch of sequences, [batch, length, 4], in which both sizes are fed. Each move keeps that form."""

import numpy as np

import tensorstream_py as tf
from tensorstream_py import ir
from tensorstream_py.evaluator import Device

WIDTH = 4


class Interpreter:
    """An evaluator of the released protocol, so that it gets a plan for each shape, and with no formula in it."""

    name, device = "interpreter", Device("interpreter", "CPU", "ir.interpret")
    upload = download = staticmethod(np.array)

    def compile(self, program):
        assert all(type(size) in (int, ir.Varying) for value in program.values for size in value.shape)
        return lambda *inputs: ir.interpret(program, inputs)


def weights(*shape):
    return tf.constant(np.random.default_rng(sum(shape)).uniform(-0.5, 0.5, shape))


def length(x):
    return tf.shape(x)[1]


def dense(x):
    return tf.tanh(tf.tensordot(x, weights(WIDTH, WIDTH), 1) + weights(WIDTH))


def attention(x):
    heads = tf.transpose(tf.reshape(x, [tf.shape(x)[0], length(x), 2, 2]), [0, 2, 1, 3])
    visible = tf.matrix_band_part(tf.ones([length(x), length(x)], x.dtype), -1, 0)
    shares = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True) - 30 * (1 - visible))
    return tf.reshape(tf.transpose(tf.matmul(shares, heads), [0, 2, 1, 3]), tf.shape(x))


def centered(x):
    mean, variance = tf.nn.moments(x, [0, 1])
    return (x - mean) * tf.rsqrt(variance + 1)


def scaled_by_size(x):
    return x / tf.sqrt(tf.cast(tf.size(x) + 1, x.dtype)) + tf.cast(tf.range(length(x)), x.dtype)[:, None] / 50


def shifted(x):
    return tf.pad(x, [[0, 0], [2, 0], [0, 0]])[:, :-1]


def in_threes(x):
    """Pad to a multiple of 3, as WaveNet does before it moves time into the batch."""
    padded = tf.pad(x, [[0, 0], [0, -length(x) % 3], [0, 0]], constant_values=np.float64(0.5))
    groups = tf.reshape(padded, [tf.shape(x)[0], length(padded) // 3, 3, WIDTH])
    return tf.slice(tf.reshape(tf.cumsum(groups, 2, reverse=True), tf.shape(padded)), [0, 0, 0], [-1, length(x), -1])


def sliced(x):
    return tf.slice(tf.concat([x, x * x], 1), [0, length(x) // 2, 0], [-1, length(x), -1])


def strided(x):
    return tf.concat([x[:, ::2], tf.reverse(x, [1])], 1)


def tiled(x):
    return tf.tile(x, [2, 1, 1])


def swapped(x):
    return tf.transpose(x, [1, 0, 2])


def summed_up(x):
    return tf.cumsum(x, 1) / 8 + tf.reduce_sum(x, 1, keepdims=True) / 8


def masked(x):
    return tf.boolean_mask(x, tf.reduce_sum(x, [1, 2]) > -1.01)


def partitioned(x):
    rows = tf.reshape(x, [-1, WIDTH])
    parts = tf.cast(rows[:, 0] > 0.011, tf.int32)
    low, high = tf.dynamic_partition(rows, parts, 2)
    places = tf.dynamic_partition(tf.range(tf.shape(rows)[0]), parts, 2)
    return tf.reshape(tf.dynamic_stitch(places, [low * 2, tf.sin(high)]), tf.shape(x))


def gathered(x):
    return tf.gather(x, tf.range(length(x)) * 3 % tf.maximum(length(x), 1), axis=1)


def convolved(x):
    return tf.nn.conv1d(tf.pad(x, [[0, 0], [3, 0], [0, 0]]), weights(3, WIDTH, WIDTH), 1, "VALID")


def downsampled(x):
    return tf.nn.conv1d(x, weights(3, WIDTH, WIDTH), 2, "SAME")


def dilated(x):
    return tf.nn.atrous_conv2d(x[:, None], weights(1, 2, WIDTH, WIDTH), 2, "SAME")[:, 0]


def pooled(x):
    images, window = x[:, :, None], [1, 3, 1, 1]
    return (tf.nn.avg_pool(images, window, window, "SAME") + tf.nn.max_pool(images, window, window, "SAME"))[:, :, 0]


def ordered(x):
    return tf.sort(x, 1) + tf.one_hot(tf.argmax(x, 2), WIDTH, dtype=x.dtype)


def reversed_to_lengths(x):
    lengths = tf.minimum(tf.range(tf.shape(x)[0]) + 1, length(x))
    return tf.reverse_sequence(x, lengths, 1, 0) * tf.sequence_mask(lengths, length(x), x.dtype)[..., None]


def branched(x):
    return tf.cond(length(x) > 3, lambda: x[:, 1:], lambda: tf.cos(x))


def scanned(x):
    start = tf.zeros([tf.shape(x)[0], WIDTH], x.dtype)
    states = tf.scan(lambda h, row: tf.tanh(h @ weights(WIDTH, WIDTH) + row), swapped(x), start)
    return swapped(tf.reshape(states, [length(x), tf.shape(x)[0], WIDTH]))


def grown(x):
    def body(step, cache):
        return step + 1, tf.concat([cache, tf.sin(tf.reduce_sum(cache, 1, keepdims=True))], 1)

    shapes = [tf.TensorShape([]), tf.TensorShape([None, None, WIDTH])]
    return tf.while_loop(lambda step, _: step < 3, body, [0, x], shapes)[1]


def through_python(x):
    extra = tf.py_func(lambda array: array[:, ::3].copy(), [x], x.dtype)
    extra.set_shape([None, None, WIDTH])
    return tf.concat([x, tf.stop_gradient(extra)], 1)


MOVES = [
    *(dense, attention, centered, scaled_by_size, shifted, sliced, strided, tiled, swapped, summed_up, masked),
    *(partitioned, gathered, convolved, downsampled, dilated, pooled, ordered, reversed_to_lengths, branched),
    *(in_threes, scanned, grown, through_python),
]


class SizedGraph:
    """The result of some moves, and its gradient."""

    def __init__(self, moves):
        self.graph = tf.Graph()
        with self.graph.as_default():
            self.x = y = tf.placeholder("float64", [None, None, WIDTH])
            for move in moves:
                y = move(y)
            self.fetches = [y, *tf.gradients(tf.reduce_sum(tf.sin(y)), self.x)]

    def session(self, evaluator):
        return tf.Session(graph=self.graph, evaluator=evaluator)

    def run(self, session, batch, length):
        array = np.random.default_rng([batch, length]).uniform(-1, 1, (batch, length, WIDTH))
        return session.run(self.fetches, {self.x: array})
