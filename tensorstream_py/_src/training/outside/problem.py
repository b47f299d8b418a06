"""What one call of an outside optimizer's `minimize` works with."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base import errors
from ...graph import Tensor
from ...ops.state.variables import Variable
from ..distributed.world import ReduceOp, World


class Packing:
    """The places of some variables' elements in one float64 vector."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        if not variables:
            raise ValueError("No variables to optimize")
        self._places: dict[Variable, tuple[slice, list[Any]]] = {}
        start = 0
        for var in variables:
            if not isinstance(var, Variable) or not var.dtype.is_floating or not var.type.is_static:
                raise TypeError(f"Only variables of floats with known shapes can be optimized, but got {var!r}")
            shape = var.shape.as_list()
            self._places[var] = slice(start, start := start + math.prod(shape)), shape
        self.size = start

    def pack(self, arrays: Sequence[Any]) -> np.ndarray:
        return np.concatenate(arrays, axis=None, dtype=np.float64)

    def unpack(self, vector: np.ndarray) -> dict[Any, np.ndarray]:
        return {var: vector[place].reshape(shape) for var, (place, shape) in self._places.items()}

    def bounds(self, var_to_bounds: Mapping[Variable, Any]) -> list[tuple[float, float]]:
        lows, highs = [], []
        for var, (_, shape) in self._places.items():
            low, high = var_to_bounds.get(var, (None, None))
            lows.append(_bound(low, -np.inf, shape))
            highs.append(_bound(high, np.inf, shape))
        return list(zip(self.pack(lows), self.pack(highs)))


def _bound(given: Any, default: float, shape: Sequence[int]) -> np.ndarray:
    bound = np.broadcast_to(np.asarray(given, float), shape)  # None becomes NaN
    return np.where(np.isnan(bound), default, bound)


@dataclass
class Problem:
    """Runs tensors as functions of the packed variables. These are fed, so the session's own stay as they are."""

    session: Any
    world: World
    op: ReduceOp  # how the losses of the ranks combine
    packing: Packing
    loss: Tensor
    feeds: dict[Tensor, np.ndarray]
    fetches: list[Any]  # for `loss_callback`
    loss_callback: Callable[..., Any] | None
    run_kwargs: dict[str, Any]

    def run(
        self, tensors: Sequence[Tensor], x: np.ndarray, feeds: Mapping[Tensor, Any] = {}, with_fetches: bool = False
    ) -> tuple[list[Any], list[Any]]:
        """The values of `tensors` at `x`, and those of the script's `fetches` if they are wanted."""
        everything = [*tensors, *self.fetches] if with_fetches else list(tensors)
        values = self.session.run(everything, {**self.packing.unpack(x), **self.feeds, **feeds}, **self.run_kwargs)
        return values[: len(tensors)], values[len(tensors) :]

    def report(self, loss: float, fetched: Sequence[Any]) -> None:
        """Call `loss_callback`. It sees the loss that is minimized, not this rank's part of it."""
        if self.loss_callback:
            pairs = zip(self.fetches, fetched)
            self.loss_callback(*(np.full_like(got, loss)[()] if fetch is self.loss else got for fetch, got in pairs))

    @property
    def share_of_this_rank(self) -> float:
        """The weight of this rank's loss in the one that is minimized."""
        return 1 / self.world.size if self.op is ReduceOp.Average else 1

    def combined(self, label: str, array: np.ndarray, op: ReduceOp = ReduceOp.Sum) -> np.ndarray:
        """`array` combined over the ranks."""
        if self.world.size == 1:
            return array
        return self.world.allreduce("an external optimizer's function", [array], op, [label])[0]


def require_memory(size: int, subject: str) -> None:
    """Refuse a method that needs more than `size` bytes, where the system tells how much there is."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    if size > 0.8 * memory:
        message = (
            f"{subject} needs {size / 2**30:,.1f} GiB, and this machine has {memory / 2**30:,.1f}. "
            "Use tf.train.SOAPOptimizer or L-BFGS-B, or a smaller network."
        )
        raise errors.ResourceExhaustedError(None, None, message)
