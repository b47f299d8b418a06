"""A device without float64, such as Apple's GPUs, and what `auto` does with all that a device cannot run."""

import numpy as np
import pytest
from random_programs import DTYPES, check, random_program
from without_float64 import pretend

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl import doubles, programs
from tensorstream_evaluators.opencl.compiling import BuildError

pytestmark = pytest.mark.opencl


@pytest.fixture
def without_float64(monkeypatch):
    pretend(monkeypatch)


def seeds(quick, count):
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= quick)) for seed in range(count)]


@pytest.mark.parametrize("seed", seeds(0, 2))
def test_other_dtypes_need_no_float64(without_float64, general, seed):
    check(general, *random_program(seed, dtypes=[dtype for dtype in DTYPES if dtype != np.float64]))


@pytest.mark.parametrize("seed", range(40))
def test_any_program_can_be_divided_between_the_host_and_a_device(seed):
    device = tf.Session(evaluator="numpy").evaluator
    program, arrays = random_program(seed, steps=12, kinds=["map", "cast", "cast", "select", "reduce", "broadcast"])

    class Dividing:
        upload, download = device.upload, device.download

        def compile(self, whole):
            return doubles.Division(whole, self)(())

        def compile_for_all_sizes(self, part):
            assert not doubles.appear_in(part)
            return device.compile_for_all_sizes(part)

    check(Dividing(), program, arrays)


def test_a_schedule_and_an_accuracy_leave_the_training_on_the_device(without_float64):
    x, step, weight = tf.placeholder(tf.float32, [None]), tf.Variable(2**40 + 1, dtype=tf.int64), tf.Variable(1.0)
    rate = tf.to_float(step / 2**40 - 1) * 2.0**38  # which float32 would take for zero
    train = tf.train.GradientDescentOptimizer(rate).minimize(tf.reduce_mean(weight * x), step)
    share = tf.count_nonzero(x > 1) / tf.size(x, out_type=tf.int64)
    session, feeds = tf.Session(evaluator="opencl", profile_enabled=True), {x: [1, 2, 3]}
    session.run(tf.global_variables_initializer())
    assert session.run([share, train], feeds)[0] == 2 / 3
    assert session.run([weight, step]) == [0.5, 2**40 + 2]
    report = session.explain(train, feeds)
    assert report.count("On the host") == report.count(" kernels in ") == 1


def test_a_metric_that_counts_in_float64_leaves_the_model_on_the_device(without_float64):
    x, session = tf.placeholder(tf.float32, [None, 2]), tf.Session(evaluator="opencl")
    hidden = tf.tanh(tf.matmul(x, np.tile(np.eye(2, dtype=np.float32), 100)))
    overlap, update = tf.metrics.mean_iou([0, 1, 1], tf.argmax(hidden, 1) % 2, num_classes=2)
    session.run(tf.local_variables_initializer())
    assert session.run(update, {x: [[1, 0], [0, 1], [1, 0]]}).tolist() == [[1, 0], [1, 1]]
    assert session.run(overlap) == 0.5


def test_a_divided_program_serves_every_batch(without_float64, monkeypatch):
    x, session = tf.placeholder(tf.float32, [None]), tf.Session(evaluator="opencl")
    scaled = x * tf.to_float(tf.count_nonzero(x > 1) / tf.size(x, out_type=tf.int64))
    for size in (4, 5, 7):
        points = np.arange(size, dtype=np.float32)
        np.testing.assert_allclose(session.run(scaled, {x: points}), points * (size - 2) / size, rtol=1e-6)
        monkeypatch.setattr(doubles, "Division", None)


def test_auto_gives_float64_work_to_another_evaluator_and_says_so_once(without_float64, capsys):
    x, wide, narrow = tf.placeholder(tf.float64, [None]), tf.Variable(np.ones(2)), tf.Variable([1.0, 2.0])
    session = tf.Session(evaluator="auto")
    session.run(tf.global_variables_initializer())
    session.run([wide.assign_add(x * 1e-12), narrow.assign_add(narrow)], {x: [1, 2]})
    assert session.run(wide - 1) == pytest.approx([1e-12, 2e-12], rel=1e-3)
    assert session.run(narrow + 1).tolist() == [3, 5] and " kernels in " in session.explain(narrow + 1)
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "runs what" in line]
    assert "numpy runs what opencl:" in line and "no double precision" in line


def test_auto_goes_on_when_the_compiler_stops_working(monkeypatch, capsys):
    def fail(self, sources):
        raise BuildError("its linker is gone")

    weight, session = tf.Variable([1.0, 2.0]), tf.Session(evaluator="auto")
    session.run(weight.initializer)
    monkeypatch.setattr(programs.Programs, "build", fail)
    session.run(weight.assign_add(weight))
    assert session.run(weight).tolist() == [2, 4] and "its linker is gone" in capsys.readouterr().err
    with pytest.raises(tf.errors.InternalError, match="its linker is gone"):
        tf.Session(evaluator=opencl.create()).run(2 * (x := tf.placeholder(tf.float32)), {x: 1})
