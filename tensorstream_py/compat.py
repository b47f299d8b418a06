"""`tf.compat`, whose `v1` is the library itself."""

import sys as _sys

import tensorstream_py as _root

from ._src.base.namespaces import publish as _publish
from ._src.base.text import (
    as_bytes as as_bytes,
    as_str as as_str,
    as_str_any as as_str_any,
    as_text as as_text,
    bytes_or_text_types as bytes_or_text_types,
    integral_types as integral_types,
    real_types as real_types,
)

v1 = _sys.modules[f"{__name__}.v1"] = _root  # so that it can be imported

_publish(__name__)
