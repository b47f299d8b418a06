"""A `GraphDef` as a file."""

import os
from typing import Any

from ...graph import Graph
from .. import disk, protos
from ..gem import files as gem_files, graphs as gem_graphs
from .importing import checked_nodes
from .wiring import forward_edges, inputs_of
from .writing.writer import graph_to_proto


def write_graph(graph_or_graph_def: Any, logdir: disk.PathLike, name: disk.PathLike, as_text: bool = True) -> str:
    """Write a graph to the file `name` in `logdir`, and return its path."""
    is_graph = isinstance(graph_or_graph_def, Graph)
    path = os.path.join(disk.local(logdir), os.fsdecode(name))
    disk.replace(
        {path: protos.serialize(graph_to_proto(graph_or_graph_def) if is_graph else graph_or_graph_def, as_text)}
    )
    return path


def read_graph(path: disk.PathLike) -> Any:
    """The `GraphDef` in a file, binary, text or the Ruby gem's YAML. This is an addition; its errors name the file."""
    is_of_gem = gem_files.is_yaml(disk.local(path))
    graph_def = gem_graphs.meta_graph(disk.local(path)).graph_def if is_of_gem else protos.load(protos.GraphDef, path)
    try:
        nodes = checked_nodes(graph_def)
        forward_edges(nodes, inputs_of(nodes))
    except ValueError as error:
        raise disk.damaged(path, error) from None
    if not nodes:
        raise disk.damaged(path, "it holds no nodes")
    return graph_def
