"""Building programs in another process, for a driver whose compiler can end the one that it runs in.

PoCL calls `abort` if its linker is missing or interrupted, or its disk is full. A process of its own contains that,
keeps the compiler's memory out of the user's, and can be stopped at once. It runs `compiling.py`.
"""

import atexit
import base64
import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

import pyopencl as cl

from . import compiling, environment
from .compiling import BuildError, Recipe


class CannotStart(Exception):
    """`sys.executable` is no Python that finds the device, as in a program that embeds the interpreter."""


class _Ended(Exception):
    """The process is gone. The argument is the last that the driver had to say."""


def is_needed(device: cl.Device) -> bool:
    return environment.is_pocl(device) and os.name == "posix" and not getattr(sys, "frozen", False)


class Builder:
    """Starts its process when there is something to build. The process leaves when it has long been idle."""

    def __init__(self, device: cl.Device) -> None:
        self._device, self._owner = compiling.identity(device), os.getpid()
        self._process: subprocess.Popen[bytes] | None = None
        self._has_started = False
        self._obstacle = ""  # what made the last build fail, if that is known
        atexit.register(self.stop)

    def binaries(self, recipes: Sequence[Recipe], workers: int) -> list[bytes]:
        if self._obstacle and self._obstacle == environment.obstacle():  # to try again would take seconds
            raise BuildError(self._obstacle)
        self._obstacle = ""
        try:
            return self._request(recipes, workers)
        except _Ended:  # It may have left just now, or run out of memory.
            pass
        try:
            return self._request(recipes, 1)
        except _Ended as error:
            if not self._has_started:
                raise CannotStart from error
            self._obstacle = environment.obstacle()
            raise BuildError(f"its compiler ended with {str(error)!r}. {self._obstacle}".strip()) from None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and os.getpid() == self._owner:  # and not a forked child
            with contextlib.suppress(OSError), process:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def _request(self, recipes: Sequence[Recipe], workers: int) -> list[bytes]:
        try:
            reply = self._exchange(json.dumps({"recipes": recipes, "workers": workers}))
            if "error" in reply:
                raise BuildError(reply["error"])
        except BaseException:  # After Ctrl-C, the next request must not get this one's reply.
            self.stop()
            raise
        return list(map(base64.b64decode, reply["binaries"]))

    def _exchange(self, request: str) -> dict:
        if not self._process or self._process.poll() is not None:
            self.stop()
            self._start()
            self._reply()
            self._has_started = True
        assert self._process and self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()
        return self._reply()

    def _start(self) -> None:
        """In a session of its own, which a terminal's Ctrl-C does not reach. On the way, that signal is blocked."""
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            self._process = subprocess.Popen(
                [sys.executable or "", "-P", compiling.__file__, self._device],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment.for_builder(),
                start_new_session=True,
            )
        except OSError as error:
            raise _Ended(str(error)) from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _reply(self) -> dict:
        assert self._process and self._process.stdout
        last_words = "no message"
        for line in self._process.stdout:
            text = line.decode(errors="replace")
            if text.startswith(compiling.REPLY) and text.endswith("\n"):
                return json.loads(text.removeprefix(compiling.REPLY))
            last_words = text.strip() or last_words
        raise _Ended(last_words)
