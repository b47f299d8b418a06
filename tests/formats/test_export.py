"""What we export means the same when it is imported again, here or by TensorFlow."""

import importlib
import importlib.util
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from formats.export_cases import CASES, assert_same, export

import tensorstream_py as tf
from tensorstream_py._src.formats.graphs.signatures import OURS_ALONE, SIGNATURES
from tensorstream_py._src.formats.graphs.writing import writer
from tensorstream_py._src.graph import OP_TYPES
from tensorstream_py._src.runtime.resources import ResourceOp

OF_ANY_RANK = ["add", "sum", "prod", "transpose", "matmul", "softmax of columns", "bias_add", "where of rows", "tile"]
VARIANTS = [(name, True) for name in CASES] + [(name, False) for name in OF_ANY_RANK]


def run_imported(graph_def, feeds, names):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run({name: name for name in names}, feeds)


@pytest.mark.parametrize(
    ("name", "ranks_known"),
    [pytest.param(*each, marks=[pytest.mark.slow] * ("prod" in each[0] or "loops" in each[0])) for each in VARIANTS],
)
def test_round_trip(name, ranks_known):
    graph_def, feeds, expected = export(name, ranks_known)
    assert {node.op for node in graph_def.node} <= set(SIGNATURES) - {"PyFunc"}
    assert_same(run_imported(graph_def, feeds, expected), expected)


def test_every_op_type_has_an_export_or_a_refusal():
    for module in pkgutil.walk_packages(tf.__path__, "tensorstream_py."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    ours = {name for name, definition in OP_TYPES.items() if definition.infer.__module__.startswith("tensorstream_py")}
    handled = {*SIGNATURES, *OURS_ALONE, *writer.REWRITES, *writer.CONTROL_FLOW, *writer.REFUSED}
    # A file holds no input pipeline. Its ops are written as refusals, which an import feeds or replaces.
    of_inputs = {
        name
        for name, each in OP_TYPES.items()
        if isinstance(each, ResourceOp) or each.infer.__module__.startswith("tensorstream_py._src.data")
    }
    assert ours - handled - of_inputs == {"Raw", "SaverNode", "Unsupported"}  # which are nodes already


def test_op_that_cannot_be_exported_fails_only_when_needed(graph):
    x = tf.placeholder(tf.float32, [], "x")
    tf.identity(tf.py_func(np.sin, [x], tf.float32), "sine")
    tf.identity(x * 2, "twice")
    assert run_imported(graph.as_graph_def(), {"x:0": 2}, ["twice:0"]) == {"twice:0": 4}
    with pytest.raises(tf.errors.UnimplementedError, match="cannot export PyFunc"):
        run_imported(graph.as_graph_def(), {"x:0": 2}, ["sine:0"])


def test_custom_gradient_is_not_silently_replaced(graph):
    x = tf.placeholder(tf.float32, [], "x")
    tf.identity(tf.custom_gradient(lambda x: (tf.round(x) * x, lambda head: head))(x), "y")
    x, y = tf.import_graph_def(graph.as_graph_def(), return_elements=["x:0", "y:0"])
    with pytest.raises(LookupError, match="CustomGradient"):
        tf.gradients(y, x)


def second_derivative():
    """A frozen network's u_xx, its feeds, and what we compute."""
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(1)
        x = tf.placeholder(tf.float32, [None, 2], "x")
        u = tf.layers.dense(tf.layers.dense(x, 8, tf.tanh), 1)
        tf.identity(tf.gradients(tf.gradients(u, x)[0][:, :1], x)[0], "u_xx")
        session.run(tf.global_variables_initializer())
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["u_xx"])
        feeds = {"x:0": np.linspace(-1, 1, 10, dtype=np.float32).reshape(5, 2)}
        return frozen, feeds, session.run({"u_xx:0": "u_xx:0"}, feeds)


def meta_graph():
    """Variables, slots, summaries and random ops, which TensorFlow must at least accept."""
    with tf.Graph().as_default(), tf.Session() as session:
        w = tf.Variable([[1.0, 2.0]], name="w")
        twice = tf.Variable(w.initialized_value() * 2, name="twice")
        loss = tf.reduce_sum(tf.nn.dropout(tf.gather(w, [0]), 0.5)) + tf.to_float(tf.random_uniform([], 0, 3, tf.int32))
        tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        tf.py_func(np.sin, [loss], tf.float32)
        summaries = [tf.summary.scalar("a", loss), tf.summary.histogram("b", w), tf.summary.text("c", "text")]
        summaries.append(tf.summary.image("d", w[None, ..., None]))
        with tf.control_dependencies([tf.summary.merge(summaries)]):
            tf.identity(tf.assign_add(twice, w), "y")
        session.run(tf.global_variables_initializer())
        return tf.train.Saver().export_meta_graph(), {}, session.run({"y:0": "y:0"})


@pytest.mark.slow
def test_real_tensorflow_gets_our_numbers(tmp_path):
    python = os.environ.get("TENSORFLOW_PYTHON") or (importlib.util.find_spec("tensorflow") and sys.executable)
    if not python:
        pytest.skip("needs TensorFlow: set TENSORFLOW_PYTHON to a Python that has it")
    questions = {f"{name} {ranks_known}": export(name, ranks_known) for name, ranks_known in VARIANTS}
    questions |= {"second derivative": second_derivative(), "meta graph": meta_graph()}
    for name, (proto, feeds, expected) in questions.items():
        tf.train.write_graph(proto, tmp_path, f"{name}.pb", as_text=False)
        np.savez(tmp_path / f"{name}.npz", fetches=list(expected), **feeds)
    script = Path(__file__).with_name("ask_tensorflow.py")
    subprocess.run([python, script, tmp_path], check=True, capture_output=True, timeout=900)
    assert {path.stem: path.read_text() for path in tmp_path.glob("*.error")} == {}
    for name, (_, _, expected) in questions.items():
        assert_same(dict(np.load(tmp_path / f"{name}.answer.npz")), expected)
