"""Partitioners, Keras' data, the projector's file and the unigram sampler."""

import gzip

import numpy as np
import pytest

import tensorstream_py as tf


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as session:
        yield session


def test_partitioners_ask_for_what_tensorflows_do():
    shape = tf.TensorShape([100, 8])
    assert tf.fixed_size_partitioner(3)(shape) == [3, 1]
    assert tf.fixed_size_partitioner(20, axis=1)(shape=shape, dtype=tf.float32) == [1, 8]
    assert tf.variable_axis_size_partitioner(1000)(shape, tf.float32) == [4, 1]
    assert tf.variable_axis_size_partitioner(1, max_shards=7)(shape, tf.float32) == [7, 1]
    assert tf.min_max_variable_partitioner(16, min_slice_size=1000)(shape, tf.float64) == [7, 1]


def test_a_variable_stays_whole_under_a_partitioner(session):
    with tf.variable_scope("words", partitioner=(partitioner := tf.fixed_size_partitioner(2))) as scope:
        table = tf.get_variable("table", initializer=[0.0, 1.0, 2.0, 3.0])
    session.run(table.initializer)
    assert (scope.partitioner, tf.global_variables()) == (partitioner, [table])
    assert tf.nn.embedding_lookup(table, [1, 2]).eval().tolist() == [1, 2]


def test_keras_data_sets_come_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    (fashion := tmp_path / "datasets" / "fashion-mnist").mkdir(parents=True)
    loaders = (tf.keras.datasets.mnist.load_data, tf.keras.datasets.fashion_mnist.load_data)
    for load in loaders:
        with pytest.raises(FileNotFoundError, match="Nothing is downloaded"):
            load()
    (tmp_path / "datasets" / "mnist.npz").write_text("<html>")
    with pytest.raises(tf.errors.DataLossError, match=r"mnist\.npz"):
        loaders[0]()

    images, labels = np.arange(12, dtype=np.uint8).reshape(3, 2, 2), np.uint8([7, 8, 9])
    arrays = {"x_train": images[:2], "y_train": labels[:2], "x_test": images[2:], "y_test": labels[2:]}
    np.savez(tmp_path / "datasets" / "mnist.npz", **arrays)
    names = ["train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1"]
    for name, array in zip(names, arrays.values()):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (fashion / f"{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    for load in loaders:
        np.testing.assert_equal(load(), ((images[:2], labels[:2]), (images[2:], labels[2:])))


def test_labels_become_one_hot_rows():
    assert tf.keras.utils.to_categorical(1, 3).tolist() == [0, 1, 0]
    assert tf.keras.utils.to_categorical([[0, 1]]).tolist() == [[[1, 0], [0, 1]]]


def test_the_projector_is_told_of_each_embedding(tmp_path):
    projector = tf.contrib.tensorboard.plugins.projector
    config = projector.ProjectorConfig()
    embedding = config.embeddings.add()
    embedding.tensor_name, embedding.metadata_path = "words:0", 'C:\\"a".tsv'
    embedding.sprite.single_image_dim.extend([28, 14])
    config.embeddings.add(tensor_name="other:0")
    with tf.summary.FileWriter(str(tmp_path)) as writer:
        projector.visualize_embeddings(writer, config)
    assert (tmp_path / "projector_config.pbtxt").read_text().split() == [
        *("embeddings", "{", "tensor_name:", '"words:0"', "metadata_path:", r'"C:\\\"a\".tsv"'),
        *("sprite", "{", "single_image_dim:", "28", "single_image_dim:", "14", "}", "}"),
        *("embeddings", "{", "tensor_name:", '"other:0"', "}"),
    ]


def test_unigrams_are_sampled_by_their_distorted_counts(session):
    settings = {"range_max": 5, "unigrams": [1, 0, 9, 0], "distortion": 0.5, "num_reserved_ids": 1, "seed": 1}
    sampled, true, expected = session.run(tf.nn.fixed_unigram_candidate_sampler([[3]], 1, 4000, False, **settings))
    np.testing.assert_allclose(np.bincount(sampled, minlength=5) / 4000, [0, 0.25, 0, 0.75, 0], rtol=0.1)
    np.testing.assert_allclose(true, [[3000]])
    np.testing.assert_allclose(expected, np.where(sampled == 1, 1000, 3000))
    assert sorted(tf.nn.fixed_unigram_candidate_sampler([[3]], 1, 2, True, **settings)[0].eval()) == [1, 3]
    with pytest.raises(ValueError, match="3 distinct classes out of 2"):
        tf.nn.fixed_unigram_candidate_sampler([[3]], 1, 3, True, **settings)
