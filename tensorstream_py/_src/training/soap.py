"""SOAP: Adam in the eigenbasis of Shampoo's preconditioner (Vyas and others, 2024)."""

import math
from typing import Any

from ..graph import Operation, Tensor, TensorLike, convert_to_tensor
from ..ops.arrays.creation import eye
from ..ops.arrays.gathering import IndexedSlices
from ..ops.arrays.shaping import reshape
from ..ops.control.branches import cond
from ..ops.core.basics import control_dependencies, group, no_op
from ..ops.linalg.factorizations import eigh
from ..ops.math.elementwise import cast, sqrt, square
from ..ops.math.logic import equal
from ..ops.math.products import matmul
from ..ops.state.updates import latest
from ..ops.state.variables import Variable
from .optimizer import Optimizer
from .slots import create_slot

_SIDES = ("rows", "columns")


class SOAPOptimizer(Optimizer):
    """Adam along the directions in which a matrix's gradients have been uncorrelated, on its rows and its columns.

    Those are found anew every `precondition_frequency` steps. The last axis of a variable counts as its columns, and
    all others as its rows. A side longer than `max_precondition_size` keeps its own axes, as in plain Adam.
    """

    def __init__(
        self,
        learning_rate: TensorLike = 0.003,
        beta1: float = 0.95,
        beta2: float = 0.99,
        epsilon: float = 1e-8,
        precondition_frequency: int = 10,
        max_precondition_size: int = 2048,
        use_locking: bool = False,
        name: str = "SOAP",
    ) -> None:
        super().__init__(use_locking, name)
        if precondition_frequency < 1:
            raise ValueError(f"precondition_frequency must be at least 1, but is {precondition_frequency}")
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon
        self._frequency, self._max_size = precondition_frequency, max_precondition_size

    def _create_slots(self, var_list: list[Variable]) -> None:
        self._var_list = var_list
        self._create_non_slot_variable(0, "soap_steps", var_list[0])
        for var in var_list:
            self._zeros_slot(var, "m", self._name)
            self._zeros_slot(var, "v", self._name)
            for side, size in zip(_SIDES, _as_matrix(var)):
                if 1 < size <= self._max_size:
                    self._square_slot(var, f"{side}_covariance", size, 0)
                    self._square_slot(var, f"{side}_basis", size, 1)

    def _square_slot(self, var: Variable, slot_name: str, size: int, diagonal: float) -> None:
        self._slot(var, slot_name, lambda: create_slot(var, lambda: diagonal * eye(size, dtype=var.dtype), self._name))

    def _prepare(self) -> None:
        self._steps = self._get_non_slot_variable("soap_steps").assign_add(1)

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        g, steps = reshape(grad, _as_matrix(var)), cast(self._steps, var.dtype)
        rows, columns = (self._latest(var, f"{side}_basis") for side in _SIDES)
        m = _averaged(reshape(self._latest(var, "m"), g.shape), g, self._beta1)
        v = _averaged(reshape(self._latest(var, "v"), g.shape), square(_into(rows, g, columns)), self._beta2)
        rate = (
            cast(self._call_if_callable(self._lr), var.dtype) * sqrt(1 - self._beta2**steps) / (1 - self._beta1**steps)
        )
        step = rate * _out_of(rows, _into(rows, m, columns) / (sqrt(v) + self._epsilon), columns)
        updates = [self._set(var, "m", m), self._set(var, "v", v), var.assign_sub(reshape(step, var.shape))]
        for side in _SIDES:
            if (covariance := self._latest(var, f"{side}_covariance")) is not None:
                product = matmul(g, g, transpose_a=side == "columns", transpose_b=side == "rows")
                updates.append(self._set(var, f"{side}_covariance", _averaged(covariance, product, self._beta2)))
        return group(updates)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        return self._apply_dense(convert_to_tensor(grad), var)  # in another basis it is dense anyway

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        with control_dependencies(update_ops):
            is_due = equal(self._steps % self._frequency, 0)
            refreshed = cond(is_due, lambda: group([self._refresh(var) for var in self._var_list]), no_op)
        return group(refreshed, name=name_scope)

    def _refresh(self, var: Variable) -> Operation:
        """New bases, and the variances carried over to them as those of independent directions would be."""
        updates, turns = [], list[Tensor | None]()
        for side in _SIDES:
            if (old := self._latest(var, f"{side}_basis")) is None:
                turns.append(None)
                continue
            _, new = eigh(self._latest(var, f"{side}_covariance"))
            turns.append(square(matmul(old, new, transpose_a=True)))
            updates.append(self._set(var, f"{side}_basis", new))
        v = _into(turns[0], reshape(self._latest(var, "v"), _as_matrix(var)), turns[1])
        return group([*updates, self._set(var, "v", v)])

    def _latest(self, var: Variable, slot_name: str) -> Any:
        slot = self.get_slot(var, slot_name)
        return None if slot is None else latest(slot)

    def _set(self, var: Variable, slot_name: str, value: Tensor) -> Tensor:
        slot = self.get_slot(var, slot_name)
        return slot.assign(reshape(value, slot.shape))


def _as_matrix(var: Variable) -> list[int]:
    *rows, columns = var.shape.as_list() or [1]
    return [math.prod(rows), columns]


def _averaged(average: Tensor, value: Tensor, decay: float) -> Tensor:
    return average + (value - average) * (1 - decay)


def _into(rows: Tensor | None, matrix: Tensor, columns: Tensor | None) -> Tensor:
    """The coordinates of `matrix` in two bases. None stands for the plain one."""
    matrix = matrix if rows is None else matmul(rows, matrix, transpose_a=True)
    return matrix if columns is None else matmul(matrix, columns)


def _out_of(rows: Tensor | None, matrix: Tensor, columns: Tensor | None) -> Tensor:
    matrix = matrix if rows is None else matmul(rows, matrix)
    return matrix if columns is None else matmul(matrix, columns, transpose_b=True)
