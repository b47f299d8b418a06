"""What is known of an element before a run: a structure of tuples and dicts with a spec at each leaf.

While it travels, an element is the flat tuple of its leaves' components.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..base import dtypes, nest
from ..graph import Tensor, TensorShape, TensorType, building, convert_to_tensor
from ..ops.sparse.tensor import SparseTensor, SparseTensorValue
from . import batches
from .batches import Element


class TensorSpec:
    """The shape and the dtype of a tensor."""

    value_type: type = Tensor

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        self.shape, self.dtype, self.name = TensorShape(shape), dtypes.as_dtype(dtype), name

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one value could fit both this and `other`, which is a spec or a tensor."""
        is_alike = type(other) is type(self) or isinstance(other, self.value_type)
        return is_alike and self.dtype is other.dtype and self.shape.is_compatible_with(other.shape)

    def _components(self) -> list[TensorSpec]:
        return [self]

    def _value(self, components: Sequence[Tensor]) -> Any:
        return components[0]

    def _reshaped(self, shape: TensorShape) -> TensorSpec:
        return type(self)(shape, self.dtype)

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype!r})"


class SparseTensorSpec(TensorSpec):
    """The dense shape and the dtype of a `SparseTensor`."""

    value_type = SparseTensor

    def _components(self) -> list[TensorSpec]:
        rank = self.shape.ndims
        return [
            TensorSpec([None, rank], dtypes.int64),
            TensorSpec([None], self.dtype),
            TensorSpec([rank], dtypes.int64),
        ]

    def _value(self, components: Sequence[Tensor]) -> Any:
        return SparseTensor(*components)


def described(value: Any) -> tuple[Any, list[Tensor]]:
    """The spec of `value`, and its components. As in `tf.data`, a list is a tensor and not a structure."""
    structure = map_leaves(_as_leaf, value)
    leaves, components = nest.flatten(structure), []
    for x in leaves:
        components += [x.indices, x.values, x.dense_shape] if isinstance(x, SparseTensor) else [x]
    specs = [(SparseTensorSpec if isinstance(x, SparseTensor) else TensorSpec)(x.shape, x.dtype) for x in leaves]
    return nest.pack_sequence_as(structure, specs), components


def _as_leaf(value: Any) -> Any:
    if isinstance(value, SparseTensorValue):
        return SparseTensor(*value)
    return value if isinstance(value, SparseTensor) else convert_to_tensor(value)


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
    if isinstance(structure, Mapping):
        return {key: map_leaves(function, structure[key]) for key in structure}
    if isinstance(structure, tuple) and not isinstance(structure, SparseTensorValue):
        items = [map_leaves(function, child) for child in structure]
        return type(structure)(*items) if hasattr(structure, "_fields") else tuple(items)
    return function(structure)


def leaves_like(spec: Any, structure: Any) -> list[Any]:
    """The parts of `structure` that stand where `spec` has its leaves, in their order."""
    if not nest.is_nested(spec):
        return [structure]
    is_mapping = isinstance(spec, Mapping)
    keys = sorted(spec) if is_mapping else range(len(spec))
    fits = nest.is_nested(structure) and isinstance(structure, Mapping) == is_mapping and len(structure) == len(spec)
    if not fits or (is_mapping and set(structure) != set(spec)):
        raise TypeError(f"Expected the structure of {spec}, but got {str(structure)[:200]}")
    return [leaf for key in keys for leaf in leaves_like(spec[key], structure[key])]


def declared(types: Any, shapes: Any = None, classes: Any = None) -> Any:
    """The spec that `output_types`, `output_shapes` and `output_classes` describe."""
    types = _with_tuples(types)
    flat_types = nest.flatten(types)
    flat_shapes, flat_classes = (
        [None] * len(flat_types) if x is None else leaves_like(types, x) for x in (shapes, classes)
    )
    kinds = [SparseTensorSpec if each is SparseTensor else TensorSpec for each in flat_classes]
    return nest.pack_sequence_as(types, [kind(*pair) for kind, *pair in zip(kinds, flat_shapes, flat_types)])


def _with_tuples(structure: Any) -> Any:
    return map_leaves(lambda leaf: _with_tuples(tuple(leaf)) if isinstance(leaf, list) else leaf, structure)


def components_of(spec: Any) -> list[TensorSpec]:
    return [component for leaf in nest.flatten(spec) for component in leaf._components()]


def types_of(components: Iterable[TensorSpec], leading: Sequence[Any] = ()) -> list[TensorType]:
    """For a type rule. `leading` has sizes to put before each shape; they are the same in all."""
    shapes = [(each.dtype, building.static_shape(each.shape)) for each in components]
    return [TensorType(dtype, None if shape is None else (*leading, *shape)) for dtype, shape in shapes]


def by_leaf(spec: Any, components: Iterable[Any]) -> Iterator[tuple[TensorSpec, list[Any]]]:
    remaining = iter(components)
    return ((leaf, list(itertools.islice(remaining, len(leaf._components())))) for leaf in nest.flatten(spec))


def rebuilt(spec: Any, components: Sequence[Tensor]) -> Any:
    """The structure of tensors that `spec` describes."""
    return nest.pack_sequence_as(spec, [leaf._value(own) for leaf, own in by_leaf(spec, components)])


def with_batch_axis(spec: Any, size: int | None) -> Any:
    return nest.map_structure(lambda leaf: leaf._reshaped(TensorShape([size]).concatenate(leaf.shape)), spec)


def without_batch_axis(spec: Any) -> Any:
    shapes = [leaf.shape for leaf in nest.flatten(spec) if leaf.shape.ndims is not None]
    if any(shape.ndims == 0 for shape in shapes) or len({shape.as_list()[0] for shape in shapes} - {None}) > 1:
        raise ValueError(f"Slicing needs tensors with one number of rows, but got {', '.join(map(str, shapes))}")
    return nest.map_structure(lambda leaf: leaf._reshaped(leaf.shape[1:]), spec)


def common(spec: Any, other: Any) -> Any:
    """The spec that covers both."""

    def covering(a: TensorSpec, b: TensorSpec) -> TensorSpec:
        if type(a) is not type(b) or a.dtype is not b.dtype:
            raise TypeError(f"Expected elements of the same types, but got {spec} and {other}")
        if a.shape.ndims is None or a.shape.ndims != b.shape.ndims:
            return a._reshaped(TensorShape(None))
        return a._reshaped(TensorShape([x if x == y else None for x, y in zip(a.shape.as_list(), b.shape.as_list())]))

    return nest.pack_sequence_as(spec, map(covering, nest.flatten(spec), leaves_like(spec, other)))


def has_sparse(spec: Any) -> bool:
    return any(isinstance(leaf, SparseTensorSpec) for leaf in nest.flatten(spec))


def stack(spec: Any, elements: Sequence[Element]) -> Element:
    batch: list[np.ndarray] = []
    for leaf, columns in by_leaf(spec, zip(*elements)):
        batch += batches.stacked_sparse(*columns) if isinstance(leaf, SparseTensorSpec) else [batches.stacked(*columns)]
    return tuple(batch)


def unstack(spec: Any, batch: Sequence[np.ndarray]) -> Iterator[Element]:
    if not has_sparse(spec):
        return batches.rows_of(batch)
    leaves = [
        batches.sparse_rows(*arrays) if isinstance(leaf, SparseTensorSpec) else list(batches.rows_of(arrays))
        for leaf, arrays in by_leaf(spec, batch)
    ]
    batches.common_length(list(map(len, leaves)))
    return (sum(parts, ()) for parts in zip(*leaves))
