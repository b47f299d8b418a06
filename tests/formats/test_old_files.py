"""Files from other versions of TensorFlow, odd names and paths, and a graph's own saver."""

import os
import tracemalloc
from pathlib import Path

import cramjam
import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.formats import disk, protos
from tensorstream_py._src.formats.checkpoints import bundle, table
from tensorstream_py._src.formats.graphs import attributes

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "published"


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def reimported(prefix):
    with tf.Graph().as_default():
        session = tf.Session()
        tf.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
    return session


def write_shard(path, start, rows):
    """Some rows of "w", which is [3, 2]."""
    listed = {"name": "w", "shape": {"dim": [{"size": 3}, {"size": 2}]}, "dtype": tf.float64.as_datatype_enum}
    tensor = protos.TensorProto(double_val=np.ravel(rows)).SerializeToString()
    piece = {"name": "w", "slice": {"extent": [{"start": start, "length": [len(rows)]}, {}]}, "tensor": tensor}
    records = {b"": protos.SavedRecord(contents={"tensor": [listed]}), b"\0w": protos.SavedRecord(piece=piece)}
    path.write_bytes(table.write_table({key: record.SerializeToString() for key, record in records.items()}))


def test_shards_of_a_single_file_checkpoint_are_joined_and_missed(tmp_path):
    write_shard(tmp_path / "m-00000-of-00002", 0, [[1, 2]])
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "m-?????-of-00002"')
    with pytest.raises(tf.errors.DataLossError, match="elements are missing"):
        tf.train.load_variable(tmp_path, "w")
    write_shard(tmp_path / "m-00001-of-00002", 1, [[3, 4], [5, 6]])
    assert tf.train.load_variable(tmp_path, "w").tolist() == [[1, 2], [3, 4], [5, 6]]
    tf.train.remove_checkpoint(tf.train.latest_checkpoint(tmp_path))
    assert os.listdir(tmp_path) == ["checkpoint"]


def test_a_damaged_single_file_is_not_taken_for_a_fresh_start(tmp_path):
    (tmp_path / "m").write_bytes(b"cut short")
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "m"')
    with pytest.raises(tf.errors.DataLossError, match="truncated"):
        tf.train.list_variables(tf.train.latest_checkpoint(tmp_path))


def test_a_compressed_block_cannot_claim_any_size():
    assert table._decompressed(bytes(cramjam.snappy.compress_raw(bytes(10**6)))) == bytes(10**6)
    for damaged in (table.varint(2**31) + b"abc", table.varint(9) + b"\xff"):
        with pytest.raises(table.Malformed):
            table._decompressed(damaged)


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs ../shared")
@pytest.mark.parametrize("path", ["compressed_index_tf2/variables", "single_file_sharded/export-?????-of-00001"])
def test_published_checkpoints_hold_half_plus_two(path):
    reader = tf.train.NewCheckpointReader(PUBLISHED / path)
    values = [
        reader.get_tensor(name) for name, dtype in reader.get_variable_to_dtype_map().items() if dtype.is_floating
    ]
    assert {0.5, 2} <= set(map(float, values))


def test_what_we_write_in_tensorflows_format_reads_back(tmp_path):
    values = {"s": np.array([[b"", b"x" * 200]], object), "b": np.array(True), "e": np.zeros((0, 2)), "i": np.arange(3)}
    disk.replace(bundle.encode(str(tmp_path / "m"), values.items))
    np.testing.assert_equal({name: tf.train.load_variable(tmp_path / "m", name) for name in values}, values)


def test_restore_ops_take_slices_and_check_dtypes(tmp_path):
    disk.replace(bundle.encode(str(tmp_path / "m"), {"w": np.arange(6.0).reshape(3, 2)}.items))
    texts = {"path": str(tmp_path / "m"), "name": "w", "part": "3 2 1,2:-"}
    for name, text in texts.items():
        tf.constant(text, name=name)
    graph_def = tf.get_default_graph().as_graph_def()
    for dtype in (tf.float64, tf.int32):
        graph_def.node.add(name=dtype.name, op="RestoreSlice", input=texts, attr={"dt": attributes.encode(dtype)})
    right, wrong = tf.import_graph_def(graph_def, return_elements=["float64:0", "int32:0"])
    assert tf.Session().run(right).tolist() == [[2, 3], [4, 5]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="to be int32"):
        tf.Session().run(wrong)


@pytest.mark.parametrize("name", [b"caf\xe9/\xff", "é/模型".encode()])
def test_paths_need_not_be_ascii_or_utf8(tmp_path, name):
    tf.Variable(1.5, name="w")
    prefix = tf.train.Saver().save(started(), tmp_path / os.fsdecode(name))
    assert tf.train.get_checkpoint_state(os.path.dirname(prefix)).all_model_checkpoint_paths == [prefix]
    assert reimported(prefix).run("w:0") == 1.5
    state = Path(prefix).with_name("checkpoint")
    state.write_text('model_checkpoint_path: "é"', "utf-8")
    assert tf.train.get_checkpoint_state(state.parent).model_checkpoint_path == str(state.with_name("é"))


def test_a_caret_in_a_name_is_told_from_a_control_input(tmp_path):
    plain, odd = tf.Variable(1.0, name="v"), tf.Variable(2.0, name="^v")
    with tf.control_dependencies([plain.op, odd.op]):
        tf.identity(tf.cond(plain > 0, lambda: tf.add(odd, plain, name="^sum") * 2, lambda: plain), name="^y")
    session = reimported(tf.train.Saver().save(started(), tmp_path / "m"))
    assert session.run(["v:0", "^v:0", "^y:0"]) == [1, 2, 6]


def test_nested_loops_under_control_dependencies_are_exported(tmp_path):
    w, count = tf.Variable(2.0), tf.Variable(0.0)
    with tf.control_dependencies([count.assign_add(1.0)]):
        y = tf.map_fn(lambda x: tf.foldl(lambda total, _: total * w, tf.ones([2]), x), tf.ones([3]))
        tf.identity(tf.gradients(y, w)[0], "slope")
    assert reimported(tf.train.Saver().save(started(), tmp_path / "m")).run("slope:0") == 12


def test_shapes_inside_loops_and_branches_give_way_to_a_mapped_input():
    with tf.Graph().as_default() as saved:
        x = tf.placeholder(tf.float32, [1, 2], "x")
        _, y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * 2), (0, x))
        tf.identity(tf.cond(y[0, 0] > 0, lambda: y, lambda: -y), "y")
    x = tf.placeholder(tf.float32, [None, 2])
    (y,) = tf.import_graph_def(saved.as_graph_def(add_shapes=True), {"x": x}, ["y:0"])
    assert tf.Session().run(tf.gradients(tf.reduce_mean(y), x)[0], {x: np.ones((4, 2))}).tolist() == [[0.5] * 2] * 4


def test_saving_holds_only_a_part_of_the_values(tmp_path):
    for _ in range(8):
        tf.Variable(tf.ones([2**20]))
    session, saver = started(), tf.train.Saver()
    saver.export_meta_graph()  # its imports do not count
    tracemalloc.start()
    try:
        saver.save(session, tmp_path / "m")
        assert tracemalloc.get_traced_memory()[1] < 0.5 * 8 * 2**22
    finally:
        tracemalloc.stop()
