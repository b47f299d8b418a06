"""Arguments on which TensorFlow 2 cannot speak for TensorFlow 1."""

import pytest

import tensorstream_py as tf


def test_a_variable_takes_its_dtype_by_position():
    count = tf.Variable(1, False, None, True, None, "count", None, tf.float64)
    assert (count.name, count.dtype, count.trainable) == ("count:0", tf.float64, False)


def test_a_local_variable_is_never_trained():
    total = tf.get_local_variable("total", [], None, None, None, True, ["totals"])
    assert tf.local_variables() == tf.get_collection("totals") == [total]
    assert tf.trainable_variables() == tf.global_variables() == []


def test_a_misspelt_keyword_names_the_layer():
    with pytest.raises(TypeError, match=r"layers.dense: .* 'activation_fn'"):
        tf.layers.dense([[1.0]], 1, activation_fn=None)
