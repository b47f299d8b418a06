"""What a user installs runs on both evaluators, far from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPT = """
import tensorstream_py as tf
import tensorstream_evaluators
x = tf.placeholder(tf.float32)
for evaluator in ("numpy", "opencl"):
    print(tf.Session(evaluator=evaluator).run(tf.gradients(tf.gradients(x**3, x), x)[0], {x: 2}))
print(tf.__file__, tensorstream_evaluators.__file__, sep="\\n")
"""


def output(*command, cwd):
    run = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.slow
@pytest.mark.opencl
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs(source, tmp_path):
    pip = [sys.executable, "-m", "pip"]
    if source == "wheel":
        output(*pip, "wheel", "--no-deps", ROOT, cwd=tmp_path)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    requirement = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    output(*pip, "install", "--no-deps", "--target", "site", requirement, cwd=tmp_path)
    (tmp_path / "site" / "evaluators.py").write_text("raise SystemExit('a user file shadowed the evaluators')")
    *results, package, evaluators = output(sys.executable, "-c", SCRIPT, cwd=tmp_path / "site").splitlines()
    assert results == ["12.0", "12.0"]
    assert all(Path(path).is_relative_to(tmp_path) for path in (package, evaluators))
