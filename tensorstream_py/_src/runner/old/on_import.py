"""Restoring a part of a library when it is imported, since most scripts import none."""

import importlib.machinery
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

Restorers = Mapping[str, Callable[[Any], None]]


def offer(module: ModuleType, **names: Any) -> None:
    """Give the module those of the names that it lacks."""
    vars(module).update({name: value for name, value in names.items() if name not in vars(module)})


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, restore: Callable[[Any], None]) -> None:
        super().__init__(name, path)
        self._restore = restore

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._restore(module)


class _Finder:
    def __init__(self, restorers: Restorers) -> None:
        self._restorers = restorers

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in self._restorers else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self._restorers[name])
        return spec


def restore_on_import(restorers: Restorers) -> None:
    """Call each restorer with the module of its name, now if that has been imported already."""
    for name in restorers.keys() & sys.modules.keys():
        restorers[name](sys.modules[name])
    sys.meta_path.insert(0, _Finder(restorers))
