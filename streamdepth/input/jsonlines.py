"""The lines of a JSON Lines file as rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.fields import FieldRules
from streamdepth.input.nesting import HOLDS_ROWS, MAX_FIELDS
from streamdepth.input.records import RecordReader, decode
from streamdepth.input.source import is_undecoded, undecoded

_RECORD = re.compile(r'\s*\{\s*("|\}|\')')
_DOCUMENT = re.compile(r"\s*(\{\s*$|\[\s*($|[\[{])|\[[-\d\s.,eE+]*\],?\s*$)")
_REMARKS = ("#", "//", "```")
_RECORDS_TO_FIND_A_CLOCK = 20  # A log may begin with records about itself.


def starts_json(line: str, number: int) -> bool:
    """Whether this line, met before any row of a table, shows the input to be JSON Lines."""
    if _DOCUMENT.match(line):
        raise InputError(
            f"line {number}: found a JSON list or an indented document, expected one JSON object "
            "on each line; `jq -c '.[]'` turns a list into that, and `jq -c .` a document"
        )
    return bool(_RECORD.match(line))


def read_json_lines(blocks: Iterable[list[str]], context: ReadContext) -> Iterator[RecordBatch]:
    """A row for each line that is neither blank nor a comment."""
    options, lines_read, looked_at = context.options, 0, 0
    reader = RecordReader(options, context)
    for block in blocks:
        records, lines, problems = [], [], {}
        for number, line in enumerate(block, lines_read + 1):
            try:
                records.append(decode(line))
            except InputError as error:
                if not line.strip() or line.lstrip().startswith(_REMARKS):
                    continue
                problems[number] = undecoded(options.encoding) if is_undecoded(line) else str(error)
                records.append(None)
            lines.append(number)
        lines_read += len(block)
        for record, number in zip(records, lines, strict=True):
            if looked_at >= _RECORDS_TO_FIND_A_CLOCK or (looked_at and context.clock.columns):
                break
            if isinstance(record, dict):
                if not looked_at:
                    _refuse_batch(record, number, options)
                _start(context, record)
                looked_at += 1
        for rows in reader.read_in_parts(records):
            rows.lines, lines = lines[: len(rows.values)], lines[len(rows.values) :]
            for position, problem in rows.problems.items():
                rows.problems[position] = problems.get(rows.lines[position], problem)
            yield rows


def _start(context: ReadContext, first: dict[str, Any]) -> None:
    """Look at an early record, down to the fields of its objects, with names as in the options."""
    rules = FieldRules(context.options, context.learned, format_1=False)
    fields = {name: value for name, value in first.items() if not isinstance(value, dict)}
    for name, value in first.items():
        if isinstance(value, dict):
            fields |= {f"{name}.{leaf}": inner for leaf, inner in value.items()}
    named = islice(fields.items(), MAX_FIELDS)
    context.start(context.options, {rules.spelling(name): value for name, value in named})


def _refuse_batch(first: dict[str, object], line: int, options: InputOptions) -> None:
    problem = RecordReader(options).read([first]).problems.get(0, "")
    if HOLDS_ROWS in problem:
        raise InputError(f"line {line}, {problem} (`jq -c '.FIELD[]'` splits it; see --ignore)")
