"""`tf.print`."""

import builtins
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import nest
from ...graph import Operation, Tensor, name_scope
from ...graph.composites import Sparse
from .callbacks import py_func


class _Verbatim(str):
    """Text that has no quotes when the structure around it is printed."""

    __repr__ = str.__str__


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An op that prints `inputs`: tensors, Python values, and structures of both. Run it, or wait for it.

    Each axis shows its first and last `summarize` elements, or all for -1. `output_stream` is standard error by
    default; or another open file, a logging function, or "file://" and the path of a file to append to.
    """
    write = _writer(output_stream)
    leaves = nest.flatten(inputs, expand_composites=True)
    tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]

    def show(*arrays: Any) -> None:
        values = dict(zip(tensors, arrays))

        def shown(leaf: Any) -> Any:
            if isinstance(leaf, Sparse):
                parts = {"indices": leaf.indices, "values": leaf.values, "shape": leaf.dense_shape}
                return _Verbatim(f"{type(leaf).__name__}({', '.join(f'{k}={shown(x)}' for k, x in parts.items())})")
            return _Verbatim(_text(values[leaf], summarize)) if isinstance(leaf, Tensor) else leaf

        write(sep.join(str(nest.map_structure(shown, each)) for each in inputs), end)

    with name_scope(name, "PrintV2", tensors) as scope:
        return py_func(show, tensors, [], name=scope)


def _writer(stream: Any) -> Callable[[str, str], Any]:
    def append(text: str, end: str) -> None:
        with open(stream.removeprefix("file://"), "a", encoding="utf-8") as file:
            file.write(text + end)

    if isinstance(stream, str) and stream.startswith("file://"):
        return append
    if stream is None or hasattr(stream, "write"):
        return lambda text, end: builtins.print(text, end=end, file=stream or sys.stderr, flush=True)
    if callable(stream):
        return lambda text, end: stream("%s", text)
    raise ValueError(f"output_stream must be an open file, a logging function or 'file://<path>', but got {stream!r}")


def _text(value: Any, summarize: int) -> str:
    def word(element: Any) -> str:
        if isinstance(element, bytes):
            return f'"{element.decode(errors="backslashreplace")}"'
        return str(int(element)) if isinstance(element, np.bool_) else str(element).removesuffix(".0")

    if isinstance(value, bytes):
        return word(value)[1:-1]
    threshold = sys.maxsize if summarize < 0 else 0
    options: Any = {"max_line_width": sys.maxsize, "formatter": {"all": word}, "edgeitems": max(summarize, 0)}
    return np.array2string(np.asarray(value), threshold=threshold, **options)
