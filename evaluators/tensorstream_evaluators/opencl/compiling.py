"""From source to binaries. As a script, this is the process that `builder.py` starts, so it imports only pyopencl."""

import base64
import concurrent.futures
import contextlib
import functools
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence

import pyopencl as cl

REPLY = "reply: "  # starts the lines that are not the driver's own output
IDLE_SECONDS = 30

Recipe = Sequence[tuple[str, Sequence[str]]]  # sources of one program, each with its options, to be tried in turn

# The first build loads the compiler's library of built-in functions, which takes most of a second.
_WARM_UP = [("kernel void nothing(global int *x) { *x = 0; }", ["-cl-std=CL1.2", "-D_OPENCL_H_"])]
_is_warm = threading.Event()


class BuildError(Exception):
    """The driver gave no program that can run."""


def identity(device: cl.Device) -> str:
    return " ".join([device.platform.version, device.name, device.version, device.driver_version])


def quietly() -> contextlib.AbstractContextManager:
    """Some drivers have something to say about every build, even from a binary."""
    return warnings.catch_warnings(action="ignore", category=cl.CompilerWarning)


def binary(context: cl.Context, recipe: Recipe) -> bytes:
    """`context` has one device, or the driver would compile for the others too."""
    for source, options in recipe:
        try:
            (built,) = cl.Program(context, source).build(list(options)).binaries
            return built
        except cl.Error as error:
            log = str(error)
    raise BuildError(log)


@functools.cache
def _context() -> cl.Context:
    for platform in cl.get_platforms():
        with contextlib.suppress(cl.Error):  # a driver whose hardware is gone
            for device in platform.get_devices():
                if identity(device) == sys.argv[1]:
                    return cl.Context([device])
    raise SystemExit("the device was not found")


def _encoded_binary(recipe: Recipe) -> str:
    built = binary(_context(), recipe)
    _is_warm.set()
    return base64.b64encode(built).decode()


def _warm_up() -> None:
    if not _is_warm.is_set():
        with contextlib.suppress(BuildError):
            _encoded_binary(_WARM_UP)


def _encoded_binaries(recipes: Sequence[Recipe], workers: int) -> list[str]:
    """PoCL compiles under one lock, so threads would take turns. Forks inherit the compiler ready for use."""
    if min(len(recipes), workers) == 1:
        return list(map(_encoded_binary, recipes))
    _warm_up()
    forks = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(min(len(recipes), workers), forks) as pool:
        return list(pool.map(_encoded_binary, recipes))


def _reply(**contents: object) -> None:
    print(f"\n{REPLY}{json.dumps(contents)}", flush=True)


def _next_request() -> str:
    signal.alarm(IDLE_SECONDS)
    request = sys.stdin.readline()
    signal.alarm(0)
    return request


def _serve(directory: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, nobody can wait for the linker
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    warnings.simplefilter("ignore")
    _reply(device=_context().devices[0].name)
    while request := _next_request():
        os.makedirs(directory, mode=0o700, exist_ok=True)  # a system may clean its temporary folder at any time
        try:
            _reply(binaries=_encoded_binaries(**json.loads(request)))
        except BuildError as error:
            _reply(error=str(error))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="builder-", ignore_cleanup_errors=True) as directory:
        os.environ["POCL_CACHE_DIR"] = directory
        _serve(directory)
