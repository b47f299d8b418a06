"""TensorFlow's protocol buffers. The `tensorboard` package has most; the few of checkpoints are declared here."""

import functools
from collections.abc import Callable
from typing import Any

from ..base import extras
from . import disk, examples

_PURPOSE = "Reading and writing models"

_MODULES = {
    "AttrValue": "attr_value",
    "AssetFileDef": "meta_graph",
    "CollectionDef": "meta_graph",
    "Event": "event",
    "FunctionDef": "function",
    "GraphDef": "graph",
    "HistogramProto": "histogram",
    "MetaGraphDef": "meta_graph",
    "NodeDef": "node_def",
    "OpDef": "op_def",
    "SaverDef": "saver",
    "SessionLog": "event",
    "SignatureDef": "meta_graph",
    "Summary": "summary",
    "SummaryMetadata": "summary",
    "TensorInfo": "meta_graph",
    "TensorProto": "tensor",
    "VariableDef": "variable",
}

# Each field is "[repeated] type name", under its number.
_DECLARED = {
    "CheckpointState": {
        1: "string model_checkpoint_path",
        2: "repeated string all_model_checkpoint_paths",
        3: "repeated double all_model_checkpoint_timestamps",
        4: "double last_preserved_timestamp",
    },
    # The same as it is stored, since a path need not be UTF-8.
    "StoredCheckpointState": {
        1: "bytes model_checkpoint_path",
        2: "repeated bytes all_model_checkpoint_paths",
        3: "repeated double all_model_checkpoint_timestamps",
        4: "double last_preserved_timestamp",
    },
    "BundleVersion": {1: "int32 producer", 2: "int32 min_consumer"},
    "BundleHeader": {1: "int32 num_shards", 2: "int32 endianness", 3: "BundleVersion version"},
    "Dim": {1: "int64 size"},
    "Shape": {2: "repeated Dim dim"},
    "Extent": {1: "int64 start", 2: "repeated int64 length"},  # a slice of a whole axis has no length
    "Slice": {1: "repeated Extent extent"},
    "BundleEntry": {
        1: "int32 dtype",
        2: "Shape shape",
        3: "int32 shard_id",
        4: "int64 offset",
        5: "int64 size",
        6: "fixed32 crc32c",
        7: "repeated Slice slices",
    },
    # A single-file checkpoint
    "SavedTensor": {1: "string name", 2: "Shape shape", 3: "int32 dtype"},
    "SavedContents": {1: "repeated SavedTensor tensor"},
    "SavedPiece": {1: "string name", 2: "Slice slice", 3: "bytes tensor"},
    "SavedRecord": {1: "SavedContents contents", 2: "SavedPiece piece"},
}


def __getattr__(name: str) -> Any:
    """A message class, such as `protos.GraphDef`. Nothing is imported until one is wanted."""
    if name in _MODULES:
        module = extras.require(f"tensorboard.compat.proto.{_MODULES[name]}_pb2", "files", _PURPOSE)
        found = getattr(module, name)
    elif name in examples.NAMES:
        found = examples.message_class(name)
    elif name in _DECLARED:
        found = protobuf("message_factory").GetMessageClass(_declared_pool().FindMessageTypeByName(name))
    elif name == "SavedModel":
        found = _saved_model()
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, found)


def offering(module: str, *names: str) -> Callable[[str], Any]:
    """A `__getattr__` through which a public module offers some of these classes."""

    def attribute(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return __getattr__(name)

    vars(attribute)["names"] = names  # they stay out of `__all__`, since `import *` must need no extra
    return attribute


def protobuf(module: str) -> Any:
    return extras.require(f"google.protobuf.{module}", "files", _PURPOSE)


@functools.cache
def _declared_pool() -> Any:
    file = protobuf("descriptor_pb2").FileDescriptorProto(name="checkpoints.proto")
    for message_name, fields in _DECLARED.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            *repeated, kind, name = declaration.split()
            typing = {"type_name": f".{kind}"} if kind in _DECLARED else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(
                name=name, number=number, label=f"LABEL_{'REPEATED' if repeated else 'OPTIONAL'}", **typing
            )
    file.syntax = "proto3"
    pool = protobuf("descriptor_pool").DescriptorPool()
    pool.Add(file)
    return pool


def _saved_model() -> Any:
    """It holds one of TensorBoard's messages, so it is declared among those."""
    inner = __getattr__("MetaGraphDef").DESCRIPTOR
    file = protobuf("descriptor_pb2").FileDescriptorProto(
        name="tensorstream_py/saved_model.proto",
        package="tensorstream_py",
        dependency=[inner.file.name],
        syntax="proto3",
    )
    fields = file.message_type.add(name="SavedModel").field
    fields.add(name="saved_model_schema_version", number=1, label="LABEL_OPTIONAL", type="TYPE_INT64")
    fields.add(name="meta_graphs", number=2, label="LABEL_REPEATED", type_name=f".{inner.full_name}")
    declared = inner.file.pool.AddSerializedFile(file.SerializeToString())
    return protobuf("message_factory").GetMessageClass(declared.message_types_by_name["SavedModel"])


def parse(kind: Any, content: bytes, path: disk.PathLike) -> Any:
    """The message of class `kind` that `content`, from the file `path`, holds in binary."""
    try:
        return kind.FromString(content)
    except (protobuf("message").DecodeError, UnicodeDecodeError):
        raise disk.damaged(path, f"it is damaged, or holds no {kind.__name__}") from None


def parse_text(kind: Any, text: str, path: disk.PathLike) -> Any:
    text_format = protobuf("text_format")
    try:
        return text_format.Parse(text, kind())
    except (text_format.Error, ValueError, RecursionError) as error:
        raise disk.damaged(path, f"it is damaged, or holds no {kind.__name__}: {str(error)[:300]}") from None


def load(kind: Any, path: disk.PathLike) -> Any:
    """The message in a file, which may be binary or text."""
    content = disk.read(path)
    try:
        text = disk.decode_text(content)
    except UnicodeDecodeError:
        return parse(kind, content, path)
    is_text = "".join(text.split()).isprintable()  # the tags of a binary message are control characters
    return parse_text(kind, text, path) if is_text else parse(kind, content, path)


def serialize(message: Any, as_text: bool = False) -> bytes:
    return protobuf("text_format").MessageToString(message).encode() if as_text else message.SerializeToString()
