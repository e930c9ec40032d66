"""A small table of any format as text, for a list that people keep by hand."""

import csv
from collections.abc import Iterator
from itertools import chain
from typing import Any

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.columns import distinct_names
from streamdepth.input.context import ReadContext
from streamdepth.input.csv.lines import is_date, is_number
from streamdepth.input.csv.splitting import is_comment
from streamdepth.input.formats import PARQUET, ZIP
from streamdepth.input.json.documents import parsed
from streamdepth.input.json.reading import starts_json
from streamdepth.input.json.tables import tables_in
from streamdepth.input.parquet import parquet_records
from streamdepth.input.source import Source, is_undecoded, undecoded
from streamdepth.input.workbook import sheet_lines

TextRow = tuple[int, dict[str, str]]


def text_rows(source: Source, encoding: str = "utf-8") -> Iterator[TextRow]:
    """Each row's line, or its number in JSON and Parquet, and its cells by heading."""
    options = InputOptions(encoding=encoding)
    if source.starts_with(PARQUET):
        return _as_text(parquet_records(source))
    context = ReadContext(options, frozenset(), ClockReader(DateOrder(None)))
    blocks = sheet_lines(source, context) if source.starts_with(ZIP) else source.blocks(encoding)
    lines = ["" if is_comment(line) else line for line in chain.from_iterable(blocks)]
    for number, line in enumerate(lines, 1):
        if is_undecoded(line):
            raise InputError(f"line {number}: {undecoded(encoding)}")
    if not starts_json(next(filter(str.strip, lines), "")):
        return _under_header(max((_split(lines, mark) for mark in ",;\t|"), key=_header_width))
    document = parsed([lines], options)
    if isinstance(document, dict):
        document = next(tables_in(document, {}), [[document]])[0]
    return _as_text(document)


def _as_text(records: list[Any]) -> Iterator[TextRow]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"record {number}: expected a JSON object")
        yield number, {name: _text(value) for name, value in record.items()}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return "" if value is None or value != value else str(value).strip()


def _split(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}") from None
    return rows


def _width(cells: list[str]) -> int:
    """How many names a line has, or 0 if it cannot be a header."""
    return 0 if any(is_date(cell) or is_number(cell) for cell in cells) else sum(map(bool, cells))


def _header_width(rows: list[tuple[int, list[str]]]) -> int:
    return _width(rows[_header_at(rows)][1]) if rows else 0


def _header_at(rows: list[tuple[int, list[str]]]) -> int:
    """The first of the widest lines of names, above any row with a time and as many cells."""
    best = 0
    for at, (_, cells) in enumerate(rows):
        if _width(cells) > _width(rows[best][1]):
            best = at
        elif not _width(cells) and _width(rows[best][1]) > 2:
            break
    return best


def _under_header(rows: list[tuple[int, list[str]]]) -> Iterator[TextRow]:
    if not rows:
        return
    header = rows[at := _header_at(rows)][1]
    names = distinct_names(header)
    for line, cells in rows[at + 1 :]:
        if any(cells[len(names) :]):
            raise InputError(
                f"line {line}: found {len(cells)} cells, expected {len(names)}; "
                "put quotes around a cell that holds the separator"
            )
        if cells != header:
            yield line, dict(zip(names, chain(cells, [""] * len(names)), strict=False))
