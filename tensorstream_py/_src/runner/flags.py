"""`tf.flags`: absl's flags, which parse the command line by themselves when the first one is read."""

import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..base import extras

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


@functools.cache
def _absl() -> ModuleType:
    flags = extras.require("absl.flags", "flags", "tf.flags")
    flags.disclaim_key_flags()  # so that --help files each flag under the script, not under this module
    return flags


class _SelfParsingFlags:
    """The values of absl's flags. Reading one parses the command line, if that has not been done."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):  # introspection should not need absl
            raise AttributeError(name)
        values = _absl().FLAGS
        if name in values and not values.is_parsed():
            values(sys.argv, known_only=True)
        return getattr(values, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_absl().FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_absl().FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _absl().FLAGS[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_absl().FLAGS)

    def __len__(self) -> int:
        return len(_absl().FLAGS)

    def __dir__(self) -> list[str]:
        return dir(_absl().FLAGS)

    def __call__(self, argv: list[str], known_only: bool = False) -> list[str]:
        return _absl().FLAGS(argv, known_only)

    def _parse_flags(self, args: list[str] | None = None) -> list[str]:
        """Parse the command line now, and give what is left of it, as scripts did up to TensorFlow 1.4."""
        return self([sys.argv[0], *(sys.argv[1:] if args is None else args)], known_only=True)[1:]

    def __str__(self) -> str:
        return str(_absl().FLAGS)


FLAGS = _SelfParsingFlags()


def _with_old_keywords(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define)
    def definer(*args: Any, **keywords: Any) -> Any:
        return define(*args, **{_OLD_KEYWORDS.get(key, key): value for key, value in keywords.items()})

    return definer


def from_absl(name: str) -> Any:
    """A name of `absl.flags`."""
    if name.startswith("_"):
        raise AttributeError(name)
    member = getattr(_absl(), name)
    return _with_old_keywords(member) if name.startswith("DEFINE_") else member
