"""The proof that each element of a tensor depends only on the element of `x` that lines up with it.

Where that holds, the Jacobian is diagonal, so one forward sweep gives what a reverse sweep would.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..graph import Operation, Tensor
from ..graph.nodes import ancestors
from ..graph.sizes import same_size
from ..graph.subgraphs import subgraphs_of
from ..math_gradients import differentiable_inputs, has_user_rule


class Lost(NamedTuple):
    """An axis of `x` whose elements `culprit` mixes."""

    culprit: Operation


class Alignment(NamedTuple):
    """How a tensor depends on `x`.

    For each axis of `x` that is not of size one, `axes` has the axis of the tensor that lines up with it. It is None
    if the tensor is connected to `x` only through kinks. `opaque` is an op on the way whose derivative is a user's
    rule or a subgraph, of which nothing can be assumed.
    """

    axes: dict[int, int | Lost] | None
    opaque: Operation | None = None


class Dependence:
    """The alignment of tensors with one `x` of known rank, remembered as it is found."""

    def __init__(self, x: Tensor) -> None:
        self._x = x
        self._alignments = {x: Alignment({axis: axis for axis, size in enumerate(x.type.shape or ()) if size != 1})}
        self._visited = {x.op}

    def of(self, y: Tensor) -> Alignment | None:
        """None if `y` is not connected to `x`."""
        for op in ancestors(self._younger([y]), self._parents, self._visited):
            self._visited.add(op)
            if (alignment := self._through(op)) is not None:
                self._alignments.update(dict.fromkeys(op.outputs, alignment))
        return self._alignments.get(y)

    def _younger(self, tensors: Iterable[Tensor]) -> list[Operation]:
        return [tensor.op for tensor in tensors if tensor.op.id > self._x.op.id]

    def _parents(self, op: Operation) -> list[Operation]:
        return self._younger(op.inputs[index] for index in differentiable_inputs(op))

    def _through(self, op: Operation) -> Alignment | None:
        given = {
            i: self._alignments[op.inputs[i]] for i in differentiable_inputs(op) if op.inputs[i] in self._alignments
        }
        if not given:
            return None
        opaque = op if has_user_rule(op) or subgraphs_of(op) else None
        opaque = next((alignment.opaque for alignment in given.values() if alignment.opaque), opaque)
        if "branches" in op.attrs:  # their ops are in plain sight, so the results tell more than the inputs
            results = (self.of(result) for branch in op.attrs["branches"] for result in branch.results)
            given = {index: alignment for index, alignment in enumerate(results) if alignment}
        varying = {index: axes for index, (axes, _) in given.items() if axes is not None}
        if not varying or op.definition.operation == "kink":
            return Alignment(None, opaque)
        joint: dict[int, int | Lost] = {}
        for index, axes in varying.items():
            for x_axis, axis in axes.items():
                moved = (
                    axis if isinstance(axis, Lost) or "branches" in op.attrs else self._moved(op, index, x_axis, axis)
                )
                if not isinstance(before := joint.setdefault(x_axis, moved), Lost) and before != moved:
                    joint[x_axis] = moved if isinstance(moved, Lost) else Lost(op)
        return Alignment(joint, opaque)

    def _moved(self, op: Operation, index: int, x_axis: int, axis: int) -> int | Lost:
        keeps_axis, result = op.definition.keeps_axis, op.outputs[0].type.shape
        if keeps_axis is None or result is None or any(x.type.shape is None for x in op.inputs):
            return Lost(op)
        moved = keeps_axis(op, index, axis)
        if moved is None and op.definition.operation == "sum_to":
            # A sum back to the size of x itself sums nothing, unless x has one row, on which anything may depend.
            moved = axis + len(result) - len(op.inputs[0].shape)
            moved = moved if moved >= 0 and same_size(result[moved], (self._x.type.shape or ())[x_axis]) else None
        return Lost(op) if moved is None else moved
