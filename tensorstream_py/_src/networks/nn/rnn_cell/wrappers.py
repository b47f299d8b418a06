"""Cells that are made of other cells."""

import itertools
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ....base import nest
from ....graph import Tensor, TensorLike, TensorShape
from ....ops.arrays.joining import concat, split
from ....ops.math.elementwise import cast
from ....ops.math.random import random_uniform
from ...sharing.scopes import variable_scope
from ..activations import dropout
from .base import LSTMStateTuple, RNNCell


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which feeds its output to the next."""

    def __init__(self, cells: Sequence[RNNCell], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not isinstance(cells, (list, tuple)):
            raise TypeError(f"MultiRNNCell needs a list or tuple of cells, but got {cells!r}")
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("MultiRNNCell needs state_is_tuple, since the states of its cells are tuples")
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        return self._joined([cell.zero_state(batch_size, dtype) for cell in self._cells])

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        if not self._state_is_tuple:
            state = split(state, [cell.state_size for cell in self._cells], axis=1)
        if not isinstance(state, (list, tuple)) or len(state) != len(self._cells):
            raise ValueError(f"MultiRNNCell needs a state for each of its {len(self._cells)} cells, but got {state!r}")
        states = list(state)
        for number, cell in enumerate(self._cells):
            with variable_scope(f"cell_{number}"):
                inputs, states[number] = cell(inputs, states[number])
        return inputs, self._joined(states)

    def _joined(self, states: list[Any]) -> Any:
        return tuple(states) if self._state_is_tuple else concat(states, 1)


class Wrapper(RNNCell):
    """It opens no scope, so wrapping a cell leaves the names of its variables as they are."""

    def __init__(self, cell: RNNCell) -> None:
        super().__init__()
        self.wrapped_cell, self.weights = cell, getattr(cell, "weights", [])

    @property
    def state_size(self) -> Any:
        return self.wrapped_cell.state_size

    @property
    def output_size(self) -> Any:
        return self.wrapped_cell.output_size

    def zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        return self.wrapped_cell.zero_state(batch_size, dtype)

    def _step(self, inputs: Any, state: Any, scope: Any) -> tuple[Any, Any]:
        return self.wrapped_cell(inputs, state) if scope is None else self.wrapped_cell(inputs, state, scope=scope)


class ResidualWrapper(Wrapper):
    """Adds the inputs to the outputs, or combines them by `residual_fn(inputs, outputs)`."""

    def __init__(self, cell: RNNCell, residual_fn: Callable[[Any, Any], Any] | None = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn or (lambda inputs, outputs: nest.map_structure(operator.add, inputs, outputs))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        outputs, state = self._step(inputs, state, scope)
        return self._residual_fn(inputs, outputs), state


class DropoutWrapper(Wrapper):
    """Dropout on a cell's inputs, outputs and state, but never on an LSTM's memory.

    With `variational_recurrent`, one run drops the same units at every step and in every example.
    """

    def __init__(
        self,
        cell: RNNCell,
        input_keep_prob: TensorLike = 1.0,
        output_keep_prob: TensorLike = 1.0,
        state_keep_prob: TensorLike = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        given = {"input": input_keep_prob, "output": output_keep_prob, "state": state_keep_prob}
        for role, keep in given.items():
            if isinstance(keep, numbers.Real) and not 0 < float(keep) <= 1:
                raise ValueError(f"{role}_keep_prob must be in (0, 1], but got {keep}")
        self._keep = {role: keep for role, keep in given.items() if isinstance(keep, Tensor) or keep < 1}
        self._seeds = itertools.repeat(None) if seed is None else itertools.count(seed)
        self._noise: dict[str, list[Tensor]] = {}
        if variational_recurrent:
            if dtype is None or ("input" in self._keep and input_size is None):
                raise ValueError("variational_recurrent needs a dtype, and an input_size in order to drop inputs")
            sizes = {"input": input_size, "output": cell.output_size, "state": cell.state_size}
            self._noise = {role: [self._draw(size, dtype) for size in nest.flatten(sizes[role])] for role in self._keep}

    def _draw(self, size: Any, dtype: Any) -> Tensor:
        return random_uniform([1, *TensorShape(size).as_list()], dtype=dtype, seed=next(self._seeds))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:  # type: ignore[override]
        outputs, state = self._step(self._dropped("input", inputs), state, scope)
        return self._dropped("output", outputs), _with_memory_of(state, self._dropped("state", state))

    def _dropped(self, role: str, values: Any) -> Any:
        if role not in self._keep:
            return values
        keep, leaves = self._keep[role], nest.flatten(values)
        if self._noise:
            leaves = [x / keep * cast(noise < keep, x.dtype) for x, noise in zip(leaves, self._noise[role])]
        else:
            leaves = [dropout(x, keep, seed=next(self._seeds)) for x in leaves]
        return nest.pack_sequence_as(values, leaves)


def _with_memory_of(state: Any, dropped: Any) -> Any:
    if isinstance(state, LSTMStateTuple):
        return LSTMStateTuple(state.c, dropped.h)
    if type(state) in (list, tuple):
        return type(state)(map(_with_memory_of, state, dropped))
    return dropped
