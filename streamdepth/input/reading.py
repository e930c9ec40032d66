"""Any input as batches of rows. The content says what the format is, so a pipe reads the same."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from streamdepth.batch import Batch
from streamdepth.config.input import MAX_PREAMBLE_LINES, InputOptions
from streamdepth.errors import InputError, LimitError, UsageError
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.context import ReadContext
from streamdepth.input.csv.delimited import DelimitedReader
from streamdepth.input.csv.layout import Layout, LayoutFinder
from streamdepth.input.jsonlines import read_json_lines, starts_json
from streamdepth.input.learned import as_in_snapshot
from streamdepth.input.memory import Memory
from streamdepth.input.names import quoted
from streamdepth.input.parquet import read_parquet
from streamdepth.input.source import Source, is_undecoded, undecoded

MAX_COLUMNS = 20_000

_MAX_PREAMBLE_LENGTH = 2**22
_CELLS_IN_BATCH = 1_000_000


def read_rows(
    source: Source, options: InputOptions, learned: frozenset[str] | Memory = frozenset()
) -> Iterator[Batch]:
    """Batches of the rows that have arrived. None is empty, and errors name the source."""
    memory = learned if isinstance(learned, Memory) else Memory(learned)
    learned = memory.features
    try:
        order = DateOrder(options.day_first)
        context = ReadContext(options, learned, ClockReader(order))
        source.notes = lambda: [*context.clock.summary(), *context.clock.notes()]
        batches = _read_format(source, context)
        first = list(islice(batches, 1))
        if source.size is not None and order.is_guessed:
            with suppress(UsageError):  # It will be met again, after the rows before it.
                any(not order.is_open for _ in batches)
            order.fix()
            source.rewind()
            context = ReadContext(options, learned, ClockReader(order))
            first, batches = [], _read_format(source, context)
        batches = chain(first, batches)
        if learned and options.features is None:
            batches = as_in_snapshot(batches, learned)
        for rows in batches:
            source.decimal = memory.decimal = context.decimal
            yield rows
    except (InputError, LimitError) as error:
        raise type(error)(f"{source.name}: {error}") from None


def _read_format(source: Source, context: ReadContext) -> Iterator[Batch]:
    read = read_parquet if source.starts_with(b"PAR1\x15") else _read_text
    return (rows for rows in read(source, context) if len(rows.values))


def _read_text(source: Source, context: ReadContext) -> Iterator[Batch]:
    options = context.options
    blocks = source.blocks(options.encoding)
    head: list[str] = []
    finder, layout = LayoutFinder(options), None
    for number, line in _numbered(blocks, head):
        if starts_json(line, number):
            yield from read_json_lines(chain([head], blocks), context)
            return
        if layout := finder.add(line, number):
            break
        if "\0\0" in line or line[1:8:2] == "\0" * 4 or line[2:9:2] == "\0" * 4:
            raise InputError(f"line {number}: {undecoded(options.encoding)}")
    layout = layout or finder.likeliest
    if layout is None:
        _refuse_if_not_empty(head, options)
        return
    _check(layout, options)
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
            length += len(line)
            if number > 2 * MAX_PREAMBLE_LINES or length > _MAX_PREAMBLE_LENGTH:
                raise InputError(_no_rows(number - 1))
            yield number, line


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


def _check(layout: Layout, options: InputOptions) -> None:
    if is_undecoded("".join(layout.header or ())):
        raise InputError(f"line {layout.header_line}: {undecoded(options.encoding)}")
    width = len(layout.header or layout.first_row)
    if width > MAX_COLUMNS:
        raise LimitError(
            f"found {width:,} columns, expected at most {MAX_COLUMNS:,}; "
            "give each moment a row and each sensor a column"
        )
