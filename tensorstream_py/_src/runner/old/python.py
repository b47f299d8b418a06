"""The standard library as it was up to Python 3.7, and the `xrange` that half-ported scripts still call."""

import base64
import builtins
import collections.abc
import fractions
import functools
import inspect
import math
import sys
import time
from typing import Any, NamedTuple

from .callers import is_called_by_script


def xrange(*bounds: int) -> range:
    if is_called_by_script():
        _warn_of_division()
    return range(*bounds)


@functools.cache  # so that it warns once
def _warn_of_division() -> None:
    print(
        "tensorstream: warning: xrange is from Python 2, but this is Python 3, where / never rounds. "
        "Write // where the script divides integers.",
        file=sys.stderr,
    )


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


_REMOVED: dict[Any, dict[str, Any]] = {
    base64: {"encodestring": base64.encodebytes, "decodestring": base64.decodebytes},
    builtins: {"xrange": xrange},
    collections: {name: getattr(collections.abc, name) for name in collections.abc.__all__},
    fractions: {"gcd": math.gcd},
    inspect: {"getargspec": lambda function: ArgSpec(*inspect.getfullargspec(function)[:4])},
    time: {"clock": time.perf_counter},
}


def restore() -> None:
    for module, names in _REMOVED.items():
        vars(module).update({name: value for name, value in names.items() if name not in vars(module)})
