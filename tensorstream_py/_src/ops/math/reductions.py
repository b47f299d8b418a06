"""Sums, extremes and the like along axes."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ... import ir
from ...base import dtypes
from ...base.naming import named
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    convert_to_tensor,
    name_scope,
)
from ...graph.sizes import normalize_axes, normalize_axis, replaced, unknown_shape
from .._shared import FIRST, NUMBERS, either, if_in_range
from ..arrays import creation
from ..arrays.shaping import expand_dims, rank


class Reduction(Protocol):
    def __call__(
        self,
        input_tensor: TensorLike,
        axis: TensorLike = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: TensorLike = None,
        keep_dims: bool | None = None,
    ) -> Tensor: ...


def _reduction(
    op_name: str,
    public_name: str,
    meaning: str,
    combine: str | Callable[..., ir.Value],
    kinds: str = NUMBERS,
    on_sizes: Callable[..., Size] | None = None,
    **options: Any,
) -> Reduction:
    def infer(input_tensor: TensorType, axis: TensorType, *, keep_dims: bool) -> TensorType:
        result, sizes = _reduction_type(input_tensor, axis, keep_dims=keep_dims), input_tensor.elements
        if on_sizes is None or sizes is None or result.shape != () or not result.dtype.is_integer:
            return result
        return TensorType(result.dtype, (), if_in_range([on_sizes(sizes)], result.dtype))

    def lower(site: Site, x: ir.Value, axis: tuple[int, ...], keep_dims: bool) -> ir.Value:
        axes = normalize_axes(axis, x.rank)
        return ir.reshape(ir.reduce(combine, x, axes) if isinstance(combine, str) else combine(x, axes), site.shape)

    options = {"alike": FIRST, "kinds": kinds, "static": [1], "keeps_axis": _axis_after_reduction, **options}
    definition = OpType(op_name, infer, lower, **options)

    def function(
        input_tensor: TensorLike,
        axis: TensorLike = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: TensorLike = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either("axis", axis, "reduction_indices", reduction_indices)
        keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
        with name_scope(name, op_name, [input_tensor]) as scope:
            x = convert_to_tensor(input_tensor)
            result = definition(x, all_axes(x) if axis is None else axis, keep_dims=keep, name=scope)
        if axis is None and not keep:
            result.set_shape([])
        return result

    return named(function, public_name, f"{meaning} along `axis`, by default along every axis.")


def all_axes(x: Tensor) -> TensorLike:
    return creation.range(rank(x)) if x.type.rank is None else list(range(x.type.rank))


def _reduction_type(input_tensor: TensorType, axis: TensorType, *, keep_dims: bool) -> TensorType:
    if not axis.dtype.is_integer:
        raise TypeError(f"needs axes that are integers, but got {axis.dtype.name}")
    if input_tensor.shape is None or axis.known_elements is None:
        return TensorType(input_tensor.dtype, unknown_shape(input_tensor.rank) if keep_dims else None)
    axes = normalize_axes(axis.known_elements, len(input_tensor.shape))
    sizes = enumerate(input_tensor.shape)
    return TensorType(input_tensor.dtype, [1 if i in axes else size for i, size in sizes if keep_dims or i not in axes])


def _axis_after_reduction(op: Operation, index: int, axis: int) -> int | None:
    x, given = (x.type for x in op.inputs)
    if given.known_elements is None or axis in (axes := normalize_axes(given.known_elements, x.rank or 0)):
        return None
    return axis if op.attrs["keep_dims"] else axis - sum(reduced < axis for reduced in axes)


def _mean(x: ir.Value, axes: list[int]) -> ir.Value:
    count = math.prod(x.shape[axis] for axis in axes)
    if x.dtype.kind == "f":
        wide = np.promote_types(x.dtype, np.float32)  # float16 cannot even count to 70,000
        return ir.cast(ir.reduce("add", ir.cast(x, wide), axes) / count, x.dtype)
    total = ir.reduce("add", ir.cast(x, np.int64), axes)
    return ir.cast(ir.apply("sign", total) * ir.apply("floor_div", ir.apply("abs", total), count), x.dtype)


reduce_sum = _reduction("Sum", "reduce_sum", "The sum", "add", on_sizes=sum, linear=Linearity.JOINT, rearranges=True)
reduce_mean = _reduction("Mean", "reduce_mean", "The mean", _mean, linear=Linearity.JOINT, adds_up=True)
reduce_prod = _reduction("Prod", "reduce_prod", "The product", "mul", on_sizes=math.prod)
reduce_max = _reduction("Max", "reduce_max", "The maximum", "max", operation="reduce_max")
reduce_min = _reduction("Min", "reduce_min", "The minimum", "min", operation="reduce_min")
reduce_all = _reduction("All", "reduce_all", "Whether all hold", "and", "b", differentiable=False)
reduce_any = _reduction("Any", "reduce_any", "Whether any holds", "or", "b", differentiable=False)


def with_reduced_axes(x: Tensor, reduction: Operation) -> Tensor:
    """`x`, which is shaped like the result of `reduction`, in a shape that broadcasts against its input."""
    return x if reduction.attrs["keep_dims"] or x.type.rank == 0 else expand_dims(x, reduction.inputs[1])


class ArgExtreme(Protocol):
    def __call__(
        self,
        input: TensorLike,
        axis: TensorLike = None,
        name: str | None = None,
        dimension: TensorLike = None,
        output_type: Any = dtypes.int64,
    ) -> Tensor: ...

    def __hash__(self) -> int: ...


def _arg_extreme(op_name: str, function: str) -> ArgExtreme:
    def lower(site: Site, x: ir.Value, axis: tuple[int], output_type: dtypes.DType) -> ir.Value:
        return ir.cast(ir.arg_reduce(function, x, normalize_axis(axis[0], x.rank)), site.dtype)

    definition = OpType(op_name, _arg_type, lower, alike=FIRST, kinds=NUMBERS, static=[1], differentiable=False)

    def public(
        input: TensorLike,
        axis: TensorLike = None,
        name: str | None = None,
        dimension: TensorLike = None,
        output_type: Any = dtypes.int64,
    ) -> Tensor:
        axis = either("axis", axis, "dimension", dimension)
        return definition(input, 0 if axis is None else axis, output_type=dtypes.as_dtype(output_type), name=name)

    return named(
        public, f"arg{function}", f"The position of the first {function}imum along `axis`, by default along axis 0."
    )


def _arg_type(input: TensorType, axis: TensorType, *, output_type: dtypes.DType) -> TensorType:
    if input.shape is None or not axis.known_elements:
        return TensorType(output_type, unknown_shape(None if input.rank is None else input.rank - 1))
    along = normalize_axis(axis.known_elements[0], len(input.shape))
    if input.shape[along] == 0:
        raise ShapeError(f"needs axis {along} not to be empty")
    return TensorType(output_type, replaced(input.shape, along))


argmax = _arg_extreme("ArgMax", "max")
argmin = _arg_extreme("ArgMin", "min")


def arg_max(
    input: TensorLike, dimension: TensorLike, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """`argmax` under its old name."""
    return argmax(input, dimension, name, output_type=output_type)


def arg_min(
    input: TensorLike, dimension: TensorLike, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """`argmin` under its old name."""
    return argmin(input, dimension, name, output_type=output_type)
