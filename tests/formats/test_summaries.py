"""Summaries are those that TensorFlow makes, and TensorBoard reads them."""

import io
import resource

import numpy as np
import PIL.Image
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tensorstream_py as tf


def by_tag(summary):
    return {value.tag: value for value in summary.value}


def pixels(value):
    return np.asarray(PIL.Image.open(io.BytesIO(value.image.encoded_image_string)))


def built_here(events):
    values = np.array([-3, -1e-13, 0, 0, 0.5, 0.51, 1e21, 7], np.float32)
    images = np.linspace(-1, 2, 24, dtype=np.float32).reshape(2, 2, 2, 3)
    with tf.name_scope("net"):
        tf.summary.scalar("the loss!", 2, family="costs")
        tf.summary.histogram("values", values)
        tf.summary.image("signed", np.where(images == images.max(), np.nan, images))
        tf.summary.image("grey", abs(images[..., :1]), max_outputs=1)
        tf.summary.text("note", tf.constant("hello"))
    return tf.summary.merge_all()


def imported(events):
    tf.import_graph_def(tf.GraphDef.FromString(events[1].graph_def), name="")
    return tf.summary.merge([op.outputs[0] for op in tf.get_default_graph().get_operations() if "Summary" in op.type])


@pytest.mark.parametrize("build", [built_here, imported])
def test_summaries_equal_tensorflows(written_by_tensorflow, build):
    events = list(tf.train.summary_iterator(written_by_tensorflow / "summaries" / "events"))
    ours, theirs = by_tag(tf.Summary.FromString(tf.Session().run(build(events)))), by_tag(events[-1].summary)
    assert ours.keys() == theirs.keys() and len(ours) == 6
    for tag, value in theirs.items():
        if value.HasField("image"):
            np.testing.assert_array_equal(pixels(ours[tag]), pixels(value))
            ours[tag].image.encoded_image_string = value.image.encoded_image_string
        if value.HasField("histo"):
            ours[tag].histo.sum = value.histo.sum if ours[tag].histo.sum == pytest.approx(value.histo.sum) else 0
        assert ours[tag] == value


def test_tensorboard_reads_a_writer_that_was_never_closed(tmp_path, graph, evaluator):
    x = tf.placeholder(tf.float32, [], "x")
    summary, session = tf.summary.scalar("square", x * x), tf.Session()
    writer = tf.summary.FileWriter(tmp_path / "run", graph)
    for step in np.arange(3):
        writer.add_summary(session.run(summary, {x: step}), step)
    writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="square", simple_value=9)]), 3)
    board = EventAccumulator(str(tmp_path / "run")).Reload()
    assert [(event.step, event.value) for event in board.Scalars("square")] == [(0, 0), (1, 1), (2, 4), (3, 9)]
    assert {"x": "Placeholder", "square": "ScalarSummary"}.items() <= {n.name: n.op for n in board.Graph().node}.items()


def test_full_disk_leaves_no_half_record(tmp_path):
    writer = tf.summary.FileWriter(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(tf.errors.ResourceExhaustedError, match="tfevents"):
            writer.add_summary(tf.Summary(value=[{"tag": "long" * 500}]), 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    writer.add_summary(tf.Summary(), 2)
    assert [event.step for event in tf.train.summary_iterator(*tmp_path.iterdir())] == [0, 2]


def test_closed_writer_warns_and_reopens(tmp_path):
    with tf.summary.FileWriter(tmp_path) as writer:
        pass
    with pytest.warns(UserWarning, match="closed"):
        writer.add_summary(tf.Summary(), 1)
    writer.reopen()
    writer.add_summary(tf.Summary(), 2)
    assert [[e.step for e in tf.train.summary_iterator(path)] for path in sorted(tmp_path.iterdir())] == [[0], [0, 2]]


def test_bad_summaries_are_refused_and_the_step_is_undone(tmp_path):
    w, x, session = tf.Variable(0.0), tf.placeholder(tf.float32), tf.Session()
    session.run(w.initializer)
    step = [w.assign_add(1), tf.summary.histogram("h", x)]
    session.run(step, {x: 1})
    with pytest.raises(tf.errors.InvalidArgumentError, match="Nan in summary histogram for: h"):
        session.run(step, {x: np.nan})
    assert session.run(w) == 1
    with pytest.raises(ValueError, match="rank 0"):
        tf.summary.scalar("s", [1.0, 2.0])
    with pytest.raises(ValueError, match="channels"):
        tf.summary.image("i", tf.zeros([1, 2, 2, 2]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="Duplicate tag h"):
        session.run(tf.summary.merge([step[1], step[1]]), {x: 1})
    with pytest.raises(TypeError, match=r"Session\.run"):
        tf.summary.FileWriter(tmp_path).add_summary(step[1])
    assert tf.summary.merge_all(scope="nothing") is None
