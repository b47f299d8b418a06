"""`tensorstream check`. The names of TPUs and Estimators stand for any that is not offered."""

import json
import re
import textwrap

import pytest

from tensorstream_py import cli


@pytest.fixture
def check(tmp_path, capsys):
    """The line and first word of each finding in a script, which may have `others` beside it."""

    def check(source, others=None, name="script.py"):
        for path, text in {name: source, **(others or {})}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(textwrap.dedent(text).lstrip())
        status = cli.main(["check", str(tmp_path / name)])
        found = [(int(line), word) for line, word in re.findall(r":(\d+): (\S+)", capsys.readouterr().out)]
        assert status == bool(found)
        return found

    return check


def test_names_are_listed_as_the_script_spells_them_and_nothing_runs(check):
    assert check("""
        import tensorflow.compat.v1 as flow
        raise SystemExit("ran")
        x = flow.sin(flow.tpu.rewrite(3))  # flow.estimator
        print("flow.estimator", f"{flow.train.Server}", flow.GraphKeys.NO_SUCH, flow.float32.anything)
    """) == [(3, "flow.tpu"), (4, "flow.GraphKeys.NO_SUCH"), (4, "flow.train.Server")]


def test_imports_and_abbreviations_are_followed(check):
    assert check("""
        def early():
            return train.Server
        import tensorstream_py as tf
        from tensorflow import train, estimator
        from tensorflow.python.ops import array_ops, no_such
        from tensorflow.examples.tutorials.mnist import input_data
        import horovod.torch
        v1 = tf.compat.v1
        v1.GradientTape(array_ops.concat, input_data.read_data_sets, tf.flags.FLAGS.mine)
        getattr(v1, "tpu"), getattr(v1, "tpu", None)
    """) == [
        (2, "train.Server"),
        (4, "tensorflow.estimator"),
        (5, "tensorflow.python.ops.no_such"),
        (7, "horovod.torch"),
        (9, "v1.GradientTape"),
        (10, "v1.tpu"),
    ]


def test_other_things_called_tf_are_left_alone(check):
    assert not check("""
        import tensorflow as tf
        from . import tensorflow as mine
        def final_time(tf):
            return tf.item(), mine.tpu, self.tf.tpu
        tf.mine = 1
        tf = tf.constant(1.0)
        tf.eval()
    """)


def test_a_script_for_python_2_is_still_checked(check):
    assert check("""
        import tensorflow as tf
        print "loss", tf.sin(1.0), other.tf.tpu
        train = tf.train
        x = tf.add(1,
                   train.Server.join)
    """) == [(2, "this"), (5, "train.Server")]


@pytest.mark.parametrize(
    ("line", "spelling"),
    [
        ("import pack.base; pack.base.tf.tpu", "pack.base.tf.tpu"),
        ("from pack import base; base.tf.tpu", "base.tf.tpu"),
        ("from pack import flow; flow.tpu", "flow.tpu"),
        ("from pack.again import *; train.Server", "train.Server"),
    ],
)
def test_the_library_is_followed_through_other_modules(check, line, spelling):
    modules = {
        "pack/__init__.py": "from .base import tf as flow",
        "pack/base.py": "import pack\ntry:\n import tensorflow as tf\nexcept ImportError:\n tf = None",
        "pack/again.py": "from . import base\ntrain = base.tf.train",
    }
    assert check(line, modules) == [(1, spelling)]


# A name that a run would reach is `tf.tpu`, and one that it would not is `tf.estimator`.
GUARDED = [
    "if hasattr(tf, 'sin'): tf.tpu\nelse: tf.estimator",
    "hasattr(tf, 'estimator') and tf.estimator or tf.tpu",
    "has = hasattr(tf, 'estimator')\nif has and other: tf.estimator\nif has or other: tf.tpu",
    "has = hasattr(tf, 'estimator')\nif other: has = True\nif has: tf.tpu",
    "def f():\n if not hasattr(tf, 'estimator'): return tf.tpu\n tf.estimator",
    "tf.estimator if tf.__version__.startswith('2') else tf.tpu",
    "tf.estimator if int(tf.__version__.split('.')[1]) < 12 else tf.tpu",
    "tf.tpu if LooseVersion(tf.VERSION) > LooseVersion('1.4') else tf.estimator",
    "if getattr(tf, 'estimator', None) is not None: tf.estimator\nelse: tf.tpu",
    "try: x = tf.estimator\nexcept: x = tf.tpu",
    "try: x = tf.concat(a, 0)\nexcept: x = tf.estimator\ntf.tpu",
    "try: work(tf.sin)\nexcept: tf.tpu",
    "try: from tensorflow import estimator\nexcept ImportError: estimator = None\nestimator.x, tf.tpu",
    "try: tf.tpu\nexcept ImportError: pass",
    "try: tf.tpu\nexcept Exception: raise",
    "try:\n def later(): tf.tpu\nexcept: pass",
    "with contextlib.suppress(AttributeError): tf.estimator\ntf.tpu",
    "def patch(): setattr(tf, 'estimator', 1)\npatch(), tf.estimator.x, tf.tpu",
    "tf.tpu = wrap(tf.tpu)",
    "class Model:\n tf = 1\n def f(self, x=tf): tf.tpu",
]


@pytest.mark.parametrize("source", GUARDED)
def test_only_what_a_run_would_reach_is_listed(check, source):
    assert [name for _, name in check(f"import tensorflow as tf\n{source}")] == ["tf.tpu"]


def test_a_notebook_is_checked_past_its_magics(check):
    sources = [
        "%%bash\ntf.tpu it's",
        "!echo it's \\\n here\nimport tensorflow as tf",
        "x = (1\n% 2)\n%time tf.tpu\ntf?",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    assert check(json.dumps({"cells": cells, "nbformat": 4}), name="new.ipynb") == [(3, "tf.tpu")]
    cells = [{"cell_type": "code", "input": source.splitlines(True), "outputs": []} for source in sources]
    old = {"worksheets": [{"cells": cells}], "metadata": {}, "nbformat": 3, "nbformat_minor": 0}
    assert check(json.dumps(old), name="old.ipynb") == [(3, "tf.tpu")]
    assert check("[", name="damaged.ipynb") == check("{}", name="empty.ipynb") == [(1, "cannot")]


def test_folders_are_searched_short_of_environments(tmp_path, capsys):
    for name in ["a/deep.py", "top.py", "notes.txt", ".hidden/x.py", "env/lib.py", "env/pyvenv.cfg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("import tensorflow.estimator")
    (tmp_path / "binary.py").write_bytes(bytes(range(256)))
    assert cli.main(["check", str(tmp_path)]) == 1
    paths = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()]
    assert paths == [str(tmp_path / name) for name in ["binary.py", "top.py", "a/deep.py"]]
