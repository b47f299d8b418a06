"""The shape of the package: a public face that only imports, over layers with no circles."""

import ast
import graphlib
import inspect
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import tensorstream_py as tf
from tensorstream_py._src.base.namespaces import namespaces

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "tensorstream_py"
SOURCE = "tensorstream_py._src."
PUBLIC_FILES = [path for path in PACKAGE.rglob("*.py") if "_src" not in path.parts and path.name != "__main__.py"]


@pytest.fixture(scope="module")
def imports():
    """For each module, those that it imports, also inside functions, but not for annotations alone."""
    packages = ["tensorstream_py", "tensorstream_evaluators"]
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_import_reaches_a_later_layer():
    # In a process of its own, because it switches off the loggers that it finds.
    command = [sys.executable, "-c", "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_no_imports_run_in_a_circle(imports):
    graphlib.TopologicalSorter(imports).prepare()


def test_only_the_runner_imports_a_public_module(imports):
    inside = [module for module in imports if module.startswith(SOURCE) and not module.startswith(f"{SOURCE}runner")]
    assert [(module, other) for module in inside for other in imports[module] if not other.startswith(SOURCE)] == []


def test_evaluators_know_nothing_of_graphs(imports):
    allowed = ("base", "ir", "runtime.evaluator", "evaluator", "errors")
    evaluators = [module for module in imports if module.startswith("tensorstream_evaluators")]
    taken = {other for module in evaluators for other in imports[module] if other.startswith("tensorstream_py")}
    names = {other.removeprefix(SOURCE).removeprefix("tensorstream_py.") for other in taken}
    assert [name for name in names if not any(f"{name}.".startswith(f"{each}.") for each in allowed)] == []


def test_public_modules_define_nothing():
    definitions = (ast.FunctionDef, ast.ClassDef, ast.Lambda)
    for path in PUBLIC_FILES:
        assert not any(isinstance(node, definitions) for node in ast.walk(ast.parse(path.read_text()))), path


def test_no_internal_module_is_reachable():
    for prefix, namespace in namespaces(tf, "tf."):
        for name, member in inspect.getmembers(namespace, inspect.ismodule):
            is_public = member.__name__.startswith("tensorstream_py") and "._" not in member.__name__
            assert is_public or name.startswith("_"), prefix + name


def test_only_the_graph_layer_uses_a_graphs_private_members():
    private = {name for name in dir(tf.Graph()) if name.startswith("_") and not name.startswith("__")}
    for path in PACKAGE.rglob("*.py"):
        uses = [node for node in ast.walk(ast.parse(path.read_text())) if getattr(node, "attr", None) in private]
        of_graphs = [ast.unparse(use) for use in uses if ast.unparse(use.value).endswith(("graph", "graph()"))]
        assert path.parent.name == "graph" or of_graphs == [], path


def test_import_loads_no_evaluator_and_no_extra():
    script = "import sys; from tensorstream_py import *; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    third_party = {name for name in loaded if name not in sys.stdlib_module_names and not name.startswith("_")}
    assert third_party - {"cython_runtime", "sitecustomize"} == {"numpy", "tensorstream_py"}


def test_import_leaves_slow_modules_for_later():
    script = "import sys, numpy; known = set(sys.modules); import tensorstream_py; print(*set(sys.modules) - known)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tensorstream_py" in loaded
    assert {"numpy.random", "numpy.polynomial", "pathlib", "shutil"}.isdisjoint(loaded)


def test_import_leaves_the_input_layer_for_later():
    script = "import sys, tensorstream_py; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert f"{SOURCE}graph" in loaded
    assert f"{SOURCE}data" not in loaded


def test_type_checkers_see_the_names_that_are_taken_later():
    (block,) = [node for node in ast.parse((PACKAGE / "__init__.py").read_text()).body if isinstance(node, ast.If)]
    declared = {node.module: " ".join(each.name for each in node.names) for node in block.body if node.module}
    assert declared == tf._LATER
    assert all(getattr(tf, name).__name__ == name for names in declared.values() for name in names.split())
