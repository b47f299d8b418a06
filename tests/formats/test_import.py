"""The arguments of `import_graph_def`, nodes that are unsupported or malformed, and graphs as files."""

import numpy as np
import pytest
from google.protobuf import text_format

import tensorstream_py as tf

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'


def graph_def(*nodes, producer=27):
    """Each node is "name op inputs...", and may go on after "|" with fields in text."""
    proto = tf.GraphDef(versions={"producer": producer})
    for node in nodes:
        head, _, fields = node.partition("|")
        name, op, *inputs = head.split()
        text_format.Merge(fields, proto.node.add(name=name, op=op, input=inputs))
    return proto


def constant(name, dtype, sizes, values):
    dims = " ".join(f"dim {{ size: {size} }}" for size in sizes)
    tensor = f"dtype: {dtype} tensor_shape {{ {dims} }} {values}"
    return f'{name} Const | attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}'


X = 'x Placeholder | attr { key: "dtype" value { type: DT_FLOAT } }'


def test_input_map_return_elements_and_names(graph):
    proto = graph_def("y Mul Y x", "Y Sin x", X)  # in any order, and told apart by case alone
    t = tf.constant(0.5)
    y, op = tf.import_graph_def(proto, {"x:0": 2 * t}, ["y:0", "Y"])
    assert (y.name, op.name, op.type) == ("import/y:0", "import/Y", "Sin")
    np.testing.assert_allclose(
        tf.Session().run([y, tf.gradients(y, t)[0]]), [np.sin(1), 2 * (np.sin(1) + np.cos(1))], 1e-6
    )
    names = [tf.import_graph_def(proto, None, ["x"], name)[0].name for name in (None, "", "")]
    assert names == ["import_1/x", "x", "x_1"]


@pytest.mark.parametrize(
    ("nodes", "options", "words"),
    [
        ([X], {"input_map": {"z:0": 1.0}}, r"input_map names \['z:0'\]"),
        ([X], {"return_elements": ["z"]}, r"return_elements names \['z'\]"),
        ([X, X], {}, "two nodes named 'x'"),
        ([X, "y Neg z"], {}, "'y' takes z:0"),
        ([X, "a Neg b", "b Neg a"], {}, "cycle"),
        ([X, constant("c", "DT_FLOAT", [10**12], 'tensor_content: "abcd"')], {}, "'c'.*has 4 bytes"),
        ([X, constant("c", "DT_FLOAT", [-2], "")], {}, "'c'.*impossible shape"),
    ],
)
def test_malformed_graph_is_refused_before_anything_is_built(graph, nodes, options, words):
    with pytest.raises(ValueError, match=words):
        tf.import_graph_def(graph_def(*nodes), **options)
    assert graph.get_operations() == []


def test_name_that_is_taken_does_not_become_that_of_another_node():
    tf.constant(0, name="x")
    ops = tf.import_graph_def(graph_def(X, "x_1 Neg x"), return_elements=["x", "x_1"], name="")
    assert [op.name for op in ops] == ["x_2", "x_1"]


def test_input_map_of_another_dtype():
    with pytest.raises(ValueError, match="int32 for 'import/x:0', which is float32"):
        tf.import_graph_def(graph_def(X), {"x": 1})


def test_repeated_elements_are_not_allocated():
    nodes = (
        constant("few", "DT_INT32", [4], "int_val: [1, 2]"),
        constant("many", "DT_INT32", [10**12], "int_val: [1, 2]"),
    )
    few, many = tf.import_graph_def(graph_def(*nodes), return_elements=["few:0", "many:0"])
    assert tf.Session().run(few).tolist() == [1, 2, 2, 2] and many.shape == [10**12]


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("odd MatrixSquareRoot x", "MatrixSquareRoot 'odd'.*the op MatrixSquareRoot is unsupported"),
        ('odd Cast x | attr { key: "DstT" value { type: DT_QINT8 } }', "DT_QINT8 is unsupported"),
        ('odd Neg x | attr { key: "newer" value { i: 3 } }', "Neg with newer=3 is unsupported"),
    ],
)
def test_unsupported_node_raises_only_when_needed_and_can_be_fed(graph, node, words):
    tf.import_graph_def(graph_def(X, node, f"y Square odd | {FLOAT}", "z Neg x"), name="")
    session = tf.Session()
    assert session.run(["y:0", "z:0"], {"odd:0": 3, "x:0": 1}) == [9, -1]
    with pytest.raises(tf.errors.UnimplementedError, match=words):
        session.run("y:0", {"x:0": 1})
    with pytest.raises(LookupError, match=node.split()[1]):
        tf.gradients(graph.get_tensor_by_name("y:0"), graph.get_tensor_by_name("x:0"))
    assert graph_def(node).node[0] in graph.as_graph_def().node


def test_outputs_of_an_unsupported_reader_take_its_dtypes(graph):
    reader = 'next IteratorGetNext | attr { key: "output_types" value { list { type: [DT_DOUBLE, DT_INT64] } } }'
    tf.import_graph_def(graph_def(reader, "y GatherV2 next next:1 zero", constant("zero", "DT_INT32", [], "")), name="")
    assert tf.Session().run("y:0", {"next:0": [0.1, 0.2], "next:1": 1}) == np.float64(0.2)


