"""TensorFlow's `Example` and `SequenceExample`, described here so that TensorFlow need not be imported."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def _add(message: Any, name: str, number: int, kind: Any, repeated: bool = False, **more: int) -> None:
    details = {"type": _Field.TYPE_MESSAGE, "type_name": kind} if isinstance(kind, str) else {"type": kind}
    label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
    message.field.add(name=name, number=number, label=label, **details, **more)


def _add_map(message: Any, name: str, value: str) -> None:
    entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
    entry.options.map_entry = True
    _add(entry, "key", 1, _Field.TYPE_STRING)
    _add(entry, "value", 2, value)
    _add(message, name, 1, entry.name, repeated=True)


def _describe() -> descriptor_pool.DescriptorPool:
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    new = file.message_type.add
    feature = new(name="Feature")
    feature.oneof_decl.add(name="kind")
    kinds = {"Bytes": _Field.TYPE_BYTES, "Float": _Field.TYPE_FLOAT, "Int64": _Field.TYPE_INT64}
    for number, (name, kind) in enumerate(kinds.items(), 1):
        _add(new(name=f"{name}List"), "value", 1, kind, repeated=True)
        _add(feature, f"{name.lower()}_list", number, f"{name}List", oneof_index=0)
    _add_map(new(name="Features"), "feature", "Feature")
    _add(new(name="FeatureList"), "feature", 1, "Feature", repeated=True)
    _add_map(new(name="FeatureLists"), "feature_list", "FeatureList")
    _add(new(name="Example"), "features", 1, "Features")
    sequence = new(name="SequenceExample")
    _add(sequence, "context", 1, "Features")
    _add(sequence, "feature_lists", 2, "FeatureLists")
    # The same bytes with each feature list left unparsed, for readers that take frames at a stride.
    entry = new(name="RawEntry")
    _add(entry, "key", 1, _Field.TYPE_STRING)
    _add(entry, "value", 2, _Field.TYPE_BYTES)
    _add(new(name="RawLists"), "feature_list", 1, "RawEntry", repeated=True)
    raw = new(name="RawSequenceExample")
    _add(raw, "context", 1, "Features")
    _add(raw, "feature_lists", 2, "RawLists")
    # A pool of our own, so that the names cannot clash with TensorFlow's.
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _describe()

Example: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Example"))
FeatureList: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("FeatureList"))
SequenceExample: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("SequenceExample"))
RawSequenceExample: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("RawSequenceExample"))
