import re
from pathlib import Path

from tensorstream_py import ir

PAGE = Path(__file__).parents[2] / "docs" / "evaluators.md"


def test_every_callable_has_a_docstring_and_its_own_name():
    callables = {name: getattr(ir, name) for name in ir.__all__ if name not in ("FUNCTIONS", "Shape")}
    assert [name for name, each in callables.items() if each.__name__ != name or not each.__doc__] == []


def test_the_manual_lists_every_primitive():
    assert re.findall(r"^\| `([A-Z_]+)` \|", PAGE.read_text(), re.MULTILINE) == [each.name for each in ir.Primitive]
