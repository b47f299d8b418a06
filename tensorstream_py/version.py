"""`tf.version`."""

from ._src.base.namespaces import publish as _publish
from ._src.base.preamble import VERSION as VERSION

_publish(__name__)
