"""Finding and parsing the gem's files. A folder has `model.yaml`, a `.ckpt` file, and its step in `model.meta`."""

import json
import os
from dataclasses import dataclass
from typing import Any

from ...base import dtypes, extras
from .. import disk

_EXPANSION_LIMIT = 100  # items for each byte; through aliases a small file could stand for billions
_DTYPES = {"float": "float32", "int": "int32", "boolean": "bool"}


def _starts_with(path: str, *starts: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with disk.reporting("read", path), open(path, "rb") as file:
        return file.read(16).removeprefix(b"\xef\xbb\xbf").startswith(starts)


def is_yaml(path: str) -> bool:
    return path.endswith((".yaml", ".yml")) or _starts_with(path, b"---")


def model_named_by(path: str) -> str | None:
    """The model that `path` stands for, if it is one of the gem's."""
    if _starts_with(path, b'{"gs"'):
        return os.path.join(os.path.dirname(path), "model.yaml")
    return path if is_yaml(path) else None


def checkpoint_in(folder: str) -> str | None:
    """The latest one, if the gem saved to this folder."""
    if not _starts_with(path := os.path.join(folder, "model.meta"), b'{"gs"'):
        return None
    try:
        step = json.loads(disk.read(path))["gs"]
    except (ValueError, KeyError):
        raise disk.damaged(path, "it does not say which step was saved") from None
    return os.path.join(folder, "model-.ckpt" if step is None else f"model-{step}-.ckpt")


def parsed(path: str) -> Any:
    """Plain data alone: a tag that asks for an object is an error."""
    yaml, content = extras.require("yaml", "files", "Reading TensorStream's files"), disk.read(path)
    try:
        data = yaml.safe_load(content)
        if _count(data, {}) > _EXPANSION_LIMIT * (len(content) + 1):
            raise ValueError("its aliases stand for too much")
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise disk.damaged(path, f"it is damaged, or is not plain YAML: {error}") from None
    return data


def _count(data: Any, counted: dict[int, int]) -> int:
    if not isinstance(data, (list, dict)):
        return 1
    if id(data) not in counted:
        counted[id(data)] = 1 + sum(
            _count(item, counted) for item in (data.values() if isinstance(data, dict) else data)
        )
    return counted[id(data)]


@dataclass
class Record:
    """One op of a model."""

    op: str
    name: str
    data_type: str | None
    inputs: list[str]
    attrs: dict[str, Any]

    @property
    def dtype(self) -> dtypes.DType:
        return as_dtype(self.data_type or "float32")


def as_dtype(name: str) -> dtypes.DType:
    return dtypes.as_dtype(_DTYPES.get(name, name))


def records(path: str) -> list[Record]:
    try:
        found = [Record(**_without_colons(each, depth=2)) for each in parsed(path)]
        for record in found:
            if not all(
                isinstance(text, str) for text in [record.op, record.name, *record.inputs, *record.attrs.keys()]
            ):
                raise TypeError
    except (TypeError, AttributeError):
        raise disk.damaged(path, "it is not a list of TensorStream's ops") from None
    return found


def _without_colons(data: Any, depth: int) -> Any:
    """Ruby writes a symbol with a colon before it."""
    if isinstance(data, dict) and depth:
        plain = {key.removeprefix(":"): item for key, item in data.items()}
        return {key: item if key == "value" else _without_colons(item, depth - 1) for key, item in plain.items()}
    return data.removeprefix(":") if isinstance(data, str) else data
