"""Habits of published TF1 scripts."""

import numpy as np

import tensorstream_py as tf


def test_a_mask_between_brackets_selects_rows():
    x = tf.constant([[1.0, -2.0], [3.0, 4.0]])
    fetches = [x[x > 0], x[np.array([False, True])], tf.convert_to_tensor(tf.gradients(x[x < 0], x)[0])]
    results = [result.tolist() for result in tf.Session(evaluator="numpy").run(fetches)]
    assert results == [[1, 3, 4], [[3, 4]], [[0, 1], [0, 0]]]


def test_a_script_without_queues_may_still_start_their_runners():
    assert tf.train.start_queue_runners(sess=tf.Session(evaluator="numpy")) == []
