import gzip

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py.examples.tutorials.mnist import input_data

IMAGES = np.arange(10 * 2 * 3, dtype=np.uint8).reshape(10, 2, 3)
LABELS = np.arange(10, dtype=np.uint8)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES)))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx(LABELS))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx(IMAGES[:4]))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(idx(LABELS[:4]))  # as a browser leaves it
    return tmp_path


def test_images_are_flat_and_scaled(folder):
    data = input_data.read_data_sets(folder, one_hot=True, validation_size=3)
    assert [part.num_examples for part in data] == [7, 3, 4]
    assert data.train.images.dtype == np.float32
    np.testing.assert_allclose(data.train.images, IMAGES[3:].reshape(7, 6) / 255, rtol=1e-6)
    np.testing.assert_array_equal(data.validation.labels, np.eye(10)[:3])


def test_images_can_stay_as_they_are(folder):
    data = input_data.read_data_sets(folder, dtype=tf.uint8, reshape=False, validation_size=0)
    np.testing.assert_array_equal(data.train.images, IMAGES[..., None], strict=True)
    np.testing.assert_array_equal(data.test.labels, LABELS[:4], strict=True)


def test_batches_serve_each_example_once_an_epoch(folder):
    train = input_data.read_data_sets(folder, dtype=tf.uint8, validation_size=0, seed=1).train
    images, labels = map(np.concatenate, zip(*[train.next_batch(size) for size in (4, 4, 4, 18)]))
    np.testing.assert_array_equal(images[:, 0], 6 * labels)
    epochs = labels.reshape(3, 10)
    assert (np.sort(epochs) == LABELS).all() and (epochs[0] != epochs[1]).any()
    assert train.epochs_completed == 2


def test_batches_without_shuffling(folder):
    data = input_data.read_data_sets(folder, validation_size=0)
    assert data.test.next_batch(6, shuffle=False)[1].tolist() == [0, 1, 2, 3, 0, 1]
    with pytest.raises(ValueError, match="from 0 examples"):
        data.validation.next_batch(1)


def test_missing_files_are_named_with_their_place(folder):
    (folder / "train-labels-idx1-ubyte").unlink()
    with pytest.raises(FileNotFoundError, match=f"{folder}:\n  train-labels-idx1-ubyte.gz\nFashion"):
        input_data.read_data_sets(folder)


@pytest.mark.parametrize(
    "contents", [b"", b"<html>", idx(LABELS)[:-1], idx(IMAGES), gzip.compress(idx(LABELS), mtime=0)[:-9]]
)
def test_a_damaged_file_is_named(folder, contents):
    (folder / "train-labels-idx1-ubyte").write_bytes(contents)
    with pytest.raises(tf.errors.DataLossError, match="train-labels-idx1-ubyte is not"):
        input_data.read_data_sets(folder)
