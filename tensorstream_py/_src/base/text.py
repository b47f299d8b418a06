"""Conversions between bytes and text."""

import numbers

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
