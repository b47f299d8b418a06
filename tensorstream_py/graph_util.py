"""`tf.graph_util`: freezing a graph, and cutting one down."""

from .files.graphs.freezing import convert_variables_to_constants, extract_sub_graph, remove_training_nodes
from .files.graphs.importing import import_graph_def

__all__ = ["convert_variables_to_constants", "extract_sub_graph", "import_graph_def", "remove_training_nodes"]
