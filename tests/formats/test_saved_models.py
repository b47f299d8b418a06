"""SavedModels, saved here and loaded here or by TensorFlow."""

import os
import subprocess

import numpy as np
import pytest

import tensorstream_py as tf

POINTS = np.linspace(-1, 1, 6, dtype=np.float32).reshape(3, 2)
SERVE = """
import sys, numpy as np, tensorflow as tf
serve = tf.saved_model.load(sys.argv[1]).signatures["serving_default"]
np.save(sys.argv[2], serve(tf.constant(np.load(sys.argv[2])))["y"])
"""


def trained():
    x = tf.placeholder(tf.float32, [None, 2])
    y = tf.gradients(tf.layers.dense(tf.layers.dense(x, 4, tf.tanh), 1), x)[0]
    tf.Variable([b"", b"text"], trainable=False, name="words")
    step, session = tf.train.AdamOptimizer().minimize(tf.reduce_sum(y * y)), tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(step, {x: POINTS})
    return session, x, y


@pytest.mark.parametrize("scope", [None, "model"])
def test_a_loaded_model_gives_the_same_numbers(tmp_path, scope):
    session, x, y = trained()
    tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
    with tf.Session(graph=tf.Graph()) as other:
        signature = tf.saved_model.loader.load(other, ["serve"], tmp_path, scope).signature_def["serving_default"]
        infos = signature.inputs["x"], signature.outputs["y"]
        x2, y2 = (tf.saved_model.get_tensor_from_tensor_info(info, other.graph, scope) for info in infos)
        np.testing.assert_array_equal(other.run(y2, {x2: POINTS}), session.run(y, {x: POINTS}))
    assert tf.saved_model.is_valid_signature(signature) and x2.shape.as_list() == [None, 2]


def test_tags_assets_and_the_main_op(tmp_path):
    (tmp_path / "words.txt").write_text("one")
    asset, where = tf.constant(str(tmp_path / "words.txt")), tf.Variable("", name="where", trainable=False)
    session, builder = tf.Session(), tf.saved_model.builder.SavedModelBuilder(folder := tmp_path / "model")
    session.run(where.initializer)
    with pytest.raises(AssertionError, match="not been saved"):
        builder.add_meta_graph(["early"])
    builder.add_meta_graph_and_variables(session, ["train"])
    builder.add_meta_graph(["serve", "gpu"], assets_collection=[asset], main_op=tf.group(where.assign(asset)))
    assert not tf.saved_model.contains_saved_model(folder)
    builder.save(as_text=True)
    with tf.Session(graph=tf.Graph()) as other:
        with pytest.raises(RuntimeError, match=r"has \[\['train'\], \['gpu', 'serve'\]\]"):
            tf.saved_model.load(other, ["serve"], folder)
        tf.saved_model.load(other, ["gpu", "serve"], folder)
        assert other.run("where:0") == bytes(folder / "assets" / "words.txt")
    assert (folder / "assets" / "words.txt").read_text() == "one"


def test_nothing_is_overwritten_and_damage_is_named(tmp_path):
    session, x, y = trained()
    with pytest.raises(OSError, match="does not exist"):
        tf.saved_model.load(session, ["serve"], tmp_path)
    tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
    with pytest.raises(AssertionError, match="isn't empty"):
        tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
    with pytest.raises(ValueError, match="dtype string"):
        tf.saved_model.regression_signature_def(x, y)
    (path := tmp_path / "saved_model.pb").write_bytes(path.read_bytes()[:999])
    with pytest.raises(tf.errors.DataLossError, match=r"saved_model\.pb"):
        tf.saved_model.load(session, ["serve"], tmp_path)


def test_its_own_saver_ops_save_and_restore(tmp_path):
    session, x, y = trained()
    tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
    with tf.Session(graph=tf.Graph()) as other:
        saver = tf.saved_model.load(other, ["serve"], tmp_path).saver_def
        place = {saver.filename_tensor_name: str(tmp_path / "again")}
        other.run(saver.save_tensor_name, place)
        other.run(tf.global_variables_initializer())
        other.run(saver.restore_op_name, place)
        np.testing.assert_array_equal(other.run(y.name, {x.name: POINTS}), session.run(y, {x: POINTS}))


def test_requests_are_parsed_and_looked_up(tmp_path):
    (tmp_path / "words").write_text("zero\none\n")
    requests = tf.placeholder(tf.string, [None], "requests")
    features = {"x": tf.FixedLenFeature([2], tf.float32, [7.0, 8.0]), "words": tf.VarLenFeature(tf.string)}
    parsed, ids = tf.parse_example(requests, features), tf.contrib.lookup.index_table_from_file(str(tmp_path / "words"))
    names = tf.contrib.lookup.index_to_string_table_from_tensor(["a", "b"])
    outputs = {"x": parsed["x"], "names": names.lookup(ids.lookup(parsed["words"].values))}
    tf.saved_model.simple_save(tf.Session(), tmp_path / "m", {"in": requests}, outputs, tf.tables_initializer())
    example = tf.train.Example(features={"feature": {"words": {"bytes_list": {"value": [b"one", b"?", b"zero"]}}}})
    with tf.Session(graph=tf.Graph()) as other:
        tf.saved_model.load(other, ["serve"], tmp_path / "m")
        got = other.run([x.name for x in outputs.values()], {"requests:0": [example.SerializeToString()]})
    assert [each.tolist() for each in got] == [[[7, 8]], [b"b", b"UNK", b"a"]]


def test_saving_warns_of_what_a_signature_needs_and_no_file_can_hold(tmp_path):
    y = tf.py_func(np.sin, [x := tf.placeholder(tf.float32)], tf.float32, name="sine")
    tf.saved_model.simple_save(tf.Session(), tmp_path / "past", {"y": y}, {"z": y * 2})
    with pytest.warns(UserWarning, match="sine"):
        tf.saved_model.simple_save(tf.Session(), tmp_path / "through", {"x": x}, {"z": y * 2})


@pytest.mark.slow
@pytest.mark.skipif("TENSORFLOW_PYTHON" not in os.environ, reason="set TENSORFLOW_PYTHON to a Python with TensorFlow")
def test_real_tensorflow_serves_what_we_trained(tmp_path):
    session, x, y = trained()
    tf.saved_model.simple_save(session, tmp_path / "model", {"x": x}, {"y": y})
    np.save(path := tmp_path / "points.npy", POINTS)
    subprocess.run([os.environ["TENSORFLOW_PYTHON"], "-c", SERVE, tmp_path / "model", path], check=True, timeout=900)
    np.testing.assert_allclose(np.load(path), session.run(y, {x: POINTS}), rtol=1e-5, atol=1e-6)
