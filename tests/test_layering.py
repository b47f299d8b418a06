"""Each layer imports only from those below it."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"errors", "dtypes", "extras", "naming", "nest", "unsupported"},
    {"ir"},
    {"evaluator"},
    {"graph"},
    {"ops"},
    {"math_gradients"},
    {"autodiff"},
    {"compiler"},
    {"session", "fetches", "config"},
]  # and above them, the rest of the TF1 surface


def height(module):
    name = [*module.split("."), ""][1]
    return next((number for number, layer in enumerate(LAYERS) if name in layer), len(LAYERS))


def imports(path, package):
    """What a file takes from tensorstream_py as it is being imported."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name for name in names if name.split(".")[0] == "tensorstream_py")


@pytest.mark.parametrize(
    ("root", "package"), [(ROOT, "tensorstream_py"), (ROOT / "evaluators", "tensorstream_evaluators")]
)
def test_no_import_reaches_upwards(root, package):
    upwards = []
    for path in (root / package).rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        limit = height(".".join(parts) if package == "tensorstream_py" else "tensorstream_py.evaluator")
        upwards += [(path.name, name) for name in imports(path, ".".join(parts[:-1])) if height(name) > limit]
    assert upwards == []


def test_import_loads_no_evaluator_and_no_extra():
    script = "import sys, tensorstream_py; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    third_party = {name for name in loaded if name not in sys.stdlib_module_names and not name.startswith("_")}
    assert third_party - {"cython_runtime", "sitecustomize"} == {"numpy", "tensorstream_py"}
