"""Random nests of loops, and the means to compare them with the driven loop."""

import contextlib

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.runtime.compiler.lowering import Lowering
from tensorstream_py._src.runtime.evaluator import choose

WIDTH, ROWS, STEPS = 3, 4, 5


class Counting:
    """An evaluator that counts its calls, and keeps the programs that it compiles."""

    def __init__(self, name, with_loops=True):
        self.inner, self.calls, self.programs, self.bodies = choose(name), 0, [], []
        self.name, self.device = self.inner.name, self.inner.device
        self.upload, self.download = self.inner.upload, self.inner.download
        if with_loops and hasattr(self.inner, "compile_loop"):
            self.compile_loop = self._compile_loop

    def compile(self, program):
        self.programs.append(program)
        return self._counted(self.inner.compile(program))

    def _compile_loop(self, loop):
        self.bodies.append(loop.body)
        return self._counted(self.inner.compile_loop(loop))

    def _counted(self, executable):
        def call(*inputs):
            self.calls += 1
            return executable(*inputs)

        return call


def run(fetches, feeds=None, evaluator=None):
    with tf.Session(evaluator=evaluator) as session:
        session.run(tf.global_variables_initializer())
        if isinstance(evaluator, Counting):
            evaluator.calls = 0
        return session.run(fetches, feeds)


@contextlib.contextmanager
def driven():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lowering, "drives_all_loops", True)
        yield


def assert_like_driven(fetches, feeds, evaluator):
    with driven():
        wanted = run(fetches, feeds, "numpy")
    for got, want in zip(run(fetches, feeds, evaluator), wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-11)


class RandomLoops:
    """Nested loops of every kind, over matrices [rows, WIDTH]."""

    def __init__(self, seed, with_branches=True):
        self.with_branches = with_branches
        self.rng = rng = np.random.default_rng(seed)
        rows, steps = (None if rng.random() < 0.5 else size for size in (ROWS, STEPS))
        self.start = tf.placeholder(tf.float64, [rows, WIDTH])
        self.sequence = tf.placeholder(tf.float64, [steps, rows, WIDTH])
        self.square = tf.Variable(rng.normal(size=(WIDTH, WIDTH)) / 2)
        self.tall = tf.Variable(rng.normal(size=(2 * WIDTH, 2 * WIDTH)) / 2)
        self.feeds = {self.start: rng.normal(size=(ROWS, WIDTH)), self.sequence: rng.normal(size=(STEPS, ROWS, WIDTH))}

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def expression(self, pool, depth):
        pool = list(pool)
        for _ in range(self.rng.integers(1, 4)):
            x, y = pool[-1], self.choice(pool)
            steps = [self.dense, self.gated, self.normalized, self.branch, self.noisy] + [self.loop] * (depth > 0) * 2
            pool.append(tf.reshape(self.choice(steps)(x, y, depth), tf.shape(self.start)))
        return pool[-1]

    def dense(self, x, y, depth):
        return tf.tanh(x @ self.square + y)

    def gated(self, x, y, depth):
        gate, value = tf.split(tf.concat([y, x], 1) @ self.tall, 2, 1)
        return tf.sigmoid(gate) * tf.sin(value)

    def normalized(self, x, y, depth):
        return tf.nn.softmax(x) - tf.reduce_mean(y, 0)

    def branch(self, x, y, depth):
        if not self.with_branches:
            return tf.where(x > y, tf.cos(x), x * y)
        return tf.cond(x[0, 0] > y[1, 1], lambda: tf.cos(x), lambda: x * y)

    def noisy(self, x, y, depth):
        return x + y * tf.random_uniform(tf.shape(x), dtype=tf.float64, seed=1)

    def loop(self, x, y, depth):
        def step(*pool):
            return self.expression([y, *pool], depth - 1)

        match self.rng.integers(7):
            case 0:
                return tf.reduce_mean(tf.map_fn(lambda row: step(x, row), self.sequence), 0)
            case 1:
                reverse = bool(self.rng.integers(2))
                return tf.reduce_mean(tf.scan(lambda h, row: step(row, h), self.sequence, x, reverse=reverse), 0)
            case 2:
                return tf.foldr(lambda h, row: step(h, row) + h / 2, self.sequence, x)
            case 3:
                limit = tf.shape(self.sequence)[0]
                return tf.while_loop(lambda i, h: i < limit, lambda i, h: (i + 2, step(self.sequence[i], h)), (0, x))[1]
            case 4:
                return tf.while_loop(lambda i, a, b: i >= 1, lambda i, a, b: (i - 1, b, step(b, a)), (3, x, y))[1]
            case 5:
                first = tf.stop_gradient(tf.tanh(x[0, 0]))
                return tf.while_loop(lambda t, h: t < 1.5, lambda t, h: (t + 0.7, step(h)), (first, x))[1]
        return tf.map_fn(lambda row: tf.tanh(row[None] @ self.square)[0] * y[0], x)

    def fetches(self, depth, order):
        results = [self.loop(self.start, tf.sin(self.start), depth)]
        xs = [self.start, self.sequence, self.square, self.tall]
        loss = tf.reduce_sum(tf.sin(results[0]))
        for _ in range(order):
            gradients = [tf.convert_to_tensor(each) for each in tf.gradients(loss, xs) if each is not None]
            results += gradients
            loss = sum(tf.reduce_sum(tf.sin(each)) for each in gradients)
        return results


def slow_from(first, count):
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= first)) for seed in range(count)]
