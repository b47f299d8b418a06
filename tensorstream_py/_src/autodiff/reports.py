"""Which mode each call of `gradients` took, for `Session.explain`."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..graph import Operation, Tensor, building
from ..graph.nodes import ancestors


class Modes:
    def __init__(self) -> None:
        self.by_result: dict[Operation, str] = {}

    def record(self, ys: Sequence[Tensor], xs: Sequence[Tensor], results: Sequence[Any], obstacle: str | None) -> None:
        mode = f"reverse mode, because {obstacle}" if obstacle else "forward mode"
        line = f"Gradient of {_listed(ys)} by {_listed(xs)}: {mode}"
        self.by_result.update({result.op: line for result in results if result is not None})

    def record_trace(self, u: Tensor, x: Tensor, result: Tensor) -> None:
        self.by_result[result.op] = f"Sum of second derivatives of {u.name!r} by {x.name!r}: one forward sweep"


def _listed(tensors: Sequence[Tensor]) -> str:
    return repr(tensors[0].name) + (f" and {len(tensors) - 1} more" if len(tensors) > 1 else "")


def describe_derivatives(roots: Iterable[Operation]) -> list[str]:
    """One line for each call whose results `roots` need."""
    ops = ancestors(roots, lambda op: [*(x.op for x in op.inputs), *op.control_inputs])
    lines = (building.attachment(op.graph, Modes).by_result.get(op) for op in ops)
    return list(dict.fromkeys(filter(None, lines)))
