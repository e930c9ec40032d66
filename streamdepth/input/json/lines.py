"""The lines of a JSON Lines file as rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.fields import FieldRules
from streamdepth.input.json.tables import flat
from streamdepth.input.nesting import HOLDS_ROWS, MAX_FIELDS
from streamdepth.input.records import RecordReader, decode
from streamdepth.input.source import is_undecoded, undecoded

REMARKS = ("#", "//", "```")
_RECORDS_TO_FIND_A_CLOCK = 20  # A log may begin with records about itself.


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
                if not line.strip() or line.lstrip().startswith(REMARKS):
                    continue
                problems[number] = undecoded(options.encoding) if is_undecoded(line) else str(error)
                records.append(None)
            lines.append(number)
        lines_read += len(block)
        objects = (pair for pair in zip(records, lines, strict=True) if type(pair[0]) is dict)
        if not looked_at and (first := next(objects, None)):
            _refuse_batch(*first, options)
        looked_at = find_form(records, context, looked_at)
        for rows in reader.read_in_parts(records):
            rows.lines, lines = lines[: len(rows.values)], lines[len(rows.values) :]
            for position, problem in rows.problems.items():
                rows.problems[position] = problems.get(rows.lines[position], problem)
            yield rows


def find_form(records: Iterable[Any], context: ReadContext, looked_at: int = 0) -> int:
    """Look at early records until one shows the clock. Gives how many have been looked at."""
    for record in records:
        if looked_at >= _RECORDS_TO_FIND_A_CLOCK or (looked_at and context.clock.columns):
            break
        if isinstance(record, dict):
            spelling = FieldRules(context.options, context, format_1=False).spelling
            fields = islice(flat(record).items(), MAX_FIELDS)
            context.start(context.options, {spelling(name): value for name, value in fields})
            looked_at += 1
    return looked_at


def _refuse_batch(first: object, line: int, options: InputOptions) -> None:
    problem = RecordReader(options).read([first]).problems.get(0, "")
    if HOLDS_ROWS in problem:
        raise InputError(f"line {line}, {problem} (`jq -c '.FIELD[]'` splits it; see --ignore)")
