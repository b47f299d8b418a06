"""`tf.io`: the later names of `tf.gfile` and `tf.train.write_graph`."""

from . import gfile
from .files.graphs.storing import write_graph

__all__ = ["gfile", "write_graph"]
