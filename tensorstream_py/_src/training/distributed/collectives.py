"""The ops that exchange tensors between ranks. Each runs on the host, between two stages of a plan.

Their derivatives are those of the sum of all ranks' `ys`, and are collectives again, so they nest.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...graph import Operation, OpType, Tensor, TensorLike, TensorType, Unknown, convert_to_tensor, name_scope
from ...ops.arrays.creation import zeros_like
from ...ops.arrays.gathering import IndexedSlices
from ...ops.arrays.shaping import reshape, shape
from ...ops.core.basics import group, identity
from ...ops.math.elementwise import truediv
from ...ops.math.logic import select
from ...ops.math.reductions import reduce_sum
from ...ops.state.variable_lists import global_variables
from ...ops.state.variables import Variable
from .job import current
from .options import Compression, check_compression, reduce_op
from .world import ReduceOp


def allreduce(
    tensor: TensorLike,
    average: bool | None = None,
    device_dense: str = "",
    device_sparse: str = "",
    compression: Any = Compression.none,
    op: ReduceOp | None = None,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    name: str | None = None,
) -> Any:
    """The average of `tensor` over all ranks, or what `op` asks for."""
    options = (average, device_dense, device_sparse, compression, op, prescale_factor, postscale_factor, name)
    return grouped_allreduce([tensor], *options)[0]


def grouped_allreduce(
    tensors: Iterable[TensorLike],
    average: bool | None = None,
    device_dense: str = "",
    device_sparse: str = "",
    compression: Any = Compression.none,
    op: ReduceOp | None = None,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    name: str | None = None,
) -> list[Any]:
    """`allreduce` of each tensor, with all the floats in one message."""
    check_compression(compression)
    op, tensors = reduce_op(op, average), list(tensors)
    with name_scope(name, "HorovodAllreduce", tensors):
        tensors = [
            scaled(x if isinstance(x, IndexedSlices) else convert_to_tensor(x), prescale_factor) for x in tensors
        ]
        return [scaled(x, postscale_factor) for x in reduce_all(tensors, op, _numbered(tensors))]


def _numbered(tensors: Sequence[Any]) -> list[str]:
    """Labels for tensors that are matched by their places, since their names may differ between ranks."""
    return [f"tensor {place}" for place in range(len(tensors))]


def reduce_all(tensors: Sequence[Any], op: ReduceOp, labels: Sequence[str]) -> list[Any]:
    """Tensors and `IndexedSlices` combined over all ranks, in one message for each dtype that cannot join another."""
    batches: dict[Any, list[int]] = {}
    for place, x in enumerate(tensors):
        kind = IndexedSlices if isinstance(x, IndexedSlices) else float if x.dtype.is_floating else x.dtype
        batches.setdefault(kind, []).append(place)
    results: dict[int, Any] = {}
    for kind, places in batches.items():
        reduce = _reduce_sparse if kind is IndexedSlices else _reduce_dense
        results.update(zip(places, reduce([tensors[i] for i in places], op, [labels[i] for i in places])))
    return [results[place] for place in range(len(tensors))]


def _reduce_dense(tensors: Sequence[Tensor], op: ReduceOp, labels: Sequence[str]) -> list[Tensor]:
    dtype = tensors[0].dtype
    if not (dtype.is_floating or dtype.is_integer):
        raise TypeError(f"allreduce needs numbers, but {tensors[0].name!r} is {dtype.name}")
    if op is ReduceOp.Average and dtype.is_integer:
        return [truediv(total, current().size) for total in _reduce_dense(tensors, ReduceOp.Sum, labels)]
    return _exchange(ALLREDUCE, tensors, labels, rule=_allreduce_rule, op=op)


def _reduce_sparse(slices: Sequence[IndexedSlices], op: ReduceOp, labels: Sequence[str]) -> list[IndexedSlices]:
    """Everyone's rows side by side, which is their sum."""
    if op not in (ReduceOp.Average, ReduceOp.Sum):
        raise NotImplementedError(f"IndexedSlices can be summed or averaged, but not combined by {op.name}")
    parts = [x.values for x in slices] + [x.indices for x in slices]
    gathered = _exchange(ALLGATHER, parts, [*labels, *labels], rule=_allgather_rule)
    scale = 1 / current().size if op is ReduceOp.Average else 1
    return [
        scaled(IndexedSlices(values, indices, x.dense_shape), scale)
        for x, values, indices in zip(slices, gathered, gathered[len(slices) :])
    ]


