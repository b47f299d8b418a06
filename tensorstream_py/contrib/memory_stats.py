"""`tf.contrib.memory_stats`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.internals import MaxBytesInUse as MaxBytesInUse

_publish(__name__)
