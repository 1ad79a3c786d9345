"""Parses protobuf whose strings may not be UTF-8, as when an SDK cuts a prompt in the middle of a character."""

from functools import cache
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import DecodeError, Message

MessageT = TypeVar("MessageT", bound=Message)
_Field = descriptor_pb2.FieldDescriptorProto


def parse_leniently(kind: type[MessageT], data: bytes) -> tuple[MessageT, bytes]:
    """The message, and its bytes with any bad UTF-8 replaced. Raises DecodeError for other damage."""
    try:
        return kind.FromString(data), data
    except DecodeError:
        raw = with_bytes_for(kind.DESCRIPTOR.full_name).FromString(data)
    _replace_bad_text(raw, kind.DESCRIPTOR.full_name)
    data = raw.SerializeToString()
    return kind.FromString(data), data


def _replace_bad_text(raw: Message, type_name: str) -> None:
    real_fields = descriptor_pool.Default().FindMessageTypeByName(type_name).fields_by_name
    for field, value in raw.ListFields():
        real = real_fields[field.name]
        if real.message_type:
            for member in [value] if isinstance(value, Message) else value:
                _replace_bad_text(member, real.message_type.full_name)
        elif real.type == real.TYPE_STRING and isinstance(value, bytes) and not value.isascii():
            setattr(raw, field.name, value.decode(errors="replace").encode())


@cache
def with_bytes_for(type_name: str, one_field: str | None = None) -> Any:
    """The stock parser of a message, except that it leaves every string as bytes, or else one "Message.field"."""
    pool, added = descriptor_pool.DescriptorPool(), set[str]()

    def add(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            if dependency.name not in added:
                add(dependency)
        described = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for message in described.message_type:
            for field in [*message.field, *(field for nested in message.nested_type for field in nested.field)]:
                if f"{message.name}.{field.name}" == one_field or (not one_field and field.type == _Field.TYPE_STRING):
                    field.type = _Field.TYPE_BYTES
                    field.ClearField("type_name")
        pool.Add(described)
        added.add(file.name)

    add(descriptor_pool.Default().FindFileContainingSymbol(type_name))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(type_name))
