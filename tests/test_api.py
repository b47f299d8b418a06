"""docs/api.md lists exactly the public names. `python tests/test_api.py` rewrites its lists."""

import textwrap
from pathlib import Path

import tensorstream_py as tf
from tensorstream_py import distributed, examples
from tensorstream_py._src.base.namespaces import namespaces

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MARK = "<!-- `python tests/test_api.py` writes the rest of this page. -->\n"
NAMESPACES = {
    **dict(namespaces(tf, "tf.")),
    **dict(namespaces(distributed, "tensorstream_py.distributed.")),
    **dict(namespaces(examples, "tensorstream_py.examples.")),
}


def public_names(module):
    """`__all__`, and the classes that are loaded from an extra when they are first used."""
    return {*module.__all__, *getattr(vars(module).get("__getattr__"), "names", ())}


def lists():
    sections = []
    for prefix, module in sorted(NAMESPACES.items(), key=lambda item: (not item[0].startswith("tf."), item[0])):
        names = [name for name in public_names(module) if f"{prefix}{name}." not in NAMESPACES]
        names.sort(key=lambda name: (name[0].isupper(), name.lower(), name))
        if names:
            sections.append(f"\n## `{prefix[:-1]}`\n\n{textwrap.fill(', '.join(f'`{name}`' for name in names), 120)}\n")
    return "".join(sections)


def test_the_page_lists_the_public_names():
    assert PAGE.read_text().partition(MARK)[2] == lists(), "run `python tests/test_api.py`"


def test_every_listed_name_exists():
    listed = [(prefix, module, name) for prefix, module in NAMESPACES.items() for name in public_names(module)]
    assert [prefix + name for prefix, module, name in listed if not hasattr(module, name)] == []


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + lists())
