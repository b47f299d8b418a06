"""Monitored sessions and their hooks."""

import logging
import re

import numpy as np
import pytest

import tensorstream_py as tf


@pytest.fixture(autouse=True)
def on_numpy(monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")


def model():
    """A weight that each step raises by one."""
    weight = tf.Variable(0.0, name="weight")
    tf.summary.scalar("height", weight)
    return weight, tf.train.GradientDescentOptimizer(1.0).minimize(-weight, tf.train.get_or_create_global_step())


def train(hooks, **options):
    """The weight before each step of a new model."""
    with tf.Graph().as_default():
        fetches, seen = model(), []
        with tf.train.MonitoredTrainingSession(hooks=hooks, **options) as session:
            while not session.should_stop():
                seen.append(session.run(fetches)[0])
    return seen


def saved_steps(folder):
    return [int(path.rpartition("-")[2]) for path in tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths]


def summaries(folder, tag):
    (path,) = folder.glob("events.*")
    events = tf.train.summary_iterator(path)
    return {event.step: value.simple_value for event in events for value in event.summary.value if value.tag == tag}


def test_it_saves_summarizes_and_resumes(tmp_path):
    folder = tmp_path / "new"
    options = {"checkpoint_dir": folder, "save_checkpoint_steps": 2, "save_summaries_steps": 3}
    assert train([tf.train.StopAtStepHook(last_step=5)], log_step_count_steps=2, **options) == [0, 1, 2, 3, 4]
    assert saved_steps(folder) == [0, 2, 4, 5]
    assert summaries(folder, "height") == {1: 0, 4: 3}
    assert list(summaries(folder, "global_step/sec")) == [3, 5]
    assert "weight" in {node.name for node in tf.train.read_graph(folder / "graph.pbtxt").node}

    assert train([tf.train.StopAtStepHook(num_steps=3)], **options) == [5, 6, 7]
    assert saved_steps(folder) == [2, 4, 5, 7, 8]
    assert not tf.train.checkpoint_exists(folder / "model.ckpt-0")


def test_none_turns_saving_off(tmp_path):
    off = dict.fromkeys(["save_checkpoint_secs", "save_summaries_steps", "log_step_count_steps"])
    train([tf.train.StopAtStepHook(1)], checkpoint_dir=tmp_path, **off)
    assert list(tmp_path.iterdir()) == []


def test_a_lost_checkpoint_is_an_error_and_no_fresh_start(tmp_path):
    train([tf.train.StopAtStepHook(1)], checkpoint_dir=tmp_path)
    tf.train.remove_checkpoint(tmp_path / "model.ckpt-1")
    with pytest.raises(ValueError, match=r"model\.ckpt-1"):
        train([tf.train.StopAtStepHook(1)], checkpoint_dir=tmp_path)


def test_logging(caplog):
    caplog.set_level(logging.INFO, "tensorflow")
    every_other = tf.train.LoggingTensorHook({"w": "weight", "step": "global_step:0"}, every_n_iter=2)
    last = tf.train.LoggingTensorHook(["weight"], at_end=True, formatter=lambda values: f"{values['weight']}%")
    train([every_other, last, tf.train.StopAtStepHook(3)])
    assert re.fullmatch(r"step = 0, w = 0.0\|step = 2, w = 2.0 \(\S+ sec\)\|3.0%", "|".join(caplog.messages))


class Recorder(tf.train.SessionRunHook):
    def __init__(self, x):
        self.x, self.calls = x, []

    def begin(self):
        self.twice = 2 * self.x

    def before_run(self, run_context):
        return tf.train.SessionRunArgs({"twice": self.twice}, {self.x: 3})

    def after_run(self, run_context, run_values):
        self.calls.append(run_values.results)

    def end(self, session):
        self.calls.append("end")


def test_a_hook_adds_fetches_and_feeds():
    hook = Recorder(x := tf.placeholder(tf.float32, name="x"))
    with tf.train.MonitoredSession(hooks=[hook]) as session:
        assert session.run({"x": [x]}) == {"x": [3]}
        with pytest.raises(RuntimeError, match="'x:0' is fed by a hook"):
            session.run(x, {"x:0": 1})
        with pytest.raises(RuntimeError, match="finalized"):
            tf.constant(1)
        next(iter([]))
    assert hook.calls == [{"twice": 6}, "end"] and not x.graph.finalized
    with pytest.raises(RuntimeError, match="should_stop"):
        session.run(x)


def test_a_nan_stops_or_fails(tmp_path):
    weight, step = model()
    loss = tf.sqrt(1 - weight)
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss, fail_on_nan_loss=False)]) as session:
        assert [session.run(step) or session.should_stop() for _ in range(3)] == [False, False, True]
    failing = tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path, hooks=[tf.train.NanTensorHook(loss)])
    with pytest.raises(tf.train.NanLossDuringTrainingError), failing as session:
        for _ in range(3):
            session.run(step)
    assert saved_steps(tmp_path) == [0]


def test_a_scaffold_initializes_and_scipy_refines():
    weight, _ = model()
    local = tf.Variable(weight + 1, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    refiner = tf.contrib.opt.ScipyOptimizerInterface((weight - 2) ** 2)
    scaffold = tf.train.Scaffold(init_fn=lambda scaffold, session: weight.load(7, session))
    with tf.train.MonitoredTrainingSession(scaffold=scaffold) as session:
        assert session.run([weight, local]) == [7, 8]
        refiner.minimize(session)
        np.testing.assert_allclose(session.run(weight), 2, atol=1e-4)


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda: tf.train.MonitoredTrainingSession(is_chief=False), NotImplementedError),
        (lambda: tf.train.MonitoredTrainingSession("grpc://chief"), NotImplementedError),
        (lambda: tf.train.MonitoredTrainingSession(hooks=[tf.train.StopAtStepHook(1)]), RuntimeError),
        (lambda: tf.train.StopAtStepHook(1, 2), ValueError),
        (lambda: tf.train.LoggingTensorHook(["x"]), ValueError),
        (lambda: tf.train.CheckpointSaverHook("saved", save_steps=1, listeners=[object()]), NotImplementedError),
    ],
)
def test_refusals(attempt, error):
    with pytest.raises(error):
        attempt()
    assert not tf.get_default_graph().finalized
