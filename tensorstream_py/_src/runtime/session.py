"""Sessions: where a graph meets an evaluator, and variables have values."""

from __future__ import annotations

import contextlib
import copy
import functools
import textwrap
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ir
from ..autodiff.reports import describe_derivatives
from ..base import errors, nest
from ..graph import Graph, Tensor, building, defaults, get_default_graph
from . import compiler
from .compiler import numerics
from .compiler.computation import to_resident
from .compiler.placement import PlacementLog
from .evaluator import Device, Evaluator, Resident, Timing, choose, list_devices
from .fetches import Fetches, check_fed_shape, fed_array, fed_tensor, flat_feeds, is_compound
from .partial_runs import PartialRun
from .resources import Resources, has_resource_ops

SIGNATURES_LIMIT = 256  # combinations of fetches and fed tensors
SHAPES_LIMIT = 16  # first stages of each one's plan, where sizes cannot share one
_BEYOND_ALL_ADDRESSES = ("array is too big", "iterator is too large")  # as NumPy says it


class _Signature:
    """Some fetches and fed tensors, with their plan."""

    def __init__(self, graph: Graph, evaluator: Evaluator, leaves: Sequence[Any], keys: Sequence[Any]) -> None:
        self.fetches, self.fed = Fetches(graph, leaves), [fed_tensor(graph, key) for key in keys]
        request = compiler.Request({}, self.fetches.tensors, targets=self.fetches.targets, fed=self.fed)
        self.plan = compiler.Plan(evaluator, request, compiler.trace, SHAPES_LIMIT)
        self._checked: tuple[ir.Shape, ...] = ()

    def shapes_of(self, feeds: Sequence[np.ndarray]) -> tuple[ir.Shape, ...]:
        """The shapes of `feeds`, which must be those that were declared."""
        shapes = tuple([feed.shape for feed in feeds])
        if shapes != self._checked:
            for tensor, shape in zip(self.fed, shapes):
                check_fed_shape(tensor, shape)
            self._checked = shapes
        return shapes


