"""What the library has under a dotted name."""

import functools
from types import ModuleType
from typing import Any, NamedTuple

from .. import imports

ROOTS = (*imports.ROOTS, "tensorstream_py")
UNKNOWN: Any = object()  # what reading cannot tell


class Name(NamedTuple):
    """Something of the library, as a script reaches it."""

    full: str  # such as "tensorflow.contrib.tpu"
    spelling: str  # such as "contrib.tpu"

    def member(self, attribute: str) -> "Name":
        return Name(f"{self.full}.{attribute}", f"{self.spelling}.{attribute}")

    @property
    def key(self) -> str:
        """The same for all the ways to one thing."""
        return f"{self.full}.".replace("tensorstream_py", "tensorflow", 1).replace(".compat.v1.", ".")

    @property
    def value(self) -> Any:
        return _looked_up(self.full)[0]

    @property
    def missing(self) -> "Name | None":
        """The first of the names that lead to it which the library lacks."""
        if (extra := _looked_up(self.full)[1]) is None:
            return None
        return Name(self.full.rsplit(".", extra)[0], self.spelling.rsplit(".", extra)[0])

    def objection(self) -> str:
        """Why a missing name cannot be had."""
        _, words, advice = imports.explain(self.key[:-1]).partition(" is unsupported.")
        return self.spelling + words + advice


@functools.cache
def _looked_up(name: str) -> tuple[Any, int | None]:
    """Its value and None, or else how many parts follow the one that is missing."""
    parts = name.replace("tensorstream_py", "tensorflow", 1).split(".")
    owner: Any = imports.namespace(parts[0])
    if name in ("tensorflow.__version__", "tensorflow.compat.v1.__version__"):
        return owner.VERSION, None
    for count, part in enumerate(parts[1:], 2):
        if not isinstance(owner, (ModuleType, type)):
            return UNKNOWN, None
        try:
            owner = getattr(owner, part)
        except ImportError:  # it is offered, by an extra that is not installed
            return UNKNOWN, None
        except AttributeError:
            try:
                owner = imports.namespace(".".join(parts[:count]))
            except ModuleNotFoundError:
                return UNKNOWN, len(parts) - count
    return owner, None
