"""Graphs, operations and tensors, and the vocabulary for defining a type of op."""

from .collections import GraphKeys
from .conversion import TensorLike, constant, convert_to_tensor, name_scope, static_value
from .graph import Graph, get_default_graph, reset_default_graph
from .nodes import OP_TYPES, Operation, Tensor
from .op_type import Linearity, OpType, Role, Site
from .sizes import ShapeError, Size, StaticShape, Unknown
from .tensor_shape import Dimension, TensorShape
from .tensor_type import TensorType

__all__ = [
    "OP_TYPES",
    "Dimension",
    "Graph",
    "GraphKeys",
    "Linearity",
    "OpType",
    "Operation",
    "Role",
    "ShapeError",
    "Site",
    "Size",
    "StaticShape",
    "Tensor",
    "TensorLike",
    "TensorShape",
    "TensorType",
    "Unknown",
    "constant",
    "convert_to_tensor",
    "get_default_graph",
    "name_scope",
    "reset_default_graph",
    "static_value",
]
