"""`tf.summary`: scalars, histograms, images, text and the graph, for TensorBoard."""

from ._src.base.namespaces import publish as _publish
from ._src.formats import protos as _protos
from ._src.formats.summaries.events import FileWriter as FileWriter
from ._src.formats.summaries.ops import (
    audio as audio,
    histogram as histogram,
    image as image,
    merge as merge,
    merge_all as merge_all,
    scalar as scalar,
    text as text,
)

__getattr__ = _protos.offering(__name__, "Event", "SessionLog", "Summary")
_publish(__name__)
