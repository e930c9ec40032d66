"""Avro records as the JSON objects that would say the same."""

import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS

from streamdepth.kafka.registry.enums import as_text

_PARTS = ("type", "fields", "items", "values")
_OR_NULL = "-or-null"


def _or_null(read: Callable[..., object], *arguments: Any) -> object:
    """The largest long often stands for "never". The record's readings are good all the same."""
    try:
        return read(*arguments)
    except (ArithmeticError, ValueError):
        return None


# Under names of their own, so that other users of fastavro in this process are not affected.
LOGICAL_READERS.update(
    {name + _OR_NULL: partial(_or_null, read) for name, read in LOGICAL_READERS.items()}
)


def avro_reader(text: str, references: dict[str, str]) -> Callable[[bytes], object]:
    """Reads by the writer's schema. Each of `references` comes after those that it uses."""
    named: dict[str, Any] = {}
    for reference in references.values():
        fastavro.parse_schema(_for_reading(json.loads(reference)), named)
    # fastavro keeps the referenced types only with a record, and the schema may be a union of them.
    # A record of one field has the same bytes as that field.
    field = {"name": "value", "type": _for_reading(json.loads(text))}
    wrapper = {"type": "record", "name": "_streamdepth_wrapper", "fields": [field]}
    schema = fastavro.parse_schema(wrapper, named)
    _refuse_recursion(named)

    def read(payload: bytes) -> object:
        stream = io.BytesIO(payload)
        record: Any = fastavro.schemaless_reader(stream, schema, None)
        if left := len(payload) - stream.tell():
            raise ValueError(f"found {left} bytes after its last field")
        return msgspec.to_builtins(record["value"])

    return read


def _for_reading(schema: Any) -> Any:
    """Without what could refuse a good record: defaults, which are not needed, and strict types."""
    if isinstance(schema, list):
        return list(map(_for_reading, schema))
    if not isinstance(schema, dict):
        return schema
    plain = {
        name: _for_reading(value) if name in _PARTS else value
        for name, value in schema.items()
        if name not in ("default", "logicalType")
    }
    if "symbols" in plain:
        plain["symbols"] = list(map(as_text, plain["symbols"]))
    if (logical := schema.get("logicalType", "uuid")) != "uuid":  # A UUID is text either way.
        plain["logicalType"] = f"{logical}{_OR_NULL}"
    return plain


def _refuse_recursion(named: dict[str, Any]) -> None:
    """fastavro follows such a record on the C stack, so a deep one would end the process."""
    parts = {name: set(_type_names(schema.get("fields", []))) for name, schema in named.items()}
    try:
        TopologicalSorter(parts).prepare()
    except CycleError as error:
        raise ValueError(f"found that {error.args[1][0]} contains itself") from None


def _type_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, str):
        yield schema
    elif isinstance(schema, list):
        for member in schema:
            yield from _type_names(member)
    elif isinstance(schema, dict):
        for part in _PARTS:
            yield from _type_names(schema.get(part))
