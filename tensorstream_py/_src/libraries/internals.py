"""The few of TensorFlow's internals that well-known scripts reach for, and that no public name stands for."""

import functools
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.naming import named
from ..base.text import as_str
from ..formats.checkpoints.prefixes import NewCheckpointReader as NewCheckpointReader
from ..formats.summaries.events import FileWriter
from ..graph import Tensor, name_scope
from ..ops.core.basics import ensure_shape, identity
from ..ops.core.callbacks import py_func
from ..ops.math import elementwise


class EventsWriter:
    """Writes an event file in the folder of `file_prefix`."""

    def __init__(self, file_prefix: str | bytes) -> None:
        self._writer = FileWriter(os.path.dirname(as_str(file_prefix)) or os.curdir)

    def WriteEvent(self, event: Any) -> None:
        """Append an `Event`."""
        self._writer.add_event(event)

    def Flush(self) -> None:
        """Nothing is ever waiting."""

    def Close(self) -> None:
        """Close the file."""
        self._writer.close()


class Timeline:
    """The `step_stats` of a run with `RunOptions(trace_level=RunOptions.FULL_TRACE)`."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._timings = step_stats

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """JSON for Chrome's trace viewer. Only the kernels' durations are measured, so they are laid end to end."""
        events, now = [], 0.0
        for kernel, seconds, ops in self._timings:
            span = {"ts": now * 1e6, "dur": seconds * 1e6, "ph": "X", "pid": 0, "tid": 0}
            events.append({"name": kernel, "cat": "Op", "args": {"ops": ops}, **span})
            now += seconds
        return json.dumps({"traceEvents": events})


def MaxBytesInUse() -> Tensor:
    """The most memory that this process has had resident. A GPU's own memory is not counted."""

    def peak() -> np.int64:
        import resource  # Windows has none, and must still be able to import this module

        return np.int64(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))

    return ensure_shape(py_func(peak, [], dtypes.int64, name="MaxBytesInUse"), [])


def _for_all(name: str, combine: Callable[..., Tensor]) -> Callable[[Sequence[Tensor]], list[Tensor]]:
    def function(tensors: Sequence[Tensor]) -> list[Tensor]:
        if not tensors:
            raise ValueError(f"{name} needs at least one tensor")
        with name_scope(name, values=tensors):
            result = functools.reduce(combine, tensors)
            return [identity(result) for _ in tensors]

    return named(function, name, f"The tensors, combined by `tf.{combine.__name__}`, once for each of them.")


all_sum, all_prod = _for_all("all_sum", elementwise.add), _for_all("all_prod", elementwise.multiply)
all_min, all_max = _for_all("all_min", elementwise.minimum), _for_all("all_max", elementwise.maximum)
