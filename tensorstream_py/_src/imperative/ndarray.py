"""The array of the imperative front."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import dtypes
from ..graph import Tensor
from ..ops.arrays import shaping
from ..ops.math import elementwise, logic, products
from . import expressions, indexing
from .expressions import Expression, known, state
from .history import History


@dataclass(eq=False)
class Attachment:
    """Where `backward` puts the gradient by a variable."""

    grad: NDArray
    accumulates: bool

    def receive(self, gradient: Expression) -> None:
        array = NDArray(gradient)
        self.grad._assign(self.grad + array if self.accumulates else array)


def apply(function: Callable[..., Tensor], operands: Sequence[Any], *constants: Hashable) -> NDArray:
    """The array for `function(*tensors, *constants)`. Plain numbers take the dtype of the first array."""
    leader = next((operand for operand in operands if isinstance(operand, NDArray)), None)
    if leader is None:
        raise TypeError(f"Expected an NDArray, but got {type(operands[0]).__name__}; use nd.array")
    return NDArray(expressions.apply(function, [leader._operand(operand) for operand in operands], *constants))


def as_number(x: Tensor, y: Tensor, test: Callable[..., Tensor]) -> Tensor:
    """MXNet's comparisons give 0 and 1 in the dtype of their operands."""
    return elementwise.cast(test(x, y), x.dtype)


def _operator(function: Callable[..., Tensor], *constants: Any) -> Callable[..., Any]:
    return lambda *operands: apply(function, operands, *constants)


def _arithmetic(forward: Callable[..., NDArray]) -> tuple[Callable[..., Any], ...]:
    """An operator, its reflection, and its form in place."""
    return forward, lambda self, other: forward(other, self), lambda self, other: self._assign(forward(self, other))


def power(base: Any, exp: Any) -> NDArray:
    """`base ** exp`."""
    if isinstance(exp, (int, float)):  # as a constant it lets the compiler turn a small power into products
        return apply(elementwise.pow, [base], exp)
    return apply(elementwise.pow, [base, exp])


