"""Running a script as Python would, in the surroundings that it was written for."""

import functools
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from . import imports

# What NumPy had in TensorFlow 1's day, and has removed since.
_OLD_NUMPY_NAMES = {
    **{builtin.__name__: builtin for builtin in (float, int, complex, object, str)},
    **{"float_": np.float64, "Inf": np.inf, "infty": np.inf, "NaN": np.nan, "product": np.prod},
    "asscalar": lambda array: array.item(),
}


def _restore_old_numpy() -> None:
    vars(np).update({name: value for name, value in _OLD_NUMPY_NAMES.items() if name not in vars(np)})
    reshape: Any = np.reshape

    @functools.wraps(reshape)
    def with_old_keyword(*args: Any, newshape: Any = None, **keywords: Any) -> Any:
        return reshape(*args, **keywords) if newshape is None else reshape(*args, newshape, **keywords)

    vars(np)["reshape"] = with_old_keyword


def run(source: bytes, argv: Sequence[str]) -> int:
    """Execute the `source` of the file `argv[0]` as `__main__`. This takes the process over for good."""
    path = os.path.abspath(argv[0])
    imports.install()
    _restore_old_numpy()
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
