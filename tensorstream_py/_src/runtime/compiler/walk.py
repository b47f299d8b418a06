"""What the parts of the compiler that lower one kind of op may ask of the walk over a request."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from ... import ir
from ...graph import Operation, Tensor
from .plan import Lowered, Request
from .staging import Action, Stager
from .versions import Versions


class Walk(Protocol):
    request: Request
    stager: Stager
    versions: Versions
    lowered: dict[Tensor, Lowered]
    drives_all_loops: bool

    @property
    def used(self) -> set[Tensor]:
        """The tensors that the request or any of its ops takes."""

    @property
    def replayed(self) -> set[Operation]:
        """The host ops that the request's derivatives would call again."""

    def read(self, x: Tensor, reader: Operation | None) -> Lowered:
        """`x` as `reader` sees it, which matters for a variable."""

    def inline(self, results: Sequence[Tensor], owner: Operation) -> list[ir.Value]:
        """Lower `results` and their ancestors, which belong to a subgraph of `owner`."""

    def nested(
        self, request: Request, stager: Any, versions: Versions, lowers_specially: Callable[[Operation], bool]
    ) -> "Walk":
        """A new walk, for a loop's body. It offers each op to `lowers_specially` first."""

    def demand_sizes(self, op: Operation, value: ir.Value) -> list[int]:
        """The elements of a small value, which `op` needs as sizes."""

    def describer(self, op: Operation) -> Callable[[Any], str]:
        """A function that reports a failure of `op`."""

    def cut(
        self,
        purpose: str,
        fetched: Sequence[ir.Value],
        kept: Iterable[ir.Value],
        action: Action,
        has_effects: bool = False,
        measures: bool = False,
    ) -> Any:
        """End a stage, and give what `action` makes of the arrays of some values: sizes, if it `measures`."""
