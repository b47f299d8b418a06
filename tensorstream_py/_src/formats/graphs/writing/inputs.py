"""Rewrites for what a served model does to its requests: parsing `Example`s, and looking up words.

The op types come from a later layer, so only their attributes are known here.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....base import dtypes
from ....graph import Operation, Tensor, TensorShape, constant
from ....ops.arrays.shaping import reshape
from ....ops.math.elementwise import cast
from .raw import RAW


def _node(op: str, inputs: Sequence[Any], outputs: Sequence[dtypes.DType] = (), **attrs: Any) -> Operation:
    return RAW.build(*inputs, op=op, outputs=outputs, attrs=attrs, name=op)


def _parse(serialized: Tensor, *defaults: Tensor, fields: Sequence[Any], message: str, is_batch: bool) -> list[Tensor]:
    if message != "Example":
        raise ValueError("a SequenceExample cannot be exported")
    sparse, dense = ([each for each in fields if (each.shape is None) is kind] for kind in (True, False))
    fallbacks = [
        reshape(x, [] if each.is_repeated else each.shape) if each.may_be_missing else constant([], each.dtype)
        for each, x in zip(fields, defaults)
        if each.shape is not None
    ]
    count, kinds = len(sparse), [each.dtype for each in sparse]
    outputs = _node(
        "ParseExample",
        [reshape(serialized, [-1]), np.array([], object), *(each.key for each in sparse + dense), *fallbacks],
        [*[dtypes.int64] * count, *kinds, *[dtypes.int64] * count, *(each.dtype for each in dense)],
        Nsparse=count,
        Ndense=len(dense),
        sparse_types=kinds,
        Tdense=[each.dtype for each in dense],
        dense_shapes=[TensorShape([*[None] * each.is_repeated, *each.shape]) for each in dense],
    ).outputs
    results = {each: [x if is_batch else x[0]] for each, x in zip(dense, outputs[3 * count :])}
    for number, each in enumerate(sparse):
        indices, values, shape = outputs[number : 3 * count : count]
        results[each] = [indices, values, shape] if is_batch else [indices[:, 1:], values, shape[1:]]
    return [x for each in fields for x in results[each]]


def _handle(table: Any) -> Tensor:
    """Each use has a node of its own. Their shared name makes them one table."""
    if table._buckets:
        raise ValueError("a table with buckets cannot be exported")
    kinds = {"key_dtype": table.key_dtype, "value_dtype": table.value_dtype}
    return _node("HashTable", [], [dtypes.string], shared_name=table.name, **kinds).outputs[0]


def _initialize(*contents: Tensor, table: Any) -> Operation:
    if len(contents) == 2:
        vectors = [reshape(x, [-1]) for x in contents]
        return _node("InitializeTable", [_handle(table), *vectors], Tkey=table.key_dtype, Tval=table.value_dtype)
    source = table._source
    (key_index, _), (value_index, _) = source._columns
    settings = {"key_index": key_index, "value_index": value_index, "delimiter": source._delimiter.decode()}
    return _node("InitializeTableFromTextFile", [_handle(table), *contents], vocab_size=source._size or -1, **settings)


def _find(keys: Tensor, default: Tensor, *, table: Any) -> list[Tensor]:
    inputs = [_handle(table), cast(keys, table.key_dtype), default]
    return _node("LookupTableFind", inputs, [default.dtype], Tin=table.key_dtype, Tout=default.dtype).outputs


REWRITES: dict[str, Callable[..., Any]] = {
    "ParseExample": _parse,
    "InitializeTable": _initialize,
    "LookupTableFind": _find,
    "LookupTableSize": lambda *, table: _node("LookupTableSize", [_handle(table)], [dtypes.int64]).outputs,
}
