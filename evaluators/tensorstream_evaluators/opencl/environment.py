"""The environment in which pyopencl and PoCL start.

Both keep caches that they trust blindly: a damaged file there ends the process, and PoCL finds no device if it cannot
write. So pyopencl gets no cache and PoCL an empty directory, and `programs.py` keeps what is worth keeping.
"""

import atexit
import contextlib
import glob
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

_THREAD_LIMITS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")

_import_lock = threading.Lock()


def cache_directory() -> Path:
    if chosen := os.environ.get("TENSORSTREAM_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tensorstream_py")


def import_pyopencl() -> None:
    with _import_lock, _variables({} if "pyopencl" in sys.modules else {"PYOPENCL_NO_CACHE": "1"}):
        import pyopencl  # noqa: F401


@contextlib.contextmanager
def starting_drivers() -> Iterator[None]:
    """Drivers read their settings when they are first asked for devices."""
    # Otherwise PoCL compiles each kernel again at its first launch. It looks at this one every time.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    settings = {"POCL_KERNEL_CACHE": "1"}
    if scratch := _scratch_directory():
        settings["POCL_CACHE_DIR"] = scratch
    # "basic" runs kernels in the calling thread. Naming any device hides the others, such as a GPU that PoCL drives.
    if "POCL_DEVICES" not in os.environ and not glob.glob("/dev/nvidia*") and not glob.glob("/dev/dri/render*"):
        settings["POCL_DEVICES"] = "pthread basic"
    # Linux often wakes two of PoCL's threads on one core, and a short step is over before it moves either.
    if "POCL_AFFINITY" not in os.environ and _has_every_core():
        settings["POCL_AFFINITY"] = "1"
    with _variables(settings):
        yield


def _has_every_core() -> bool:
    """PoCL binds its nth thread to the nth core, so processes that each have a few would all get the same ones."""
    if not hasattr(os, "sched_getaffinity") or any(name in os.environ for name in _THREAD_LIMITS):
        return False
    return os.sched_getaffinity(0) == set(range(os.cpu_count() or 0))


@contextlib.contextmanager
def _variables(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


def _scratch_directory() -> str | None:
    """A new directory from which code may be loaded. It lasts as long as this process."""
    for parent in (None, cache_directory()):
        with contextlib.suppress(OSError):
            if parent:
                parent.mkdir(parents=True, exist_ok=True)
            path = tempfile.mkdtemp(prefix="tensorstream-", dir=parent)
            atexit.register(_remove, path, os.getpid())
            if not hasattr(os, "ST_NOEXEC") or not os.statvfs(path).f_flag & os.ST_NOEXEC:
                return path
    return None


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        shutil.rmtree(path, ignore_errors=True)
