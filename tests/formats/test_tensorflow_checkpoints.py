"""TensorFlow's checkpoints, and state files as other machines leave them."""

import shutil
import sys

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.formats import crc32c

NUMBERS = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"


@pytest.fixture
def folder(written_by_tensorflow, tmp_path):
    return shutil.copytree(written_by_tensorflow / "checkpoint", tmp_path / "moved")


def test_every_dtype_in_two_shards_and_a_partitioned_variable(folder):
    expected = {name: np.arange(6).reshape(2, 3).astype(name) for name in [*NUMBERS.split(), "complex64"]}
    expected |= {"strings": np.array([b"", b"zero\0", b"long" * 50], object), "empty": np.zeros([0, 2])}
    expected |= {"scalar": np.float32(2.5), "parts": np.arange(400, dtype=np.float32).reshape(200, 2)}
    assert len(list(folder.glob("model.data-*-of-00002"))) == 2
    assert dict(tf.train.list_variables(folder)) == {k: list(v.shape) for k, v in expected.items()}
    for name, value in expected.items():
        np.testing.assert_array_equal(tf.train.load_variable(folder, f"{name}:0"), value, strict=True)


def test_index_of_several_blocks(folder):
    reader = tf.train.NewCheckpointReader(folder / "blocks")
    assert [reader.get_tensor(name) for name in sorted(reader.get_variable_to_shape_map())] == list(range(300))


def test_missing_shard_is_named(folder):
    (folder / "model.data-00001-of-00002").unlink()
    with pytest.raises(tf.errors.NotFoundError, match="data-00001-of-00002"):
        [tf.train.load_variable(folder, name) for name in ("strings", "float32")]


def test_saving_over_a_tensorflow_checkpoint_replaces_it(folder):
    w, session = tf.Variable(1.0, name="scalar"), tf.Session()
    session.run(w.initializer)
    tf.train.Saver().save(session, folder / "model")
    assert tf.train.load_variable(folder, "scalar") == 1
    assert {path.name for path in folder.glob("model.*")} == {"model.index", "model.meta", "model.safetensors"}


def test_tensorflows_save_over_ours_wins_whatever_the_files_times(folder, tmp_path):
    w, session = tf.Variable(1.0, name="scalar"), tf.Session()
    session.run(w.initializer)
    prefix = tf.train.Saver().save(session, tmp_path / "model")
    shutil.copy(f"{prefix}.safetensors", folder)
    assert tf.train.load_variable(folder, "scalar") == 2.5


def test_checksum_without_the_fast_library(monkeypatch):
    fast = crc32c.masked_crc32c(b"123456789")
    monkeypatch.setitem(sys.modules, "google_crc32c", None)
    assert crc32c._implementation.__wrapped__()(b"123456789") == 0xE3069283
    assert fast == 0xC78AB0E5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r\r\n", "\r"])
@pytest.mark.parametrize(
    "path",
    [
        "model",
        "/home/ann/run/model",
        r"C:\\Users\\ann\\model",
        r"C:\new\run\model",
        "run/model",
        "gs://b/model",
        r"/caf\303\251/model",
    ],
)
def test_state_file_from_another_machine(tmp_path, path, line_end, encoding):
    (tmp_path / "model.index").touch()
    lines = [
        f'model_checkpoint_path: "{path}"',
        f'all_model_checkpoint_paths: "{path}"',
        "last_preserved_timestamp: 1.5",
    ]
    (tmp_path / "checkpoint").write_bytes(line_end.join(lines).encode(encoding))
    assert tf.train.latest_checkpoint(tmp_path) == str(tmp_path / "model")
    assert tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths == [str(tmp_path / "model")]


@pytest.mark.parametrize("content", [b"", b'model_checkpoint_path: "mod', b"\x80\x03pickle"])
def test_damaged_state_file_is_not_taken_for_a_fresh_start(tmp_path, content):
    (tmp_path / "checkpoint").write_bytes(content)
    with pytest.raises(tf.errors.DataLossError, match="checkpoint"):
        tf.train.latest_checkpoint(tmp_path)
