"""Exchanging Python objects at once, outside any graph."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from .job import current
from .world import Intent, World


def broadcast_object(obj: Any, root_rank: int = 0, session: Any = None, name: str | None = None) -> Any:
    """The `obj` of rank `root_rank`, by way of pickle."""
    world = current()
    return world.broadcast_object(
        obj, world.checked_root(root_rank), Intent(f"broadcasts an object from rank {root_rank}")
    )


def allgather_object(obj: Any, session: Any = None, name: str | None = None) -> list[Any]:
    """Each rank's `obj`, by way of pickle."""
    return current().allgather_object(obj, Intent("gathers an object"))


def follow_rank_zero(world: World, drive: Callable[..., Any], functions: Sequence[Callable[..., Any]]) -> Any:
    """`drive(*functions)` on rank 0 alone, while every rank makes each call that it makes. All get its result.

    One rank decides, so all take the same steps even where their processors would round a decision differently.
    """
    if world.size == 1:
        return drive(*functions)

    def announce(order: Any) -> Any:
        return world.broadcast_object(order, 0, Intent("follows an external optimizer"))

    def call_everywhere(number: int, *arguments: Any) -> Any:
        announce((number, arguments))
        return functions[number](*arguments)

    if world.rank == 0:
        result = drive(*(functools.partial(call_everywhere, number) for number in range(len(functions))))
        return announce((None, result))[1]
    while True:
        number, contents = announce(None)
        if number is None:
            return contents
        with contextlib.suppress(StopIteration):  # a callback's wish to stop, on which rank 0 decides
            functions[number](*contents)
