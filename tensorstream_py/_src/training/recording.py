"""The hooks that write checkpoints and summaries."""

import functools
import os
from typing import Any

from ..base import logging, nest
from ..formats import disk, protos
from ..formats.checkpoints.saver import Saver
from ..formats.graphs.storing import write_graph
from ..formats.summaries.events import FileWriter
from ..graph import GraphKeys, get_default_graph
from ..runtime.session import Session
from .hooks import GlobalStepHook, SecondOrStepTimer, SessionRunArgs, SessionRunContext, SessionRunValues


def default_saver() -> Saver:
    """The one in the collection `SAVERS`, else a new one for all variables."""
    savers = get_default_graph().get_collection(GraphKeys.SAVERS)
    if len(savers) > 1:
        raise RuntimeError(f"The collection SAVERS has {len(savers)} savers; pass one of them as `saver`")
    return savers[0] if savers else Saver(allow_empty=True)


def _writer_for(folder: disk.PathLike) -> FileWriter:
    """TensorBoard follows one file in a folder, so all hooks share it."""
    return _shared_writer(os.path.abspath(folder))


_shared_writer = functools.cache(FileWriter)


class CheckpointSaverHook(GlobalStepHook):
    """Saves at the start, at the end, and every `save_secs` or `save_steps` between them."""

    def __init__(
        self,
        checkpoint_dir: disk.PathLike,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Any = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("Give saver or scaffold, not both")
        if listeners:
            raise NotImplementedError("listeners are unsupported; write a SessionRunHook instead")
        self._folder, self._basename = os.fsdecode(checkpoint_dir), checkpoint_basename
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver: Any = saver
        self._scaffold, self._save_graph_def = scaffold, save_graph_def

    def after_create_session(self, session: Session, coord: Any) -> None:
        self._saver = self._scaffold.saver if self._scaffold else self._saver or default_saver()
        os.makedirs(self._folder, exist_ok=True)
        if self._save_graph_def:
            graph_def = session.graph.as_graph_def(add_shapes=True)
            write_graph(graph_def, self._folder, "graph.pbtxt")
            _writer_for(self._folder).add_graph(graph_def)
        self._save(session, self._step_in(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := self._step_in(run_context.session)):
            self._save(run_context.session, step)

    def end(self, session: Session) -> None:
        # Even at the step of the last save: variables may have changed without it.
        self._save(session, self._step_in(session))

    def _save(self, session: Session, step: int) -> None:
        path = os.path.join(self._folder, self._basename)
        logging.info("Saving checkpoints for %d into %s.", step, path)
        self._saver.save(session, path, step, write_meta_graph=self._save_graph_def)
        self._timer.update_last_triggered_step(step)


class SummarySaverHook(GlobalStepHook):
    """Adds `summary_op`, or that of `scaffold`, to a run every `save_steps` or `save_secs`, and writes it."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: disk.PathLike | None = None,
        summary_writer: FileWriter | None = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Give either scaffold or summary_op")
        if output_dir is None and summary_writer is None:
            raise ValueError("Give output_dir or summary_writer")
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._writer = summary_writer or _writer_for(output_dir or "")
        self._scaffold, self._summary_op = scaffold, summary_op

    def after_create_session(self, session: Session, coord: Any) -> None:
        summary_op = self._scaffold.summary_op if self._scaffold else self._summary_op
        self._fetches = [] if summary_op is None else nest.flatten(summary_op)
        # This makes TensorBoard drop what a killed job wrote after its last checkpoint.
        self._writer.add_session_log(protos.SessionLog(status=protos.SessionLog.START), self._step_in(session) + 1)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._fetches and self._timer.should_trigger_for_step(self._step_in(run_context.session) + 1)
        return SessionRunArgs(self._fetches) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results:
            self._timer.update_last_triggered_step(step := self._step_in(run_context.session))
            for summary in run_values.results:
                self._writer.add_summary(summary, step)


class StepCounterHook(GlobalStepHook):
    """Logs the steps per second, and writes them as a summary if it has somewhere to."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: disk.PathLike | None = None,
        summary_writer: FileWriter | None = None,
    ) -> None:
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._writer = summary_writer or (_writer_for(output_dir) if output_dir else None)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._timer.should_trigger_for_step(step := self._step_in(run_context.session)):
            return
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds:
            tag, rate = f"{self._global_step_tensor.op.name}/sec", steps / seconds
            logging.info("%s: %g", tag, rate)
            if self._writer:
                self._writer.add_summary(protos.Summary(value=[{"tag": tag, "simple_value": rate}]), step)
