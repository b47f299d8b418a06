"""All that is known of a tensor before it is computed."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..base.dtypes import DType
from .sizes import ShapeError, Size, StaticShape, known, unknown_shape

ELEMENTS_LIMIT = 64


class TensorType:
    """A dtype and a shape and, for the small tensors that describe shapes and axes, the `elements` in row order."""

    __slots__ = ("dtype", "elements", "shape")

    def __init__(self, dtype: DType, shape: Iterable[Size] | None, elements: Iterable[Size] | None = None) -> None:
        self.dtype = dtype
        self.shape: StaticShape = None if shape is None else tuple(shape)
        self.elements = None if elements is None else tuple(elements)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def is_static(self) -> bool:
        return self.shape is not None and known(*self.shape)

    @property
    def known_elements(self) -> tuple[Size, ...] | None:
        """The elements, if every one is known."""
        return self.elements if self.elements is not None and known(*self.elements) else None

    @property
    def partial_elements(self) -> tuple[Size, ...] | None:
        """The elements with unknowns for those that are not known, if at least their number is."""
        if self.elements is not None or self.shape is None or not self.is_static:
            return self.elements
        count = math.prod(self.shape)
        return unknown_shape(count) if count <= ELEMENTS_LIMIT else None

    def as_shape(self) -> StaticShape:
        """The shape that this tensor's elements describe."""
        if not self.dtype.is_integer:
            raise TypeError(f"needs a shape of integers, but got {self.dtype.name}")
        shape = self.partial_elements
        if (self.rank or 0) > 1 or any(known(size) and size < 0 for size in shape or ()):
            raise ShapeError(f"needs a vector of sizes, none negative, but got {list(shape or self.shape or ())}")
        return shape

    def with_rank(self, rank: int, role: str) -> tuple[Size, ...]:
        """The shape, which must have `rank` axes. `role` names the argument in the error."""
        if self.shape is not None and len(self.shape) != rank:
            raise ShapeError(f"needs {role} of rank {rank}, but got shape {list(self.shape)}")
        return self.shape or unknown_shape(rank) or ()

    def __repr__(self) -> str:
        return f"{self.dtype.name} {'(unknown rank)' if self.shape is None else list(self.shape)}"
