"""`tf.contrib.framework.nest`: the same as `tf.nest`."""

from ..._src.base.namespaces import publish as _publish
from ..._src.base.nest import (
    assert_same_structure as assert_same_structure,
    flatten as flatten,
    is_nested as is_nested,
    is_sequence as is_sequence,
    map_structure as map_structure,
    pack_sequence_as as pack_sequence_as,
)

_publish(__name__)
