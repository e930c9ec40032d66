"""Lines of text as a table, or as JSON Lines if they turn out to be that."""

import re
from collections.abc import Iterator
from itertools import chain

from streamdepth.config.input import MAX_PREAMBLE_LINES, InputOptions
from streamdepth.errors import InputError, LimitError
from streamdepth.input.account import Reason
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.delimited import DelimitedReader
from streamdepth.input.csv.layout import CsvLayout, LayoutFinder
from streamdepth.input.csv.splitting import whole_rows
from streamdepth.input.json.reading import read_json, starts_json
from streamdepth.input.names import quoted
from streamdepth.input.source import MAX_LINE_LENGTH, Source, is_undecoded, undecoded

MAX_COLUMNS = 20_000

_MAX_PREAMBLE_LENGTH = 2**22
_CELLS_IN_BATCH = 1_000_000
_METRICS_PAGE = re.compile(
    r'# TYPE [\w:]+ (counter|gauge|histogram|summary|untyped)\s*$|[\w:]+\{\w+=".*\} +\S+( \d+)?\s*$'
)
_LINE_PROTOCOL = re.compile(r"\w+(,\w+=[^\s,]+)* \w+=[^\s,]+(,\w+=[^\s,]+)* \d{10,19}\s*$")


def read_text(
    source: Source, blocks: Iterator[list[str]], context: ReadContext
) -> Iterator[RecordBatch]:
    """The rows that have arrived, block by block."""
    options = context.options
    head: list[str] = []
    finder, layout = LayoutFinder(options, context.first_line), None
    for number, line in whole_rows(_numbered(blocks, head)):
        if starts_json(line):
            yield from read_json(source, head, number, blocks, context)
            return
        source.longest_line = MAX_LINE_LENGTH
        _refuse_other_format(line, number)
        if layout := finder.add(line, number):
            break
        if "\0\0" in line or line[1:8:2] == "\0" * 4 or line[2:9:2] == "\0" * 4:
            raise InputError(f"line {number}: {undecoded(options.encoding)}")
    layout = layout or finder.likeliest
    if layout is None:
        _refuse_if_not_empty(head, options)
        return
    _check(layout, options)
    _count_lines_above(finder, layout, context)
    header = f"header on line {layout.header_line}" if layout.header else "no header"
    source.read_as = (
        f"delimiter {quoted(layout.delimiter)}, {header}, rows from line {layout.first_line}"
    )
    reader = DelimitedReader(layout, context)
    step = _CELLS_IN_BATCH // len(layout.header or layout.first_row)
    for block in chain([head[layout.first_line - 1 :]], blocks):
        for start in range(0, len(block), step):
            yield reader.read(block[start : start + step])
    yield reader.read([], final=True)


def _numbered(blocks: Iterator[list[str]], head: list[str]) -> Iterator[tuple[int, str]]:
    """The first lines one by one. `head` gathers every line taken from `blocks`."""
    length = 0
    for block in blocks:
        head.extend(block)
        for number, line in enumerate(block, len(head) - len(block) + 1):
            if number > 2 * MAX_PREAMBLE_LINES or length > _MAX_PREAMBLE_LENGTH:
                raise InputError(_no_rows(number - 1))
            length += len(line)
            yield number, line


def _refuse_other_format(line: str, number: int) -> None:
    """These would pass for a table of two columns, with all their metrics in one."""
    for pattern, name in (
        (_METRICS_PAGE, "Prometheus' text format"),
        (_LINE_PROTOCOL, "line protocol"),
    ):
        if pattern.match(line[:2000]):
            raise InputError(
                f"line {number}: found {name}, expected CSV or JSON; export the readings "
                "as rows of time, name and value, and use --pivot"
            )


def _no_rows(lines: int) -> str:
    return (
        f"found no row of numbers in {lines:,} lines, expected CSV or JSON Lines; "
        "if it is a table, set input.delimiter and input.header_line"
    )


def _refuse_if_not_empty(lines: list[str], options: InputOptions) -> None:
    """An empty input, or a header alone, is a stream that has no rows yet."""
    for number, line in enumerate(lines, 1):
        if is_undecoded(line):
            raise InputError(f"line {number}: {undecoded(options.encoding)}")
    if sum(bool(line.strip()) for line in lines) > 1:
        raise InputError(_no_rows(len(lines) - (not lines[-1])))


def _count_lines_above(finder: LayoutFinder, layout: CsvLayout, context: ReadContext) -> None:
    lines = finder.readings_above(layout)
    if lines and context.options.header_line == "auto" and not context.first_line:
        remedy = f"from line {lines[0]}; if they are no readings, set input.header_line"
        context.account.pass_over(Reason.ABOVE_HEADER, len(lines), remedy)
    else:
        context.account.pass_over(Reason.NOT_READINGS, len(lines))


def _check(layout: CsvLayout, options: InputOptions) -> None:
    if is_undecoded("".join(layout.header or ())):
        raise InputError(f"line {layout.header_line}: {undecoded(options.encoding)}")
    width = len(layout.header or layout.first_row)
    if width > MAX_COLUMNS:
        raise LimitError(
            f"found {width:,} columns, expected at most {MAX_COLUMNS:,}; "
            "give each moment a row and each sensor a column"
        )
