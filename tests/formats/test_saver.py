"""Saving and restoring, and what survives a failure."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import time
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import tensorstream_py as tf

DTYPES = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
EVERY_KIND = {
    **{name: np.arange(6).reshape(2, 3).astype(name) for name in [*DTYPES, "bool"]},
    "strings": np.array([[b"", b"zero\0"], ["é".encode(), b"x"]], object),
    "scalar": np.array(-0.0, np.float32),
    "empty": np.zeros([0, 2]),
    "scope/ü name": np.array([np.nan, np.inf]),
}


def initialized(evaluator=None):
    session = tf.Session(evaluator=evaluator)
    session.run(tf.global_variables_initializer())
    return session


def assert_holds_every_kind(prefix):
    variables = {name: tf.Variable(tf.zeros(value.shape, value.dtype)) for name, value in EVERY_KIND.items()}
    session = tf.Session()
    tf.train.Saver(variables).restore(session, prefix)
    for name, value in session.run(variables).items():
        np.testing.assert_array_equal(value, EVERY_KIND[name], name, strict=True)
    assert np.signbit(session.run(variables["scalar"]))


def test_every_dtype_and_shape_comes_back(tmp_path, evaluator):
    saver = tf.train.Saver({name: tf.Variable(value) for name, value in EVERY_KIND.items()})
    assert_holds_every_kind(saver.save(initialized("numpy"), tmp_path / "new" / "folder" / "model"))


def test_format_1_still_opens():
    """These files were written by the first release. Never write them again."""
    folder = Path(__file__).parent / "fixtures" / "format_1"
    assert_holds_every_kind(tf.train.latest_checkpoint(folder))
    assert tf.train.load_checkpoint(folder).random_draws == {"noise/RandomUniform": 2}
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(folder / "model-7.meta").restore(session, folder / "model-7")
        assert session.run("total:0") == 15


def test_safetensors_alone_reads_a_checkpoint(tmp_path):
    tf.Variable([1.5, 2], name="w")
    prefix = tf.train.Saver().save(initialized(), tmp_path / "model")
    assert safetensors.numpy.load_file(f"{prefix}.safetensors")["w"].tolist() == [1.5, 2]


def noisy_model():
    tf.set_random_seed(3)
    x = tf.random_normal([8, 3])
    u = tf.layers.dense(
        tf.nn.dropout(tf.layers.dense(x, 4, tf.tanh), 0.5), 1, kernel_initializer=tf.orthogonal_initializer()
    )
    loss = tf.reduce_mean(tf.square(tf.gradients(u, x)[0] - x))
    return tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step(), name="step")


@pytest.mark.parametrize("graph_from", ["script", "meta file"])
def test_resumed_run_repeats_an_uninterrupted_one(tmp_path, graph_from):
    def train(session):
        for _ in range(3):
            session.run("step")
        return {variable.name: session.run(variable) for variable in tf.global_variables()}

    noisy_model()
    train(session := initialized())
    prefix = tf.train.Saver().save(session, tmp_path / "model", tf.train.get_global_step())
    uninterrupted = train(session)
    with tf.Graph().as_default(), tf.Session() as session:
        saver = (
            tf.train.import_meta_graph(f"{prefix}.meta")
            if graph_from == "meta file"
            else noisy_model() and tf.train.Saver()
        )
        session.run(tf.global_variables_initializer())
        saver.restore(session, prefix)
        resumed = train(session)
    assert prefix.endswith("model-3") and resumed.keys() == uninterrupted.keys()
    for name, value in resumed.items():
        np.testing.assert_allclose(value, uninterrupted[name], rtol=0 if graph_from == "script" else 1e-5)


@pytest.mark.parametrize("scope", ["", "old/"])
def test_noise_in_branches_and_loops_resumes_from_a_meta_file(tmp_path, scope):
    tf.set_random_seed(1)
    tf.Variable(0)
    dropped = tf.layers.dropout(tf.ones(20), training=tf.placeholder_with_default(True, []))
    tf.identity(dropped + tf.map_fn(lambda x: x + tf.random_normal([]), tf.zeros(20)), "noise")
    (session := initialized()).run("noise:0")
    prefix = tf.train.Saver().save(session, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session() as resumed:
        tf.train.import_meta_graph(f"{prefix}.meta", import_scope=scope[:-1]).restore(resumed, prefix)
        np.testing.assert_array_equal(resumed.run(f"{scope}noise:0"), session.run("noise:0"))


def test_only_a_whole_restore_rewinds_noise_and_only_seeded_noise(tmp_path):
    teacher, _ = tf.Variable(1.0), tf.Variable(2.0)
    noise, session = [tf.random_uniform([], seed=1), tf.random_uniform([4])], initialized()
    prefix = tf.train.Saver().save(session, tmp_path / "model")
    first = session.run(noise)
    tf.train.Saver([teacher]).restore(session, prefix)
    assert session.run(noise)[0] != first[0]
    tf.train.Saver().restore(session, prefix)
    again = session.run(noise)
    assert again[0] == first[0] and (again[1] != first[1]).any()


@pytest.mark.opencl
def test_opencl_saves_for_numpy(tmp_path):
    w, session = tf.Variable([1.0, 2.0], name="w"), initialized("opencl")
    session.run(w.assign_add(w))
    assert tf.train.load_variable(tf.train.Saver().save(session, tmp_path / "model"), "w").tolist() == [2, 4]


@pytest.mark.parametrize(
    ("other", "error", "words"),
    [
        ({"b": [0.0, 0.0, 0.0]}, tf.errors.InvalidArgumentError, r"model.safetensors.*float32 \[3\].*float32 \[2\]"),
        ({"b": [0, 0]}, tf.errors.InvalidArgumentError, r"model.safetensors.*int32 \[2\].*float32 \[2\]"),
        ({"b_": [0.0, 0.0]}, tf.errors.NotFoundError, "b_ not found in checkpoint .*model.*mean 'b'"),
    ],
)
def test_restore_that_fails_changes_nothing(tmp_path, other, error, words):
    a, _ = tf.Variable(1.0, name="a"), tf.Variable([1.0, 2.0], name="b")
    prefix = tf.train.Saver().save(session := initialized(), tmp_path / "model")
    a.load(5, session)
    with pytest.raises(error, match=words):
        tf.train.Saver({"a": a} | {name: tf.Variable(value) for name, value in other.items()}).restore(session, prefix)
    assert session.run(a) == 5


def test_reshape_and_unknown_shapes(tmp_path):
    prefix = tf.train.Saver({"w": tf.Variable([1, 2, 3, 4])}).save(session := initialized(), tmp_path / "model")
    square, free = tf.Variable([[0, 0], [0, 0]]), tf.Variable([0], validate_shape=False)
    tf.train.Saver({"w": square}, reshape=True).restore(session, prefix)
    tf.train.Saver({"w": free}).restore(session, prefix)
    assert [value.tolist() for value in session.run([square, free])] == [[[1, 2], [3, 4]], [1, 2, 3, 4]]


def test_scripts_that_look_for_an_index_find_one(tmp_path):
    tf.Variable(3, name="w")
    prefix = tf.train.Saver().save(initialized(), tmp_path / "model", 7)
    (index,) = tf.gfile.Glob(f"{tmp_path}/model-*.index")
    assert tf.train.load_variable(index.removesuffix(".index"), "w") == 3
    os.remove(f"{prefix}.safetensors")  # as in a copy of only the files that TensorFlow has
    with pytest.raises(tf.errors.NotFoundError, match=r"model-7\.safetensors"):
        tf.train.load_variable(tmp_path, "w")


def test_checkpoint_exists_takes_what_tensorflows_does(tmp_path):
    tf.Variable(1.0)
    tf.train.Saver().save(initialized(), tmp_path / "model[a]", 10)
    for name in ["model[a]-10", "model*-??", "", "checkpoint", "*.meta"]:
        assert tf.train.checkpoint_exists(tmp_path / name), name
    assert not any(tf.train.checkpoint_exists(tmp_path / name) for name in ["model[a]-1", "model*-?", "other*"])


def test_wrong_paths_are_explained(tmp_path):
    tf.Variable(1.0)
    saver, session = tf.train.Saver(), initialized()
    prefix = saver.save(session, tmp_path / "model")
    for path, words in [(f"{prefix}.meta", "by its prefix"), (tmp_path, "latest_checkpoint"), (None, "None")]:
        with pytest.raises(ValueError, match=words):
            saver.restore(session, path)


def test_urls_are_refused_and_make_no_folder(tmp_path, monkeypatch, graph):
    monkeypatch.chdir(tmp_path)
    tf.Variable(1.0)
    for use in [
        lambda url: tf.train.Saver().save(initialized(), url),
        lambda url: tf.train.write_graph(graph, url, "graph.pb"),
        tf.train.export_meta_graph,
        tf.train.latest_checkpoint,
        tf.summary.FileWriter,
    ]:
        with pytest.raises(tf.errors.UnimplementedError, match="gs://bucket/run"):
            use("gs://bucket/run")
    assert not os.listdir()


def test_graph_that_cannot_be_exported_costs_no_values(tmp_path):
    tf.Variable(5, name="w"), tf.constant(1, name="no UTF-8 \udc80")
    with pytest.warns(UserWarning, match=r"without .*model\.meta"):
        tf.train.Saver().save(initialized(), tmp_path / "model")
    assert tf.train.load_variable(tmp_path, "w") == 5


def test_full_disk_leaves_the_previous_checkpoint(tmp_path, monkeypatch):
    w = tf.Variable(1, name="w")
    saver, session = tf.train.Saver(max_to_keep=1), initialized()
    saver.save(session, tmp_path / "model-1")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    w.load(2, session)
    for name, files_that_fit in itertools.product(["model-1", "model-2"], range(len(before))):
        outcomes = [None] * files_that_fit + [OSError(errno.ENOSPC, "No space left on device")]
        monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=outcomes))
        with pytest.raises(tf.errors.ResourceExhaustedError, match="No space"):
            saver.save(session, tmp_path / name)
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def rewrite_metadata(prefix, change):
    path = f"{prefix}.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    Path(path).write_bytes(safetensors.numpy.save(safetensors.numpy.load_file(path), change(metadata)))


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda old: old | {"format_version": "2"}, tf.errors.UnimplementedError, "format version 2.*Upgrade"),
        (lambda old: None, tf.errors.DataLossError, "not a checkpoint"),
        (lambda old: old | {"manifest": json.dumps({})}, tf.errors.DataLossError, "checksum"),
    ],
)
def test_newer_and_foreign_files_are_refused(tmp_path, change, error, words):
    tf.Variable(1.0)
    rewrite_metadata(prefix := tf.train.Saver().save(initialized(), tmp_path / "model"), change)
    with pytest.raises(error, match=f"model.safetensors.*{words}"):
        tf.train.list_variables(prefix)


def test_additions_of_a_later_release_leave_the_rest_readable(tmp_path):
    def add(metadata):
        manifest = json.loads(metadata["manifest"]) | {"more": 1}
        manifest["variables"]["new"] |= {"dtype": "float8", "more": 1}
        text = json.dumps(manifest)
        return metadata | {"manifest": text, "manifest_crc32": str(zlib.crc32(text.encode())), "more": ""}

    tf.Variable(1, name="old"), tf.Variable(2, name="new")
    rewrite_metadata(prefix := tf.train.Saver().save(initialized(), tmp_path / "model"), add)
    assert tf.train.load_variable(prefix, "old") == 1
    with pytest.raises(tf.errors.UnimplementedError, match=r"'new' in .*model\.safetensors"):
        tf.train.load_variable(prefix, "new")


def test_old_checkpoints_expire_and_others_files_stay(tmp_path, monkeypatch):
    tf.Variable(1.0)
    (tmp_path / "model-1.notes").touch()
    clock = [0.0]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    saver, session = tf.train.Saver(max_to_keep=2, keep_checkpoint_every_n_hours=2.5), initialized()
    for step in [1, 2, 3, 4, 5, 6, 5, 7]:
        clock[0] += 3600 if step < 5 else 1
        saver.save(session, tmp_path / "model", step, write_meta_graph=step < 3)
    kept = {f"model-{step}.{suffix}" for step in (3, 5, 7) for suffix in ("index", "safetensors")}
    assert set(os.listdir(tmp_path)) == {"checkpoint", "model-1.notes", *kept}
    assert tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths == saver.last_checkpoints


@pytest.mark.parametrize("path", ["model", "./model", "out/", "out/../é [1]"])
def test_relative_paths_and_another_spelling_of_the_same_one(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    tf.Variable(4, name="w")
    saver, session = tf.train.Saver(max_to_keep=1), initialized()
    saver.save(session, os.path.join(tmp_path, path))
    assert saver.save(session, path) == path
    assert tf.train.load_variable(tf.train.latest_checkpoint(os.path.dirname(path)), "w") == 4


def test_expiry_after_a_change_of_directory_spares_another_runs_files(tmp_path, monkeypatch):
    tf.Variable(1.0)
    saver, session = tf.train.Saver(max_to_keep=1), initialized()
    own, others = (tf.train.Saver().save(session, tmp_path / run / "model-1") for run in "ab")
    monkeypatch.chdir(tmp_path / "a")
    saver.save(session, "model-1")
    monkeypatch.chdir(tmp_path / "b")
    saver.save(session, "model-2")
    assert tf.train.checkpoint_exists(others) and not tf.train.checkpoint_exists(own)


def test_checkpoint_listed_in_two_spellings_counts_once(tmp_path):
    tf.Variable(1.0)
    saver, session = tf.train.Saver(max_to_keep=2), initialized()
    first = saver.save(session, tmp_path / "model-1")
    saver.recover_last_checkpoints([first, f"{tmp_path}/./model-1"])
    saver.save(session, tmp_path / "model-2")
    assert len(saver.last_checkpoints) == 2 and tf.train.checkpoint_exists(first)


def test_training_in_a_partial_copy_spares_the_original_folder(tmp_path):
    step, session = tf.train.get_or_create_global_step(), initialized()
    old, new = (tf.train.Saver().save(session, tmp_path / "original" / name) for name in ("old", "new"))
    copy = shutil.copytree(tmp_path / "original", tmp_path / "copy", ignore=shutil.ignore_patterns("old.*"))
    listed = "".join(f'all_model_checkpoint_paths: "{prefix}"\n' for prefix in (old, new))
    (copy / "checkpoint").write_text(f'model_checkpoint_path: "{new}"\n{listed}')
    train, scaffold = step.assign_add(1), tf.train.Scaffold(saver=tf.train.Saver(max_to_keep=1))
    with tf.train.MonitoredTrainingSession(checkpoint_dir=copy, scaffold=scaffold) as monitored:
        monitored.run(train)
    assert all(map(tf.train.checkpoint_exists, (old, new))) and not tf.train.checkpoint_exists(copy / "new")


def test_copied_folder_means_its_own_files(tmp_path):
    w = tf.Variable(1, name="w")
    saver, session = tf.train.Saver(), initialized()
    prefix = saver.save(session, tmp_path / "a" / "model")
    (tmp_path / "a" / "checkpoint").write_text(f'model_checkpoint_path: "{prefix}"')
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    w.load(2, session)
    saver.save(session, prefix)
    assert tf.train.load_variable(tmp_path / "b", "w") == 1


def test_init_from_checkpoint(tmp_path):
    tf.Variable([1.0, 2.0], name="old/w")
    tf.train.Saver().save(initialized(), tmp_path / "model")
    variables = [tf.Variable([0.0, 0.0], name=name) for name in ("new/w", "single", "untouched")]
    tf.train.init_from_checkpoint(tmp_path, {"old/": "new/", "old/w": variables[1]})
    assert np.array(initialized().run(variables)).tolist() == [[1, 2], [1, 2], [0, 0]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kill_at_50_random_moments_leaves_a_whole_checkpoint(tmp_path):
    variables = [tf.Variable(tf.zeros([20_000], tf.int32)) for _ in range(3)]
    saver, session, moments = tf.train.Saver(max_to_keep=1), initialized(), random.Random(0)

    def save(step):
        for variable in variables:
            variable.load(np.full(20_000, step), session)
        saver.save(session, tmp_path / "model", step // 2)  # every other one goes over the same path

    started = time.perf_counter()
    save(0), save(0)
    duration, last_steps = min(time.perf_counter() - started, 0.05), set()
    for attempt in range(50):
        readable, writable = os.pipe()
        if (child := os.fork()) == 0:
            try:
                save(1000 * attempt)  # a process that has just forked is slow, and might get no further
                os.write(writable, b".")
                for step in range(1000 * attempt + 1, 1000 * attempt + 1000):
                    save(step)
            finally:
                os._exit(1)
        os.read(readable, 1)
        time.sleep(moments.uniform(0, duration))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0), os.close(readable), os.close(writable)

        prefix = tf.train.latest_checkpoint(tmp_path)
        saver.restore(session, prefix)
        (step,) = np.unique(session.run(variables))
        assert prefix.endswith(f"-{step // 2}")
        assert tf.MetaGraphDef.FromString(Path(f"{prefix}.meta").read_bytes()).graph_def.node
        last_steps.add(step)
    save(0)
    assert len(last_steps) > 1 and not list(tmp_path.glob(".*.partial"))


def test_a_restored_graph_goes_on_training_a_recurrent_layer_with_lengths(tmp_path):
    feed = {"x:0": np.linspace(-1, 1, 12).reshape(3, 4, 1)}
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as session:
        x = tf.placeholder(tf.float32, [None, 4, 1], name="x") * tf.Variable(1.0)
        _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), x, tf.range(tf.shape(x)[0]) + 1, dtype=tf.float32)
        tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(state, name="loss"), name="step")
        session.run(tf.global_variables_initializer())
        prefix = tf.train.Saver().save(session, str(tmp_path / "model"))
        expected = [session.run(["loss:0", "step"], feed)[0] for _ in range(2)]
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as session:
        tf.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
        np.testing.assert_allclose([session.run(["loss:0", "step"], feed)[0] for _ in range(2)], expected, atol=1e-5)
