"""SciPy as it was up to 1.1. Each part is restored when it is imported, since most scripts import none."""

import importlib
import importlib.machinery
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import pictures


def _offer(module: ModuleType, **names: Any) -> None:
    vars(module).update({name: value for name, value in names.items() if name not in vars(module)})


def _add_module(parent: ModuleType, name: str, **names: Any) -> ModuleType:
    module = sys.modules[f"{parent.__name__}.{name}"] = ModuleType(f"{parent.__name__}.{name}")
    vars(module).update(names, __path__=[])
    setattr(parent, name, module)
    return module


def _from_special(name: str) -> Any:
    if name not in ("comb", "factorial", "factorial2", "factorialk", "logsumexp"):
        raise AttributeError(f"module 'scipy.misc' has no attribute {name!r}")
    return getattr(importlib.import_module("scipy.special"), name)


def _restore_misc(scipy: ModuleType) -> None:
    _add_module(scipy, "misc", __getattr__=_from_special, **{name: vars(pictures)[name] for name in pictures.__all__})


def _restore_arpack(linalg: ModuleType) -> None:
    names = {name: getattr(linalg, name) for name in ("eigs", "eigsh", "svds", "ArpackError", "ArpackNoConvergence")}
    for name in ("eigen", "arpack", "arpack"):
        linalg = _add_module(linalg, name, **names)


def _restore_rules(integrate: Any) -> None:
    def simps(y: Any, x: Any = None, dx: float = 1, axis: int = -1) -> Any:
        return integrate.simpson(y, x=x, dx=dx, axis=axis)

    _offer(integrate, simps=simps, trapz=integrate.trapezoid, cumtrapz=integrate.cumulative_trapezoid)


_RESTORERS: dict[str, Callable[[Any], None]] = {
    "scipy": _restore_misc,
    "scipy.integrate": _restore_rules,
    "scipy.ndimage": lambda ndimage: _offer(ndimage, imread=pictures.imread),
    "scipy.signal": lambda signal: _offer(
        signal, hanning=signal.windows.hann, **{name: getattr(signal.windows, name) for name in signal.windows.__all__}
    ),
    "scipy.sparse.linalg": _restore_arpack,
}


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _RESTORERS[self.name](module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _RESTORERS else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def restore() -> None:
    for name in _RESTORERS.keys() & sys.modules.keys():
        _RESTORERS[name](sys.modules[name])
    sys.meta_path.insert(0, _Finder())
