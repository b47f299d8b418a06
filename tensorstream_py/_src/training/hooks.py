"""What a `MonitoredSession` calls around each run, and the hooks that write no files."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base import logging
from ..graph import Tensor, get_default_graph
from ..runtime.session import Session
from .steps import get_global_step, global_step


class SessionRunArgs(NamedTuple):
    """What a hook adds to a run."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """`results` are the values of the hook's own fetches."""

    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """The run that the script asked for. Runs of `session` call no hooks."""

    def __init__(self, original_args: SessionRunArgs, session: Session) -> None:
        self.original_args, self.session, self.stop_requested = original_args, session, False

    def request_stop(self) -> None:
        """Ask the monitored session to stop after this run."""
        self.stop_requested = True


class SessionRunHook:
    """A subclass overrides any of these."""

    def begin(self) -> None:
        """The last chance to add ops to the graph."""

    def after_create_session(self, session: Session, coord: Any) -> None:
        """The variables have been initialized or restored."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Fetches and feeds to add to the run."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """The run has succeeded."""

    def end(self, session: Session) -> None:
        """The session is about to close, and not because of an error."""


class SecondOrStepTimer:
    """Triggers at first, and then every so many seconds or steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError(f"Give either a number of seconds or one of steps, not {every_secs} and {every_steps}")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        """Forget when the timer last triggered."""
        self._time = 0.0
        self._step: int | None = None

    def should_trigger_for_step(self, step: int) -> bool:
        """Whether the timer has never triggered, or enough seconds or steps have passed since."""
        if self._step is None or self._step == step:
            return self._step is None
        if self._every_secs is not None:
            return time.monotonic() >= self._time + self._every_secs
        return step >= self._step + (self._every_steps or 0)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """The seconds and the steps since the last trigger, both None at first."""
        now = time.monotonic()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return elapsed

    def last_triggered_step(self) -> int | None:
        """The step at which the timer last triggered, or None."""
        return self._step


class GlobalStepHook(SessionRunHook):
    """A hook that goes by the global step."""

    def begin(self) -> None:
        self._global_step_tensor = get_global_step()
        if self._global_step_tensor is None:
            raise RuntimeError(
                f"{type(self).__name__} needs a global step; pass tf.train.get_or_create_global_step() to minimize"
            )

    def _step_in(self, session: Session) -> int:
        return global_step(session, self._global_step_tensor)


class StopAtStepHook(GlobalStepHook):
    """Stops once the global step has reached `last_step`, or has grown by `num_steps`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError(f"Give either num_steps or last_step, not {num_steps} and {last_step}")
        self._num_steps: Any = num_steps
        self._last_step: Any = last_step

    def after_create_session(self, session: Session, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = self._step_in(session) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._step_in(run_context.session) >= self._last_step:
            run_context.request_stop()


class LoggingTensorHook(SessionRunHook):
    """Logs `tensors`, a list or a dict by their labels, at the level INFO. Each may be given by its name."""

    def __init__(
        self,
        tensors: Mapping[str, Any] | Iterable[Any],
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, but got {every_n_iter}")
        is_only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if is_only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        self._tensors = dict(sorted(tensors.items())) if isinstance(tensors, Mapping) else {x: x for x in tensors}
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        self._fetches = [_tensor(x) for x in self._tensors.values()]
        self._iter_count = 0
        if self._timer:
            self._timer.reset()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer and self._timer.should_trigger_for_step(self._iter_count)
        return SessionRunArgs(self._fetches) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)
        self._iter_count += 1

    def end(self, session: Session) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, results: Iterable[Any]) -> None:
        values = dict(zip(self._tensors, results))
        seconds = self._timer and self._timer.update_last_triggered_step(self._iter_count)[0]
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(values))
            else:
                text = ", ".join(f"{label} = {value!s}" for label, value in values.items())
                logging.info(text if seconds is None else f"{text} ({seconds:.3f} sec)")


def _tensor(x: Any) -> Any:
    """An op's name stands for its output."""
    return get_default_graph().as_graph_element(f"{x}:0" if isinstance(x, str) and ":" not in x else x)


class NanLossDuringTrainingError(RuntimeError):
    """What `NanTensorHook` raises."""


class NanTensorHook(SessionRunHook):
    """Raises an error when the loss is NaN, or only stops."""

    def __init__(self, loss_tensor: Tensor, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fail_on_nan_loss = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError("NaN loss during training.")
            logging.warning("Training stops, because the loss is NaN.")
            run_context.request_stop()


class FeedFnHook(SessionRunHook):
    """Adds the `feed_dict` that `feed_fn()` gives to each run."""

    def __init__(self, feed_fn: Any) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops`, such as the values of metrics, as the session ends, and keeps them in `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._fetches, self._feeds = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Session) -> None:
        if self._fetches is not None:
            self.final_ops_values = session.run(self._fetches, self._feeds)
