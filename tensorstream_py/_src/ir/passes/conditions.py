"""Find the values that matter only if some scalar predicates hold, so that an evaluator can skip the untaken side."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from ..value import Primitive, Value

Node = TypeVar("Node", bound=Hashable)


class Condition(NamedTuple):
    predicate: Value  # a bool with one element
    side: bool


def conditions(
    order: Sequence[Node], outputs: Iterable[Node], needs: Callable[[Node], Sequence[Node]]
) -> dict[Node, list[Condition]]:
    """For each node that has any, the conditions without which no output depends on it.

    `order` has each node after all that it `needs`, which for a select are its three arguments. A node's predicates
    come before it in `order`. Where a node is skipped it may hold anything, since no primitive can fail.
    """
    if not any(_is_select(node) and _predicate(node, needs) for node in order):
        return {}
    positions = {node: position for position, node in enumerate(order)}
    found: dict[Node, list[Condition]] = {output: [] for output in outputs}
    for node in reversed(order):
        own = found[node] = [each for each in found[node] if positions[each.predicate] < positions[node]]  # type: ignore[index]
        predicate = _predicate(node, needs) if _is_select(node) else None
        for place, need in enumerate(needs(node)):
            passed = [*own, Condition(predicate, place == 1)] if predicate and place else own
            found[need] = [each for each in dict.fromkeys(found.get(need, passed)) if each in passed]
    return {node: each for node, each in found.items() if each}


def _is_select(node: object) -> bool:
    return isinstance(node, Value) and node.is_map("select")


def _predicate(select: Node, needs: Callable[[Node], Sequence[Node]]) -> Value | None:
    """The one element that the condition of `select` repeats, if it is so."""
    node = needs(select)[0]
    while isinstance(node, Value) and node.primitive in (Primitive.BROADCAST, Primitive.RESHAPE):
        node = needs(node)[0]
    return node if isinstance(node, Value) and node.size == 1 and not node.is_constant else None
