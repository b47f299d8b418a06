"""Built programs, remembered by their source: in memory, and as binaries on disk."""

import contextlib
import functools
import hashlib
import os
import threading
import warnings
from pathlib import Path

import pyopencl as cl

from . import declarations
from .environment import cache_directory

PROGRAMS_KEPT = 256  # in memory
DISK_BYTES = 256 << 20

_OPTIONS = ["-w", "-cl-std=CL1.2"]
_DIGEST_BYTES = hashlib.sha256().digest_size


class Store:
    """Files of bytes that are only ever a saving. One that is damaged, or cannot be read or written, is passed over."""

    def __init__(self, directory: Path, capacity: int = DISK_BYTES) -> None:
        self._directory, self._capacity = directory, capacity
        self._room = 0  # what may be written before the directory is measured again

    def get(self, name: str) -> bytes | None:
        try:
            stored = (self._directory / name).read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(self._directory / name)
        contents = stored[_DIGEST_BYTES:]
        return contents if stored[:_DIGEST_BYTES] == _digest(name, contents) else None

    def put(self, name: str, contents: bytes) -> None:
        """A reader that meets a half-written file takes it for damaged, so writers need no lock."""
        with contextlib.suppress(OSError):
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._directory / name).write_bytes(_digest(name, contents) + contents)
            self._room -= len(contents)
            if self._room < 0:
                self._prune()

    def _prune(self) -> None:
        """Keep the files that were used last, and leave a tenth of the capacity free."""
        self._room, total = self._capacity // 10, 0
        for entry in sorted(os.scandir(self._directory), key=lambda entry: -entry.stat().st_mtime_ns):
            total += entry.stat().st_size
            if total > self._capacity - self._room:
                os.unlink(entry)


def _digest(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


class Programs:
    """The programs of one device. `compilations` counts those that had to be built from source."""

    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._identity = [device.platform.version, device.name, device.version, device.driver_version, *_OPTIONS]
        self._identity += [os.environ.get(name, "") for name in ("PYOPENCL_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS")]
        self._store = Store(cache_directory() / "opencl")
        self._lock = threading.Lock()
        self._built = functools.lru_cache(PROGRAMS_KEPT)(self._build)
        self.compilations = 0

    def program(self, source: str) -> cl.Program:
        with self._lock:
            return self._built(source)[0]

    def binary(self, source: str) -> bytes:
        with self._lock:
            return self._built(source)[1]

    def _build(self, source: str) -> tuple[cl.Program, bytes]:
        name = hashlib.sha256("\0".join([*self._identity, source]).encode()).hexdigest()
        if binary := self._store.get(name):
            with contextlib.suppress(cl.Error):  # a driver may refuse its own binaries
                return load(self._context, self._device, binary), binary
        self.compilations += 1
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):  # some drivers always talk
            program = self._compile(source)
        (binary,) = program.binaries
        self._store.put(name, binary)
        is_usable = self._compiling_context is self._context
        return program if is_usable else load(self._context, self._device, binary), binary

    def _compile(self, source: str) -> cl.Program:
        if "pocl" in self._device.platform.version.lower() and self._device.type & cl.device_type.CPU:
            with contextlib.suppress(cl.Error):
                program = cl.Program(self._compiling_context, declarations.for_source(source) + source)
                return program.build([*_OPTIONS, declarations.SKIP_HEADER])
        divides_exactly = self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        options = [*_OPTIONS, "-cl-fp32-correctly-rounded-divide-sqrt"] if divides_exactly else _OPTIONS
        return cl.Program(self._compiling_context, source).build(options)

    @functools.cached_property
    def _compiling_context(self) -> cl.Context:
        """One without a second device, for which a driver would compile too."""
        return self._context if self._context.num_devices == 1 else cl.Context([self._device])


def load(context: cl.Context, device: cl.Device, binary: bytes) -> cl.Program:
    return cl.Program(context, [device], [binary]).build(_OPTIONS, [device])
