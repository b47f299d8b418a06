"""What scripts do before they build a graph, and what they are told about a name that is left out."""

import copy
import inspect
import operator
import subprocess
import sys

import pytest

import tensorstream_py as tf
from tensorstream_py._src.base.namespaces import namespaces
from tensorstream_py._src.runtime import hardware


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("feature_column", "placeholder"),
        ("enable_eager_execution", "nd, autograd"),
        ("py_function", "tf.py_func"),
        ("estimator", "tf.layers"),
        ("config.experimental", "list_local_devices"),
        ("contrib.lookup.MutableHashTable", "Python dict"),
        ("scalar_summary", "tf.summary"),
        ("keras.datasets.imdb", "Load the data"),
        ("keras.layers.ConvLSTM2D", "docs/api.md"),
        ("nn.ctc_loss_v2", "docs/api.md"),
    ],
)
def test_a_name_that_is_left_out_says_what_to_use(name, advice):
    with pytest.raises(NotImplementedError, match=rf"^tf.{name} is unsupported\. .*{advice}"):
        operator.attrgetter(name)(tf)


@pytest.mark.parametrize(("prefix", "module"), dict(namespaces(tf)).items())
def test_every_namespace_explains_and_stays_a_plain_module(prefix, module):
    with pytest.raises(AttributeError, match="no_such_name is unsupported"):
        _ = module.no_such_name
    assert not hasattr(module, "no_such_name") and inspect.unwrap(module) is module
    names = {}
    exec(f"from {module.__name__} import *", names)
    assert names.keys() >= set(module.__all__)


def test_compat_v1_is_the_library():
    import tensorstream_py.compat.v1 as v1

    v1.disable_v2_behavior()
    assert v1 is tf.compat.v1 is tf and not v1.executing_eagerly()
    assert (tf.compat.as_bytes("é"), tf.compat.as_str(b"a"), tf.compat.as_str_any(3)) == (b"\xc3\xa9", "a", "3")


def test_logging_follows_the_verbosity(caplog):
    tf.logging.set_verbosity(tf.logging.ERROR)
    tf.logging.info("hidden")
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.logging.warn("step %d", 1)
    for step in range(5):
        tf.logging.log_every_n(tf.logging.INFO, "every %d", 3, step)
        tf.logging.log_first_n(tf.logging.INFO, "first %d", 1, step)
    tf.get_logger().setLevel(0)
    assert caplog.messages == ["step 1", "every 0", "first 0", "every 3"]
    assert {record.pathname for record in caplog.records} == {__file__}


def test_a_line_is_logged_once_whenever_the_script_sets_logging_up():
    script = (
        "import logging, tensorstream_py as tf; tf.logging.error('a'); logging.basicConfig(); tf.logging.error('b')"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert printed.splitlines() == ["ERROR:tensorflow:a", "ERROR:tensorflow:b"]


def test_a_config_has_the_members_that_scripts_touch():
    config = tf.ConfigProto(intra_op_parallelism_threads=2, gpu_options=None)
    assert not config.gpu_options.allow_growth and config.inter_op_parallelism_threads == 0
    config.gpu_options.allow_growth = True
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
    merged = tf.ConfigProto()
    merged.MergeFrom(copy.deepcopy(config))
    assert merged == config and not tf.ConfigProto().gpu_options.allow_growth

    metadata, options = tf.RunMetadata(), tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
    assert tf.Session(config=config, evaluator="numpy").run(tf.constant(1), None, options, metadata) == 1
    with pytest.raises(AttributeError, match="profile_for"):
        _ = metadata.partition_graphs


def test_a_gpu_counts_only_if_it_works(monkeypatch):
    found = [tf.evaluator.Device("opencl:0", "GPU", "A card", "no driver")]
    monkeypatch.setattr(hardware, "list_devices", lambda: found)
    assert not tf.test.is_gpu_available() and tf.test.gpu_device_name() == ""
    found.append(tf.evaluator.Device("opencl:1", "GPU", "Another"))
    assert tf.test.is_gpu_available() and not tf.test.is_gpu_available(cuda_only=True)