def scaled(x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    return IndexedSlices(x.values * factor, x.indices, x.dense_shape) if isinstance(x, IndexedSlices) else x * factor


def allgather(tensor: TensorLike, name: str | None = None) -> Tensor:
    """All ranks' `tensor` joined along the first axis, whose size may differ between them. A scalar is one row."""
    with name_scope(name, "HorovodAllgather", [tensor]):
        x = convert_to_tensor(tensor)
        rows = reshape(x, [1]) if x.type.rank == 0 else x
        return _exchange(ALLGATHER, [rows], _numbered([x]), rule=_allgather_rule)[0]


def broadcast(tensor: TensorLike, root_rank: int, name: str | None = None) -> Tensor:
    """The `tensor` of rank `root_rank`."""
    with name_scope(name, "HorovodBroadcast", [tensor]):
        x = convert_to_tensor(tensor)
        return _broadcast_all([x], _numbered([x]), root_rank)[0]


def broadcast_variables(variables: Iterable[Variable], root_rank: int) -> Operation:
    """An op that gives `variables` the values that they have on rank `root_rank`."""
    variables = sorted(variables, key=lambda variable: variable.name)  # ranks may have made them in any order
    with name_scope(None, "BroadcastVariables", variables) as scope:
        values = _broadcast_all(variables, [variable.name for variable in variables], root_rank)
        return group([variable.assign(value) for variable, value in zip(variables, values)], name=scope)


def broadcast_global_variables(root_rank: int) -> Operation:
    """`broadcast_variables` for all that exist so far, with the optimizers' slots. Run it after the initializer."""
    return broadcast_variables(global_variables(), root_rank)


def _broadcast_all(tensors: Sequence[Tensor], labels: Sequence[str], root: int) -> list[Tensor]:
    root = current().checked_root(root)
    return _exchange(BROADCAST, tensors, labels, rule=_broadcast_rule, root=root)


def _exchange(definition: OpType, tensors: Sequence[Tensor], labels: Sequence[str], **attrs: Any) -> list[Tensor]:
    if current().size == 1:  # nothing to exchange, so nothing should end a stage
        return [identity(x) for x in tensors]
    with name_scope(None, definition.name, tensors) as scope:
        return definition.build(*tensors, name=scope, key=scope[:-1], labels=tuple(labels), **attrs).outputs


def _same_types(*inputs: TensorType, **attrs: Any) -> list[TensorType]:
    return [TensorType(x.dtype, x.shape) for x in inputs]


def _gathered_types(*inputs: TensorType, **attrs: Any) -> list[TensorType]:
    return [TensorType(x.dtype, None if x.shape is None else (Unknown(), *x.shape[1:])) for x in inputs]


def _run_allreduce(*arrays: np.ndarray, key: str, labels: tuple[str, ...], op: ReduceOp, rule: Any) -> list[np.ndarray]:
    return current().allreduce(key, arrays, op, labels)


def _run_allgather(*arrays: np.ndarray, key: str, labels: tuple[str, ...], rule: Any) -> list[np.ndarray]:
    return current().allgather(key, arrays, labels)


def _run_broadcast(*arrays: np.ndarray, key: str, labels: tuple[str, ...], root: int, rule: Any) -> list[np.ndarray]:
    return current().broadcast(key, arrays, root, labels)


# Each op carries its own `rule`, since the table of built-in rules cannot see this layer.
ALLREDUCE = OpType("HorovodAllreduce", _same_types, host=_run_allreduce, collective=True, differentiable=False)
ALLGATHER = OpType("HorovodAllgather", _gathered_types, host=_run_allgather, collective=True, differentiable=False)
BROADCAST = OpType("HorovodBroadcast", _same_types, host=_run_broadcast, collective=True, differentiable=False)


def _reduced_heads(node: Tensor, grad: Any, op: ReduceOp) -> list[Any]:
    heads = grad if isinstance(grad, list) else [grad]
    floats = [place for place, x in enumerate(node.inputs) if x.dtype.is_floating]
    labels = [node.op.attrs["labels"][place] for place in floats]
    reduced = dict(zip(floats, reduce_all([heads[place] for place in floats], op, labels)))
    return [reduced.get(place) for place in range(len(heads))]


def _allreduce_rule(node: Tensor, grad: Any) -> list[Any]:
    op = node.op.attrs["op"]
    if op not in (ReduceOp.Average, ReduceOp.Sum):
        raise LookupError(f"No gradient is defined for {node.op.name!r}, an allreduce by {op.name}")
    return _reduced_heads(node, grad, op)


def _allgather_rule(node: Tensor, grad: Any) -> list[Any]:
    def own_rows(total: Tensor, x: Tensor) -> Tensor:
        count = shape(x)[0]
        start = reduce_sum(allgather(count)[: current().rank])
        return total[start : start + count]

    totals = _reduced_heads(node, grad, ReduceOp.Sum)
    return [None if total is None else own_rows(total, x) for total, x in zip(totals, node.inputs)]


def _broadcast_rule(node: Tensor, grad: Any) -> list[Any]:
    # A selection, not a branch of Python: every rank must build the same graph to run the same collectives.
    is_root = current().rank == node.op.attrs["root"]
    totals = _reduced_heads(node, grad, ReduceOp.Sum)
    return [None if total is None else select(is_root, total, zeros_like(total)) for total in totals]
