"""What is compiled when, and that no state of the caches can stop a run."""

import os

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl.programs import Store

pytestmark = pytest.mark.opencl

DOUBLING = """
    import tensorstream_py as tf

    x, session = tf.placeholder(tf.float32, [None]), tf.Session(evaluator="opencl")
    print(session.run(2 * x, {x: [1, 2]}), session.evaluator.driver.programs.compilations)
"""


def caches_in(directory):
    return {"XDG_CACHE_HOME": directory, "POCL_CACHE_DIR": directory / "pocl", "TENSORSTREAM_CACHE_DIR": ""}


@pytest.mark.slow
def test_a_warm_cache_compiles_nothing_and_a_damaged_one_is_mended(script, tmp_path):
    assert script(DOUBLING, **caches_in(tmp_path)) == "[2. 4.] 2"
    assert script(DOUBLING, **caches_in(tmp_path)) == "[2. 4.] 0"
    for path in tmp_path.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert script(DOUBLING, **caches_in(tmp_path)) == "[2. 4.] 2"
    assert script(DOUBLING, **caches_in(tmp_path)) == "[2. 4.] 0"


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_done_without(script, tmp_path):
    (tmp_path / "file").touch()  # nobody, not even root, can make a directory in a file
    (tmp_path / "scratch").mkdir()
    assert script(DOUBLING, **caches_in(tmp_path / "file"), TMPDIR=tmp_path / "scratch") == "[2. 4.] 2"
    assert not os.listdir(tmp_path / "scratch")


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-1], lambda old: old[:-1] + b"?"])
def test_the_store_passes_over_a_damaged_file(tmp_path, damage):
    store = Store(tmp_path)
    store.put("name", b"contents")
    assert store.get("name") == b"contents"
    (tmp_path / "name").write_bytes(damage((tmp_path / "name").read_bytes()))
    assert store.get("name") is None


def test_the_store_keeps_what_was_used_last_within_its_capacity(tmp_path):
    store = Store(tmp_path, capacity=10_000)
    for number in range(40):
        store.put(str(number), bytes(1000))
        os.utime(tmp_path / str(number), (number, number))
        assert store.get("0")
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 10_000
    assert store.get("39") and not store.get("1")


def dense(x):
    return tf.nn.relu(tf.matmul(tf.reshape(x, [-1, 72]), tf.Variable(tf.ones([72, 24]))))


def convolutional(x):
    x = tf.nn.relu(tf.nn.conv2d(x, tf.Variable(tf.ones([3, 3, 2, 8])), [1, 1, 1, 1], "SAME"))
    x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return tf.reshape(tf.nn.conv2d(x, tf.Variable(tf.ones([3, 3, 8, 4])), [1, 2, 2, 1], "SAME"), [-1, 16])


@pytest.mark.parametrize("schedule", ["auto", pytest.param("gpu", marks=pytest.mark.slow)])
@pytest.mark.parametrize("network", [dense, pytest.param(convolutional, marks=pytest.mark.slow)])
def test_neither_an_initializer_nor_a_new_batch_size_compiles_anything(network, schedule):
    images, labels = tf.placeholder(tf.float32, [None, 6, 6, 2]), tf.placeholder(tf.int32, [None])
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=network(images)))
    train = tf.train.AdamOptimizer().minimize(loss)
    session = tf.Session(evaluator=opencl.create(schedule=schedule))
    programs, sources = session.evaluator.driver.programs, set()
    before = programs.compilations
    session.run(tf.global_variables_initializer())
    assert programs.compilations == before
    for size in (64, 2, 3, 16, 17, 24, 72, 100, 1000, 5000):
        feeds = {images: np.ones([size, 6, 6, 2]), labels: np.zeros(size, int)}
        sources.add(session.explain([loss, train], feeds).partition("#ifdef")[2])
    assert len(sources) == 1
    assert programs.compilations <= before + 1
