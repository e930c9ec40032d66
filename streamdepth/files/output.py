"""JSON Lines or CSV, written as the rows come."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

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


def _cells(column: Sequence[Any]) -> Iterable[object]:
    types = set(map(type, column))
    if types <= {type(None)} or (types == {str} and not any(map(_FORMULA.match, set(column)))):
        return column
    if types <= _PLAIN:  # msgspec prints numbers several times faster than csv.
        return _encoder.encode(list(column))[1:-1].decode().replace("null", "").split(",")
    return [None if value is None else _cell(value) for value in column]


class Output:
    """Standard output, or a file that is not touched before there is something to write."""

    def __init__(self, path: Path | None, fields: Sequence[str]) -> None:
        self.as_csv = path is not None and path.suffix.lower() == ".csv"
        self.fields = fields
        self._path = path
        self._stream: BinaryIO | None = None

    def write_json(self, objects: Sequence[Any]) -> None:
        self.write(_encoder.encode_lines(objects))

    def write_csv(self, columns: Iterable[Sequence[Any]]) -> None:
        """Write a column for each field."""
        text = io.StringIO()
        csv.writer(text).writerows(zip(*map(_cells, columns), strict=True))
        self.write(text.getvalue().encode())

    def write(self, data: bytes = b"") -> None:
        """Write through, so that a reader at the other end sees it at once."""
        if self._stream is None:
            self._stream = self._path.open("wb", buffering=0) if self._path else sys.stdout.buffer
            if self.as_csv:
                self.write_csv([name] for name in self.fields)
        rest = memoryview(data)
        try:
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[self._stream.write(rest) :]
            self._stream.flush()
        except OSError as error:
            error.filename = str(self._path or "standard output")
            raise

    def close(self) -> None:
        """Close the file, if one was opened."""
        if self._path and self._stream:
            self._stream.close()
