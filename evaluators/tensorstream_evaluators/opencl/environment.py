"""The environment in which pyopencl and PoCL start.

Both keep caches that they trust blindly: a damaged file there ends the process, and PoCL finds no device if it cannot
write. So pyopencl gets no cache and PoCL an empty directory, and `programs.py` keeps what is worth keeping.
"""

import atexit
import contextlib
import functools
import glob
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_THREAD_LIMITS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")
_OLDEST_PYOPENCL = (2026, 1, 4)  # older ones take no null buffer as an argument
_LEAST_ROOM = 16 << 20  # bytes, for the files of a few large programs

_import_lock = threading.Lock()


def cache_directory() -> Path:
    if chosen := os.environ.get("TENSORSTREAM_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tensorstream_py")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_pocl(device: Any) -> bool:
    return "pocl" in device.platform.version.lower()


def import_pyopencl() -> None:
    with _import_lock, _variables({} if "pyopencl" in sys.modules else {"PYOPENCL_NO_CACHE": "1"}):
        import pyopencl
    if pyopencl.VERSION < _OLDEST_PYOPENCL:
        raise ImportError(f"it is {pyopencl.VERSION_TEXT}, which is too old. Run `pip install --upgrade pyopencl`")


@contextlib.contextmanager
def starting_drivers() -> Iterator[None]:
    """Drivers read their settings when they are first asked for devices."""
    # Otherwise PoCL compiles each kernel again at its first launch. It looks at this one every time.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    settings = _pocl_settings()
    if scratch := _scratch_directory():
        settings["POCL_CACHE_DIR"] = scratch
    # Linux often wakes two of PoCL's threads on one core, and a short step is over before it moves either.
    if "POCL_AFFINITY" not in os.environ and _has_every_core():
        settings["POCL_AFFINITY"] = "1"
    # Intel's wheel does not make itself known to the loader.
    intel = Path(sys.prefix, "lib", "libintelocl.so")
    if intel.exists() and "OCL_ICD_FILENAMES" not in os.environ:
        settings["OCL_ICD_FILENAMES"] = str(intel)
    with _variables(settings):
        yield


def for_builder() -> dict[str, str]:
    """The environment of a process that compiles for this one, and needs no thread but its own."""
    settings = {"PYOPENCL_NO_CACHE": "1", "OPENBLAS_NUM_THREADS": "1", **dict.fromkeys(_THREAD_LIMITS, "1")}
    if scratch := _scratch_directory():
        os.makedirs(scratch, mode=0o700, exist_ok=True)
        settings["TMPDIR"] = scratch
    return os.environ | _pocl_settings() | settings


def make_room(size: int) -> None:
    """Raise `OSError` unless PoCL can unpack a binary of `size` bytes. It would find out only as a kernel starts."""
    if scratch := _scratch_directory():
        os.makedirs(scratch, mode=0o700, exist_ok=True)  # a system may clean its temporary folder at any time
        with tempfile.TemporaryFile(dir=scratch) as file:
            file.write(bytes(2 * size))


def obstacle() -> str:
    """The likely reason, if there is one, why PoCL's compiler gave up. It seldom says."""
    try:
        make_room(_LEAST_ROOM // 2)
    except OSError as error:
        return f"There is no room for its files: {error}. Free some, or set TMPDIR"
    return "" if shutil.which("ld") else "It needs the linker `ld`, which is not on the PATH. Install binutils"


def _pocl_settings() -> dict[str, str]:
    settings = {"POCL_KERNEL_CACHE": "1"}
    # "basic" runs kernels in the calling thread. Naming any device hides the others, such as a GPU that PoCL drives.
    if "POCL_DEVICES" not in os.environ and not glob.glob("/dev/nvidia*") and not glob.glob("/dev/dri/render*"):
        settings["POCL_DEVICES"] = "pthread basic"
    return settings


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


@functools.cache
def _scratch_directory() -> str | None:
    """A new directory from which code may be loaded, with room if any has. It lasts as long as this process."""
    path = None
    for parent in (None, cache_directory()):
        with contextlib.suppress(OSError):
            if parent:
                parent.mkdir(parents=True, exist_ok=True)
            made = tempfile.mkdtemp(prefix="tensorstream-", dir=parent)
            atexit.register(_remove, made, os.getpid())
            if not hasattr(os, "ST_NOEXEC") or not os.statvfs(made).f_flag & os.ST_NOEXEC:
                path = made
                _mark_as_in_use(path)
                if shutil.disk_usage(path).free >= _LEAST_ROOM:
                    break
    return path


def _mark_as_in_use(directory: str) -> None:
    """systemd does not clean a directory that is locked."""
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(os.open(directory, os.O_RDONLY), fcntl.LOCK_SH)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        shutil.rmtree(path, ignore_errors=True)
