"""Verdicts as JSON Lines or CSV."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

_VERDICT_FIELDS = (
    *("status", "score", "depth", "p_value", "anomaly", "missing", "adapted"),
    *("episode", "contributions", "expected", "reason"),
)
_FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?([eE][-+]?\d+)?")
_PLAIN = {int, float, bool, type(None)}
_encoder = msgspec.json.Encoder()


def _cell(value: object) -> object:
    if type(value) in (int, float):
        return value
    if not isinstance(value, str):
        return _encoder.encode(value).decode()
    # A spreadsheet would run such text as a formula; the apostrophe keeps it text.
    return f"'{value}" if _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value) else value


def _cells(column: list[Any]) -> Iterable[object]:
    types = set(map(type, column))
    if types == {str} and not any(map(_FORMULA.match, set(column))):
        return column
    if types <= _PLAIN:  # msgspec prints numbers several times faster than csv.
        return _encoder.encode(column)[1:-1].decode().replace("null", "").split(",")
    return [None if value is None else _cell(value) for value in column]


class VerdictWriter:
    """Writes to standard output, or to a file that is not touched before there is a verdict."""

    def __init__(self, path: Path | None, origin_fields: Sequence[str]) -> None:
        self._path = path
        self._as_csv = path is not None and path.suffix.lower() == ".csv"
        self._fields = (*origin_fields, *_VERDICT_FIELDS)
        self._stream: BinaryIO | None = None

    def write(self, records: Sequence[dict[str, Any]]) -> None:
        """Write the records through, so that a reader at the other end sees them at once."""
        if self._stream is None:
            self._stream = self._path.open("wb", buffering=0) if self._path else sys.stdout.buffer
            if self._as_csv:
                self.write([{name: name for name in self._fields}])
        data = memoryview(self._csv(records) if self._as_csv else _encoder.encode_lines(records))
        try:
            while data:  # An unbuffered stream may take only a part.
                data = data[self._stream.write(data) :]
            self._stream.flush()
        except OSError as error:
            error.filename = str(self._path or "standard output")
            raise

    def close(self) -> None:
        """Close the file, if one was opened."""
        if self._path and self._stream:
            self._stream.close()

    def _csv(self, records: Sequence[dict[str, Any]]) -> bytes:
        text = io.StringIO()
        if records:
            columns = (_cells([row.get(field) for row in records]) for field in self._fields)
            csv.writer(text).writerows(zip(*columns, strict=True))
        return text.getvalue().encode()