@pytest.mark.parametrize(("producer", "rank"), [(21, None), (22, 0)])
def test_old_placeholder_of_empty_shape_takes_any(producer, rank):
    (x,) = tf.import_graph_def(
        graph_def(X + ' attr { key: "shape" value { shape {} } }', producer=producer), None, ["x:0"]
    )
    assert x.shape.ndims == rank


def test_snapshot_of_a_variable_sees_an_awaited_update():
    variable = 'w VariableV2 | attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {} } }'
    tf.import_graph_def(graph_def(X, variable, "w/read Identity w", "set Assign w x", "y Neg w/read ^set"), name="")
    assert tf.Session().run("y:0", {"x:0": 2}) == -2


@pytest.mark.parametrize("as_text", [True, False])
def test_graph_file_in_either_form(tmp_path, graph, as_text):
    tf.constant([1.5, 2], name="naïve name")
    path = tf.train.write_graph(graph, tmp_path / "new", "graph", as_text)
    assert tf.train.read_graph(path) == graph.as_graph_def()


def test_foreign_files_are_named(written_by_tensorflow):
    folder = written_by_tensorflow / "classic_images"
    for name in ("model.index", "checkpoint", "answers.npz"):
        with pytest.raises(tf.errors.DataLossError, match=name):
            tf.train.read_graph(folder / name)
    with pytest.raises((tf.errors.DataLossError, ValueError), match=r"frozen\.pb"):
        tf.train.import_meta_graph(folder / "frozen.pb")


def test_collections_and_saver_settings_survive(tmp_path):
    w, count = tf.Variable(2.0, name="w"), tf.Variable(0, trainable=False, name="count")
    items = {"nodes": [w * w, tf.no_op()], "numbers": [1, 2], "rates": [0.5], "words": [b"a"], "objects": [{}]}
    for key, values in items.items():
        tf.get_collection_ref(key).extend(values)
    with tf.Session() as session:
        session.run([w.initializer, count.initializer])
        prefix = tf.train.Saver({"renamed": w}, max_to_keep=1).save(session, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session() as session:
        saver = tf.train.import_meta_graph(f"{prefix}.meta", import_scope="old")
        saver.restore(session, prefix)
        assert session.run(tf.get_collection("nodes")) == [4, None]
        assert [tf.get_collection(key) for key in list(items)[1:]] == [[1, 2], [0.5], [b"a"], []]
        assert [(v.name, v.trainable) for v in tf.global_variables()] == [("old/w:0", True), ("old/count:0", False)]
        assert [saver.save(session, prefix, step) for step in (1, 2)][1:] == saver.last_checkpoints


def test_freezing_keeps_what_is_asked_and_refuses_updates():
    a, b = tf.Variable(2.0, name="a"), tf.Variable(3.0, name="b")
    tf.identity(a * b, "y"), a.assign_add(1, name="step")
    session = tf.Session()
    session.run([a.initializer, b.initializer])
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"], None, ["b"])
    assert [node.op for node in frozen.node] == ["Const", "VariableV2", "Mul", "Identity"]
    with pytest.raises(ValueError, match="'step', which updates it"):
        tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["step"])
    with pytest.raises(AssertionError, match="without ':0'"):
        tf.graph_util.extract_sub_graph(session.graph_def, ["y:0"])


def test_remove_training_nodes():
    nodes = X, "a Identity x", "b CheckNumerics a:0", "awaited Identity b", "y Neg b ^awaited", "out Identity y"
    pruned = tf.graph_util.remove_training_nodes(graph_def(*nodes), protected_nodes=["out"])
    assert list(pruned.node) == list(graph_def(X, "awaited Identity x", "y Neg x ^awaited", "out Identity y").node)


def test_gfile(tmp_path):
    tf.gfile.MakeDirs(folder := str(tmp_path / "a" / "b"))
    with tf.gfile.GFile(path := f"{folder}/text", "w") as file:
        file.write("é\r\n"), file.write(b"two")
    with tf.gfile.FastGFile(path) as file:
        assert (list(file), file.size()) == (["é\r\n", "two"], 7)
    tf.gfile.Copy(path, f"{path}2")
    with pytest.raises(tf.errors.AlreadyExistsError):
        tf.gfile.Rename(path, f"{path}2")
    assert tf.io.gfile.glob(f"{folder}/*") == [path, f"{path}2"] and tf.gfile.ListDirectory(folder) == ["text", "text2"]
    tf.gfile.DeleteRecursively(tmp_path / "a")
    with pytest.raises(tf.errors.NotFoundError, match="text"):
        tf.gfile.GFile(path).read()


def test_integer_division_of_nothing_by_zero():
    """TensorFlow's gradient of a sum over a scalar does this."""
    assert tf.Session().run(tf.zeros([0], tf.int32) % 0).shape == (0,)


def test_set_difference_that_checks_the_weights_of_a_loss():
    proto = graph_def(
        constant("weights", "DT_INT32", [3, 1], "int_val: [4, 1, 7]"),
        constant("allowed", "DT_INT32", [3, 2], "int_val: [4, 1, 5, 1, 6, 1]"),
        'wrong DenseToDenseSetOperation weights allowed | attr { key: "set_operation" value { s: "a-b" } }',
    )
    (op,) = tf.import_graph_def(proto, return_elements=["wrong"])
    assert [x.tolist() for x in tf.Session().run(op.outputs)] == [[[2, 0]], [7], [3, 1]]
