"""`SparseTensor`, its value in a run, and its placeholder."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...base import dtypes
from ...graph import Tensor, TensorLike, TensorShape, constant, convert_to_tensor, name_scope
from ...graph.composites import Alternatives, Sparse
from ...graph.defaults import session_or_default
from ...graph.sizes import known
from ..arrays.creation import zeros
from ..arrays.gathering import gather
from ..arrays.shaping import reshape, shape, size
from ..core.basics import control_dependencies, ensure_shape, placeholder
from ..core.debugging import checked
from ..math.elementwise import cast, log, maximum, truediv
from ..math.logic import equal
from ..math.reductions import reduce_all, reduce_sum
from ..math.scans import cumprod


class SparseTensorValue(NamedTuple):
    """What a run gives for a `SparseTensor`, and what one can be fed."""

    indices: Any
    values: Any
    dense_shape: Any


class SparseTensor(Sparse):
    """A tensor of `dense_shape` that is zero but for `values[i]` at the coordinates `indices[i]`.

    It never turns dense by itself; `tf.sparse.to_dense` does that. Multiplying or dividing it by a dense tensor, which
    may broadcast to it, changes only the stored values.

    >>> SparseTensor([[0, 1], [2, 0]], [7.0, 8.0], [3, 4]).shape.as_list()
    [3, 4]
    """

    __array_ufunc__ = None
    names_each_element = True

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, dtypes.int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64, "dense_shape")
        try:
            expected = self.values.shape.with_rank(1) + self.dense_shape.shape.with_rank(1)
            _, rank = self.indices.shape.merge_with(expected).as_list()
        except ValueError:
            shapes = f"{self.indices.shape}, {self.values.shape} and {self.dense_shape.shape}"
            raise ValueError(
                f"A SparseTensor needs indices [N, rank], values [N] and a dense_shape [rank], but got shapes {shapes}"
            ) from None
        sizes = self.dense_shape.type.partial_elements or [None] * (rank or 0)
        sizes = [each if each is not None and known(each) and each >= 0 else None for each in sizes]
        self._shape = TensorShape(None if rank is None else sizes)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        """The tensor of a `SparseTensorValue`."""
        if not isinstance(sparse_tensor_value, (SparseTensor, SparseTensorValue)):
            raise TypeError(f"Expected a SparseTensor or a SparseTensorValue, but got {sparse_tensor_value!r}")
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    @property
    def shape(self) -> TensorShape:
        """What is known of the dense shape before a run."""
        return self._shape

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self._shape

    def set_shape(self, shape: Any) -> None:
        """Add `shape` to what is known of the dense shape. The two must be compatible."""
        self._shape = self._shape.merge_with(shape)

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        """This tensor's value, computed in `session` or else in the default session."""
        return session_or_default(session, "Evaluating a SparseTensor").run(self, feed_dict)

    def components(self) -> tuple[Tensor, ...]:
        """The indices, the values and the dense shape."""
        return self.indices, self.values, self.dense_shape

    def from_components(self, components: Sequence[Tensor]) -> SparseTensor:
        """The sparse tensor of other components."""
        return SparseTensor(*components)

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """Other values at the same indices."""
        return self._with_entries(self.indices, new_values)

    def _with_entries(self, indices: TensorLike, values: TensorLike) -> SparseTensor:
        """Other entries in the same shape."""
        result = SparseTensor(indices, values, self.dense_shape)
        result.set_shape(self._shape)
        return result

    def _outline(self) -> Tensor:
        return ensure_shape(zeros(self.dense_shape, self.dtype), self._shape)

    def _invariants(self, declared: TensorShape | None) -> Sequence[TensorShape]:
        rank = self._shape.ndims if declared is None else declared[0] if declared.ndims == 1 else declared.ndims
        return [TensorShape([None, rank]), TensorShape([None]), TensorShape([rank])]

    def _or_else(self, other: Any) -> Alternatives:
        first, second, _ = super()._or_else(other)

        def rebuild(chosen: Sequence[Tensor]) -> SparseTensor:
            result = SparseTensor(*chosen)
            result.set_shape(self._shape.most_specific_compatible_shape(other.shape))
            return result

        return Alternatives(first, second, rebuild)

    def _fetched(self, arrays: Sequence[Any]) -> SparseTensorValue:
        return SparseTensorValue(*arrays)

    def _fed(self, value: Any) -> Sequence[Any]:
        if not isinstance(value, (tuple, list)) or len(value) != 3:
            raise TypeError(
                f"A SparseTensor is fed (indices, values, dense_shape), but got a {type(value).__name__}; "
                "for a SciPy matrix m in COO form, that is (np.stack([m.row, m.col], 1), m.data, m.shape)"
            )
        if not isinstance(value[2], Tensor) and not self._shape.is_compatible_with(value[2]):
            raise ValueError(f"Cannot feed a sparse value of shape {tuple(value[2])} to one of shape {self._shape}")
        return value

    def __mul__(self, dense: TensorLike) -> SparseTensor:
        return self.with_values(self.values * at_entries(dense, self))

    __rmul__ = __mul__

    def __truediv__(self, dense: TensorLike) -> SparseTensor:
        return self.with_values(truediv(self.values, at_entries(dense, self)))

    def __neg__(self) -> SparseTensor:
        return self.with_values(-self.values)

    def __abs__(self) -> SparseTensor:
        return self.with_values(abs(self.values))

    def __repr__(self) -> str:
        return f"SparseTensor(indices={self.indices!r}, values={self.values!r}, dense_shape={self.dense_shape!r})"


