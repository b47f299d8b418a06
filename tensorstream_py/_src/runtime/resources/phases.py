"""A run that uses resources, in three phases.

1. The resource ops that need no variable run on the host, with their ancestors.
2. The plan gets their results as feeds, so it is the very plan that `feed_dict` would give.
3. The effects that nothing waits for, such as enqueueing a model's output, follow.

Only the second holds the session's lock. A resource op that fits neither end is a host op inside the plan.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...base import nest
from ...graph import Graph, Operation, Tensor
from ...graph.nodes import ancestors
from ...graph.subgraphs import with_nested
from ..fetches import Fetches, check_fed_shape, fed_array, fed_tensor, flat_feeds
from .access import TOKEN, Access, ResourceOp, Store, has_resource_ops
from .programs import Call, HostProgram, as_array, constant_ops, parents, taken_by, unless_given

PHASES_LIMIT = 256  # combinations of fetches and fed tensors


class Phases:
    """How one combination of fetches and fed tensors is divided."""

    def __init__(self, store: Store, graph: Graph, leaves: Sequence[Any], keys: Sequence[Any]) -> None:
        fetches, fed = Fetches(graph, leaves), {fed_tensor(graph, key): key for key in keys}
        parents_of = functools.partial(parents, given=fed)
        targets = unless_given(fetches.targets, fed)
        roots = [*(x.op for x in fetches.tensors if x not in fed), *targets]
        first = ancestors(_leading(ancestors(roots, parents_of), parents_of), parents_of)
        varying = {op for op in first if op.outputs} - constant_ops(first, fed)
        rest = ancestors(roots, parents_of, done=varying)
        self.last = [Call(op) for op in _trailing(rest, parents_of)]

        awaited = [*targets, *(other for op in rest for other in op.control_inputs)]
        taken = [
            *fetches.tensors,
            *(x for op in rest for x in taken_by(op)),
            *(x for op in awaited for x in op.outputs),
        ]
        self.handed_over = [x for x in dict.fromkeys(taken) if x.op in varying and x not in fed]
        self.first = HostProgram(store, fed, self.handed_over)
        self.fed_to_first = [(x, fed[x]) for x in self.first.sources]
        # A thread that only fills a queue must not wait for the lock that training holds.
        self.needs_plan = bool(fetches.tensors) or any(op.type != "NoOp" for op in rest) or not first

        self.taken_by_last = [x for call in self.last for x in call.op.inputs]
        self.awaited_by_last = [other for call in self.last for other in call.op.control_inputs]
        self.tokens = {call.op.outputs[0]: TOKEN for call in self.last}


def _leaves_the_plan(op: Operation) -> bool:
    return isinstance(op.definition, ResourceOp) and not op.definition.stays_in_plan


def _leading(ops: Sequence[Operation], parents_of: Callable[[Operation], list[Operation]]) -> list[Operation]:
    """The resource ops, and the branches that only have effects on resources, which descend from no variable."""
    bound: set[Operation] = set()
    for op in ops:
        is_collective = any(each.definition.collective for each in with_nested([op]))
        if op.definition.operation == "variable" or is_collective or not bound.isdisjoint(parents_of(op)):
            bound.add(op)
    return [op for op in ops if op not in bound and (_leaves_the_plan(op) or _only_writes(op))]


def _only_writes(op: Operation) -> bool:
    """A read in a branch must stay in the plan, where the branch's derivative shares it."""
    uses = [each for each in with_nested([op]) if _leaves_the_plan(each)]
    return bool(uses) and all(map(_is_effect, uses))


def _is_effect(op: Operation) -> bool:
    return isinstance(op.definition, ResourceOp) and op.definition.gives_token


def _trailing(ops: Sequence[Operation], parents_of: Callable[[Operation], list[Operation]]) -> list[Operation]:
    """The effects on resources that only groups and other such effects wait for."""
    awaited: set[Operation] = set()
    found = []
    for op in reversed(ops):
        if op not in awaited and _is_effect(op):
            found.append(op)
            awaited.update(x.op for x in op.inputs)
        elif op in awaited or op.type != "NoOp":
            awaited.update(parents_of(op))
    return found[::-1]


class Resources:
    """The part of a session that runs graphs with resource ops."""

    def __init__(self, session: Any, new_helper: Callable[[], Any], config: Any) -> None:
        self.store = Store(session, new_helper)
        self._timeout_in_ms = getattr(config, "operation_timeout_in_ms", 0)
        self._phases = functools.lru_cache(PHASES_LIMIT)(functools.partial(Phases, self.store, session.graph))
        self._thread = threading.local()
        self._closer: Any = None

    def run(self, run_plan: Callable[[Any, Any], Any], lock: Any, fetches: Any, feed_dict: Any, options: Any) -> Any:
        """`Session.run`, where `run_plan(fetches, feed_dict)` is the second phase and holds `lock`."""
        if self.store.is_closed:
            raise RuntimeError("Attempted to use a closed Session")
        with self._access(options) as access:
            phases, feeds = self._begin(fetches, feed_dict)
            if not phases.needs_plan:
                return nest.map_structure(lambda _: None, fetches)
            access.session_lock = lock
            if not phases.last:
                return run_plan(fetches, feeds)
            results, taken, _ = run_plan([fetches, phases.taken_by_last, phases.awaited_by_last], feeds)
            access.session_lock = None
            values = {x: as_array(x, value) for x, value in zip(phases.taken_by_last, taken)}
            for call in phases.last:
                call(values)
            return results

    def preview(self, explain_plan: Callable[[Any, Any], str], lock: Any, fetches: Any, feed_dict: Any) -> str:
        """`Session.explain`: what `explain_plan` says of the second phase. It consumes nothing."""
        if self.store.is_closed or not has_resource_ops(self.store.session.graph):
            return explain_plan(fetches, feed_dict)
        with self.rehearsal(), self._access(None) as access:
            phases, feeds = self._begin(fetches, feed_dict)
            access.session_lock = lock
            return explain_plan([fetches, phases.taken_by_last, phases.awaited_by_last], feeds)

    def _access(self, options: Any) -> Access:
        if self._closer is None:  # a session that is dropped without being closed must still end its threads
            self._closer = weakref.finalize(self.store.session, self.store.close)
            self._closer.atexit = False  # the script's own exit handlers may still want to run it
        timeout_in_ms = getattr(options, "timeout_in_ms", 0) or self._timeout_in_ms
        return Access(self.store, timeout_in_ms / 1000 or None, getattr(self._thread, "undo", None))

    def _begin(self, fetches: Any, feed_dict: Any) -> tuple[Phases, dict[Any, Any]]:
        """Run the first phase. Gives the feeds of the second."""
        leaves, feeds = nest.flatten(fetches), dict(flat_feeds(feed_dict or {}))
        try:
            phases = self._phases(tuple(leaves), tuple(feeds))
        except TypeError:
            phases = Phases(self.store, self.store.session.graph, leaves, list(feeds))  # says what is wrong
        given = {x: _checked_feed(x, feeds[key]) for x, key in phases.fed_to_first}
        feeds.update(zip(phases.handed_over, phases.first(given)))
        return phases, feeds | phases.tokens

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        """What this thread's runs take in this block is put back at its end, and they have no other effect."""
        outer = getattr(self._thread, "undo", None)
        with contextlib.ExitStack() as self._thread.undo:
            try:
                yield
            finally:
                self._thread.undo = outer

    def close(self) -> None:
        self.store.close()
        self._phases.cache_clear()


def _checked_feed(x: Tensor, value: Any) -> Any:
    array = fed_array(x, value)
    check_fed_shape(x, array.shape)
    return array
