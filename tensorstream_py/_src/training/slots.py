"""Slots: the variables that an optimizer or a moving average keeps beside each of the user's."""

from collections.abc import Callable

from ..graph import Tensor, TensorLike, convert_to_tensor
from ..networks.sharing.scopes import get_variable_scope
from ..ops.arrays.creation import fill
from ..ops.arrays.shaping import shape
from ..ops.state.variables import Variable


def create_slot(primary: Tensor, initial_value: Callable[[], TensorLike], name: str) -> Variable:
    """A variable named `<primary>/<name>`. As in TensorFlow, the variable scope prefixes it, but no name scope."""
    graph = primary.graph
    with graph.as_default(), graph.name_scope(None):
        name = get_variable_scope()._inside(f"{primary.op.name}/{name}")
        return Variable(initial_value, trainable=False, validate_shape=primary.type.is_static, name=name)


def create_filled_slot(primary: Tensor, value: float, name: str) -> Variable:
    """A slot like `primary` that starts with `value` in every element."""

    def initial_value() -> Tensor:
        is_sized_at_run_time = isinstance(primary, Variable) and not primary.type.is_static
        like = primary.initialized_value() if is_sized_at_run_time else primary  # type: ignore[attr-defined]
        return fill(shape(like), convert_to_tensor(value, primary.dtype))

    return create_slot(primary, initial_value, name)
