"""Input records as plain objects."""

from collections.abc import Sequence
from typing import Protocol

from confluent_kafka import Message

from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError, InputError
from streamdepth.input.records import decode
from streamdepth.kafka.unknown_schemas import UnknownSchemas

Decoded = tuple[list[object], dict[int, str]]

_FRAMED = (
    "found the first byte of a Schema Registry record, expected JSON; "
    "if it is one, set schema_registry.url"
)


class Codec(Protocol):
    def decode(self, messages: Sequence[Message], unknown: UnknownSchemas) -> Decoded:
        """An object for each record of one partition, and by position why any cannot be read.

        A codec that needs a server raises `Unavailable`, to be called again with the same records.
        """


class JsonCodec:
    """One JSON object in each value, read as a line of a JSON Lines file would be."""

    def decode(self, messages: Sequence[Message], unknown: UnknownSchemas) -> Decoded:
        objects: list[object] = []
        problems = {}
        for value in map(Message.value, messages):
            try:
                objects.append(decode(value or b""))
            except InputError as error:
                framed = value and value[0] <= 1
                problems[len(objects)] = f"{error}; {_FRAMED}" if framed else str(error)
                objects.append(None)
        return objects, problems


def codec_for(config: Config) -> Codec:
    """The codec that a configuration asks for. Nothing connects yet."""
    if config.schema_registry is None:
        return JsonCodec()
    try:
        from streamdepth.kafka.registry.codec import RegistryCodec
    except ImportError as error:
        raise ConfigError(
            f"[schema_registry] needs an extra ({error}): pip install 'streamdepth[registry]'"
        ) from None
    return RegistryCodec(config.schema_registry)
