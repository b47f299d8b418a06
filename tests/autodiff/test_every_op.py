"""The promise: every op type is checked to order 3 in both modes, or declares that it has no derivative."""

import importlib
import pkgutil

import pytest
from autodiff.op_cases import CASES

import tensorstream_py as tf
from tensorstream_py._src.autodiff.reverse import path_between
from tensorstream_py._src.formats.graphs.reading.stand_ins import UNSUPPORTED
from tensorstream_py._src.graph import OP_TYPES


def build(name):
    function, *points = CASES[name]
    xs = [tf.placeholder(point.dtype, [None, *point.shape[1:]]) for point in points]
    return tf.nest.flatten(function(*xs)), xs, dict(zip(xs, points))


@pytest.mark.parametrize("name", CASES)
def test_right_to_third_order_in_both_modes(name):
    with tf.Session(evaluator="numpy"):
        error = tf.check_gradients(*build(name), order=3)
    assert error < (1e-6 if CASES[name][1].dtype == "float64" else 1e-2)


def test_every_op_type_has_a_case_or_no_derivative():
    for module in pkgutil.walk_packages(tf.__path__, "tensorstream_py."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    checked = {op.type for name in CASES for ys, xs, _ in [build(name)] for op in path_between(xs, ys)}
    checked.add("AsRead")  # only derivatives have it; see test_updated_variables.py
    refused = {"Unsupported"}  # below
    assert {name for name, definition in OP_TYPES.items() if definition.differentiable} - checked == refused


def test_an_imported_op_that_we_lack_is_not_taken_for_a_constant():
    x = tf.constant(1.0)
    with pytest.raises(LookupError, match="No gradient is defined"):
        tf.gradients(x + UNSUPPORTED(x, outputs=[tf.float32]), x)
