"""Running a script as Python would, in the surroundings that it was written for."""

import functools
import linecache
import os
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType

from . import imports, notebooks
from .old import numpy, python, scipy, tensorboard

Part = tuple[str, bytes | str]  # the name that tracebacks show, and the source


@functools.cache
def prepare() -> None:
    imports.install()
    for library in (python, numpy, scipy, tensorboard):
        library.restore()
    if imports.STAND_INS not in sys.path:  # the processes that `multiprocessing` spawns inherit only the path
        sys.path.insert(0, imports.STAND_INS)


def install() -> None:
    """Make `import tensorflow` give this library from now on, and restore what old NumPy and SciPy allowed."""
    if not isinstance(sys.modules.get("tensorflow"), imports.Alias | None):
        raise ImportError("TensorFlow itself has been imported already. Restart Python, and put this line before that")
    prepare()


def parts_of(path: str, content: bytes) -> Iterable[Part]:
    """A script, or each cell of a notebook. Raises ValueError for a damaged notebook."""
    if not path.endswith(notebooks.SUFFIX):
        return [(os.path.abspath(path), content)]
    try:
        return _announced(os.path.abspath(path), notebooks.cells(content))
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None


def _announced(path: str, cells: Iterable[notebooks.Cell]) -> Iterator[Part]:
    vars(sys.modules["__main__"])["display"] = print
    for cell in cells:
        name = f"{path}:cell {cell.number}"
        linecache.cache[name] = len(cell.source), None, cell.source.splitlines(True), name  # for tracebacks
        for line in cell.skipped:
            print(f"tensorstream: cell {cell.number}: skipping what needs IPython: {line}", file=sys.stderr)
        yield name, cell.source


def run(parts: Iterable[Part], argv: Sequence[str]) -> int:
    """Execute the `parts` of the file `argv[0]` as `__main__`. This takes the process over for good."""
    path = os.path.abspath(argv[0])
    _take_over(argv, os.path.dirname(os.path.realpath(path)))
    main = sys.modules["__main__"] = ModuleType("__main__")
    if not path.endswith(notebooks.SUFFIX):
        main.__file__ = path
    try:
        for name, source in parts:
            exec(compile(source, name, "exec", dont_inherit=True), vars(main))
    except Exception as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without this frame
        # Python's own hook reads source lines from the disk, where a cell has none.
        report = traceback.print_exception if path.endswith(notebooks.SUFFIX) else sys.excepthook
        report(type(error), error, error.__traceback__)
        return 1
    return 0


def run_module(argv: Sequence[str]) -> int:
    """Execute the module or package that `argv[0]` names as `__main__`, as `python -m` does."""
    _take_over(argv, os.getcwd())
    runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
    return 0


def _take_over(argv: Sequence[str], folder: str) -> None:
    sys.argv[:] = argv
    # The program's folder replaces the launcher's.
    sys.path[: 0 if sys.flags.safe_path else 1] = [folder, imports.STAND_INS]
    prepare()
