"""What libraries that are built on TensorFlow need in order to take their `Session.run` path."""

import os

from ..base.preamble import VERSION

# DeepXDE keeps to `compat.v1`, but refuses any TensorFlow before 2.7. All other code that asks must go on hearing "1.".
_VERSIONS = {"deepxde": "2.7.0"}


def version_for(module_name: str) -> str:
    """The `tensorflow.__version__` that this module sees."""
    return _VERSIONS.get(module_name.partition(".")[0], VERSION)


def choose_back_ends() -> None:
    """Left alone, DeepXDE picks its eager back end, fails, and saves that choice in the user's home folder."""
    if "DDEBACKEND" not in os.environ:  # the variable's older name
        os.environ.setdefault("DDE_BACKEND", "tensorflow.compat.v1")
