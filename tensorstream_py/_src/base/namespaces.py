"""What makes a module that imports some names into a public namespace."""

import functools
import importlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from types import ModuleType
from typing import Any

from . import unsupported


def publish(name: str, also: Collection[str] = (), apart: Collection[str] = (), later: Mapping[str, str] = {}) -> None:
    """Finish the public module `name`.

    Its `__all__` becomes its names without an underscore, the modules inside it, and `also`. Those modules are
    imported when they are first used, so the library may grow without starting more slowly; the ones `apart` must be
    imported by name. `later` lists, for some internal modules, the names to take from each on first use likewise.
    A name that it lacks is explained, unless its own `__getattr__` has it.
    """
    members = vars(sys.modules[name])
    inner = _modules_in(members.get("__path__", ())) - set(apart)
    homes = {each: home for home, names in later.items() for each in names.split()}
    own_lookup = members.get("__getattr__")

    def lookup(attribute: str) -> Any:
        if attribute in inner:
            return importlib.import_module(f"{name}.{attribute}")
        if attribute in homes:
            return members.setdefault(
                attribute, getattr(importlib.import_module(f".{homes[attribute]}", name), attribute)
            )
        try:
            if own_lookup:
                return own_lookup(attribute)
        except AttributeError as error:
            if unsupported.is_explained(error):
                raise
        if attribute.startswith("_"):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        raise unsupported.UnsupportedError(unsupported.explain(f"{name}.{attribute}".partition(".")[2]))

    members["__all__"] = sorted({*(each for each in members if not each.startswith("_")), *inner, *homes, *also})
    members["__getattr__"] = functools.wraps(own_lookup)(lookup) if own_lookup else lookup
    members["__dir__"] = lambda: sorted({*members, *inner, *homes})


def _modules_in(folders: Collection[str]) -> set[str]:
    entries = (entry.removesuffix(".py") for folder in folders for entry in os.listdir(folder))
    return {entry for entry in entries if entry.isidentifier() and not entry.startswith("_")}


def namespaces(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, ModuleType]]:
    """`module` and the public modules within it, each with what its names start with after `prefix`."""
    yield prefix, module
    for name in module.__all__:
        member = getattr(module, name)
        if isinstance(member, ModuleType) and "." in member.__name__:  # `compat.v1` leads back to the top
            yield from namespaces(member, f"{prefix}{name}.")
