"""Which side of which `cond` an op was built in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .nodes import Operation, Tensor


@dataclass(eq=False)
class Side:
    """One branch of a `cond`. Its ops run only if `pred` is `holds`, whoever asks for them."""

    pred: Tensor
    holds: bool
    outer: Side | None
    control_inputs: tuple[Operation, ...]  # of the cond
    is_complete: bool = False
    guards: dict[Any, Any] = field(default_factory=dict)  # what stands outside for each of its ops and tensors

    def encloses(self, op: Operation) -> bool:
        side = op.side
        while side is not None and side is not self:
            side = side.outer
        return side is self


def is_enclosed(op: Operation) -> bool:
    """Whether `op` was built in a branch that is complete."""
    return op.side is not None and op.side.is_complete
