"""Protobuf records as the JSON objects that would say the same, with no generated classes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from google.protobuf import descriptor_pool, json_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from streamdepth.kafka.registry.descriptors import ROOT, files_of, spells_out_maps

_TIMES = ("google.protobuf.Timestamp", "google.protobuf.Duration")


def protobuf_reader(
    source: str, references: dict[str, str], as_registered: str
) -> Callable[[bytes, list[int]], object]:
    """Reads the message that a list of indexes picks from the schema's file.

    The indexes count the messages that the schema has `as_registered`, so they leave out the entry
    of a `map<>`. Where that leads to no message, the producer has counted the other way.
    """
    files, pool = files_of(source, references), descriptor_pool.DescriptorPool()
    for file in files.values():
        pool.Add(file)
    root, with_entries = files[ROOT], spells_out_maps(as_registered)
    to_dict = partial(
        json_format.MessageToDict,
        always_print_fields_with_no_presence=True,  # A reading of 0 is not on the wire.
        preserving_proto_field_name=True,
        descriptor_pool=pool,
    )

    def read(payload: bytes, indexes: list[int]) -> object:
        name = _name_at(root, indexes, with_entries) or _name_at(root, indexes, not with_entries)
        if name is None:
            raise ValueError(f"found the message indexes {indexes[:10]}, which it lacks")
        message = GetMessageClass(pool.FindMessageTypeByName(name)).FromString(payload)
        try:
            return to_dict(message)
        except json_format.SerializeToJsonError:
            _clear_impossible_times(message)
            return to_dict(message)

    return read


def _name_at(file: FileDescriptorProto, indexes: list[int], with_entries: bool) -> str | None:
    path, messages = [file.package], file.message_type
    for index in indexes:
        choices = [one for one in messages if with_entries or not one.options.map_entry]
        if not 0 <= index < len(choices) or choices[index].options.map_entry:
            return None
        path.append(choices[index].name)
        messages = choices[index].nested_type
    return ".".join(filter(None, path))


def _clear_impossible_times(message: Any) -> None:
    """The largest long often stands for "never". The record's readings are good all the same."""
    for field, value in message.ListFields():
        if not isinstance(value, Message):
            continue
        if value.DESCRIPTOR.full_name not in _TIMES:
            _clear_impossible_times(value)
            continue
        try:
            json_format.MessageToDict(value)
        except ValueError:
            message.ClearField(field.name)
