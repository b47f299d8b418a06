"""A type checker, run on a user's script far from the checkout, sees the public names and their signatures."""

import subprocess
import sys

import pytest

import tensorstream_py as tf
from tensorstream_py._src.base.namespaces import namespaces


@pytest.mark.slow
def test_mypy_resolves_every_name(tmp_path):
    pytest.importorskip("mypy")
    names = [prefix + name for prefix, module in namespaces(tf, "tf.") for name in module.__all__]
    revealed = ["tf.nn.conv2d", "tf.train.AdamOptimizer", *names]
    lines = ["import tensorstream_py as tf", *(f"reveal_type({name})" for name in revealed)]
    (tmp_path / "script.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--no-implicit-reexport", "--follow-imports=silent", "script.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout
    conv2d, adam, *_ = types = run.stdout.splitlines()[:-1]
    assert "strides:" in conv2d and conv2d.endswith('.Tensor"')
    assert "learning_rate:" in adam and adam.endswith('.AdamOptimizer"')
    assert [name for name, line in zip(revealed, types, strict=True) if line.endswith('"Any"')] == []
