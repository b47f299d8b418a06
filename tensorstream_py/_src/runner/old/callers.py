"""Telling a script from the libraries under it, which were written for today's behaviour and keep it."""

import sys
import sysconfig
from pathlib import Path


def is_called_by_script() -> bool:
    """Whether the function that asks was called from the user's own files."""
    caller = sys._getframe(2)
    path, module = Path(caller.f_code.co_filename), str(caller.f_globals.get("__name__"))
    is_installed = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(_STANDARD_LIBRARY)
    return not is_installed and not module.startswith(("tensorstream_py.", "tensorstream_evaluators."))


_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
