"""The proof that each element of a tensor depends only on the element of `x` that lines up with it.

Where that holds, the Jacobian is diagonal, so one forward sweep gives what a reverse sweep would.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..graph import Operation, Tensor
from ..graph.nodes import ancestors
from ..graph.sizes import known, same_size
from ..graph.subgraphs import Loop, subgraphs_of
from .loop_tangents import carries_tangents
from .user_rules import differentiable_inputs, has_user_rule


class Lost(NamedTuple):
    """An axis of `x` whose elements `culprit` mixes."""

    culprit: Operation

    @property
    def hides_a_rank(self) -> bool:
        return any(x.type.rank is None for x in [*self.culprit.inputs, *self.culprit.outputs])

    @property
    def verb(self) -> str:
        """Some ops only defeat the proof."""
        is_unproven = self.hides_a_rank or self.culprit.definition.operation == "reshape"
        return "may mix" if is_unproven else "mixes"


@dataclass(frozen=True)
class Runs:
    """Each element of an axis of `x` lines up with `length` in a row along `axis`, since `culprit` reshaped it."""

    axis: int
    length: int
    culprit: Operation = field(compare=False)


Place = int | Runs | Loop | Lost  # what lines up with an axis of `x`; in the body of a loop, its iterations may
Axes = dict[int, Place] | None  # for the axes of `x` not of size one; None if only kinks connect the tensor to `x`


class Alignment(NamedTuple):
    """How a tensor depends on `x`. `opaque` is an op on the way whose derivative is a user's rule or a subgraph."""

    axes: Axes
    opaque: Operation | None = None


