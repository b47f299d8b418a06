"""Every import path, name, argument and flag of a release is still offered. A record is never edited."""

import functools
import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from released import surface

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text())


def find(key):
    module, _, name = key.partition(":")
    return functools.reduce(getattr, name.split("."), importlib.import_module(module))


def is_positional(parameter):
    return parameter[0] not in "*."


def takes_every_call(new, old):
    """Whether a function with the parameters `new` takes each call that one with `old` took, in the same sense."""

    def keeps(now, before):
        return now == before or ("=" not in before and now.startswith(f"{before}="))

    old_places, new_places = ([each for each in side if is_positional(each)] for side in (old, new))
    if len(new_places) < len(old_places) or not all(map(keeps, new_places, old_places)):
        return False
    for before in old:
        if before.startswith(".") and not any(keeps(now.lstrip("."), before[1:]) for now in new):
            return False
        if before.startswith("*") and not any(now.count("*") == before.count("*") for now in new if now[0] == "*"):
            return False
    released = {each.lstrip(".") for each in old}
    return all(now[0] == "*" or "=" in now or now.lstrip(".") in released for now in new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x name=None", "x name=None axis=0", True),
        ("x .name=None", "x name=None", True),
        ("x axis", "x axis=0", True),
        ("x name=None", "x axis=0 name=None", False),
        ("x", "input", False),
        ("x", "x .axis", False),
        ("x axis=0", "x axis=1", False),
        ("x **keywords", "x *args", False),
    ],
)
def test_the_comparison_of_parameters(old, new, expected):
    assert takes_every_call(new.split(), old.split()) is expected


def test_names_and_arguments(release):
    changed = {}
    for key, old in release["names"].items():
        thing = find(key)
        if old is not None and not takes_every_call(new := surface.parameters(thing), old):
            changed[key] = (old, new)
    assert changed == {}


def test_star_imports(release):
    for key in release["names"]:
        module, _, name = key.partition(":")
        assert "." in name or name in surface.public_names(importlib.import_module(module)), key


def test_import_paths_in_a_new_process(release):
    modules = sorted({key.partition(":")[0] for key in release["names"]}, reverse=True)
    script = "\n".join(f"import {module}" for module in ["tensorstream_py.compat.v1", *modules])
    subprocess.run([sys.executable, "-c", script], check=True)


def test_import_paths_under_the_runner(release, tmp_path):
    (tmp_path / "script.py").write_text("\n".join(f"import {module}" for module in release["runner"]))
    subprocess.run([sys.executable, "-m", "tensorstream_py", "run", tmp_path / "script.py"], check=True)


def test_flags(release):
    for subcommand, flags in release["subcommands"].items():
        assert set(flags) <= set(surface.subcommand_flags(subcommand)), subcommand
    for sample, flags in release["samples"].items():
        assert set(flags) <= set(surface.sample_flags(ROOT / "samples" / sample)), sample
