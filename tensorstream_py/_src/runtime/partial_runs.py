"""Runs that are fed and fetched in several steps."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..base import errors, nest
from ..graph import Graph, Operation, Tensor
from ..graph.nodes import ancestors
from ..graph.sides import is_enclosed
from ..graph.subgraphs import with_nested
from .fetches import Fetches, fed_tensor, flat_feeds

Run = Callable[[Any, Any], Any]


class PartialRun:
    """Each step also fetches what later steps will need of its work, and they are fed that. So no op runs twice."""

    def __init__(self, graph: Graph, fetches: Any, feeds: Any) -> None:
        self._graph = graph
        self._unfetched = self._elements(fetches)
        self._unfed = {fed_tensor(graph, key) for key in nest.flatten(feeds or [], expand_composites=True)}
        self._known: dict[Tensor, Any] = {}
        self._draws: dict[str, int] = {}  # where each random op that has run was in its stream before

    def step(self, run: Run, draws: dict[str, int], fetches: Any, feed_dict: Mapping[Any, Any]) -> Any:
        """`fetches`, by a session's `run`. `draws` has the places of that session in its random streams."""
        wanted = self._elements(fetches)
        feeds = {fed_tensor(self._graph, key): value for key, value in flat_feeds(feed_dict)}
        _require_among(wanted, self._unfetched, "fetched")
        _require_among(feeds, self._unfed, "fed")
        known = self._known | feeds
        work = self._work(wanted, known)
        if missing := sorted(x.name for op in work for x in op.outputs if x in self._unfed and x not in feeds):
            raise errors.InvalidArgumentError(None, None, f"These fetches need {missing[0]!r}, which is not fed yet")
        later = self._unfetched - wanted
        rest = self._work(later, known, done=work)
        taken = {*later, *(x for op in rest for x in op.inputs)}
        awaited = {*later, *(other for op in rest for other in op.control_inputs)}
        kept = [x for op in work if _can_be_kept(op) for x in op.outputs if x in taken or op in awaited]
        # A derivative replays the random ops of a branch or a loop, and must draw what they drew.
        reached, random = dict(draws), [op.name for op in with_nested(work) if "seed" in op.attrs]
        draws.update(self._draws)
        try:
            results, values = run((fetches, kept), known)
        finally:
            draws.update({name: max(count, draws[name]) for name, count in reached.items()})
        self._draws = {name: reached.get(name, 0) for name in random if name in draws} | self._draws
        self._known, self._unfetched, self._unfed = known | dict(zip(kept, values)), later, self._unfed - set(feeds)
        return results

    def _elements(self, fetches: Any) -> set[Any]:
        flat = Fetches(self._graph, nest.flatten(fetches))
        return {*flat.tensors, *flat.targets}

    @staticmethod
    def _work(elements: Iterable[Any], known: Mapping[Tensor, Any], done: Iterable[Operation] = ()) -> set[Operation]:
        """The ops that `elements` need. One that is `done` counts only if it has no result that could be kept."""

        def ops_of(needed: Iterable[Any]) -> list[Operation]:
            ops = (x if isinstance(x, Operation) else x.op for x in needed if x not in known)
            return [op for op in ops if not op.outputs or not all(x in known for x in op.outputs)]

        finished = set(filter(_can_be_kept, done))
        return set(ancestors(ops_of(elements), lambda op: ops_of([*op.inputs, *op.control_inputs]), finished))


def _can_be_kept(op: Operation) -> bool:
    return bool(op.outputs) and op.definition.is_computed and op.type != "Const" and not is_enclosed(op)


def _require_among(given: Iterable[Any], allowed: set[Any], verb: str) -> None:
    for element in given:
        if element not in allowed:
            reason = f"{element.name!r} was {verb} already, or was not listed in partial_run_setup"
            raise errors.InvalidArgumentError(None, None, reason)
