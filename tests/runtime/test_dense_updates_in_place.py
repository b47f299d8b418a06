"""A dense step writes over its variables, and gives the bits that a copying one does.

Interruptions are tested together with those of sparse steps.
"""

import contextlib
import gc
import sys
import tracemalloc

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_evaluators.numpy import NumpyEvaluator, in_place
from tensorstream_py._src.runtime.compiler import commits
from tensorstream_py._src.runtime.evaluator import choose

SIDE = 7  # so that the last vector and the last block are partly used
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    for limit in "LEAST_BYTES", "LEAST_DENSE_BYTES", "LEAST_DENSE_TOTAL":
        monkeypatch.setattr(commits, limit, 0)
    monkeypatch.setattr(in_place, "BLOCK_ELEMENTS", 20)
    monkeypatch.setattr("tensorstream_evaluators.opencl.layouts.LARGE_BYTES", 1)  # so that results are not copied out
    with tf.Graph().as_default():
        yield


class Copying:
    """Compiles as `inner` does, and offers nothing in place."""

    def __init__(self, name):
        self._inner = choose(name)

    def __getattr__(self, name):
        return getattr(self._inner, name)

    def compile_for_all_sizes(self, program):
        return self._inner.compile_for_all_sizes(program)


def started(*evaluators):
    sessions = [tf.Session(evaluator=evaluator) for evaluator in evaluators]
    for session in sessions:
        session.run(tf.global_variables_initializer())
    return sessions


def places(session, variables):
    return [session.evaluator.address(session._variables[variable]) for variable in variables]


def outcome(session, step, feeds):
    try:
        return session.run(step, feeds)
    except tf.errors.OpError as error:
        return type(error).__name__


def random_step(rng, variables, x, holds):
    """A few updates and reads, some of which wait for those before."""

    def on_the_host(a, b):
        def body(i, seen):
            with tf.control_dependencies([a.assign(a * 0.5 + seen * 0.25), tf.Assert(holds | (i < 2), ["late"])]):
                return i + 1, tf.identity(b)

        return tf.while_loop(lambda i, seen: i < 3, body, [0, tf.identity(a)])[1]

    def on_the_device(a, b):
        return a.assign(a * 0.5 + tf.scan(lambda total, row: total * 0.5 + row, b) * 0.25).op

    kinds = [
        lambda a, b: a.assign_sub(0.1 * x).op,
        lambda a, b: a.assign(0.9 * a + 0.1 * b * x).op,
        lambda a, b: a.assign(tf.maximum(b, x) / (tf.sqrt(tf.abs(a)) + 1)).op,
        lambda a, b: tf.group(a.assign(a * 0.5 - b * 0.5), b.assign(a * 0.5 + b * 0.25)),
        lambda a, b: b.assign_sub(0.5 * (b - a.assign_add(x))).op,
        lambda a, b: a.assign(0.5 * (a + tf.transpose(b))).op,
        lambda a, b: a.assign(0.5 * (a - b[::-1])).op,
        lambda a, b: a.assign(0.5 * (a - b[0])).op,
        lambda a, b: a.assign(a - tf.reduce_max(b)).op,
        lambda a, b: a.assign(0.5 * (a + tf.gather(b, np.roll(np.arange(SIDE), 1)))).op,
        lambda a, b: a.assign_sub(0.01 * tf.tanh(b @ x)).op,
        lambda a, b: a.assign(b).op,
        lambda a, b: a.assign(tf.reshape(tf.reshape(b, [-1]) * 0.5, b.shape)).op,
        lambda a, b: tf.scatter_add(a, [2, 0], b[:2]).op,
        lambda a, b: tf.cond(holds, lambda: a.assign_add(x).op, tf.no_op),
        lambda a, b: a.assign_add(x),
        lambda a, b: tf.identity(a),
        lambda a, b: tf.Assert(holds, ["refused"]),
        on_the_host,
        on_the_device,
    ]
    step = []
    for kind in rng.choice(len(kinds), rng.integers(1, 6)):
        with tf.control_dependencies(step if rng.random() < 0.3 else []):
            step.append(kinds[kind](*(variables[i] for i in rng.integers(len(variables), size=2))))
    return step


