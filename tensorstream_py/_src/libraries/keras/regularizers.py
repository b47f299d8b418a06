"""Keras' penalties on weights."""

from typing import Any

from ...graph import Tensor, TensorLike, constant, convert_to_tensor
from ...ops.math.elementwise import add_n, square
from ...ops.math.reductions import reduce_sum
from .settings import look_up


class Regularizer:
    """Called with weights, it gives their penalty."""

    def __call__(self, x: TensorLike) -> TensorLike:
        return 0.0


class L1L2(Regularizer):
    """`l1 * sum(abs(x)) + l2 * sum(x ** 2)`. Unlike `contrib.layers.l2_regularizer`, it does not halve the squares."""

    def __init__(self, l1: float | None = 0.0, l2: float | None = 0.0) -> None:
        self.l1, self.l2 = float(l1 or 0), float(l2 or 0)

    def __call__(self, x: TensorLike) -> Tensor:
        x = convert_to_tensor(x)
        terms = [scale * reduce_sum(sizes) for scale, sizes in [(self.l1, abs(x)), (self.l2, square(x))] if scale]
        return add_n(terms) if terms else constant(0, x.dtype)


class L1(L1L2):
    """`l1 * sum(abs(x))`. The scale may also be called `l`."""

    def __init__(self, l1: float = 0.01, l: float | None = None) -> None:  # noqa: E741
        super().__init__(l1=l1 if l is None else l)


class L2(L1L2):
    """`l2 * sum(x ** 2)`. The scale may also be called `l`."""

    def __init__(self, l2: float = 0.01, l: float | None = None) -> None:  # noqa: E741
        super().__init__(l2=l2 if l is None else l)


l1, l2 = L1, L2


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2:
    """An `L1L2` whose scales are 0.01 by default."""
    return L1L2(l1, l2)


def get(identifier: Any) -> Any:
    """The regularizer of this name, with its defaults. A regularizer stands for itself."""
    return look_up(identifier, {"l1": L1, "l2": L2, "l1_l2": l1_l2()}, "regularizer")
