"""TensorFlow 1's view of a static shape."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from ..base import preamble
from .hooks import METHODS
from .sizes import StaticShape, Unknown, common_shape, may_equal, merge_shapes


def _size(value: Any) -> int | None:
    if isinstance(value, Dimension):
        return value.value
    if value is None or isinstance(value, Unknown):
        return None
    size = int(value) if isinstance(value, float) and value.is_integer() else int(operator.index(value))
    if size < 0:
        raise ValueError(f"A dimension cannot be negative, but got {size}; None stands for any size")
    return size


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[[Dimension, Any], Any]:
    def method(self: Dimension, other: Any) -> Any:
        other = other.value if isinstance(other, Dimension) else other
        if self.value is None or other is None:
            return Dimension(None)
        result = function(other, self.value) if reflected else function(self.value, other)
        return Dimension(result) if type(result) is int and result >= 0 else result

    return method


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Dimension, Any], Any]:
    def method(self: Dimension, other: Any) -> Any:
        other = other.value if isinstance(other, Dimension) else other
        return None if self.value is None or other is None else function(self.value, other)

    return method


class Dimension:
    """The size of one axis. It acts as an int; its `value` is None while unknown."""

    def __init__(self, value: Any) -> None:
        self.value = _size(value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("This dimension is unknown until the graph runs; use tf.shape(x)[axis]")
        return self.value

    def is_compatible_with(self, other: Any) -> bool:
        """Whether the two sizes are equal, or either is unknown."""
        return self.value is None or _size(other) in (None, self.value)

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raise `ValueError` if both sizes are known, and differ."""
        if not self.is_compatible_with(other):
            raise ValueError(f"Dimensions {self} and {other} are not compatible")

    def merge_with(self, other: Any) -> Dimension:
        """The size that either knows. Raises `ValueError` if they differ."""
        self.assert_is_compatible_with(other)
        return Dimension(other if self.value is None else self)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, reflected=True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, reflected=True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, reflected=True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, reflected=True)
    __pow__ = _arithmetic(operator.pow)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)  # type: ignore[assignment]
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


def dimension_value(dimension: Any) -> Any:
    """The int or None that `shape[axis]` stands for, whether or not `enable_v2_tensorshape` was called."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def _shown(size: int | None) -> Any:
    return size if preamble.Shapes.give_ints else Dimension(size)


class TensorShape:
    """A shape whose sizes, or even whose rank, may be unknown.

    >>> TensorShape([None, 5, 4])[1:].num_elements()
    20
    """

    def __init__(self, dims: Any) -> None:
        self._sizes: tuple[int | None, ...] | None
        if dims is None or isinstance(dims, TensorShape):
            self._sizes = None if dims is None else dims._sizes
        elif hasattr(dims, "unknown_rank"):  # a TensorShapeProto
            self._sizes = None if dims.unknown_rank else tuple(None if dim.size < 0 else dim.size for dim in dims.dim)
        else:
            self._sizes = tuple(map(_size, dims if hasattr(dims, "__iter__") else [dims]))

    @property
    def ndims(self) -> int | None:
        return None if self._sizes is None else len(self._sizes)

    rank = ndims

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._sizes is None else list(map(Dimension, self._sizes))

    def as_list(self) -> list[Any]:
        """The sizes, with None for an unknown one. Raises `ValueError` if the rank is unknown."""
        if self._sizes is None:
            raise ValueError("This shape has an unknown rank, so it has no list of sizes; use set_shape or tf.shape")
        return list(self._sizes)

    def _static(self) -> StaticShape:
        return None if self._sizes is None else tuple(Unknown() if size is None else size for size in self._sizes)

    def is_fully_defined(self) -> bool:
        """Whether the rank and every size are known."""
        return self._sizes is not None and None not in self._sizes

    def num_elements(self) -> int | None:
        """The product of the sizes, or None unless all are known."""
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both shapes."""
        return may_equal(self._static(), TensorShape(other)._static())

    def merge_with(self, other: Any) -> TensorShape:
        """All that either shape knows. Raises `ValueError` if they are incompatible."""
        self.assert_is_compatible_with(other)
        return TensorShape(merge_shapes(self._static(), TensorShape(other)._static()))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        """All that both shapes know."""
        return TensorShape(common_shape(self._static(), TensorShape(other)._static()))

    def concatenate(self, other: Any) -> TensorShape:
        """These sizes followed by those of `other`. The rank is unknown if either rank is."""
        tail = TensorShape(other)._sizes
        return TensorShape(None if self._sizes is None or tail is None else self._sizes + tail)

    def with_rank(self, rank: int) -> TensorShape:
        """This shape, known to have `rank` axes. Raises `ValueError` if it has another rank."""
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """This shape. Raises `ValueError` if it is known to have fewer than `rank` axes."""
        if self._sizes is not None and len(self._sizes) < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """This shape. Raises `ValueError` if it is known to have more than `rank` axes."""
        if self._sizes is not None and len(self._sizes) > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def as_proto(self) -> Any:
        """This shape as a `TensorShapeProto`."""
        return METHODS["describe"]("shape_proto", self)

    def assert_same_rank(self, other: Any) -> None:
        """Raise `ValueError` if both ranks are known, and differ."""
        if (rank := TensorShape(other).ndims) is not None:
            self.with_rank(rank)

    def assert_has_rank(self, rank: int) -> None:
        """Raise `ValueError` if the rank is known and is not `rank`."""
        self.with_rank(rank)

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raise `ValueError` unless one tensor could have both shapes."""
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def assert_is_fully_defined(self) -> None:
        """Raise `ValueError` unless every size is known."""
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return TensorShape(None if self._sizes is None else self._sizes[key])
        return _shown(None if self._sizes is None else self._sizes[key])

    def __iter__(self) -> Iterator[Any]:
        return map(_shown, self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self._sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self._sizes == TensorShape(other)._sizes
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._sizes)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        if self._sizes is None:
            return "<unknown>"
        return f"({', '.join(map(str, self.dims or ()))}{',' if len(self) == 1 else ''})"