def compare_with_copying(evaluator, seed, count):
    rng = np.random.default_rng(seed)
    start = tf.constant(rng.normal(size=(SIDE, SIDE)), tf.float32)
    variables = [tf.Variable(start) for _ in range(4)]
    x, holds = tf.placeholder("float", [SIDE, SIDE]), tf.placeholder("bool", [])
    steps = [random_step(rng, variables, x, holds) for _ in range(count)]
    steps += [variables[0].assign_add(x).op, variables[1].assign(variables[0]).op]
    overwriting, copying = started(evaluator, Copying(evaluator))
    for _ in range(40):
        step = steps[rng.integers(len(steps))]
        feeds = {x: rng.normal(size=(SIDE, SIDE)), holds: rng.random() < 0.7}
        if rng.random() < 0.1:
            with contextlib.suppress(tf.errors.OpError):
                overwriting.explain(step, feeds)
        np.testing.assert_equal(outcome(overwriting, step, feeds), outcome(copying, step, feeds))
        np.testing.assert_equal(overwriting.run([start, variables]), copying.run([start, variables]))


@pytest.mark.parametrize("seed", range(12))
def test_random_steps_agree_with_copying(seed):
    compare_with_copying("numpy", seed, count=4)


@pytest.mark.opencl
@pytest.mark.parametrize(
    ("schedule", "seed"), [("general", 0), pytest.param("general", 1, marks=slow), pytest.param("gpu", 2, marks=slow)]
)
def test_random_steps_on_opencl_agree_with_copying(schedule, seed, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_OPENCL_SCHEDULE", schedule)
    compare_with_copying("opencl", seed, count=2)


def test_updates_that_read_other_elements_see_the_old_values(evaluator):
    start = np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE)
    a, b, c, d, e, _ = variables = [tf.Variable(start + number) for number in range(6)]
    news = [b * 2, a * 3, c + tf.transpose(c), d - d[0], e + tf.reverse(a, [0, 1]), tf.identity(e)]
    step = tf.group(*map(tf.assign, variables, news))
    (session,) = started(evaluator)
    for _ in range(3):
        expected = session.run(variables)
        a, b, c, d, e, _ = expected
        session.run(step)
        np.testing.assert_array_equal(session.run(variables), [b * 2, a * 3, c + c.T, d - d[0], e + a[::-1, ::-1], e])


OPTIMIZERS = {
    "adam": lambda: tf.train.AdamOptimizer(0.1),
    "descent": lambda: tf.train.GradientDescentOptimizer(0.1),
    "nesterov": lambda: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "adadelta": lambda: tf.train.AdadeltaOptimizer(0.1),
    "rmsprop": lambda: tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
}


def training_step(optimizer, width, depth):
    h = x = tf.placeholder("float", [None, width])
    for layer in range(depth):
        h = tf.tanh(h @ tf.Variable(np.random.default_rng(layer).normal(0, 0.1, (width, width)).astype("float32")))
    step = OPTIMIZERS[optimizer]().minimize(tf.reduce_mean(tf.square(h - 1)))
    return x, step, [variable for variable in tf.global_variables() if variable.shape.ndims == 2]


@pytest.mark.parametrize(
    "optimizer", [name if name == "adam" else pytest.param(name, marks=slow) for name in OPTIMIZERS]
)
def test_an_optimizer_leaves_its_variables_where_they_lie(optimizer, evaluator):
    x, step, variables = training_step(optimizer, width=SIDE, depth=2)
    overwriting, copying = started(evaluator, Copying(evaluator))
    seen = set()
    for rows in 5, 5, 9, 3:
        for session in overwriting, copying:
            session.run(step, {x: np.random.default_rng(rows).normal(size=(rows, SIDE))})
        seen.add(tuple(places(overwriting, variables)))
    assert len(seen) == 1
    np.testing.assert_array_equal(overwriting.run(variables), copying.run(variables))


