"""The `TensorArray`s and tensor lists that TensorFlow's `map_fn`, `scan` and `dynamic_rnn` keep their rows in.

A list becomes the stack of its rows. Until one is written, the sizes that are unknown count as zero.
A TensorArray's `flow` is that stack, and its handle is of no use.
"""

from collections.abc import Callable
from typing import Any

from ....base import dtypes
from ....graph import Tensor, TensorShape, constant
from ....graph.sizes import known
from ....ops.arrays import creation, gathering, joining, nd_indexing, shaping
from ....ops.core import basics
from ....ops.math import elementwise, logic, reductions


def of_any_shape(x: Tensor) -> Tensor:
    return basics.placeholder_with_default(x, None)


def _unwritten(length: Tensor, dtype: Any, row_shape: Any = None) -> Tensor:
    """With the rank that it will have, if that is known: the gradient of a loop needs one rank throughout."""
    sizes = [0] if row_shape is None else [max(size or 0, 0) for size in row_shape]
    return of_any_shape(creation.zeros([length, *sizes], dtype))


def _tensor_array(size: Tensor, *, dtype: Any, element_shape: TensorShape | None = None) -> list[Tensor]:
    sizes = None if element_shape is None or element_shape.ndims is None else element_shape.as_list()
    return [size, _unwritten(size, dtype, sizes)]


def _reserved_list(row_shape: Tensor, length: Tensor, *, element_dtype: Any) -> Tensor:
    sizes = row_shape.type.partial_elements if row_shape.type.rank == 1 else None
    return _unwritten(length, element_dtype, sizes and [size if known(size) else 0 for size in sizes])


def _with_rows(stack: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    sizes = joining.concat([shaping.shape(stack)[:1], shaping.shape(rows)[1:]], 0)
    missing = reductions.reduce_prod(sizes) * elementwise.cast(logic.equal(shaping.size(stack), 0), dtypes.int32)
    full = shaping.reshape(
        joining.concat([shaping.reshape(stack, [-1]), creation.zeros([missing], stack.dtype)], 0), sizes
    )
    return of_any_shape(nd_indexing.tensor_scatter_nd_update(full, indices[:, None], rows))


def _with_row(stack: Tensor, index: Tensor, row: Tensor) -> Tensor:
    return _with_rows(stack, shaping.reshape(index, [1]), shaping.expand_dims(row, 0))


CONVERTERS: dict[str, Callable[..., Any]] = {
    "TensorArrayV3": _tensor_array,
    "TensorArrayScatterV3": lambda handle, indices, rows, flow: _with_rows(flow, indices, rows),
    "TensorArrayWriteV3": lambda handle, index, row, flow: _with_row(flow, index, row),
    **dict.fromkeys(
        ["TensorArrayReadV3", "TensorArrayGatherV3"], lambda handle, rows, flow: gathering.gather(flow, rows)
    ),
    "TensorArraySizeV3": lambda handle, flow: shaping.shape(flow)[0],
    "TensorListReserve": _reserved_list,
    "TensorListFromTensor": lambda stack, row_shape: stack,
    "TensorListSetItem": _with_row,
    **dict.fromkeys(
        ["TensorListGetItem", "TensorListGather"], lambda stack, rows, row_shape: gathering.gather(stack, rows)
    ),
    "TensorListStack": lambda stack, row_shape, *, num_elements=-1: stack,
    "TensorListLength": lambda stack: shaping.shape(stack)[0],
    # TensorFlow's gradient of a loop makes it record its steps in these. Reading them back is unsupported, so
    # that gradient cannot run, but the loop itself can.
    "StackV2": lambda limit, *, stack_name="": _unwritten(limit * 0, dtypes.float32),
    "StackPushV2": lambda stack, x, *, swap_memory=False: x,
    "EmptyTensorList": lambda row_shape, limit: _unwritten(limit * 0, dtypes.float32),
    # A branch gives the first of these in the place of a value that only the other branch has.
    "OptionalNone": lambda: of_any_shape(constant(False)),
    **dict.fromkeys(["OptionalFromValue", "OptionalGetValue"], lambda x: x),
    "FakeParam": lambda *, dtype, shape=None: of_any_shape(creation.zeros([], dtype)),
}
