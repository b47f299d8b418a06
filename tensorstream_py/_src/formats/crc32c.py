"""The checksum of TensorFlow's files."""

import functools
from collections.abc import Callable

from ..base import extras


def masked_crc32c(content: bytes) -> int:
    checksum = _implementation()(content)
    return ((checksum >> 15 | checksum << 17) + 0xA282EAD8) & 0xFFFFFFFF


@functools.cache
def _implementation() -> Callable[[bytes], int]:
    try:
        from google_crc32c import value
    except ImportError:  # TensorBoard's is pure Python, and slow
        stub = "tensorboard.compat.tensorflow_stub.pywrap_tensorflow"
        return extras.require(stub, "files", "Reading TensorFlow's files").crc32c
    return value
