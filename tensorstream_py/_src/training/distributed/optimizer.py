"""Training one model on every rank's data."""

import copy
from collections.abc import Iterable
from typing import Any

from ...graph import Operation, convert_to_tensor, name_scope
from ...ops.arrays.gathering import IndexedSlices
from ...ops.state.variables import Variable
from ..optimizer import Optimizer
from .collectives import reduce_all, scaled
from .options import Compression, check_compression, gradient_op
from .world import ReduceOp


def DistributedOptimizer(
    optimizer: Any,
    name: str | None = None,
    use_locking: bool = False,
    device_dense: str = "",
    device_sparse: str = "",
    compression: Any = Compression.none,
    sparse_as_dense: bool = False,
    backward_passes_per_step: int = 1,
    op: ReduceOp = ReduceOp.Average,
    gradient_predivide_factor: float = 1.0,
    average_aggregated_gradients: bool = False,
    num_groups: int = 0,
    groups: Any = None,
) -> Any:
    """`optimizer`, but with gradients that are averaged over all ranks, or summed with `op=Sum`.

    It may also be a `ScipyOptimizerInterface`, whose loss is then combined in the same way.
    Gradients are divided by `gradient_predivide_factor` while they travel. They are always one group.
    """
    check_compression(compression)
    if backward_passes_per_step != 1:
        raise NotImplementedError("backward_passes_per_step is unsupported; sum the gradients in variables instead")
    if not gradient_predivide_factor > 0:
        raise ValueError(f"gradient_predivide_factor must be positive, but got {gradient_predivide_factor}")
    if isinstance(optimizer, Optimizer):
        return _DistributedOptimizer(
            optimizer, name, use_locking, sparse_as_dense, gradient_op(op), gradient_predivide_factor
        )
    if not hasattr(optimizer, "across_ranks"):
        raise TypeError(
            f"DistributedOptimizer needs a tf.train.Optimizer or ScipyOptimizerInterface, not {optimizer!r}"
        )
    optimizer = copy.copy(optimizer)
    optimizer.across_ranks, optimizer.op = True, gradient_op(op)
    return optimizer


class _DistributedOptimizer(Optimizer):
    def __init__(
        self, inner: Optimizer, name: str | None, use_locking: bool, densifies: bool, op: ReduceOp, divisor: float
    ) -> None:
        super().__init__(use_locking, name or f"Distributed{type(inner).__name__}")
        self._optimizer, self._densifies, self._op, self._divisor = inner, densifies, op, divisor

    def compute_gradients(self, *args: Any, **options: Any) -> list[tuple[Any, Variable]]:
        """The wrapped optimizer's gradients, combined over all ranks in one message."""
        pairs = self._optimizer.compute_gradients(*args, **options)
        grads = {var.name: grad for grad, var in pairs if grad is not None}
        names = sorted(grads)  # ranks may have made their variables in any order
        with name_scope(f"{self._name}_Allreduce", values=[var for _, var in pairs]):
            sent = [scaled(self._to_send(grads[name]), 1 / self._divisor) for name in names]
            combined = {name: scaled(x, self._divisor) for name, x in zip(names, reduce_all(sent, self._op, names))}
        return [(combined.get(var.name), var) for _, var in pairs]

    def _to_send(self, grad: Any) -> Any:
        return grad if isinstance(grad, IndexedSlices) and not self._densifies else convert_to_tensor(grad)

    def apply_gradients(self, grads_and_vars: Iterable[Any], *args: Any, **options: Any) -> Operation:
        return self._optimizer.apply_gradients(grads_and_vars, *args, **options)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Variable]:
        return self._optimizer.variables()
