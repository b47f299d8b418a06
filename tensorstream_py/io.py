"""`tf.io`: the later names of `tf.gfile` and `tf.train.write_graph`."""

from . import gfile as gfile
from ._src.base.namespaces import publish as _publish
from ._src.formats.graphs.storing import write_graph as write_graph

_publish(__name__)
