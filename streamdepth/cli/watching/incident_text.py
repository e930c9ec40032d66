"""Incident events in the formats of `score --incidents`, as bytes for the service to write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamdepth.cli.files.output import Output
from streamdepth.cli.files.writers import EVENT_FIELDS


class IncidentText(Output):
    """`path` only chooses the format."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path, EVENT_FIELDS)
        self.header = self.encode([{name: name for name in EVENT_FIELDS}]) if self.as_csv else b""

    def encode(self, records: Sequence[dict[str, Any]]) -> bytes:
        if self.as_csv:
            self.write_csv([[record.get(name) for record in records] for name in self.fields])
        else:
            self.write_json(records)
        return self._text

    def write(self, data: bytes = b"") -> None:
        self._text = data
