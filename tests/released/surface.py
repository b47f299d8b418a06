"""Describing what a release offers. Run in a release's checkout, this prints the record that `test_surface` holds.

PYTHONPATH=RELEASE:RELEASE/evaluators python tests/released/surface.py RELEASE > tests/released/COMMIT.json
"""

import functools
import importlib
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

ROOTS = ["tensorstream_py", "tensorstream_py.distributed", "tensorstream_py.examples", "tensorstream_py.ir"]
SUBCOMMANDS = ["", "run", "check", "devices"]


def namespaces(module):
    yield module
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member) and member.__name__ == f"{module.__name__}.{name}":
            yield from namespaces(member)


def public_names(module):
    """`__all__`, and the classes that are loaded from an extra when they are first used."""
    return sorted({*module.__all__, *getattr(vars(module).get("__getattr__"), "names", ())})


def parameters(function):
    """Each as `name`, `name=default`, `*args` or `**keywords`. A dot leads one that needs its keyword."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    marks[inspect.Parameter.KEYWORD_ONLY] = "."
    return [marks.get(each.kind, "") + each.name + _default(each) for each in signature.parameters.values()]


def _default(parameter):
    if parameter.default is parameter.empty:
        return ""
    text = parameter.default.__name__ if inspect.isclass(parameter.default) else repr(parameter.default)
    return "=..." if " at 0x" in text else f"={text}"


def _is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("tensorstream_py")


def _members(kind):
    for owner in filter(_is_ours, kind.__mro__):
        for name, member in vars(owner).items():
            is_operator = name.startswith("__") and name != "__init__" and inspect.isfunction(member)
            if is_operator or not name.startswith("_"):
                yield name


def names():
    """From "module:name" and "module:Class.member" to its parameters, or None for what is not called."""
    found = {}
    for module in (each for root in ROOTS for each in namespaces(importlib.import_module(root))):
        for name in public_names(module):
            thing = getattr(module, name)
            is_ours = _is_ours(thing) or isinstance(thing, functools.partial)
            found[f"{module.__name__}:{name}"] = parameters(thing) if is_ours else None
            for member in _members(thing) if inspect.isclass(thing) else ():
                method = getattr(thing, member)
                is_plain = inspect.isroutine(method) and not member.startswith("__")
                found[f"{module.__name__}:{name}.{member}"] = parameters(method) if is_plain else None
    return found


def subcommand_flags(subcommand):
    command = [sys.executable, "-m", "tensorstream_py", *subcommand.split(), "--help"]
    return sorted(set(re.findall(r"--[a-z][\w-]*", subprocess.check_output(command, text=True))))


def sample_flags(path):
    return sorted(set(re.findall(r'"(--[a-z][\w-]*)"', path.read_text())))


def runner_modules():
    """TensorFlow's internal modules that `tensorstream run` stands in for."""
    cli = importlib.import_module("tensorstream_py.cli")
    return sorted(sys.modules[cli.main.__module__].script.imports._HOMES)


if __name__ == "__main__":
    record = {
        "names": names(),
        "subcommands": {subcommand: subcommand_flags(subcommand) for subcommand in SUBCOMMANDS},
        "samples": {path.name: sample_flags(path) for path in sorted(Path(sys.argv[1], "samples").glob("*.py"))},
        "runner": dict.fromkeys(runner_modules()),
    }
    sections = [
        f'"{title}": {{\n' + ",\n".join(f'"{key}": {json.dumps(entry[key])}' for key in sorted(entry)) + "\n}"
        for title, entry in record.items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
