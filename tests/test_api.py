"""The public surface changes only on purpose: `python tests/test_api.py` rewrites the list that guards it."""

from pathlib import Path

import tensorstream_py as tf
from tensorstream_py import distributed, examples
from tensorstream_py._src.base.namespaces import namespaces

LIST = Path(__file__).with_name("public_names.txt")
NAMESPACES = {
    **dict(namespaces(tf, "tf.")),
    **dict(namespaces(distributed, "tensorstream_py.distributed.")),
    **dict(namespaces(examples, "tensorstream_py.examples.")),
}


def public_names(module):
    """`__all__`, and the classes that are loaded from an extra when they are first used."""
    return {*module.__all__, *getattr(vars(module).get("__getattr__"), "names", ())}


def full_names():
    return {prefix + name for prefix, module in NAMESPACES.items() for name in public_names(module)}


def test_the_list_has_exactly_the_public_names():
    assert full_names() == set(LIST.read_text().split()), "if that is meant, run `python tests/test_api.py`"


def test_every_listed_name_exists():
    listed = [(prefix, module, name) for prefix, module in NAMESPACES.items() for name in public_names(module)]
    assert [prefix + name for prefix, module, name in listed if not hasattr(module, name)] == []


if __name__ == "__main__":
    LIST.write_text("".join(f"{name}\n" for name in sorted(full_names())))
