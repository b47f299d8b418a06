"""The ops of TensorFlow's `Saver`, by which a bare `GraphDef` saves and restores its variables. All run on the host."""

import contextlib
import copy
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....base import dtypes, errors
from ....graph import Operation, OpType, ShapeError, Tensor, TensorType
from ... import disk
from ...checkpoints import bundle, prefixes
from .. import attributes

Arrays = list[np.ndarray]


def _text(array: np.ndarray) -> str:
    return os.fsdecode(array.item())


def _save(prefix: np.ndarray, names: np.ndarray, slices: np.ndarray, *values: np.ndarray, **attrs: Any) -> Arrays:
    if any(slices.flat):
        raise errors.UnimplementedError(None, None, "Saving a partitioned variable is unsupported")
    disk.replace(bundle.encode(disk.local(_text(prefix)), dict(zip(map(bytes.decode, names.flat), values)).items))
    return []


def _merge(parts: np.ndarray, prefix: np.ndarray, *, delete_old_dirs: bool = True, **attrs: Any) -> Arrays:
    """A sharded saver writes a checkpoint for each device, in a folder of their own, and then joins them."""
    sources = [os.fsdecode(part) for part in parts.flat]
    readers = map(prefixes.NewCheckpointReader, sources)
    values = {name: reader.get_array(name) for reader in readers for name in reader.entries}
    disk.replace(bundle.encode(target := disk.local(_text(prefix)), values.items))
    for source in set(sources) - {target}:
        prefixes.remove_checkpoint(source)
        if delete_old_dirs:
            with contextlib.suppress(OSError):  # it holds other files
                os.rmdir(os.path.dirname(source))
    return []


def _restore(
    prefix: np.ndarray, names: np.ndarray, slices: np.ndarray | None = None, *, outputs: Sequence[Any], **attrs: Any
) -> Arrays:
    reader, values = prefixes.NewCheckpointReader(_text(prefix)), []
    for number, (name, dtype) in enumerate(zip(map(bytes.decode, names.flat), outputs, strict=True)):
        if reader.entry(name).dtype is not dtype:
            raise ShapeError(f"needs {name!r} in {reader.path} to be {dtype.name}")
        values.append(reader.get_array(name)[_region(b"" if slices is None else slices.flat[number])])
    return values


def _region(description: bytes) -> Any:
    """The index of a slice such as "4 5 0,2:-": the whole shape, then a start and a length or a dash for each axis."""
    if not description:
        return ...
    extents = [extent.partition(b",") for extent in description.split()[-1].split(b":")]
    return tuple(slice(int(start), int(start) + int(length)) if length else slice(None) for start, _, length in extents)


def _strings(function: Callable[..., Any]) -> Callable[..., Arrays]:
    return lambda *arrays, **attrs: [np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)]


def _join(*pieces: np.ndarray, separator: str = "", **attrs: Any) -> Arrays:
    return _strings(lambda *each: separator.encode().join(each))(*pieces)


def _matches(texts: np.ndarray, *, pattern: str, **attrs: Any) -> Arrays:
    return _strings(lambda text: bool(re.fullmatch(pattern.encode(), text)))(texts)


# What each computes, and the dtypes of its outputs or the attribute that has them.
OPS: dict[str, tuple[Callable[..., Arrays], str | list[dtypes.DType]]] = {
    "SaveV2": (_save, []),
    "SaveSlices": (_save, []),
    "Save": (lambda prefix, names, *values, **attrs: _save(prefix, names, np.array([]), *values), []),
    "MergeV2Checkpoints": (_merge, []),
    "RestoreV2": (_restore, "dtypes"),
    "RestoreSlice": (_restore, "dt"),
    "Restore": (_restore, "dt"),
    # These make the names of the files.
    "ShardedFilename": (
        _strings(lambda *parts: b"%s-%05d-of-%05d" % parts),
        [dtypes.string],
    ),
    "ShardedFilespec": (_strings(lambda *parts: b"%s-?????-of-%05d" % parts), [dtypes.string]),
    "StringJoin": (_join, [dtypes.string]),
    "StaticRegexFullMatch": (_matches, [dtypes.bool]),
}


def build(node: Any, inputs: Sequence[Tensor]) -> Operation:
    """An op that has the node's type, and is exported as the node came."""
    outputs: Any = OPS[node.op][1]
    if isinstance(outputs, str):
        listed = attributes.decode(node.attr[outputs])
        outputs = listed if isinstance(listed, tuple) else [listed]
    definition = copy.copy(SAVER_NODE)
    definition.name = node.op
    return definition.build(*inputs, node=copy.deepcopy(node), outputs=tuple(outputs))


def _run(*arrays: np.ndarray, node: Any, outputs: Sequence[dtypes.DType]) -> Arrays:
    attrs = {key: attributes.decode(attr) for key, attr in node.attr.items()}
    return OPS[node.op][0](*arrays, outputs=outputs, **attrs)


def _types(*inputs: TensorType, node: Any, outputs: Sequence[dtypes.DType]) -> list[TensorType]:
    return [TensorType(dtype, None) for dtype in outputs]


SAVER_NODE = OpType("SaverNode", _types, host=_run, differentiable=False)
