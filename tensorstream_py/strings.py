"""`tf.strings`: ops on strings."""

from ._src.base.namespaces import publish as _publish
from ._src.data.text.strings import (
    as_string as as_string,
    length as length,
    lower as lower,
    reduce_join as reduce_join,
    regex_full_match as regex_full_match,
    regex_replace as regex_replace,
    split as split,
    substr as substr,
    upper as upper,
)

_publish(__name__)
