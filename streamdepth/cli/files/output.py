"""JSON Lines or CSV, written as the rows come."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from streamdepth.atomic import Draft, naming

_FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?([eE][-+]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_PLAIN = {int, float, bool, type(None)}
_LINES_AT_ONCE = 512  # The encoder holds the GIL, which the threads that judge wait for.
_encoder = msgspec.json.Encoder()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        text = _encoder.encode(value).decode()
    elif _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        text = f"'{value}"  # A spreadsheet would run it as a formula; the apostrophe keeps it text.
    else:
        text = value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: Sequence[Any]) -> Iterable[str]:
    """A column at a time, which is several times quicker than the csv module."""
    types = set(map(type, column))
    if column and types <= _PLAIN:
        return _encoder.encode(list(column))[1:-1].decode().replace("null", "").split(",")
    if types == {str}:
        texts = set(column)
        if not (_NEEDS_QUOTES.search("".join(texts)) or any(map(_FORMULA.match, texts))):
            return column
    return map(_cell, column)


class Output:
    """Standard output, or a file that replaces the earlier one in one step.

    That is on `finish`, or with the first rows if it is `live`, so that a reader can follow it.
    """

    def __init__(self, path: Path | None, fields: Sequence[str], *, live: bool = True) -> None:
        self.as_csv = path is not None and path.suffix.lower() == ".csv"
        self.fields = fields
        self._path, self._live = path, live
        self._draft: Draft | None = None

    def write_json(self, objects: Sequence[Any]) -> None:
        starts = range(0, len(objects), _LINES_AT_ONCE)
        parts = [_encoder.encode_lines(objects[at : at + _LINES_AT_ONCE]) for at in starts]
        self.write(b"".join(parts))

    def write_csv(
        self, columns: Sequence[Sequence[Any]], rest: Mapping[int, Mapping[str, Any]] | None = None
    ) -> None:
        """Write a column for each of the first fields. Few rows have the `rest`, by position."""
        cells = list(map(_cells, columns))
        if names := self.fields[len(columns) :]:
            ends = ["," * (len(names) - 1)] * len(columns[0])
            for position, values in (rest or {}).items():
                ends[position] = ",".join([_cell(values.get(name)) for name in names])
            cells.append(ends)
        lines = map(",".join, zip(*cells, strict=True))
        self.write("\r\n".join([*lines, ""]).encode())

    def write(self, data: bytes = b"") -> None:
        """Write through, so that a reader at the other end sees it at once."""
        with naming(self._path or "standard output"):
            if self._path and self._draft is None:
                self._draft = Draft(self._path)
                if self.as_csv:
                    self.write_csv([[name] for name in self.fields])
            stream = self._draft.file if self._draft else sys.stdout.buffer
            rest = memoryview(data)
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[stream.write(rest) :]
            stream.flush()
            if self._draft and self._live:
                self._draft.publish()

    def finish(self) -> None:
        """Put the file in its place, even if it has no rows."""
        self._live = True
        self.write()

    def close(self) -> None:
        if self._draft:
            self._draft.close()