@slow
def test_adam_takes_four_times_the_size_of_the_weights(evaluator, monkeypatch):
    monkeypatch.undo()
    x, step, _ = training_step("adam", width=512, depth=4)
    weights, feeds, peaks = 4 * 512 * 512 * 4, {x: np.ones((8, 512))}, []
    for choice in evaluator, Copying(evaluator):
        (session,) = started(choice)
        if evaluator == "numpy":
            session.run(step, feeds)
            tracemalloc.start()
            session.run(step, feeds)
            peaks.append(3 + tracemalloc.get_traced_memory()[1] / weights)
            tracemalloc.stop()
        else:
            for _ in range(3):
                session.run(step, feeds)
            gc.collect()
            memory = session.evaluator.memory
            peaks.append(sum(x.size for x in [*memory._leased.values(), *memory._spare, *memory._workspace]) / weights)
    assert peaks[0] < 4.3 and peaks[1] > 5.9


def test_a_small_model_is_compiled_as_ever(evaluator, monkeypatch):
    monkeypatch.undo()
    variable = tf.Variable(np.zeros(1 << 18, np.float32))
    (session,) = started(evaluator)
    assert "in place" not in session.explain(variable.assign_add(variable).op)


def counting_step():
    variables = [tf.Variable(np.zeros((SIDE, SIDE), np.float32)) for _ in range(4)]
    *dense, table = variables
    ones = np.ones((SIDE, SIDE), np.float32)
    return variables, tf.group([x.assign_add(ones) for x in dense], tf.scatter_add(table, np.arange(SIDE), ones))


def test_what_a_loop_gave_lasts_until_the_commit(evaluator):
    ones = np.ones((SIDE, SIDE), np.float32)
    variable, x = tf.Variable(0 * ones), tf.placeholder("float", ones.shape)
    totals = tf.foldl(lambda total, row: total * 2 + row, x, initializer=x)
    # One of these constants wants a block as large as the loop's, between the last program and the commit.
    fills = [tf.Variable(tf.zeros([size])).assign(-tf.ones([size])) for size in range(16, 200, 16)]
    step = tf.group(variable.assign_add(totals), fills)
    (session,) = started(evaluator)
    for _ in range(3):
        session.run(step, {x: ones})
    np.testing.assert_array_equal(session.run(variable), 3 * session.run(totals, {x: ones}))


def test_a_step_that_fails_changes_nothing(evaluator):
    (variables, step), holds = counting_step(), tf.placeholder("bool", [])
    checked = [step, tf.Assert(holds, ["refused"])]
    (session,) = started(evaluator)
    for count in 1, 2:
        session.run(checked, {holds: True})
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(checked, {holds: False})
        assert np.unique(session.run(variables)) == [count]


def test_a_variable_that_took_the_value_of_another_keeps_it(evaluator):
    (first, *_), step = counting_step()
    copy = tf.Variable(first.initial_value)
    (session,) = started(evaluator)
    for fetch in step, copy.assign(first).op, step, step:
        session.run(fetch)
    assert [x[0, 0] for x in session.run([first, copy])] == [3, 1]


def test_inspecting_a_step_does_not_repeat_it(evaluator):
    variables, step = counting_step()
    session = tf.Session(profile_enabled=True)
    session.run(tf.global_variables_initializer())
    assert "over 3 of the variables" in session.explain(step)
    session.run(step)
    assert np.unique(session.run(variables)) == [1]


@slow
def test_another_run_before_the_commit_does_not_disturb_it(evaluator, monkeypatch):
    variable, x = tf.Variable(np.zeros(50, np.float32)), tf.placeholder("float", [50])
    step, other = [variable.assign_add(tf.cumsum(x)).op, tf.print("now")], tf.cumsum(tf.cumsum(x))
    (session,) = started(evaluator)

    class Stream:
        def write(self, text):
            session.run(other, {x: np.full(50, 7)})

        def flush(self):
            pass

    monkeypatch.setattr(sys, "stderr", Stream())
    for _ in range(2):
        session.run(step, {x: np.ones(50)})
    np.testing.assert_array_equal(session.run(variable), 2 * np.arange(1, 51))


def test_a_subclass_that_sees_residents_finds_them_unchanged():
    uploaded = []

    class Recording(NumpyEvaluator):
        def upload(self, array):
            uploaded.append(super().upload(array))
            return uploaded[-1]

    _, step = counting_step()
    started(Recording())[0].run(step)
    assert len(uploaded) >= 4 and not np.any(uploaded[:4])
