"""The YAML models and checkpoints of the Ruby gem."""

import base64
import zlib
from pathlib import Path

import numpy as np
import pytest
import yaml

import tensorstream_py as tf

SAVED_BY_THE_GEM = Path(__file__).parents[3] / "shared" / "data" / "tensorstream"
WEIGHTS = np.float32([[1, 2], [3, -4]])


def op(kind, name, *inputs, dtype="float32", **attrs):
    attrs = {f":{key}": value for key, value in attrs.items()}
    return {":op": kind, ":name": name, ":data_type": f":{dtype}", ":inputs": list(inputs), ":attrs": attrs}


def stored(array):
    return {"shape": list(array.shape), "data": base64.b64encode(zlib.compress(array.tobytes())).decode()}


@pytest.fixture
def folder(tmp_path):
    model = [
        op("placeholder", "x", shape=[None, 2]),
        op("variable_v2", "variable_v2", var_name="w"),
        op("variable_v2", "variable_v2_1", var_name="count", dtype="int32"),
        op("mat_mul", "product", "x", "variable_v2", transpose_a=False, transpose_b=True),
        op("const", "zero", value=0, dtype="int32"),
        op("max", "relu", "product", "zero"),
        op("unstack", "rows", "relu", num=1, axis=0),
        op("index", "y", "rows", "zero"),
        op("of_a_later_gem", "odd", "y"),
        op("const", "sizes", value=[2, 2], dtype="int32"),
        op("ones", "start", "sizes"),
        op("assign", "assign", "start", var_name="w"),
    ]
    values = {"variables": {"w": stored(WEIGHTS), "count": stored(np.int32(-7))}}
    for name, data in {"model.yaml": model, "model-3-.ckpt": values}.items():
        (tmp_path / name).write_text(yaml.safe_dump(data, explicit_start=True))
    (tmp_path / "model.meta").write_text('{"gs":3}')
    return tmp_path


def test_a_model_initializes_restores_and_fails_only_where_it_must(folder):
    saver, session, feed = tf.train.import_meta_graph(folder / "model.meta"), tf.Session(), {"x:0": [[1, 1]]}
    session.run(tf.global_variables("w")[0].initializer)
    assert session.run("y:0", feed).tolist() == [2, 2]
    saver.restore(session, tf.train.latest_checkpoint(folder))
    assert session.run("y:0", feed).tolist() == [3, 0] and tf.train.load_variable(folder, "count") == -7
    with pytest.raises(tf.errors.UnimplementedError, match="of_a_later_gem"):
        session.run("odd:0", feed)


def test_a_damaged_checkpoint_is_named(folder):
    (folder / "model-3-.ckpt").write_text(
        yaml.safe_dump({"variables": {"w": stored(WEIGHTS) | {"shape": [2]}}}, explicit_start=True)
    )
    with pytest.raises(tf.errors.DataLossError, match=r"model-3-.*another size"):
        tf.train.load_variable(folder, "w")


ALIASES = "- &a0 [1]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    ["- !!python/object/apply:len [[]]", "- !ruby/object:Thing {}", ALIASES, "&a [*a]", "[" * 2000, "3", "- 3", ""],
)
def test_only_plain_models_are_read(tmp_path, text):
    (tmp_path / "model.yaml").write_text(text)
    with pytest.raises(tf.errors.DataLossError, match=r"model\.yaml"):
        tf.train.read_graph(tmp_path / "model.yaml")


@pytest.mark.skipif(not SAVED_BY_THE_GEM.is_dir(), reason="needs ../shared")
def test_the_gems_line_fit_runs_frozen_and_goes_on_training():
    saver, session = tf.train.import_meta_graph(SAVED_BY_THE_GEM / "lg_model" / "model.yaml"), tf.Session()
    saver.restore(session, SAVED_BY_THE_GEM / "lg_model")
    tf.import_graph_def(tf.train.read_graph(SAVED_BY_THE_GEM / "lg_model_freezed.yaml"), name="frozen")
    assert session.run(["add:0", "frozen/add:0"], {"X:0": 0.2, "frozen/X:0": 0.2}) == pytest.approx([0.8514] * 2, 1e-4)
    (weight, bias), feed = session.run(["weight:0", "bias:0"]), {"X:0": 3, "Y:0": 5}
    session.run("GradientDescent/flow_group", feed)
    assert session.run("bias:0") == pytest.approx(bias - 0.01 * (3 * weight + bias - 5) / 17)
