"""SciPy's BLAS and LAPACK, made fit to take turns with an evaluator."""

import functools
import os
from types import ModuleType

from . import extras

_TIMEOUT = "OPENBLAS_THREAD_TIMEOUT"
_SPIN = "18"  # the logarithm of the cycles for which an idle thread waits before it sleeps: about 0.1 ms


@functools.cache
def scipy_linalg() -> ModuleType:
    purpose = "Linear algebra on large matrices"
    linalg = extras.require("scipy.linalg", "scipy", purpose)
    if _TIMEOUT not in os.environ:
        _shorten_the_spin(extras.require("threadpoolctl", "scipy", purpose))
    return linalg


def _shorten_the_spin(threadpoolctl: ModuleType) -> None:
    """OpenBLAS's threads spin for up to 0.1 s after a call, on the cores that the next kernels need.

    It reads how long from the environment as its threads start, so they are ended here, as they are before a fork, and
    its next call starts them again. The copy that NumPy has is left alone.
    """
    for pool in threadpoolctl.ThreadpoolController().select(internal_api="openblas").lib_controllers:
        is_scipys = not {"scipy", "scipy.libs"}.isdisjoint(pool.filepath.split(os.sep)[-3:-1])
        if is_scipys and all(hasattr(pool.dynlib, name) for name in ("openblas_read_env", "blas_thread_shutdown_")):
            os.environ[_TIMEOUT] = _SPIN
            try:
                pool.dynlib.openblas_read_env()
            finally:
                del os.environ[_TIMEOUT]
            pool.dynlib.blas_thread_shutdown_()
