"""Forward mode in the place of reverse mode, wherever that is provably the same and likely to be cheaper."""

from collections.abc import Sequence

from ..graph import Graph, Tensor, building
from ..graph.sizes import known
from ..ops.arrays.creation import absent_like, ones_like
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import expand_dims
from ..ops.math.elementwise import add_n, cast
from ..ops.math.reductions import reduce_sum
from . import user_rules
from .forward import Direction, ForwardMode
from .independence import Alignment, Dependence, Lost
from .reads import surely_summed_to
from .reverse import connected_zero, path_between, take_hold_of

DIRECTIONS_LIMIT = 6  # Forward mode sweeps once for each; beyond a few, one reverse sweep is cheaper.


class Chooser:
    """Decides where forward mode can stand in for reverse mode in one graph, and lets it."""

    def __init__(self) -> None:
        self.forward = ForwardMode()
        self.heads: set[Tensor] = set()
        self._dependences: dict[Tensor, Dependence] = {}
        self._directions: dict[tuple[Tensor, int | None], Direction] = {}
        self._user_rules = dict(user_rules.USER_RULES)

    @staticmethod
    def of(graph: Graph) -> "Chooser":
        if building.attachment(graph, Chooser)._user_rules != user_rules.USER_RULES:
            building.detach(graph, Chooser)  # its proofs may be out of date
        return building.attachment(graph, Chooser)

    def alignment(self, y: Tensor, x: Tensor) -> Alignment | None:
        take_hold_of([x])
        if x not in self._dependences:
            self._dependences[x] = Dependence(x)
        return self._dependences[x].of(y)

    def obstacle(self, ys: Sequence[Tensor], xs: Sequence[Tensor], stops: Sequence[Tensor]) -> str | None:
        """Why reverse mode is needed or is cheaper, if it is."""
        if len(xs) > DIRECTIONS_LIMIT or (len(xs) > 1 and any(x.operation == "variable" for x in xs)):
            return "one reverse sweep serves all the xs"
        if stops and any(output in stops for op in path_between(xs, ys) for output in op.outputs):
            return "stop_gradients cuts a path"
        if any(y.dtype.is_complex for y in ys):
            return "a complex y is two numbers, which one sweep would mix"
        sweeps = 0
        for x in xs:
            if x.type.shape is None or not x.dtype.is_floating:
                return f"{x.name!r} is not a float tensor of known rank"
            if x in self.heads:
                return f"{x.name!r} is a head gradient, in which the result is linear"
            for y in ys:
                if reason := self._misalignment(self.alignment(y, x), x):
                    return reason
            by_columns = any(_needs_columns(self.alignment(y, x)) for y in ys)
            sweeps += x.type.shape[-1] if by_columns else 1
        return "one reverse sweep serves all the columns" if sweeps > DIRECTIONS_LIMIT else None

    def _misalignment(self, alignment: Alignment | None, x: Tensor) -> str | None:
        if alignment is None:
            return None
        if alignment.opaque:
            return f"{alignment.opaque.name!r} has a rule or a subgraph of its own"
        shape, axes = x.type.shape or (), alignment.axes or {}
        for x_axis, axis in axes.items():
            has_columns = 0 < x_axis == len(shape) - 1 and known(shape[-1]) and x.operation != "variable"
            if isinstance(axis, Lost) and not (has_columns and shape[-1]):
                return (
                    f"{axis.culprit.definition.operation} {axis.culprit.name!r} {axis.verb} axis {x_axis} of {x.name!r}"
                )
        kept = [axis for axis in axes.values() if isinstance(axis, int)]
        return None if kept == sorted(set(kept)) else f"the axes of {x.name!r} change places"

    def gradient(self, ys: Sequence[Tensor], heads: Sequence[Tensor | None], x: Tensor) -> Tensor | None:
        """`gradients(ys, x, heads)` by forward mode, which `obstacle` has allowed."""
        parts, connected = [], False
        for y, head in zip(ys, heads):
            alignment = self.alignment(y, x)
            connected = connected or alignment is not None
            if alignment is not None and alignment.axes is not None:
                parts += self._part(y, head, x, alignment)
        if not parts:
            return connected_zero(x, ys) if connected else None
        return parts[0] if len(parts) == 1 else add_n(parts)

    def _part(self, y: Tensor, head: Tensor | None, x: Tensor, alignment: Alignment) -> list[Tensor]:
        axes = {x_axis: axis for x_axis, axis in (alignment.axes or {}).items() if isinstance(axis, int)}
        columns = range(x.shape[-1]) if _needs_columns(alignment) else [None]
        tangents = [self.forward.tangent(y, self.direction(x, column)) for column in columns]
        if all(tangent is None for tangent in tangents):
            return []
        like = x[..., :1] if len(tangents) > 1 else x
        weighted = [tangent if head is None or tangent is None else head * tangent for tangent in tangents]
        with building.deriving(x.op):
            pieces = [
                absent_like(like) if each is None else cast(_lined_up(each, axes, like), x.dtype) for each in weighted
            ]
        return pieces if len(pieces) == 1 else [concat(pieces, -1)]

    def direction(self, x: Tensor, column: int | None) -> Direction:
        """Moving every element of `x`, or those of one column, at a rate of one."""
        if (x, column) not in self._directions:
            with building.scoped(x.graph, control_inputs=(), gradient_overrides={}), building.deriving(x.op):
                rate = ones_like(x)
                if column is not None:
                    like = x[..., :1]
                    rate = concat([(ones_like if i == column else absent_like)(like) for i in range(x.shape[-1])], -1)
            self._directions[x, column] = Direction({x: rate}, is_constant=True)
        return self._directions[x, column]


def _needs_columns(alignment: Alignment | None) -> bool:
    return alignment is not None and any(isinstance(axis, Lost) for axis in (alignment.axes or {}).values())


def _lined_up(weighted: Tensor, axes: dict[int, int], like: Tensor) -> Tensor:
    """Add up `weighted` but for the `axes` that line up with those of `like`, and give it the shape of `like`."""
    shape, rank = weighted.type.shape, len(like.shape)
    if (
        shape is not None
        and all(len(shape) - axis == rank - x_axis for x_axis, axis in axes.items())
        and len(shape) >= rank
    ):
        return surely_summed_to(weighted, like)
    summed = reduce_sum(
        weighted, None if shape is None else [axis for axis in range(len(shape)) if axis not in axes.values()]
    )
    return surely_summed_to(expand_dims(summed, [x_axis for x_axis in range(rank) if x_axis not in axes]), like)
