"""Models that TensorFlow wrote run, differentiate and go on training here."""

import numpy as np
import pytest

import tensorstream_py as tf

MODELS = ["activations", "residual", "arrays", "images", "branches", "embedding", "sparse_adam", "centered", "loop"]
NAMES = [f"{kind}_{model}" for kind in ("classic", "resource") for model in MODELS]


def marked(names):
    is_quick = ("residual", "branches", "embedding", "classic_activations")
    return [pytest.param(name, marks=[] if name.endswith(is_quick) else [pytest.mark.slow]) for name in names]


def assert_close(actual, expected, name=""):
    tolerance = 1e-9 if expected.dtype == np.float64 else 1e-4
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * np.abs(expected).max(), err_msg=name)


def check_function(session, answers, scope=""):
    x, y = (session.graph.get_tensor_by_name(f"{scope}{name}:0") for name in "xy")
    assert_close(session.run(y, {x: answers["x"]}), answers["y"])
    slope = session.run(tf.gradients(y * y, x)[0], {x: answers["x"]})
    assert_close(slope.astype(answers["y"].dtype), answers["slope"].astype(answers["y"].dtype))


def check_model(folder):
    answers, session = np.load(folder / "answers.npz"), tf.Session()
    saver = tf.train.import_meta_graph(folder / "model.meta")
    session.run(tf.global_variables_initializer())
    for variable in tf.global_variables():
        assert_close(session.run(variable), answers[f"initial/{variable.op.name}"], variable.name)

    saver.restore(session, tf.train.latest_checkpoint(folder))
    for _ in range(2):
        session.run(tf.get_collection("train_op"), {"x:0": answers["x"]})
    assert tf.train.global_step(session, tf.train.get_global_step()) == 3
    for variable in tf.global_variables():
        assert_close(session.run(variable), answers[f"trained/{variable.op.name}"], variable.name)

    saver.restore(session, folder / "model")
    check_function(session, answers)


@pytest.mark.parametrize("name", marked(NAMES))
def test_meta_graph_initializes_restores_trains_and_differentiates(written_by_tensorflow, name):
    check_model(written_by_tensorflow / name)


@pytest.mark.slow
@pytest.mark.opencl
@pytest.mark.parametrize("name", ["classic_branches", "resource_residual"])
def test_meta_graph_on_opencl(written_by_tensorflow, name, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "opencl")
    check_model(written_by_tensorflow / name)


@pytest.mark.parametrize(
    "name", marked(name for name in NAMES if name.endswith(("activations", "images", "embedding", "loop")))
)
def test_frozen_graph(written_by_tensorflow, name):
    tf.import_graph_def(tf.train.read_graph(written_by_tensorflow / name / "frozen.pb"))
    check_function(tf.Session(), np.load(written_by_tensorflow / name / "answers.npz"), "import/")


@pytest.mark.parametrize("name", marked(["resource_embedding", "classic_residual", "resource_loop", "classic_loop"]))
def test_imported_model_can_be_frozen_again(written_by_tensorflow, name):
    folder, session = written_by_tensorflow / name, tf.Session()
    tf.train.import_meta_graph(folder / "model.meta", import_scope="old").restore(session, folder / "model")
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["old/y"])
    with tf.Graph().as_default():
        tf.import_graph_def(frozen, name="")
        check_function(tf.Session(), np.load(folder / "answers.npz"), "old/")


def test_tensorflows_own_graph_def_freezes_where_it_only_reads_its_variables(written_by_tensorflow):
    def freeze(folder):
        meta = tf.MetaGraphDef.FromString((folder / "model.meta").read_bytes())
        with tf.Graph().as_default(), tf.Session() as session:
            tf.train.import_meta_graph(meta).restore(session, folder / "model")
            return tf.graph_util.convert_variables_to_constants(session, meta.graph_def, ["y"])

    tf.import_graph_def(freeze(written_by_tensorflow / "resource_residual"), name="")
    check_function(tf.Session(), np.load(written_by_tensorflow / "resource_residual" / "answers.npz"))
    with pytest.raises(ValueError, match=r"freeze sess\.graph_def"):
        freeze(written_by_tensorflow / "resource_embedding")


def test_imported_variables_take_a_new_optimizer(written_by_tensorflow, graph):
    folder, session = written_by_tensorflow / "resource_residual", tf.Session()
    saver, feeds = tf.train.import_meta_graph(folder / "model.meta"), {"x:0": np.load(folder / "answers.npz")["x"]}
    loss = tf.reduce_sum(graph.get_tensor_by_name("y:0") ** 2)
    step = tf.train.AdamOptimizer().minimize(loss)
    session.run(tf.global_variables_initializer())
    saver.restore(session, folder / "model")
    assert session.run([loss, step], feeds)[0] > session.run(loss, feeds)


def test_imported_derivative_differentiates_to_any_order(written_by_tensorflow, graph):
    folder = written_by_tensorflow / "resource_residual"
    with tf.Session() as session:
        tf.train.import_meta_graph(folder / "model.meta").restore(session, folder / "model")
        x, y = graph.get_tensor_by_name("x:0"), graph.get_tensor_by_name("y:0")
        assert tf.check_gradients([y], [x], {x: np.load(folder / "answers.npz")["x"][:2]}, order=2) < 1e-6


def test_partitioned_variable_restores_through_its_meta_graph(written_by_tensorflow):
    folder, session = written_by_tensorflow / "checkpoint", tf.Session()
    tf.train.import_meta_graph(folder / "model.meta").restore(session, folder / "model")
    np.testing.assert_array_equal(session.run("whole:0"), np.arange(400).reshape(200, 2))
