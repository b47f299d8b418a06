"""The messages of `tf.train.Example`, which the `tensorboard` package lacks."""

import functools
from typing import Any

from ..base import extras

NAMES = (
    *("BytesList", "FloatList", "Int64List", "Feature", "Features"),
    *("FeatureList", "FeatureLists", "Example", "SequenceExample"),
)


def message_class(name: str) -> Any:
    return _protobuf("message_factory").GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{name}"))


def _protobuf(module: str) -> Any:
    return extras.require(f"google.protobuf.{module}", "files", "Reading and writing examples")


def _field(number: int, name: str, kind: str, label: str = "OPTIONAL", **more: Any) -> dict[str, Any]:
    typing = {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": f".tensorflow.{kind}"}
    return {"number": number, "name": name, "label": f"LABEL_{label}", **typing, **more}


def _map_by_name(message: str, field: str, values: str) -> dict[str, Any]:
    entry = f"{values}Entry"
    pair = [_field(1, "key", "string"), _field(2, "value", values)]
    return {
        "name": message,
        "field": [_field(1, field, f"{message}.{entry}", "REPEATED")],
        "nested_type": [{"name": entry, "field": pair, "options": {"map_entry": True}}],
    }


@functools.cache
def _pool() -> Any:
    kinds = ["bytes", "float", "int64"]
    choices = [_field(n, f"{kind}_list", f"{kind.title()}List", oneof_index=0) for n, kind in enumerate(kinds, 1)]
    sequence = [_field(1, "context", "Features"), _field(2, "feature_lists", "FeatureLists")]
    messages = [
        *({"name": f"{kind.title()}List", "field": [_field(1, "value", kind, "REPEATED")]} for kind in kinds),
        {"name": "Feature", "field": choices, "oneof_decl": [{"name": "kind"}]},
        {"name": "FeatureList", "field": [_field(1, "feature", "Feature", "REPEATED")]},
        _map_by_name("Features", "feature", "Feature"),
        _map_by_name("FeatureLists", "feature_list", "FeatureList"),
        {"name": "Example", "field": [_field(1, "features", "Features")]},
        {"name": "SequenceExample", "field": sequence},
    ]
    describe, pool = _protobuf("descriptor_pb2").FileDescriptorProto, _protobuf("descriptor_pool").DescriptorPool()
    pool.Add(describe(name="example.proto", package="tensorflow", syntax="proto3", message_type=messages))
    return pool
