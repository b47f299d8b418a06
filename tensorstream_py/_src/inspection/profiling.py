"""Where a session's time goes, and which devices there are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..graph.reports import visible
from ..runtime.evaluator import Device, Timing, list_devices
from ..runtime.session import Session

PRINTED_KERNELS, PRINTED_OPS = 25, 4


class KernelTime(NamedTuple):
    kernel: str
    calls: int
    seconds: float  # of all calls together
    ops: tuple[str, ...]  # the names of the script's ops that it computes


class Profile:
    """The kernels that a session has run while it was being profiled, the most costly first."""

    def __init__(self, session: Session) -> None:
        self._session, self._timings = session, session._timings or []

    def __enter__(self) -> Profile:
        self._outer: list[Timing] | None = self._session._timings
        self._timings = self._session._timings = []
        return self

    def __exit__(self, *exception: object) -> None:
        if self._outer is not None:
            self._outer += self._timings
        self._session._timings = self._outer

    def __iter__(self) -> Iterator[KernelTime]:
        calls = defaultdict(list)
        for kernel, seconds, ops in self._timings:
            calls[kernel, ops].append(seconds)
        rows = [KernelTime(kernel, len(times), sum(times), ops) for (kernel, ops), times in calls.items()]
        return iter(sorted(rows, key=lambda row: -row.seconds))

    def __repr__(self) -> str:
        if not (rows := list(self)):
            return "Nothing was timed. Run inside `with tf.profile_for(session)`, or in Session(profile_enabled=True)."
        total, width = sum(row.seconds for row in rows), max(len(row.kernel) for row in rows[:PRINTED_KERNELS])
        lines = [f"{'ms':>10}  share  calls  {'kernel':{width}}  ops"]
        for kernel, calls, seconds, ops in rows[:PRINTED_KERNELS]:
            more = f" and {len(ops) - PRINTED_OPS} more" * (len(ops) > PRINTED_OPS)
            names = visible(", ".join(ops[:PRINTED_OPS])) + more
            lines.append(f"{seconds * 1e3:10.3f}  {seconds / (total or 1):5.0%}  {calls:5}  {kernel:{width}}  {names}")
        return "\n".join([*lines, f"{total * 1e3:10.3f}  in all {len(rows)} kernels"])


def profile_for(session: Session) -> Profile:
    """The time in each kernel: of the runs inside `with tf.profile_for(session) as profile`, or else of all the runs
    so far of a `Session(profile_enabled=True)`.
    """
    if not isinstance(session, Session):
        raise TypeError(f"profile_for needs a tf.Session, but got {session!r}")
    return Profile(session)


def list_local_devices(session_config: Any = None) -> list[Device]:
    """The devices that work, of every evaluator. `Session(evaluator=device.name)` runs on one."""
    return [device for device in list_devices() if not device.problem]
