"""Ops whose results a later layer can compute in a better way than they were written.

Any tensor can be fed, or be differentiated by. So a shortcut lasts only until someone takes hold of a tensor that it
passes by.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .nodes import Operation, Tensor

Route = list[tuple["Operation", "Tensor"]]  # identities of shortcuts, each with the tensor that it stands for


class Shortcuts:
    def __init__(self) -> None:
        # Each gets a new op that takes the tensor, and gives the op that the user is to have in its place.
        self.watchers: dict[Tensor, Callable[[Operation], Operation]] = {}
        self.passed_by: dict[Tensor, list[Route]] = {}

    def offered(self, op: Operation) -> Operation:
        """`op`, which was just built, or an identity that has its value."""
        if self.watchers and op.derived_from is None:
            for x in op.inputs:
                if x in self.watchers:
                    return self.watchers[x](op)
        return op

    def give_up_around(self, tensors: Iterable[Tensor]) -> None:
        """Make all that was written in terms of `tensors` depend on them."""
        for x in tensors:
            for route in self.passed_by.get(x, ()):
                for identity, as_written in route:
                    if identity.id > x.op.id:
                        identity.inputs = (as_written,)