def _converted(x: Tensor, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Tensor:
    return shaping.broadcast_to(elementwise.cast(x, dtype), shape)


@dataclass(frozen=True)
class Context:
    """Where an array lives, which is always the host."""

    device_type: str = "cpu"
    device_id: int = 0

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"


class NDArray:
    """An array with MXNet's interface. The functions of `nd` that take one array first are also its methods."""

    __array_ufunc__ = None  # so that NumPy leaves `array + ndarray` to us
    __hash__ = object.__hash__

    def __init__(self, expression: Expression) -> None:
        self._contents = expression
        self._window: tuple[NDArray, indexing.Key] | None = None  # of the array whose memory this one shares
        expression.holder = weakref.ref(self)

    @property
    def _expression(self) -> Expression:
        if self._window:
            whole, key = self._window
            return known(np.atleast_1d(whole._value()[key]))
        return self._contents

    def _hold(self, expression: Expression) -> None:
        self._contents.holder, expression.holder = expressions.nobody, weakref.ref(self)
        self._contents = expression

    def _value(self) -> Any:
        expressions.compute([expression := self._expression])
        return expression.value

    def _operand(self, other: Any) -> Expression:
        if isinstance(other, NDArray):
            return other._expression
        return known(dtypes.to_array(other, dtypes.as_dtype(self.dtype)))

    # Reading

    @property
    def shape(self) -> tuple[int, ...]:
        return self._contents.type.shape

    @property
    def dtype(self) -> type[np.generic]:
        return self._contents.type.dtype.type

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def context(self) -> Context:
        return Context()

    ctx = context

    @property
    def stype(self) -> str:
        return "default"

    @property
    def T(self) -> NDArray:
        return apply(shaping.transpose, [self])

    def asnumpy(self) -> np.ndarray:
        """A copy of the elements."""
        return self._value().copy()

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise ValueError(f"Only an array of one element is a scalar, but this has shape {self.shape}")
        return self._value().flat[0]

    def wait_to_read(self) -> None:
        """Compute the array now, if it has not been computed."""
        self._value()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._value(), dtype)

    def __bool__(self) -> bool:
        return bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"{self._value()}\n<NDArray {'x'.join(map(str, self.shape))} {self.dtype.__name__}>"

    # New arrays

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        """A copy in `dtype`. With `copy=False`, the array itself if it has that dtype."""
        if not copy and np.dtype(dtype) == self.dtype:
            return self
        return apply(_converted, [self], np.dtype(dtype), self.shape)

    def copy(self) -> NDArray:
        """A new array with the same elements."""
        return self.astype(self.dtype)

    def copyto(self, other: Any) -> NDArray:
        """Write the elements into the array `other`, and return that. Given a context instead, a new copy."""
        if not isinstance(other, NDArray):
            return self.copy()
        if other.shape != self.shape:
            raise ValueError(f"copyto needs an array of shape {self.shape}, but got {other.shape}")
        return other._assign(self)

    def as_in_context(self, context: Any) -> NDArray:
        """The array itself, since a context places nothing."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._value(),)

    def reshape(self, *sizes: Any, shape: Sequence[int] | None = None, reverse: bool = False) -> NDArray:
        """The elements in another shape, where 0 keeps a size and -1 stands for what remains.

        With `reverse`, sizes are matched with the old ones from the right.
        """
        if shape is None:
            shape = sizes[0] if len(sizes) == 1 and np.ndim(sizes[0]) else sizes
        order = slice(None, None, -1 if reverse else 1)
        resolved = indexing.resolve_shape(self.shape[order], tuple(shape)[order])[order]
        return apply(shaping.reshape, [self], resolved or (1,))

    def __getitem__(self, key: Any) -> NDArray:
        key = indexing.as_key(key)
        if state.recording and self._contents.is_tracked:
            return NDArray(indexing.index(self._contents, key))
        piece = NDArray(known(np.atleast_1d(self._value()[key])))  # on the host, so a new position compiles nothing
        piece._window = (self, key) if indexing.is_basic(key) else None
        return piece

    # Writing

    def __setitem__(self, key: Any, value: Any) -> None:
        key = indexing.as_key(key)
        if indexing.is_basic(key) and key in ((slice(None),), (...,)):
            self._assign(value if isinstance(value, NDArray) else NDArray(known(np.array(value, self.dtype))))
            return
        if state.recording and (self._contents.is_tracked or self._operand(value).is_tracked):
            raise ValueError("Cannot record an assignment to part of an array; use nd.where or nd.concat")
        elements = self.asnumpy()
        elements[key] = np.reshape(value, ()) if np.size(value) == 1 else value
        self._assign(NDArray(known(elements)))

    def _assign(self, source: NDArray) -> NDArray:
        attachment = self._contents.attachment
        if attachment and state.recording:
            raise ValueError("Cannot change a variable in place while recording; do it outside, or in autograd.pause()")
        expression = expressions.apply(_converted, [source._expression], np.dtype(self.dtype), self.shape)
        if expression.recorded:
            self._window = None
        elif source._contents.type == expression.type:
            expression = known(source._value())
        else:
            expressions.compute([expression])
        if self._window:
            whole, key = self._window
            whole[key] = expression.value
        expression.attachment = attachment
        self._hold(expression)
        return self

    __add__, __radd__, __iadd__ = _arithmetic(_operator(elementwise.add))
    __sub__, __rsub__, __isub__ = _arithmetic(_operator(elementwise.subtract))
    __mul__, __rmul__, __imul__ = _arithmetic(_operator(elementwise.multiply))
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(_operator(elementwise.truediv))
    __mod__, __rmod__, __imod__ = _arithmetic(_operator(elementwise.mod))
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(_operator(products.matmul))
    __pow__, __rpow__, __ipow__ = _arithmetic(power)
    __neg__, __abs__ = _operator(elementwise.negative), _operator(elementwise.abs)
    __eq__, __ne__ = _operator(as_number, logic.equal), _operator(as_number, logic.not_equal)
    __lt__, __le__ = _operator(as_number, logic.less), _operator(as_number, logic.less_equal)
    __gt__, __ge__ = _operator(as_number, logic.greater), _operator(as_number, logic.greater_equal)

    # Derivatives

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Make this a variable with no history. `backward` will "write" its `grad` or "add" to it."""
        if stype not in (None, "default"):
            raise ValueError(f"Arrays are dense, so stype must be 'default', but got {stype!r}")
        self._attach(NDArray(known(np.zeros(self.shape, self.dtype))), grad_req)

    def _attach(self, grad: NDArray, grad_req: str) -> None:
        if grad_req not in ("write", "add", "null"):
            raise ValueError(f"grad_req must be 'write', 'add' or 'null', but got {grad_req!r}")
        if not np.issubdtype(self.dtype, np.floating):
            raise TypeError(f"Only floats have gradients, but this array is {self.dtype.__name__}")
        if grad._contents.type != self._contents.type:
            raise ValueError(f"A gradient needs its variable's dtype and shape, but is {grad._contents.type}")
        self._hold(known(self._value()))
        self._window = None
        self._contents.attachment = None if grad_req == "null" else Attachment(grad, grad_req == "add")

    @property
    def grad(self) -> NDArray | None:
        return self._contents.attachment and self._contents.attachment.grad

    def detach(self) -> NDArray:
        """The same values, as a constant for every derivative."""
        return NDArray(expressions.cut_off(self._expression))

    def backward(self, out_grad: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
        """Set the `grad` of each variable behind this array to the gradient of the sum of `out_grad * self`."""
        weight = self._weight(out_grad)
        History([self._contents]).backward([weight], retain_graph)

    def _weight(self, head_grad: Any) -> Expression | None:
        """A head gradient for this array, as an expression."""
        weight = None if head_grad is None else self._operand(head_grad)
        if weight and weight.type != self._contents.type:
            raise ValueError(f"A head gradient must be like its head, {self._contents.type}, but is {weight.type}")
        return weight


def _restored(value: np.ndarray) -> NDArray:
    return NDArray(known(value))