class Dependence:
    """The alignment of tensors with one `x` of known rank, remembered as it is found."""

    def __init__(self, x: Tensor, sources: Mapping[Tensor, Axes] | None = None) -> None:
        """The walk ends at `sources`, by default at `x` itself."""
        if sources is None:
            sources = {x: {axis: axis for axis, size in enumerate(x.type.shape or ()) if size != 1}}
        self._x = x
        self._alignments = {source: Alignment(axes) for source, axes in sources.items()}
        self._visited = {source.op for source in sources}

    def of(self, y: Tensor) -> Alignment | None:
        """None if `y` is not connected to `x`. Each place is an axis, or is lost."""
        alignment = self._walk_to(y)
        return alignment and alignment._replace(axes=_mapped(_settled, alignment.axes))

    def _walk_to(self, y: Tensor) -> Alignment | None:
        for op in ancestors(self._younger([y]), self._parents, self._visited):
            self._visited.add(op)
            self._alignments.update(zip(op.outputs, self._through(op)))
        return self._alignments.get(y)

    def _axes(self, y: Tensor) -> Axes:
        alignment = self._walk_to(y)
        return None if alignment is None else alignment.axes

    def _younger(self, tensors: Iterable[Tensor]) -> list[Operation]:
        return [tensor.op for tensor in tensors if tensor.op.id > self._x.op.id]

    def _parents(self, op: Operation) -> list[Operation]:
        return self._younger(op.inputs[index] for index in differentiable_inputs(op))

    def _through(self, op: Operation) -> list[Alignment]:
        """The alignment of each output, or of none if the op is not connected to `x`."""
        given = {
            i: self._alignments[op.inputs[i]] for i in differentiable_inputs(op) if op.inputs[i] in self._alignments
        }
        if not given:
            return []
        opaque = op if has_user_rule(op) or (subgraphs_of(op) and not carries_tangents(op)) else None
        opaque = next((alignment.opaque for alignment in given.values() if alignment.opaque), opaque)
        match op.definition.operation:
            case "kink":
                outputs: list[Axes] = [None]
            case "cond":
                sides = zip(*(branch.results for branch in op.attrs["branches"]))
                outputs = [_joined(map(self._axes, results), op) for results in sides]
            case "while_loop":
                outputs = self._through_loop(op, op.attrs["loop"])
            case _:
                moved = (self._moved(op, index, alignment.axes) for index, alignment in given.items())
                outputs = [_joined(moved, op)] * len(op.outputs)
        return [Alignment(axes, opaque) for axes in outputs]

    def _through_loop(self, op: Operation, loop: Loop) -> list[Axes]:
        """Walk the body until the loop variables' alignments hold for every iteration."""

        def in_a_row(axis: Place) -> Place:
            return _settled(axis) if not isinstance(axis, int) else axis - 1 if axis else loop

        def in_the_stack(axis: Place) -> Place:
            return axis + 1 if isinstance(axis, int) else 0 if axis is loop else _settled(axis)

        def in_the_next_iteration(axis: Place) -> Place:
            return Lost(op) if axis is loop else axis

        sources = dict(zip([*loop.parameters, *loop.body.captured], map(self._axes, op.inputs)))
        sources |= {x: _mapped(in_a_row, sources[x]) for x in loop.sliced}
        while True:
            body = Dependence(self._x, sources)
            carried = {
                x: _joined([sources[x], _mapped(in_the_next_iteration, body._axes(successor))], op)
                for x, successor in zip(loop.carried, loop.successors)
            }
            if carried.items() <= sources.items():
                return [*carried.values(), *(_mapped(in_the_stack, body._axes(x)) for x in loop.emits)]
            sources |= carried

    def _moved(self, op: Operation, index: int, axes: Axes) -> Axes:
        return axes and {x_axis: self._kept(op, index, x_axis, place) for x_axis, place in axes.items()}

    def _kept(self, op: Operation, index: int, x_axis: int, place: Place) -> Place:
        if isinstance(place, (Loop, Lost)):
            return place
        axis, length = (place.axis, place.length) if isinstance(place, Runs) else (place, 1)
        keeps_axis, result = op.definition.keeps_axis, op.outputs[0].type.shape
        if keeps_axis is None or result is None or any(x.type.shape is None for x in op.inputs):
            return Lost(op)
        moved = keeps_axis(op, index, axis)
        if op.definition.operation == "reshape" and axis == 0 and (moved is None or length > 1):
            regrouped = _regrouped(op, length)
            if not isinstance(regrouped, Lost):
                return regrouped
        if isinstance(place, Runs):
            return Lost(op) if moved is None else replace(place, axis=moved)
        if moved is None and op.definition.operation == "sum_to":
            # A sum back to the size of x itself sums nothing, unless x has one row, on which anything may depend.
            moved = axis + len(result) - len(op.inputs[0].shape)
            moved = moved if moved >= 0 and same_size(result[moved], (self._x.type.shape or ())[x_axis]) else None
        return Lost(op) if moved is None else moved


def _regrouped(reshape: Operation, length: int) -> Place:
    """Where runs of `length` along the first axis end up, as when [N, 6] becomes [2 * N, 3], or the reverse."""
    before, after = (x.type.shape or () for x in (reshape.inputs[0], reshape.outputs[0]))
    if not after or not known(*before[1:], *after[1:]) or 0 in (*before[1:], *after[1:]):
        return Lost(reshape)
    length, rest = divmod(length * math.prod(before[1:]), math.prod(after[1:]))
    return Lost(reshape) if rest else 0 if length == 1 else Runs(0, length, reshape)


def _settled(place: Place) -> Place:
    return Lost(place.culprit) if isinstance(place, Runs) else place


def _mapped(function: Callable[[Place], Place], axes: Axes) -> Axes:
    return axes and {x_axis: function(axis) for x_axis, axis in axes.items()}


def _joined(parts: Iterable[Axes], op: Operation) -> Axes:
    """The axes on which all the `parts` that meet in `op` agree."""
    varying = [axes for axes in parts if axes is not None]
    joint: dict[int, Place] = {}
    for axes in varying:
        for x_axis, axis in axes.items():
            if not isinstance(before := joint.setdefault(x_axis, axis), Lost) and before != axis:
                joint[x_axis] = axis if isinstance(axis, Lost) else Lost(op)
    return joint if varying else None
