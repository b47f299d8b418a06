"""The findings of a whole project, whose modules may pass `tf` on to each other."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import notebooks
from .scopes import Scope
from .sources import pieces_of


class Finding(NamedTuple):
    path: Path
    cell: int  # 0 in a script
    line: int
    message: str

    def __str__(self) -> str:
        cell = f":cell {self.cell}" if self.cell else ""
        return f"{self.path}{cell}:{self.line}: {self.message}"


def scripts_in(path: Path) -> Iterator[Path]:
    """The file `path`, or the scripts and notebooks in that folder, but for hidden folders and virtual environments."""
    if not path.is_dir():
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(files) if name.endswith((".py", notebooks.SUFFIX)))


def examine(files: Sequence[Path]) -> list[Finding]:
    """What would stop each of `files`. The modules that they import are read for what they pass on."""
    project = _Project(files)
    scopes = {path: project.scope(path.resolve()) for path in files}
    for scope in dict.fromkeys(scopes.values()):
        scope.finish()
    added = [each for scope in project.scopes.values() for each in scope.added]
    findings = []
    for path, scope in scopes.items():
        found = {Finding(path, *problem) for problem in project.problems[scope.path]}
        for miss in scope.misses:
            # Within one scope the order of setting and using a name is known, and has been heeded.
            if not any(key == miss.name.key and setter is not miss.scope for key, setter in added):
                found.add(Finding(path, miss.cell, miss.line, miss.name.objection()))
        findings += sorted(found)
    return findings


class _Project:
    def __init__(self, files: Sequence[Path]) -> None:
        self._folders = list(dict.fromkeys(path.resolve().parent for path in files))
        self._found: dict[tuple[str, int, Path], Path | None] = {}
        self.scopes: dict[Path, Scope] = {}
        self.problems: dict[Path, list[tuple[int, int, str]]] = {}

    def scope(self, path: Path) -> Scope:
        """The top level of a file, as far as it has been walked: imports may run in a circle."""
        if path not in self.scopes:
            scope, pieces = self.scopes.setdefault(path, Scope(path, self)), pieces_of(path)
            self.problems[path] = [(piece.cell, *piece.problem) for piece in pieces if piece.problem]
            for piece in pieces:
                scope.cell = piece.cell
                scope.block(piece.tree.body)
        return self.scopes[path]

    def find(self, name: str, level: int, importer: Path) -> Path | None:
        """Scripts extend `sys.path` freely, so any folder of the project may be on it. The nearest counts."""
        if (key := (name, level, importer.parent)) not in self._found:
            folders = importer.parents[level - 1 : level] if level else [*importer.parents[:-1], *self._folders]
            stems = [folder.joinpath(*name.split(".")) for folder in folders]
            files = (each for stem in stems for each in (stem / "__init__.py", Path(f"{stem}.py")))
            found = next(filter(os.path.isfile, files), None) or next(filter(os.path.isdir, stems), None)
            self._found[key] = found.parent if found and found.name == "__init__.py" else found
        return self._found[key]

    def members(self, module: Path) -> dict[str, Any]:
        path = module / "__init__.py" if module.is_dir() else module
        return self.scope(path).variables if path.is_file() else {}
