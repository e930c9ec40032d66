"""Schemas from the registry, as readers of records."""

import io
import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from http import HTTPStatus
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.serde import SchemaId

from streamdepth.config.registry import RegistryOptions
from streamdepth.errors import ConfigError
from streamdepth.input.records import decode
from streamdepth.kafka.deadlines import in_background
from streamdepth.kafka.errors import Unavailable
from streamdepth.kafka.registry.avro import avro_reader
from streamdepth.kafka.registry.protobuf import protobuf_reader

logger = logging.getLogger(__name__)

REQUEST_SECONDS = 10
ABANDON_SECONDS = 60
_NOT_REGISTERED = {40401, 40402, 40403}  # no such subject, version, schema
_LARGEST_ID = 2**31 - 1
_COMPILED = "serialized"  # Protobuf as a descriptor; the registry takes text that protoc refuses

# Takes a record from the first byte of its schema's id, and raises if it cannot be read.
Reader = Callable[[bytes], object]


def schema_name(schema_id: bytes) -> str:
    """An id, with the byte before it that tells a number from a GUID, as a message shows it."""
    return f"schema {_number_or_guid(schema_id)}"


def _number_or_guid(schema_id: bytes) -> int | str:
    return str(uuid.UUID(bytes=schema_id[1:])) if schema_id[0] else int.from_bytes(schema_id)


class Schemas:
    """Asks the registry on another thread, so that no caller waits longer than it chose to."""

    def __init__(self, options: RegistryOptions) -> None:
        self._options = options
        self._lookups: dict[bytes, tuple[Future[Reader | None], float]] = {}
        settings = {"url": options.url, "timeout": REQUEST_SECONDS, "max.retries": 0}
        try:
            # One for each form of a schema, since a client's cache does not tell them apart.
            self._clients = {
                form: SchemaRegistryClient(options.client | settings) for form in (None, _COMPILED)
            }
        except (ValueError, TypeError, OSError) as error:
            raise ConfigError(f"schema_registry.client: {options.scrub(str(error))}") from None

    def reader(self, schema_id: bytes, deadline: float) -> Reader | None:
        """None if the registry has no such schema. Past the deadline, raises `Unavailable`.

        The lookup then goes on, for the next call to pick up.
        """
        now = time.monotonic()
        if schema_id not in self._lookups or now - self._lookups[schema_id][1] > ABANDON_SECONDS:
            self._lookups[schema_id] = in_background(partial(self._look_up, schema_id)), now
        lookup, _ = self._lookups[schema_id]
        if not wait([lookup], deadline - now).done:
            raise self._unavailable("no answer yet")
        del self._lookups[schema_id]
        return lookup.result()

    def _look_up(self, schema_id: bytes) -> Reader | None:
        try:
            wanted = _number_or_guid(schema_id)
            if (registered := self._fetch(wanted, None)) is None:
                return None
            form = _COMPILED if registered.schema_type == "PROTOBUF" else None
            schema = (form and self._fetch(wanted, form)) or registered
            references = self._references(schema, form, {})
        except SchemaRegistryError as error:
            if error.error_code in _NOT_REGISTERED:
                return None
            raise self._refusal(error) from None
        except Exception as error:  # The client passes on those of HTTP, TLS, OAuth and JSON.
            raise self._unavailable(f"{type(error).__name__}: {error}") from None
        try:
            reader = _reader(schema, references, registered, len(schema_id))
        except OSError as error:
            raise self._unavailable(f"cannot compile {schema_name(schema_id)}: {error}") from None
        except Exception as error:  # Each parser has errors of its own.
            logger.warning("%s cannot be used: %s", schema_name(schema_id), error)
            return partial(_refuse, f"the schema cannot be used: {error}")
        logger.info("%s is %s", schema_name(schema_id), schema.schema_type)
        return reader

    def _fetch(self, wanted: int | str, form: str | None) -> Schema | None:
        client = self._clients[form]
        if isinstance(wanted, int):
            return client.get_schema(wanted, fmt=form) if wanted <= _LARGEST_ID else None
        try:
            return client.get_schema_by_guid(wanted, form)
        except SchemaRegistryError as error:
            if (
                error.http_status_code != HTTPStatus.NOT_FOUND
                or error.error_code in _NOT_REGISTERED
            ):
                raise
        # A registry from before GUIDs has no such page, but neither has a wrong address.
        client.get_schema_types()
        return None

    def _references(
        self, schema: Schema, form: str | None, found: dict[str, str]
    ) -> dict[str, str]:
        references: Any = schema.references if schema.schema_type != "JSON" else None
        for reference in references or ():
            if reference.name not in found:
                used = self._clients[form].get_version(
                    reference.subject, reference.version, deleted=True, fmt=form
                )
                self._references(used.schema, form, found)
                found[reference.name] = used.schema.schema_str or ""
        return found

    def _refusal(self, error: SchemaRegistryError) -> Exception:
        status = error.http_status_code
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return ConfigError(
                f"the Schema Registry at {self._options.url} refuses this login (HTTP {status}); "
                "check schema_registry.client, and the login's right to read schemas"
            )
        # A 404 without the registry's own code comes from a proxy or a wrong path.
        hint = "; check schema_registry.url" if status == HTTPStatus.NOT_FOUND else ""
        return self._unavailable(f"HTTP {status}{hint}")

    def _unavailable(self, reason: str) -> Unavailable:
        return Unavailable(self._options.scrub(f"Schema Registry at {self._options.url}: {reason}"))


def _reader(
    schema: Schema, references: dict[str, str], registered: Schema, id_bytes: int
) -> Reader:
    text = schema.schema_str or ""
    match schema.schema_type:
        case "AVRO":
            read_avro = avro_reader(text, references)
            return lambda record: read_avro(record[id_bytes:])
        case "JSON":
            return lambda record: decode(record[id_bytes:])
        case "PROTOBUF":
            read = protobuf_reader(text, references, registered.schema_str or "")
            return partial(_read_indexed, read)
    raise ValueError(f"found the type {schema.schema_type}, expected AVRO, PROTOBUF or JSON")


def _read_indexed(read: Callable[[bytes, list[int]], object], record: bytes) -> object:
    frame = SchemaId("PROTOBUF")
    payload = frame.from_bytes(io.BytesIO(record)).read()
    return read(payload, frame.message_indexes or [0])


def _refuse(reason: str, record: bytes) -> object:
    raise ValueError(reason)
