"""Tensors that are ready only when several are."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...graph import Linearity, Operation, OpType, Tensor, TensorLike, name_scope
from ...graph.composites import as_value
from .._shared import same_type
from .basics import control_dependencies, group, identity


def tuple(tensors: Sequence[Any], name: str | None = None, control_inputs: Iterable[Any] | None = None) -> list[Any]:
    """The same tensors, each of which waits for all of them and for `control_inputs`. None stays None."""
    with name_scope(name, "tuple", tensors):
        members = [x if x is None or isinstance(x, Operation) else as_value(x) for x in tensors]
        awaited = [x for x in members if x is not None] + list(control_inputs or ())
        if not awaited:
            raise ValueError("tuple needs at least one tensor")
        with control_dependencies([group(awaited)]):
            return list(map(_anew, members))


def _anew(member: Any) -> Any:
    if isinstance(member, Operation):
        return group(member)
    return None if member is None else identity(member, "control_dependency")


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    """The same tensors as the outputs of one op, whose gradient `gradient_override_map` can replace."""
    return list(IDENTITY_N.build(*input, name=name).outputs)


IDENTITY_N = OpType(
    "IdentityN",
    lambda *inputs: [same_type(x) for x in inputs],
    lambda site, *inputs: list(inputs),
    linear=Linearity.JOINT,
)