def as_sparse(x: Any) -> SparseTensor:
    return x if isinstance(x, SparseTensor) else SparseTensor.from_value(x)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`value` as a `SparseTensor` if it is sparse, else as a tensor."""
    if not isinstance(value, (SparseTensor, SparseTensorValue)):
        return convert_to_tensor(value, dtype, name)
    sparse = as_sparse(value)
    if dtype is not None and sparse.dtype != dtype:
        raise RuntimeError(f"Expected {dtypes.as_dtype(dtype).name}, but the sparse tensor is {sparse.dtype.name}")
    return sparse


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A sparse tensor that must be fed `(indices, values, dense_shape)`. None in `shape` stands for any size."""

    def part(role: str) -> str | None:
        return name and f"{name}/{role}"

    declared = TensorShape(None if isinstance(shape, Tensor) else shape)
    if isinstance(shape, Tensor):
        dense_shape = cast(shape, dtypes.int64)
    elif declared.is_fully_defined():
        dense_shape = constant(declared.as_list(), dtypes.int64, name=part("shape"))
    else:
        dense_shape = placeholder(dtypes.int64, [declared.ndims], part("shape"))
    values = placeholder(dtype, [None], part("values"))
    sparse = SparseTensor(placeholder(dtypes.int64, [None, dense_shape.shape[0]], part("indices")), values, dense_shape)
    sparse.set_shape(declared)
    return sparse


def checked_shape(outline: Tensor) -> Tensor:
    """The shape of what a dense op makes of an outline. The op checks its sizes in each run, but is never computed."""
    with control_dependencies([outline]):
        return shape(outline, out_type=dtypes.int64)


def strides_of(sizes: Tensor) -> Tensor:
    """How far apart in row order two neighbours along each axis are."""
    return cumprod(sizes, exclusive=True, reverse=True)


def valid_indices(x: SparseTensor) -> Tensor:
    """The indices of `x`, in a run that fails unless all are inside its shape."""
    return checked(x.indices, (x.indices >= 0) & (x.indices < x.dense_shape), "needs indices inside the dense shape")


def positions(x: SparseTensor) -> Tensor:
    """Where in row order each entry is."""
    is_countable = reduce_sum(log(cast(maximum(x.dense_shape, 1), dtypes.float32))) < 62.99 * math.log(2)
    strides = checked(strides_of(x.dense_shape), is_countable, "needs a dense shape of fewer than 2**63 elements")
    return ensure_shape(reduce_sum(valid_indices(x) * strides, 1), [None])


def at_entries(dense: TensorLike, x: SparseTensor) -> Tensor:
    """The element of `dense`, broadcast to the shape of `x`, for each entry of `x`."""
    dense = convert_to_tensor(dense, x.dtype)
    if dense.type.rank == 0:
        return dense
    sizes = shape(dense, out_type=dtypes.int64)
    first = size(x.dense_shape) - size(sizes)
    repeats = equal(sizes, 1)
    fits = (first >= 0) & reduce_all(repeats | equal(sizes, x.dense_shape[first:]))
    steps = checked(strides_of(sizes), fits, "needs a dense tensor that broadcasts to the sparse one")
    places = reduce_sum(valid_indices(x)[:, first:] * (steps * cast(~repeats, dtypes.int64)), 1)
    return ensure_shape(gather(reshape(dense, [-1]), places), [None])
