"""The code of a Jupyter notebook, as plain Python."""

import ast
import json
import re
import warnings
from typing import NamedTuple

from ..base import extras

SUFFIX = ".ipynb"

_AROUND_PYTHON = "time|timeit|capture|prun"  # the magics whose argument is code
_TIMED = re.compile(rf"(\s*)%%?(?:{_AROUND_PYTHON})\b(?:\s+-\w\s*\d*)*\s*(.*)")
_FOR_IPYTHON = re.compile(r"(\s*)(?:([\w, ]+=\s*)?[%!].*|\?.*|[\w.]+\?\??\s*|(?:cd|ls|pip|pwd)\s.*)")


class Cell(NamedTuple):
    number: int  # among the cells of code, from 1
    source: str  # line for line
    skipped: list[str]  # what only IPython or a shell could run


def cells(content: bytes) -> list[Cell]:
    """Raises ValueError if this is no notebook."""
    nbformat = extras.require("nbformat", "notebooks", "Reading a notebook")
    try:
        # `nbformat.reads` insists on fields that do not matter here, and that some tools leave out.
        notebook = nbformat.convert(nbformat.from_dict(json.loads(content)), 4)
        sources = ["".join(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except (ValueError, TypeError, LookupError, AttributeError, AssertionError, nbformat.ValidationError) as error:
        raise ValueError(f"it is damaged, or is not a notebook ({error})") from None
    return [_as_python(number, source) for number, source in enumerate(sources, 1)]


def _as_python(number: int, source: str) -> Cell:
    """Only a line at which Python stumbles is taken for IPython's, so a `%` that continues a statement stays."""
    lines, skipped = re.split(r"\r\n?|\n", source), []
    if source.lstrip().startswith("%%") and not _TIMED.match(source.lstrip()):
        return Cell(number, "", source.split()[:1])
    while (row := _first_bad_row(lines)) is not None:
        if timed := _TIMED.fullmatch(lines[row]):
            lines[row] = "" if "%%" in lines[row] else timed[1] + timed[2]
        elif foreign := _FOR_IPYTHON.fullmatch(lines[row]):
            skipped.append(lines[row].strip())
            continues, lines[row] = lines[row].endswith("\\"), f"{foreign[1]}{foreign[2] or ''}[]"
            while continues and (row := row + 1) < len(lines):
                continues, lines[row] = lines[row].endswith("\\"), ""
        else:
            break
    return Cell(number, "\n".join(lines), skipped)


def _first_bad_row(lines: list[str]) -> int | None:
    """Errors of the tokenizer are reported before those of the parser, so this is not always the topmost."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    return None
