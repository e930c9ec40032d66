"""Avro records as the JSON objects that would say the same."""

import io
import json
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

import fastavro
import msgspec


def avro_reader(text: str, references: dict[str, str]) -> Callable[[bytes], object]:
    """Reads by the writer's schema. Each of `references` comes after those that it uses."""
    named: dict[str, Any] = {}
    for reference in references.values():
        fastavro.parse_schema(json.loads(reference), named)
    schema = fastavro.parse_schema(json.loads(text), named)
    _refuse_recursion(named)

    def read(payload: bytes) -> object:
        stream = io.BytesIO(payload)
        record = fastavro.schemaless_reader(stream, schema, None)
        if left := len(payload) - stream.tell():
            raise ValueError(f"found {left} bytes after its last field")
        return msgspec.to_builtins(record)

    return read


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
        for part in ("type", "fields", "items", "values"):
            yield from _type_names(schema.get(part))
