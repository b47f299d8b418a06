"""Event files: a sequence of records, each a length and an `Event`, both with checksums."""

import itertools
import os
import platform
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

from ...base import extras
from ...graph import Graph, Tensor
from .. import disk, protos, records

_file_numbers = itertools.count()


class FileWriter:
    """Writes events for TensorBoard to a new file in `logdir`.

    Each event reaches the file at once, so a script that ends without `close()`, or is killed, loses none.
    `max_queue` and `flush_secs` therefore have no effect.
    """

    def __init__(
        self,
        logdir: disk.PathLike,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = disk.local(logdir), filename_suffix or ""
        self._records: Any = None
        self._lock = threading.RLock()
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        """The directory of the event file."""
        return self._logdir

    def reopen(self) -> None:
        """Start a new file, if this writer is closed."""
        writers = extras.require("tensorboard.summary.writer.record_writer", "files", "Writing summaries")
        name = f"events.out.tfevents.{int(time.time()):010d}.{platform.node()}.{os.getpid()}.{next(_file_numbers):04d}"
        with self._lock:
            if self._records is None:
                self._path = os.path.join(self._logdir, name + self._suffix)
                self._records = writers.RecordWriter(_Appender(self._path))
                self._add(file_version="brain.Event:2")

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """`summary` is what a summary op gave, or a `tf.Summary`."""
        if isinstance(summary, bytes):
            summary = protos.Summary.FromString(summary)
        if isinstance(summary, Tensor) or not hasattr(summary, "value"):
            raise TypeError(f"add_summary needs what Session.run gives for a summary op, but got {summary!r}")
        self._add(global_step, summary=summary)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Record a graph for TensorBoard to draw."""
        if graph is not None and graph_def is not None:
            raise ValueError("Give graph or its old spelling graph_def, not both")
        graph = graph_def if graph is None else graph
        graph_def = graph.as_graph_def(add_shapes=True) if isinstance(graph, Graph) else graph
        if not hasattr(graph_def, "node"):
            raise TypeError(f"add_graph needs a Graph or a GraphDef, but got {graph!r}")
        self._add(global_step, graph_def=graph_def.SerializeToString())

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        """Record a `MetaGraphDef`."""
        self._add(global_step, meta_graph_def=meta_graph_def.SerializeToString())

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """Record a `SessionLog`, such as the start of a session."""
        self._add(global_step, session_log=session_log)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Record the `RunMetadata` of one run under `tag`."""
        self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": run_metadata.SerializeToString()})

    def _add(self, step: Any = None, **content: Any) -> None:
        self.add_event(protos.Event(wall_time=time.time(), step=0 if step is None else int(step), **content))

    def add_event(self, event: Any) -> None:
        """Append an `Event` to the file. A closed writer drops it with a warning."""
        with self._lock:
            if self._records is None:
                warnings.warn("This FileWriter is closed, so the event is dropped; see reopen()", stacklevel=4)
            else:
                self._records.write(event.SerializeToString())

    def flush(self) -> None:
        """Nothing is ever waiting."""

    def close(self) -> None:
        """Close the event file. `reopen` allows writing again."""
        with self._lock:
            self._records = None

    def __enter__(self) -> "FileWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Appender:
    """A file that grows by whole records. Half of one, as a full disk leaves, would hide all that follow it."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)

    def write(self, record: bytes) -> None:
        with disk.reporting("write", self._path):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            with open(self._path, "ab", buffering=0) as file:
                end, rest = file.tell(), memoryview(record)
                try:
                    while rest:
                        rest = rest[file.write(rest) :]
                except BaseException:
                    file.truncate(end)
                    raise


def summary_iterator(path: disk.PathLike) -> Iterator[Any]:
    """The events in a file. Where it is damaged or cut short, this gives those before that place, then raises."""
    for content in records.tf_records(path, kind="an event file"):
        yield protos.parse(protos.Event, content, path)
