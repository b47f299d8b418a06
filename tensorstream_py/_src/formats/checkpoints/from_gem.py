"""The checkpoints of the Ruby gem: each variable's shape and its deflated bytes. Only the model has their dtypes."""

import base64
import math
import os
import zlib

import numpy as np

from ...base import dtypes
from .. import disk
from ..gem import files
from .reader import CheckpointReader, Entry


class GemReader(CheckpointReader):
    def __init__(self, path: str) -> None:
        self.path, content = path, files.parsed(path)
        model = files.records(os.path.join(os.path.dirname(path), "model.yaml"))
        try:
            kinds = {each.attrs["var_name"]: each.dtype.name for each in model if each.op == "variable_v2"}
            self._stored = content["variables"]
            self.entries = {name: Entry.checked(kinds[name], saved["shape"]) for name, saved in self._stored.items()}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise disk.damaged(path, f"it is malformed, or not of the model.yaml beside it ({error!r})") from None

    def _read(self, name: str) -> np.ndarray:
        dtype, shape = self.entries[name]
        assert dtype
        stored = np.dtype(np.float32 if dtype is dtypes.float16 else dtype.numpy).newbyteorder("<")
        inflater = zlib.decompressobj()
        try:
            deflated = base64.b64decode(self._stored[name]["data"])
            content = inflater.decompress(deflated, math.prod(shape) * stored.itemsize + 1)
            if not inflater.eof:  # and so its checksum has not been seen
                raise ValueError("it has another size than its shape says")
            return np.frombuffer(content, stored).astype(dtype.numpy).reshape(shape)
        except (ValueError, TypeError, KeyError, zlib.error) as error:
            raise disk.damaged(self.path, f"{name!r} is damaged: {error}") from None
