"""What every recurrent cell has."""

from typing import Any, NamedTuple

from ....base import nest
from ....graph import Tensor, TensorLike, TensorShape, name_scope
from ....ops.arrays.creation import zeros
from ....ops.arrays.shaping import shape
from ...sharing.layer import Layer


class LSTMStateTuple(NamedTuple):
    """The state of an LSTM cell."""

    c: Any  # the memory
    h: Any  # the last output

    @property
    def dtype(self) -> Any:
        return self.c.dtype


def zeros_for(sizes: Any, batch_size: TensorLike, dtype: Any) -> Any:
    """A batch of zeros for each size in a structure of them."""
    return nest.map_structure(lambda size: zeros([batch_size, *TensorShape(size).as_list()], dtype), sizes)


class RNNCell(Layer):
    """A subclass defines `state_size` and `output_size`, and `call(inputs, state)`, which returns both anew.

    A size is that of one example: a number, a `TensorShape`, or a structure of them.
    """

    state_size: Any
    output_size: Any

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        return super().__call__(inputs, state, scope=scope)

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        """A state of zeros for `batch_size` examples, in the structure of `state_size`."""
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return zeros_for(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Tensor | None = None, batch_size: TensorLike = None, dtype: Any = None) -> Any:
        """The `zero_state` for the batch size and dtype of `inputs`, or else for those given."""
        if inputs is not None:
            return self.zero_state(shape(inputs)[0], inputs.dtype)
        if batch_size is None or dtype is None:
            raise ValueError("get_initial_state needs inputs, or else a batch_size and a dtype")
        return self.zero_state(batch_size, dtype)
