"""Running a script as Python would, in the surroundings that it was written for."""

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from . import imports, old_numpy


def run(source: bytes, argv: Sequence[str]) -> int:
    """Execute the `source` of the file `argv[0]` as `__main__`. This takes the process over for good."""
    path = os.path.abspath(argv[0])
    imports.install()
    old_numpy.restore()
    sys.argv[:] = argv
    # The script's folder replaces the launcher's. The processes that `multiprocessing` spawns inherit only the path.
    sys.path[: 0 if sys.flags.safe_path else 1] = [os.path.dirname(os.path.realpath(path)), imports.STAND_INS]
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = path
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(main))
    except Exception as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without this frame
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0
