"""Signatures, which tell a server the tensors to feed and to fetch."""

from collections.abc import Mapping
from typing import Any

from ...base import dtypes
from ...graph import Graph, Tensor, get_default_graph
from ...ops.sparse.tensor import SparseTensor
from .. import protos
from ..graphs import attributes
from . import names

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def build_tensor_info(tensor: Tensor | SparseTensor) -> Any:
    """The name, dtype and shape of a tensor, as a message."""
    info = protos.TensorInfo(dtype=tensor.dtype.as_datatype_enum, tensor_shape=attributes.encode(tensor.shape).shape)
    if isinstance(tensor, SparseTensor):
        for part in _SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def get_tensor_from_tensor_info(tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None) -> Any:
    """The inverse of `build_tensor_info`, in a graph into which the model was loaded."""

    def named(name: str) -> Tensor:
        return (graph or get_default_graph()).get_tensor_by_name(f"{import_scope}/{name}" if import_scope else name)

    if tensor_info.HasField("coo_sparse"):
        return SparseTensor(*(named(getattr(tensor_info.coo_sparse, f"{part}_tensor_name")) for part in _SPARSE_PARTS))
    return named(tensor_info.name)


def build_signature_def(
    inputs: Mapping[str, Any] | None = None, outputs: Mapping[str, Any] | None = None, method_name: str | None = None
) -> Any:
    """A signature from the results of `build_tensor_info`, under the keys that a client will use."""
    return protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    infos = [{key: build_tensor_info(x) for key, x in side.items() if x is not None} for side in (inputs, outputs)]
    if not all(infos):
        raise ValueError("A signature needs at least one input and one output")
    return build_signature_def(infos[0], infos[1], method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    """A signature from any tensors to any others."""
    return _signature(inputs, outputs, names.PREDICT_METHOD_NAME)


def regression_signature_def(examples: Tensor, predictions: Tensor) -> Any:
    """A signature from serialized `Example`s to floats."""
    inputs, outputs = {names.REGRESS_INPUTS: examples}, {names.REGRESS_OUTPUTS: predictions}
    return _checked(_signature(inputs, outputs, names.REGRESS_METHOD_NAME))


def classification_signature_def(examples: Tensor, classes: Tensor | None, scores: Tensor | None) -> Any:
    """A signature from serialized `Example`s to the names of classes, their scores, or both."""
    outputs = {names.CLASSIFY_OUTPUT_CLASSES: classes, names.CLASSIFY_OUTPUT_SCORES: scores}
    return _checked(_signature({names.CLASSIFY_INPUTS: examples}, outputs, names.CLASSIFY_METHOD_NAME))


_OUTPUTS = {
    names.REGRESS_METHOD_NAME: {names.REGRESS_OUTPUTS: dtypes.float32},
    names.CLASSIFY_METHOD_NAME: {
        names.CLASSIFY_OUTPUT_CLASSES: dtypes.string,
        names.CLASSIFY_OUTPUT_SCORES: dtypes.float32,
    },
}


def is_valid_signature(signature_def: Any) -> bool:
    """Whether TensorFlow Serving can serve it."""
    if signature_def is None or not signature_def.inputs or not signature_def.outputs:
        return False
    if signature_def.method_name not in _OUTPUTS:
        return signature_def.method_name == names.PREDICT_METHOD_NAME
    inputs, outputs = (
        {key: dtypes.as_dtype(info.dtype) for key, info in side.items()}
        for side in (signature_def.inputs, signature_def.outputs)
    )
    return inputs == {"inputs": dtypes.string} and outputs.items() <= _OUTPUTS[signature_def.method_name].items()


def _checked(signature_def: Any) -> Any:
    if not is_valid_signature(signature_def):
        raise ValueError("This kind of signature needs examples and classes of dtype string, and numbers of float32")
    return signature_def