class Session:
    """Runs a graph, and keeps the values of its variables. Threads may share one; their runs take turns.

    `evaluator` is "numpy", "opencl", "opencl:<device number>" or "auto". By default it is the environment's
    `TENSORSTREAM_EVALUATOR`, else "auto". `profile_enabled` times every kernel, for `tf.profile_for`.
    """

    sess_str = b""  # the target, which is always this process

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: Any = None,
        evaluator: str | Evaluator | None = None,
        profile_enabled: bool = False,
    ) -> None:
        if target:
            raise NotImplementedError(
                f"Remote targets such as {target!r} are unsupported; see tensorstream_py.distributed"
            )
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"graph must be a tf.Graph, but got {graph!r}")
        self.graph = graph or get_default_graph()
        self.evaluator = choose(evaluator)
        self._log_placement = getattr(config, "log_device_placement", False) and PlacementLog(self.evaluator.device)
        self._breakpoints = building.breakpoints(self.graph)  # those that the plans were made with
        self._variables: dict[Tensor, Resident] = {}
        self._lent: Collection[Any] = ()  # what a rehearsal holds, or a run whose `py_func` may start another
        self._streams = compiler.RandomStreams()
        self._signature = functools.lru_cache(SIGNATURES_LIMIT)(
            functools.partial(_Signature, self.graph, self.evaluator)
        )
        self._timings: list[Timing] | None = [] if profile_enabled else None
        self._lock = threading.RLock()
        self._defaults = contextlib.ExitStack()
        self._closed = False
        self._resources = Resources(self, functools.partial(_helper, self.graph, self._streams), config)

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """The values of `fetches`, in the same structure, with None for each operation. A failure changes nothing.

        >>> from tensorstream_py import placeholder
        >>> x = placeholder("float")
        >>> Session(evaluator="numpy").run({"twice": 2 * x}, {x: [1, 2]})
        {'twice': array([2., 4.], dtype=float32)}
        """
        if run_metadata is not None and getattr(options, "trace_level", None):
            outer, self._timings = self._timings, []
            try:
                return Session.run(self, fetches, feed_dict, options)
            finally:
                run_metadata.step_stats, self._timings = self._timings, outer
                if outer is not None:
                    outer += run_metadata.step_stats
        if has_resource_ops(self.graph):
            return self._resources.run(self._run_plan, self._lock, fetches, feed_dict, options)
        return self._run_plan(fetches, feed_dict)

    def _run_plan(self, fetches: Any, feed_dict: Any) -> Any:
        leaves = nest.flatten(fetches)
        signature, feeds = self._prepare(leaves, feed_dict or {})
        plan, shapes = signature.plan, signature.shapes_of(feeds)
        with self._lock:
            frame = self._frame(feeds)
            try:
                self._lent = frame.values()
                results = numerics.run(plan, frame, shapes, self.graph) if numerics.enabled else plan.run(frame, shapes)
            except (MemoryError, ValueError) as error:
                if isinstance(error, ValueError) and not str(error).startswith(_BEYOND_ALL_ADDRESSES):
                    raise
                raise errors.ResourceExhaustedError(None, None, f"The run ran out of memory. {error}") from None
            finally:
                self._lent = frame.lent
        values = [pick(results) for pick in signature.fetches.pickers]
        return values if type(fetches) is list and leaves == fetches else nest.pack_sequence_as(fetches, values)

    def _prepare(self, leaves: list[Any], feed_dict: Mapping[Any, Any]) -> tuple[_Signature, list[Any]]:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session")
        if self._breakpoints is not building.breakpoints(self.graph):
            self._breakpoints = building.breakpoints(self.graph)
            self._signature.cache_clear()
        try:
            signature = self._signature(tuple(leaves), tuple(feed_dict))
        except TypeError:
            if any(map(is_compound, feed_dict)):
                return self._prepare(leaves, dict(flat_feeds(feed_dict)))
            signature = _Signature(self.graph, self.evaluator, leaves, list(feed_dict))  # says what is wrong
        if self._log_placement:
            self._log_placement(signature.fetches.roots)
        return signature, list(map(fed_array, signature.fed, feed_dict.values()))

    def _frame(self, feeds: Sequence[np.ndarray]) -> compiler.Frame:
        frame = compiler.Frame(self._variables)  # type: ignore[arg-type]
        frame.update(enumerate(feeds))
        frame.store, frame.streams, frame.parent, frame.timings = self._variables, self._streams, None, self._timings
        frame.sizes, frame.lent, frame.iterations, frame.answers = (), self._lent, {}, {}
        frame.writes = []
        return frame

    @contextlib.contextmanager
    def _rehearsal(self) -> Iterator[None]:
        """Runs in this block leave no trace on the variables, the random streams or the resources."""
        with self._lock, self._resources.rehearsal():
            variables, streams, lent = self._variables, self._streams, self._lent
            self._variables, self._streams, self._lent = dict(variables), copy.deepcopy(streams), variables.values()
            try:
                yield
            finally:
                self._variables, self._streams, self._lent = variables, streams, lent

    def _load(self, values: Mapping[Tensor, Any]) -> None:
        """Set variables, all of them or none."""
        arrays = {fed_tensor(self.graph, variable): fed_array(variable, value) for variable, value in values.items()}
        for variable, array in arrays.items():
            check_fed_shape(variable, array.shape)
        with self._lock:
            self._variables.update({variable: to_resident(self.evaluator, array) for variable, array in arrays.items()})

    def _peek(self, variable: Tensor) -> np.ndarray:
        """A variable's value, copied only if it is on a device. It is valid while the caller holds the lock."""
        resident = self._variables.get(variable)
        if resident is None:
            return np.asarray(self.run(variable), variable.dtype.numpy)  # which says why it has none
        return resident if isinstance(resident, np.ndarray) else self.evaluator.download(resident)

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function from the values of `feed_list` to those of `fetches`. It takes the `options` of `run` too."""
        return lambda *values, **options: self.run(fetches, dict(zip(feed_list or (), values, strict=True)), **options)

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> PartialRun:
        """The handle of a run in which `partial_run` may feed each of `feeds`, and fetch each of `fetches`, once."""
        return PartialRun(self.graph, fetches, feeds)

    def partial_run(self, handle: PartialRun, fetches: Any, feed_dict: Any = None) -> Any:
        """Like `run`, but it goes on from what earlier calls with this `handle` were fed and have computed."""
        return handle.step(self.run, self._streams.draws, fetches, feed_dict or {})

    def explain(self, fetches: Any, feed_dict: Any = None) -> str:
        """How a run is done: the modes of differentiation, the stages, and their kernels. No state changes."""
        return self._resources.preview(self._explain_plan, self._lock, fetches, feed_dict)

    def _explain_plan(self, fetches: Any, feed_dict: Any) -> str:
        signature, feeds = self._prepare(nest.flatten(fetches), feed_dict or {})
        plan = compiler.Plan(self.evaluator, signature.plan.request, compiler.trace)
        with self._rehearsal():
            plan.run(self._frame(feeds), signature.shapes_of(feeds))
        lines = [
            f"Evaluator: {self.evaluator.name}, on {self.evaluator.device.description}",
            *describe_derivatives(signature.fetches.roots),
        ]
        for number, stage in enumerate(plan.latest_path(), 1):
            executable = stage.computation.executable
            lines.append(f"Stage {number} {stage.purpose}")
            lines.append(textwrap.indent(executable.explain() if executable else "It needs no kernel.", "  "))
        return "\n".join(lines)

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def()

    def list_devices(self) -> list[Device]:
        """The devices that the evaluators have found."""
        return list_devices()

    def as_default(self) -> contextlib.AbstractContextManager[Session]:
        """A context in which `Tensor.eval` and `Operation.run` use this session. It stays open afterwards."""
        return defaults.sessions.holding(self)

    def close(self) -> None:
        """Free the variables, the resources and the plans. Runs that wait for input are cancelled."""
        self._resources.close()
        with self._lock:
            self._closed = True
            self._variables.clear()
            self._signature.cache_clear()
            self._defaults.close()

    def __enter__(self) -> Session:
        self._defaults.enter_context(self.graph.as_default())
        self._defaults.enter_context(self.as_default())
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _helper(graph: Graph, streams: compiler.RandomStreams) -> Session:
    """A session for the work of an input pipeline, which stays on the host and overlaps its owner's."""
    helper = Session(graph=graph, evaluator="numpy")
    helper._streams = streams
    return helper


class InteractiveSession(Session):
    """A session that is the default one until it is closed."""

    def __init__(
        self, target: str = "", graph: Graph | None = None, config: Any = None, evaluator: str | Evaluator | None = None
    ) -> None:
        super().__init__(target, graph, config, evaluator)
        if graph is not None:
            self._defaults.enter_context(graph.as_default())
        self._defaults.enter_context(self.as_default())


def get_default_session() -> Session | None:
    """The innermost session that was made the default, or None."""
    return defaults.sessions.top
