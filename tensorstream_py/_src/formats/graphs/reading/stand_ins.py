"""The op that takes the place of a node that cannot be imported. It raises only when a run needs it."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from .... import ir
from ....base import dtypes, errors
from ....graph import Operation, OpType, Site, Tensor, TensorType, reports
from .. import attributes
from ..signatures import SIGNATURES, spread

_LISTS_OF_OUTPUTS = ("Tout", "output_types", "component_types", "dtypes", "Tdense")


def stand_in(node: Any, inputs: Sequence[Tensor], outputs: Sequence[dtypes.DType], reason: str) -> Operation:
    """An op that has the node's type, as far as its user can see."""
    definition = copy.copy(UNSUPPORTED)
    definition.name, definition.operation = node.op, f"imported {node.op}"
    return definition.build(*inputs, node=copy.deepcopy(node), outputs=tuple(outputs), reason=reason)


def _fail(site: Site, *inputs: ir.Value, reason: str, **attrs: Any) -> NoReturn:
    raise errors.UnimplementedError(None, site.op, reports.describe_op(site.op, reason))


UNSUPPORTED = OpType("Unsupported", lambda *inputs, outputs, **attrs: [TensorType(d, None) for d in outputs], _fail)


def likely_dtypes(node: Any, uses: Iterable[tuple[int, Any, int]]) -> list[dtypes.DType]:
    """A dtype for each output, so that it can be fed. `uses` has (output, consumer, its input's position).

    A GraphDef does not say, and we lack this op's signature. The attributes of the node and its consumers mostly tell.
    """
    listed = next((node.attr[key].list.type for key in _LISTS_OF_OUTPUTS if key in node.attr), None)
    if listed:
        return [_supported(number) for number in listed]
    taken: dict[int, int] = {}
    for output, consumer, position in uses:
        taken[output] = taken.get(output) or _dtype_taken(consumer, position)
    own = _first_dtype(node, "out_type", "output_type", "dtype", "T")
    count = max(1, len(node.attr["_output_shapes"].list.shape) if "_output_shapes" in node.attr else 0)
    return [_supported(taken.get(output) or own) for output in range(max(count, max(taken, default=0) + 1))]


def _dtype_taken(consumer: Any, position: int) -> int:
    arguments = SIGNATURES[consumer.op].inputs if consumer.op in SIGNATURES else ("T",)
    keys = spread(arguments, sum(not text.startswith("^") for text in consumer.input))
    key = keys[position].rstrip("*") if position < len(keys) else ""
    return dtypes.as_dtype(key).as_datatype_enum if key in dtypes.NAMES else _first_dtype(consumer, key)


def _first_dtype(node: Any, *keys: str) -> int:
    return next((node.attr[key].type for key in keys if key in node.attr), 0)


def _supported(number: int) -> dtypes.DType:
    try:
        return attributes.to_dtype(number)
    except NotImplementedError:
        return dtypes.float32
