"""`tf.app`."""

import sys
from collections.abc import Callable
from typing import Any

from ..base import extras
from . import flags


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parse the flags, call `main` (by default the script's) with the other arguments, and exit with its result."""
    app = extras.require("absl.app", "flags", "tf.app.run")
    app.run(main or sys.modules["__main__"].main, argv, lambda arguments: flags.FLAGS(arguments, known_only=True))
