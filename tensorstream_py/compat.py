"""`tf.compat`, whose `v1` is the library itself."""

import numbers
import sys

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "bytes_or_text_types", "integral_types", "real_types", "v1"]

v1 = sys.modules[f"{__name__}.v1"] = sys.modules[__name__.rpartition(".")[0]]  # so that it can be imported

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral,)
real_types = (numbers.Real,)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Text encoded as bytes. Bytes stay as they are."""
    if not isinstance(bytes_or_text, (bytes, bytearray, str)):
        raise TypeError(f"Expected bytes or a string, but got {bytes_or_text!r}")
    return bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Bytes decoded as text. Text stays as it is."""
    return bytes_or_text if isinstance(bytes_or_text, str) else as_bytes(bytes_or_text).decode(encoding)


as_str = as_text


def as_str_any(value: object, encoding: str = "utf-8") -> str:
    """`str(value)`, except that bytes are decoded."""
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)
