"""What the layers above may do to a graph, beyond the methods that `Graph` shows to users."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from .graph import Graph, Scopes
from .nodes import Operation, Tensor
from .shortcuts import Shortcuts
from .sizes import StaticShape
from .tensor_shape import TensorShape

Kind = TypeVar("Kind")


def scopes(graph: Graph) -> Scopes:
    """What this thread's `with` blocks give to new ops."""
    return graph._scopes


def scoped(graph: Graph, **settings: Any) -> contextlib.AbstractContextManager[str]:
    """Change some of the `Scopes` for a while. Yields the name scope."""
    return graph._scoped(**settings)


def deriving(op: Operation) -> contextlib.AbstractContextManager[str]:
    """New ops belong to the derivative of `op`: they are blamed on its line, and see variables as it did."""
    return scoped(op.graph, origin=op.origin, derived_from=op.derived_from or op)


@contextlib.contextmanager
def behind_the_scenes(graph: Graph) -> Iterator[None]:
    """New ops are the library's own: they wait for nothing, and even a finalized graph takes them."""
    with graph._lock, graph.as_default(), scoped(graph, control_inputs=(), gradient_overrides={}):
        finalized, graph.finalized = graph.finalized, False
        try:
            yield
        finally:
            graph.finalized = finalized


def lifted(graph: Graph) -> contextlib.AbstractContextManager[str]:
    """New ops belong to no branch or loop, and wait for nothing."""
    return scoped(graph, control_inputs=(), loop_counters=(), side=None)


def ops_since(graph: Graph, version: int) -> list[Operation]:
    """The ops that were added after `graph.version` was `version`."""
    return graph._operations[version:]


def attachment(graph: Graph, kind: Callable[[], Kind]) -> Kind:
    """The graph's one instance of `kind`, for the layers above to keep their own records in."""
    if kind not in graph._attachments:
        graph._attachments[kind] = kind()
    return graph._attachments[kind]


def detach(graph: Graph, kind: Callable[[], Any]) -> None:
    """Have the next `attachment` of `kind` start afresh."""
    del graph._attachments[kind]


def breakpoints(graph: Graph) -> Mapping[Tensor, Any]:
    """Each tensor's callback. Setting one makes a new mapping, so `is` tells whether any has changed."""
    return graph._breakpoints


def shortcuts(graph: Graph) -> Shortcuts:
    return graph._shortcuts


def require_open(graph: Graph) -> None:
    """Raise if the graph is finalized."""
    graph._check_open()


def reserve_name(graph: Graph, name: str) -> str | None:
    """Keep `unique_name` from giving out `name` in the current scope. Gives the full name, unless an op has it."""
    full_name = graph._scopes.name + name
    return None if full_name in graph._by_name else graph._full_name(f"{full_name}/")


def rename(op: Operation, name: str) -> None:
    """Give an op that was just built a name that was reserved for it."""
    with op.graph._lock:
        op.graph._by_name[name] = op.graph._by_name.pop(op.name)
        op.name = name


def refine(x: Tensor, shape: StaticShape) -> None:
    """Record that `x` has `shape`. Unlike with `set_shape`, unknown sizes keep their identities."""
    x._refine(shape)


def static_shape(shape: Any) -> StaticShape:
    """A user's shape, with a new unknown size for each None."""
    return TensorShape(shape)._static()
