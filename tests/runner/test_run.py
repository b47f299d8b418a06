"""`tensorstream run` and `tensorstream devices`. A script takes over its process, so each test starts one."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from tensorstream_py import cli
from tensorstream_py._src.runner import imports
from tensorstream_py._src.runtime import evaluator


@pytest.fixture
def run(tmp_path):
    """Runs a script on a machine whose installed TensorFlow fails when it is touched."""
    (tmp_path / "installed" / "tensorflow").mkdir(parents=True)
    (tmp_path / "installed" / "tensorflow" / "__init__.py").write_text("raise SystemExit('touched')")
    (tmp_path / "installed" / "tensorflow" / "data.py").write_text("")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path / "installed"), *sys.path])}

    def run(source, *arguments, options=("--evaluator", "numpy"), name="script.py"):
        (tmp_path / name).write_text(textwrap.dedent(source))
        command = [sys.executable, "-m", "tensorstream_py", "run", *options, tmp_path / name, *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)

    return run


def test_a_script_gets_its_arguments_its_folder_and_its_status(run, tmp_path):
    (tmp_path / "neighbour.py").write_text("STATUS = 7")
    source = """
        import pickle, sys
        import neighbour
        class Model: pass
        print(__name__, __file__ == sys.argv[0], type(pickle.loads(pickle.dumps(Model()))) is Model, *sys.argv[1:])
        sys.exit(neighbour.STATUS)
    """
    done = run(source, "--", "--evaluator", "mine", "-h")
    assert (done.returncode, done.stdout) == (7, "__main__ True True -- --evaluator mine -h\n"), done.stderr


def test_every_way_of_importing_gives_the_library(run):
    done = run("""
        import horovod.tensorflow as hvd
        import numpy as np
        import tensorflow as tf
        import tensorflow.compat.v1 as v1
        import tensorflow.compat.v1.train
        import tensorstream_py
        from tensorflow.examples.tutorials.mnist import input_data
        from tensorflow.python.framework import ops
        from tensorflow.python.ops.math_ops import sqrt
        from tensorflow.train import *

        assert tf.__version__ == v1.__version__ == tf.compat.v1.__version__ == tf.VERSION == "1.15.5"
        assert tensorstream_py.__version__ != "1.15.5" and tensorstream_py.train.__name__ == "tensorstream_py.train"
        assert AdamOptimizer is v1.train.AdamOptimizer is tensorstream_py.train.AdamOptimizer
        assert hvd.allreduce is tensorstream_py.distributed.allreduce
        assert input_data.read_data_sets and not hasattr(tf, "estimator")
        assert np.reshape([1, 2], newshape=(2, 1)).shape == np.reshape([1, 2], (2, 1)).shape
        session = v1.Session()
        print(session.evaluator.name, np.asscalar(session.run(sqrt(ops.convert_to_tensor(np.float(9))))))
    """)
    assert done.stdout == "numpy 3.0\n", done.stderr


def test_a_result_of_one_element_passes_for_a_number(run):
    done = run("""
        import pickle
        import numpy as np
        import tensorflow as tf

        rate, table = tf.Session().run(tf.constant([2.0])), np.zeros(2)
        table[0] = np.abs(rate - 5)
        print("%.1f %d" % (np.exp(rate - 2), rate), table, repr(rate))
        print(*(type(each).__name__ for each in (rate.mean(), rate[0], rate * table, pickle.loads(pickle.dumps(rate)))))
    """)
    assert done.stdout == "1.0 2 [3. 0.] array([2.], dtype=float32)\nfloat32 float32 ndarray ndarray\n", done.stderr


def test_old_idioms_work_in_the_script_and_the_library_stays_strict(run):
    done = run("""
        import collections, scipy
        import numpy as np
        import pytest
        import tensorflow as tf

        assert np.arange(2, dtype=np.uint8).tostring() == b"\\0\\1" and np.arange(3).ptp() == 2
        assert np.asarray([np.ones((2, 3)), np.ones((2, 4))]).shape == (2,) and len(np.linspace(0, 1, 3.0)) == 3
        assert isinstance([], collections.Iterable) and scipy.misc.comb(4, 2) == 6
        assert scipy.misc.imresize(np.ones((5, 6, 3)), (2, 4)).shape == (2, 4, 3)
        assert np.array(scipy.misc.toimage(np.array([[0.2, 2]]), cmin=0, cmax=1)).tolist() == [[51, 255]]
        assert [*xrange(2), *xrange(1)] == [0, 1, 0]
        pytest.raises(ValueError, np.array, [[1], [2, 3]], float)
        pytest.raises(ValueError, tf.constant, [[1], [2, 3]])
    """)
    assert (done.returncode, done.stderr.count("xrange is from Python 2")) == (0, 1), done.stderr


def test_a_notebook_runs_cell_by_cell(run):
    sources = ["!pip install tensorflow\nimport tensorflow as tf", "%%time\nprint(tf.VERSION)", "1\ntf.tpu # here"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    done = run(json.dumps({"cells": cells, "nbformat": 4}), name="old.ipynb")
    assert (done.returncode, done.stdout) == (1, "1.15.5\n")
    assert all(text in done.stderr for text in ["IPython: !pip", 'cell 3", line 2', "tf.tpu # here"]), done.stderr


def test_a_module_runs_by_its_name_within_its_package(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "model.py").write_text("import tensorflow as tf")
    source = "import sys\nfrom .model import tf\nprint(__name__, tf.VERSION, *sys.argv[1:])\nsys.exit(7)"
    (tmp_path / "project" / "train.py").write_text(source)
    command = [sys.executable, "-m", "tensorstream_py", "run", "-m", "project.train", "-m", "3"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (7, "__main__ 1.15.5 -m 3\n"), done.stderr


def test_one_line_makes_tensorflow_this_library():
    source = "import tensorstream_py; tensorstream_py.runner.install()\n"
    source += "import tensorflow as tf, numpy; print(tf.__version__, numpy.float(1))"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=300)
    assert done.stdout == "1.15.5 1.0\n", done.stderr


def test_a_failure_is_traced_from_the_script(run):
    done = run("from tensorflow import feature_column")
    assert done.returncode == 1
    assert "script.py" in done.stderr.splitlines()[1]
    assert "tf.feature_column is unsupported. Prepare the features" in done.stderr


def test_check_numerics_names_the_line(run):
    source = "import tensorflow as tf\ny = tf.log(0.0)\ntf.Session().run(tf.tanh(y))"
    done = run(source, options=["--evaluator", "numpy", "--check-numerics"])
    assert done.returncode == 1 and "built at script.py:2: y = tf.log(0.0)" in done.stderr


def test_spawned_processes_get_the_library_too(run):
    done = run("""
        import multiprocessing
        import tensorflow.compat.v1 as tf

        def version():
            return tf.__version__

        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=version)
            child.start()
            child.join()
            print(child.exitcode)
    """)
    assert done.stdout == "0\n", done.stderr


def test_flags_parse_themselves_and_app_run_calls_main(run):
    source = """
        import tensorflow as tf
        from tensorflow.python.platform import flags

        flags.DEFINE_integer("steps", 1, "how many")
        tf.app.flags.DEFINE_string(flag_name="name", default_value="none", docstring="which")
        print(flags.FLAGS.steps)
        tf.flags.FLAGS.name = "set"

        def main(argv):
            print(flags.FLAGS.name, argv[1:])
            return 4

        tf.app.run()
    """
    done = run(source, "--steps=3", "--other", "file")
    assert (done.returncode, done.stdout) == (4, "3\nset ['--other', 'file']\n"), done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "name the script"),
        (["run", "absent.py"], "absent.py"),
        (["run", "--evaluator", "cuda", __file__], "choose from numpy, opencl"),
        (["check", "absent"], "absent does not exist"),
        ([], "devices,run,check"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", {home: name for name, home in imports._HOMES.items()}.values())
def test_each_module_that_is_promised_has_a_home(name):
    assert imports.namespace(name).__name__.startswith("tensorstream_py")


@pytest.mark.parametrize("name", ["tensorflow.python.ops.resources", "tensorflow.contrib.tpu", "horovod.torch"])
def test_other_modules_say_that_they_are_unsupported(name):
    with pytest.raises(ImportError, match="is unsupported"):
        imports.namespace(name)


def test_devices_gives_the_reason_for_one_that_is_unusable(monkeypatch, capsys):
    broken = evaluator.Device("opencl:7", "GPU", "A card", "it cannot build a kernel")
    found = [evaluator.choose("numpy").device, broken]
    monkeypatch.setattr(evaluator, "list_devices", lambda: found)
    assert cli.main(["devices"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[0][:2] == ["numpy", "CPU"] and lines[1][:2] == ["opencl:7", "GPU"]
    assert " ".join(lines[2]) == "unusable: it cannot build a kernel"


def test_internal_modules_have_names_of_their_own(run):
    done = run("""
        import pickle
        import horovod.tensorflow as hvd
        import tensorflow as tf
        from tensorflow.python.framework import ops, tensor_shape, tensor_util
        from tensorflow.python.ops import control_flow_ops, gen_nn_ops

        assert pickle.loads(pickle.dumps(tf)) is tf and ops.Tensor is tf.Tensor
        assert hvd.compression.Compression is hvd.Compression and callable(hvd.mpi_ops._allreduce)
        assert tensor_shape.unknown_shape(ndims=2).as_list() == [None, None] and tensor_shape.scalar().ndims == 0
        ops.RegisterGradient("MaxPoolGrad")(lambda op, grad: 1 / 0)
        x, count = tf.reshape([1.0, 4.0, 3.0, 2.0], [1, 2, 2, 1]), tf.Variable(0)
        spread = gen_nn_ops.max_pool_grad(x, None, [[[[5.0]]]], [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        head = tf.ones([1, 1, 1, 1])
        (back,) = tf.gradients(gen_nn_ops.max_pool_grad(x, None, head, [1, 2, 2, 1], [1, 2, 2, 1], "VALID") * x, head)
        with tf.Session():
            count.initializer.run()
            print(back.eval().ravel())
            print(control_flow_ops.with_dependencies([count.assign_add(1)], spread).eval().ravel(), count.eval())
        print(tensor_util.constant_value(tf.constant(3)), tf.contrib.learn.ModeKeys.INFER)
    """)
    assert done.stdout == "[4.]\n[0. 5. 0. 0.] 1\n3 infer\n", done.stderr


def test_tensorboards_summaries_have_their_old_names(run):
    done = run("""
        import tensorflow as tf
        from tensorboard import summary
        from tensorboard.plugins.custom_scalar import layout_pb2

        layout = summary.custom_scalar_pb(layout_pb2.Layout(category=[layout_pb2.Category(title="Loss")]))
        print(layout.value[0].metadata.plugin_data.plugin_name, b"Loss" in layout.value[0].tensor.string_val[0])
        print(tf.make_ndarray(summary.scalar_pb("loss", 2.5).value[0].tensor))
    """)
    assert done.stdout == "custom_scalars True\n2.5\n", done.stderr
