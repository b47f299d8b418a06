"""SciPy as it was up to 1.1."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import pictures
from .on_import import offer, restore_on_import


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

    offer(integrate, simps=simps, trapz=integrate.trapezoid, cumtrapz=integrate.cumulative_trapezoid)


_RESTORERS: dict[str, Callable[[Any], None]] = {
    "scipy": _restore_misc,
    "scipy.integrate": _restore_rules,
    "scipy.ndimage": lambda ndimage: offer(ndimage, imread=pictures.imread),
    "scipy.signal": lambda signal: offer(
        signal, hanning=signal.windows.hann, **{name: getattr(signal.windows, name) for name in signal.windows.__all__}
    ),
    "scipy.sparse.linalg": _restore_arpack,
}


def restore() -> None:
    restore_on_import(_RESTORERS)
