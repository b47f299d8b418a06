"""`tf.graph_util`: freezing a graph, and cutting one down."""

from ._src.base.namespaces import publish as _publish
from ._src.formats.graphs.freezing import (
    convert_variables_to_constants as convert_variables_to_constants,
    extract_sub_graph as extract_sub_graph,
    remove_training_nodes as remove_training_nodes,
)
from ._src.formats.graphs.importing import import_graph_def as import_graph_def

_publish(__name__)
