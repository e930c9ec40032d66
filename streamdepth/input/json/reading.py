"""Whether text is JSON, and whether it is lines of records or a document."""

import re
from collections.abc import Iterator
from itertools import chain

from streamdepth.errors import InputError
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.json.documents import read_document
from streamdepth.input.json.lines import read_json_lines
from streamdepth.input.json.tables import has_own_time, tables_in
from streamdepth.input.records import decode
from streamdepth.input.source import MAX_LINE_LENGTH, Source

_RECORD = re.compile(r'\s*\{\s*("|\}|\')')
_DOCUMENT = re.compile(r"\s*(\{\s*$|\[\s*($|[\[{])|\[[-\d\s.,eE+]*\],?\s*$)")
_LEAST_ROWS = 10


def starts_json(line: str) -> bool:
    """Whether this line, met before any row of a table, shows the input to be JSON."""
    return bool(_DOCUMENT.match(line) or _RECORD.match(line))


def read_json(
    source: Source, head: list[str], number: int, blocks: Iterator[list[str]], context: ReadContext
) -> Iterator[RecordBatch]:
    """`head` has the lines so far, and the one of this `number` starts the JSON."""
    if _is_document(head, number, blocks, context):
        lines = [""] * (number - 1) + head[number - 1 :]
        return read_document(chain([lines], blocks), context)
    source.longest_line = MAX_LINE_LENGTH
    return read_json_lines(chain([head], blocks), context)


def _is_document(
    head: list[str], number: int, blocks: Iterator[list[str]], context: ReadContext
) -> bool:
    """May add to `head`, to see whether a line that holds a list of records stands alone."""
    line = head[number - 1]
    try:
        first = decode(line) if not _DOCUMENT.match(line) else None
    except InputError:
        return line.rstrip().endswith(("[", "{", ",")) or len(line) > MAX_LINE_LENGTH
    if not isinstance(first, dict):
        return True
    named = {name.partition(".")[0] for _, name in context.options.needed}
    if context.options.features and named <= first.keys():
        return False
    wanted = {name: value for name, value in first.items() if name not in context.options.ignore}
    tables = list(tables_in(wanted, {}))
    has_series = any(table.is_series and len(table.records) > 1 for table in tables)
    if has_series and not has_own_time(first):
        return True
    holds_rows = any(
        table.is_timed or (len(table.records) > 1 and _has_numbers(table.records))
        for table in tables
    )
    if not (holds_rows or (_holds_matrix(wanted) and not has_own_time(first))):
        return False
    while not any(map(str.strip, head[number:])):
        if (block := next(blocks, None)) is None:
            return True
        head += block
    return False


def _has_numbers(records: list[object]) -> bool:
    first = records[0]
    return isinstance(first, dict) and any(type(value) in (int, float) for value in first.values())


def _holds_matrix(value: object) -> bool:
    """Rows whose times are not written must not pass for one record of a few settings."""
    if isinstance(value, dict):
        return any(map(_holds_matrix, value.values()))
    return isinstance(value, list) and len(value) >= _LEAST_ROWS and isinstance(value[0], list)
