"""`tf.contrib.staging`: handing tensors from one run to the next."""

from .._src.base.namespaces import publish as _publish
from .._src.data.queues.queues import StagingArea as StagingArea

_publish(__name__)
