"""`tf.strings`: ops on strings."""

from ._src.base.namespaces import publish as _publish
from ._src.data.text import strings as _strings
from ._src.data.text.strings import (
    as_string as as_string,
    format as format,
    length as length,
    lower as lower,
    reduce_join as reduce_join,
    regex_full_match as regex_full_match,
    regex_replace as regex_replace,
    split as split,
    substr as substr,
    upper as upper,
)

join = _strings.string_join
strip = _strings.string_strip
to_hash_bucket_fast = _strings.string_to_hash_bucket_fast
to_number = _strings.string_to_number

_publish(__name__)
