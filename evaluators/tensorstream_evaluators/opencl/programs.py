"""Built programs, remembered by their source: in memory, and as binaries on disk."""

import concurrent.futures
import contextlib
import contextvars
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyopencl as cl

from . import builder, compiling, declarations, environment
from .compiling import BuildError, Recipe

PROGRAMS_KEPT = 256  # in memory
DISK_BYTES = 256 << 20
PATIENCE_SECONDS = 5  # a longer build says that it is one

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
    """The programs of one device. `compilations` counts the times that some had to be built from source."""

    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._identity = [compiling.identity(device), *_OPTIONS]
        self._identity += [os.environ.get(name, "") for name in ("PYOPENCL_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS")]
        self._store = Store(environment.cache_directory() / "opencl")
        self._builder = builder.Builder(device) if builder.is_needed(device) else None
        self._lock = threading.Lock()
        self._binaries: dict[str, bytes] = {}  # the one that was used last comes last
        self._loaded = functools.lru_cache(PROGRAMS_KEPT)(self._load)
        self._postponed: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("postponed", default=None)
        self.compilations = 0

    def build(self, sources: Sequence[str]) -> None:
        """Have binaries for all of `sources`. Those that need building are built side by side."""
        if (postponed := self._postponed.get()) is not None:
            postponed += sources
            return
        with self._lock:
            if missing := [source for source in dict.fromkeys(sources) if not self._recall(source)]:
                with _announced_if_long():
                    self._build(sorted(missing, key=len, reverse=True))  # so that the cores finish together

    @contextlib.contextmanager
    def postponing(self) -> Iterator[list[str]]:
        """What this thread asks to `build` is only listed. `program` still builds what it lacks at once."""
        sources: list[str] = []
        token = self._postponed.set(sources)
        try:
            yield sources
        finally:
            self._postponed.reset(token)

    def program(self, source: str) -> cl.Program:
        """Ask for one only to run it: until then, PoCL depends on files that a system may clean away."""
        with self._lock:
            return self._loaded(source)

    def binary(self, source: str) -> bytes:
        with self._lock:
            return self._recall(source) or self._build([source])[0]

    def _load(self, source: str) -> cl.Program:
        if binary := self._recall(source):
            with contextlib.suppress(cl.Error):  # a driver may refuse its own binaries
                return load(self._context, self._device, binary)
        return load(self._context, self._device, self._build([source])[0])

    def _recall(self, source: str) -> bytes | None:
        if binary := self._binaries.pop(source, None) or self._store.get(self._name(source)):
            self._remember(source, binary)
        return binary

    def _remember(self, source: str, binary: bytes) -> None:
        self._binaries[source] = binary
        if len(self._binaries) > PROGRAMS_KEPT:
            del self._binaries[next(iter(self._binaries))]

    def _build(self, sources: Sequence[str]) -> list[bytes]:
        self.compilations += 1
        binaries = self._compile(list(map(self._recipe, sources)))
        for source, binary in zip(sources, binaries):
            self._store.put(self._name(source), binary)
            self._remember(source, binary)
        return binaries

    def _name(self, source: str) -> str:
        return hashlib.sha256("\0".join([*self._identity, source]).encode()).hexdigest()

    def _recipe(self, source: str) -> Recipe:
        divides_exactly = self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        plain = source, [*_OPTIONS, "-cl-fp32-correctly-rounded-divide-sqrt"] if divides_exactly else _OPTIONS
        if environment.is_pocl(self._device) and self._device.type & cl.device_type.CPU:
            return [(declarations.for_source(source) + source, [*_OPTIONS, declarations.SKIP_HEADER]), plain]
        return [plain]

    def _compile(self, recipes: Sequence[Recipe]) -> list[bytes]:
        workers = environment.usable_cores()
        if self._builder:
            try:
                return self._builder.binaries(recipes, workers)
            except builder.CannotStart:
                self._builder = None
        with compiling.quietly(), concurrent.futures.ThreadPoolExecutor(workers) as pool:
            mapped = pool.map if len(recipes) > 1 else map
            return list(mapped(functools.partial(compiling.binary, self._compiling_context), recipes))

    @functools.cached_property
    def _compiling_context(self) -> cl.Context:
        return self._context if self._context.num_devices == 1 else cl.Context([self._device])


@contextlib.contextmanager
def _announced_if_long() -> Iterator[None]:
    notice = "tensorstream_py: building OpenCL kernels, which takes a while. They are cached for later runs."
    timer = threading.Timer(PATIENCE_SECONDS, print, [notice], {"file": sys.stderr})
    try:
        timer.start()
        yield
    finally:
        timer.cancel()


def kernel(program: cl.Program, name: str) -> cl.Kernel:
    """Given the wrapper, pyopencl would probe it in Python and drop any exception, even a KeyboardInterrupt."""
    return cl.Kernel(program._get_prg(), name)


def load(context: cl.Context, device: cl.Device, binary: bytes) -> cl.Program:
    if environment.is_pocl(device):
        try:
            environment.make_room(len(binary))
        except OSError as error:
            raise BuildError(f"it has no room for its files: {error}. Free some, or set TMPDIR") from error
    with compiling.quietly():
        return cl.Program(context, [device], [binary]).build(_OPTIONS, [device])
