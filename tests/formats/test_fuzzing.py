"""Seeded damage to every kind of file ends in a clean error that names it, or in the right values."""

import contextlib
import json
import os
import random
import shutil
import zlib

import numpy as np
import pytest
import safetensors.numpy

import tensorstream_py as tf
from tensorstream_py._src.formats import protos
from tensorstream_py._src.formats.checkpoints import bundle, native, table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
EXTREMES = [0, 1, -1, -2, 2, 7, 255, 2**31 - 1, 2**40, 2**62]


def mutations(content, rounds=ROUNDS):
    choose = random.Random(0)
    for _ in range(rounds):
        start, changed = choose.randrange(len(content)), bytearray(content)
        end = start + choose.choice([1, 1, 2, 8])
        changed[start:end] = choose.choice(
            [bytes([content[start] ^ 1 << choose.randrange(8)]), choose.randbytes(end - start), b"\xff" * 9, b"", b"9"]
        )
        yield bytes(changed[:start] if choose.random() < 0.1 else changed)


@contextlib.contextmanager
def cleanly(path, *also):
    try:
        yield
    except (tf.errors.OpError, *also) as error:
        assert str(path) in str(error)


def read_all(prefix):
    reader = tf.train.NewCheckpointReader(prefix)
    return {name: reader.get_tensor(name) for name, dtype in reader.get_variable_to_dtype_map().items() if dtype}


@pytest.fixture
def folder(written_by_tensorflow, tmp_path):
    folder = shutil.copytree(written_by_tensorflow / "checkpoint", tmp_path / "copy")
    values = {"w": np.arange(6.0).reshape(2, 3), "s": np.array([b"ab", b""], object), "n": np.array(3)}
    (folder / "ours.safetensors").write_bytes(b"".join(native.encode(values.items, {"noise": 2})))
    return folder


@pytest.mark.parametrize(
    "name", ["ours.safetensors", "model.index", "model.data-00000-of-00002", "model.data-00001-of-00002"]
)
def test_damage_never_changes_a_value(folder, name):
    prefix = folder / name.partition(".")[0]
    expected = read_all(prefix)
    for content in mutations((folder / name).read_bytes()):
        (folder / name).write_bytes(content)
        with cleanly(folder / name):
            np.testing.assert_equal(read_all(prefix), expected)


def test_index_whose_checksums_agree_with_the_damage(folder, monkeypatch):
    class AnyChecksum:
        def __ne__(self, other):
            return False

    for module in (table, bundle):
        monkeypatch.setattr(module, "masked_crc32c", lambda content: AnyChecksum())
    for content in mutations((folder / "model.index").read_bytes(), 3 * ROUNDS):
        (folder / "model.index").write_bytes(content)
        with cleanly(folder / "model"):
            read_all(folder / "model")


def test_manifest_whose_checksum_agrees_with_the_damage(folder):
    path, choose = folder / "ours.safetensors", random.Random(0)
    tensors, metadata = safetensors.numpy.load_file(path), safetensors.safe_open(path, "numpy").metadata()
    odd = [
        *EXTREMES,
        None,
        "",
        "string",
        1.5,
        float("inf"),
        [],
        {},
        [[1]],
        [2**40, 2**40],
        [2**40],
        [0, 2**62],
        [1] * 99,
    ]
    for _ in range(ROUNDS):
        manifest = holder = json.loads(metadata["manifest"])
        while isinstance(holder[key := choose.choice(list(holder))], dict) and choose.random() < 0.85:
            holder = holder[key]
        holder[key] = choose.choice(odd)
        text = json.dumps(manifest)
        fields = {"manifest": text, "manifest_crc32": str(zlib.crc32(text.encode()))}
        path.write_bytes(safetensors.numpy.save(tensors, metadata | fields))
        with cleanly(path):
            read_all(folder / "ours")


def test_state_file(folder):
    for content in mutations((folder / "checkpoint").read_bytes()):
        (folder / "checkpoint").write_bytes(content)
        with cleanly(folder / "checkpoint"):
            assert tf.train.latest_checkpoint(folder) in (None, str(folder / "model"))


def test_event_file(written_by_tensorflow, tmp_path):
    original = written_by_tensorflow / "summaries" / "events"
    expected = list(tf.train.summary_iterator(original))
    for content in mutations(original.read_bytes()):
        (path := tmp_path / "events").write_bytes(content)
        with cleanly(path):
            assert all(a == b for a, b in zip(tf.train.summary_iterator(path), expected))


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # from protobuf
@pytest.mark.parametrize("as_text", [False, True])
def test_graph_file(written_by_tensorflow, tmp_path, as_text):
    graph_def = tf.train.read_graph(written_by_tensorflow / "classic_embedding" / "frozen.pb")
    for content in mutations(protos.serialize(graph_def, as_text)):
        (path := tmp_path / "graph").write_bytes(content)
        with tf.Graph().as_default(), cleanly(path):
            tf.import_graph_def(tf.train.read_graph(path))


def scramble(message, choose):
    """Change one field somewhere within `message`, keeping it well-formed."""
    field, value = choose.choice(message.ListFields() or [(None, None)])
    if hasattr(value, "ListFields"):
        scramble(value, choose)
    elif hasattr(value, "keys") and field.message_type.fields_by_name["value"].message_type:
        scramble(value[choose.choice(sorted(value))], choose)
    elif hasattr(value, "add") and choose.random() < 0.9:
        scramble(choose.choice(value), choose)
    elif hasattr(value, "reverse"):
        choose.choice([value.reverse, value.pop, lambda: value.append(value[0])])()
    elif isinstance(value, (int, str, bytes)):
        words = ["Merge", "Switch", "Enter", "Exit", "Const", "While", "Identity", "x", "x:7", "^x", ""]
        with contextlib.suppress(TypeError, ValueError):
            setattr(message, field.name, choose.choice(EXTREMES if isinstance(value, int) else words))
    elif field:
        message.ClearField(field.name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classic_branches", "resource_branches", "classic_loop", "resource_centered"])
def test_well_formed_meta_graph_that_makes_no_sense(written_by_tensorflow, tmp_path, name):
    content, choose = (written_by_tensorflow / name / "model.meta").read_bytes(), random.Random(0)
    for _ in range(ROUNDS // 5):
        meta = tf.MetaGraphDef.FromString(content)
        for part in choose.choices([meta, *[meta.graph_def] * 3], k=6):
            scramble(part, choose)
        (path := tmp_path / "model.meta").write_bytes(meta.SerializeToString())
        with tf.Graph().as_default(), cleanly(path, ValueError):
            tf.train.import_meta_graph(path)
