"""Records that begin with a schema's id, or have it in a header."""

import logging
import time
from collections.abc import Sequence
from typing import cast

from confluent_kafka import Message

from streamdepth.config.registry import RegistryOptions
from streamdepth.errors import InputError
from streamdepth.input.records import decode
from streamdepth.kafka.errors import StateError
from streamdepth.kafka.registry.schemas import Reader, Schemas, schema_name
from streamdepth.kafka.unknown_schemas import UnknownSchemas

WAIT_SECONDS = 2
_ID_HEADER = "__value_schema_id"
_ID_BYTES = {b"\0": 5, b"\1": 17}  # by the first byte: a number or a GUID


class RegistryCodec:
    """Reads each record by the schema that it was written with. One without an id is plain JSON."""

    def __init__(self, options: RegistryOptions) -> None:
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs every request.
        self._options = options
        self._schemas = Schemas(options)
        self._readers: dict[bytes, Reader] = {}
        self._absent: set[bytes] = set()  # kept only while one batch is tried again

    def decode(
        self, messages: Sequence[Message], unknown: UnknownSchemas
    ) -> tuple[list[object], dict[int, str]]:
        """An object for each record of one partition, and by position why any cannot be read."""
        records = [(*_framed(message), cast(int, message.offset())) for message in messages]
        deadline = time.monotonic() + WAIT_SECONDS
        for schema_id, _, offset in records:
            if schema_id and schema_id not in self._readers:
                self._find(schema_id, offset, unknown, deadline)
        self._absent.clear()
        objects: list[object] = []
        problems = {}
        for schema_id, record, offset in records:
            try:
                objects.append(self._read(schema_id, record, offset, unknown))
            except InputError as error:
                problems[len(objects)] = str(error)
                objects.append(None)
        return objects, problems

    def _find(self, schema_id: bytes, offset: int, unknown: UnknownSchemas, until: float) -> None:
        if schema_id in self._absent or unknown.was_unknown(schema_id, offset):
            return
        if (reader := self._schemas.reader(schema_id, until)) is not None:
            self._readers[schema_id] = reader
        elif unknown.was_known(schema_id, offset):
            raise StateError(
                f"the models have learned a record with {schema_name(schema_id)}, which the "
                f"Schema Registry at {self._options.url} no longer has; register it again under "
                "that id, or go on without it: stop the workers and reset the group's offsets "
                "(kafka-consumer-groups.sh --reset-offsets --to-current)"
            )
        else:
            self._absent.add(schema_id)

    def _read(
        self, schema_id: bytes, record: bytes, offset: int, unknown: UnknownSchemas
    ) -> object:
        if not schema_id:
            return decode(record)
        reader = self._readers.get(schema_id)
        if reader is None or unknown.was_unknown(schema_id, offset):
            unknown.add(schema_id, offset)
            raise InputError(
                f"found {schema_name(schema_id)}, which the Schema Registry does not have; "
                "check that the producer uses the same registry"
            )
        try:
            return reader(record)
        except Exception as error:  # Decoders raise all kinds on bytes that they do not expect.
            reason = str(error) or "the record ends too soon"
            raise InputError(f"not readable with {schema_name(schema_id)}: {reason}") from None


def _framed(message: Message) -> tuple[bytes, bytes]:
    """The schema's id, empty if there is none, and the record with that id before it."""
    record = message.value()
    if record is None:
        return b"", b""
    if headers := message.headers():
        record = cast(bytes, dict(headers).get(_ID_HEADER) or b"") + record
    size = _ID_BYTES.get(record[:1], 0)
    return record[:size] if len(record) >= size else b"", record
