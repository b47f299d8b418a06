"""`tf.summary`: scalars, histograms, images, text and the graph, for TensorBoard."""

from .files import protos as _protos
from .files.summaries.events import FileWriter
from .files.summaries.ops import histogram, image, merge, merge_all, scalar, text

__all__ = ["FileWriter", "histogram", "image", "merge", "merge_all", "scalar", "text"]

__getattr__ = _protos.offering(__name__, "Event", "SessionLog", "Summary")
