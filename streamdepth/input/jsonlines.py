"""The lines of a JSON Lines file as rows."""

import re
from collections.abc import Iterable, Iterator

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.clock.columns import find_clock
from streamdepth.input.columns import respelt
from streamdepth.input.context import ReadContext
from streamdepth.input.records import HOLDS_ROWS, RecordReader, decode
from streamdepth.input.source import is_undecoded, undecoded

_RECORD = re.compile(r'\s*\{\s*("|\}|\')')
_DOCUMENT = re.compile(r"\s*(\{\s*$|\[\s*($|[\[{])|\[[-\d\s.,eE+]*\],?\s*$)")
_REMARKS = ("#", "//", "```")


def starts_json(line: str, number: int) -> bool:
    """Whether this line, met before any row of a table, shows the input to be JSON Lines."""
    if _DOCUMENT.match(line):
        raise InputError(
            f"line {number}: found a JSON list or an indented document, expected one JSON object "
            "on each line; `jq -c '.[]'` turns a list into that, and `jq -c .` a document"
        )
    return bool(_RECORD.match(line))


def read_json_lines(blocks: Iterable[list[str]], context: ReadContext) -> Iterator[Batch]:
    """A row for each line that is neither blank nor a comment."""
    options, learned = context.options, context.learned
    reader, lines_read = None, 0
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
        first = next((record for record in records if isinstance(record, dict)), None)
        if reader is None and first is not None:
            options = respelt(options, list(first))
            _refuse_batch(first, lines[records.index(first)], options)
            features = {*(options.features or ()), *learned}
            context.clock.columns = find_clock(first, options.time, features)
            reader = RecordReader(options, learned, context.clock)
        for rows in (reader or RecordReader(options)).read_in_parts(records):
            rows.lines, lines = lines[: len(rows.values)], lines[len(rows.values) :]
            for position, problem in rows.problems.items():
                rows.problems[position] = problems.get(rows.lines[position], problem)
            yield rows


def _refuse_batch(first: dict[str, object], line: int, options: InputOptions) -> None:
    problem = RecordReader(options).read([first]).problems.get(0, "")
    if HOLDS_ROWS in problem:
        raise InputError(f"line {line}, {problem} (`jq -c '.FIELD[]'` splits it; see --ignore)")
