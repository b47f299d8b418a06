"""`tensorstream check`."""

import re
import textwrap

import pytest

from tensorstream_py import cli


@pytest.fixture
def check(tmp_path, capsys):
    """The line and first word of each finding."""

    def check(source):
        (tmp_path / "script.py").write_text(textwrap.dedent(source).lstrip())
        status = cli.main(["check", str(tmp_path / "script.py")])
        found = [(int(line), name) for line, name in re.findall(r"script.py:(\d+): (\S+)", capsys.readouterr().out)]
        assert status == bool(found)
        return found

    return check


def test_names_are_listed_with_their_lines_and_nothing_runs(check):
    assert check("""
        import tensorflow.compat.v1 as flow
        raise SystemExit("ran")
        x = flow.sin(flow.data.Dataset.range(3))  # flow.keras
        print("flow.estimator", f"{flow.train.batch}", flow.GraphKeys.NO_SUCH, flow.float32.anything)
    """) == [(3, "tf.data"), (4, "tf.GraphKeys.NO_SUCH"), (4, "tf.train.batch")]


def test_imports_and_abbreviations_are_followed(check):
    assert check("""
        def early():
            return train.Supervisor
        import tensorstream_py as tf
        from tensorflow import train, keras
        from tensorflow.python.ops import array_ops, resources
        from tensorflow.examples.tutorials.mnist import input_data
        import horovod.torch
        v1 = tf.compat.v1
        v1.RaggedTensor(array_ops.concat, input_data.read_data_sets, tf.flags.FLAGS.mine)
    """) == [
        (2, "tf.train.Supervisor"),
        (4, "tf.keras"),
        (5, "tf.python.ops.resources"),
        (7, "horovod.torch"),
        (9, "tf.RaggedTensor"),
    ]


def test_other_things_called_tf_are_left_alone(check):
    assert not check("""
        import tensorflow as tf
        from . import tensorflow as mine
        def final_time(tf):
            return tf.item(), mine.data, self.tf.data
        tf.mine = 1
        tf = tf.constant(1.0)
        tf.eval()
    """)


def test_a_script_for_python_2_is_still_checked(check):
    assert check("""
        import tensorflow as tf
        print "loss", tf.sin(1.0), other.tf.keras
        x = tf.add(1,
                   tf.metrics.accuracy)
    """) == [(2, "this"), (4, "tf.metrics")]


def test_folders_are_searched_short_of_environments(tmp_path, capsys):
    for name in ["a/deep.py", "top.py", "notes.txt", ".hidden/x.py", "env/lib.py", "env/pyvenv.cfg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("import tensorflow.keras")
    (tmp_path / "binary.py").write_bytes(bytes(range(256)))
    assert cli.main(["check", str(tmp_path)]) == 1
    paths = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()]
    assert paths == [str(tmp_path / name) for name in ["binary.py", "top.py", "a/deep.py"]]
