"""`tf.queue`: the later names of the queues."""

from ._src.base.namespaces import publish as _publish
from ._src.data.queues.queues import (
    FIFOQueue as FIFOQueue,
    PaddingFIFOQueue as PaddingFIFOQueue,
    QueueBase as QueueBase,
    RandomShuffleQueue as RandomShuffleQueue,
)

_publish(__name__)
