"""The sheet of an Excel workbook that holds the readings, as the lines of a CSV file."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from streamdepth.errors import InputError, UsageError
from streamdepth.input.account import Reason
from streamdepth.input.columns import listed, loosely
from streamdepth.input.context import ReadContext
from streamdepth.input.csv.lines import is_date, is_number
from streamdepth.input.names import quoted
from streamdepth.input.source import Source

Row = tuple[Any, ...]

_ROWS_IN_BLOCK = 1000
_ROWS_TO_COMPARE = 200
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell [^>]*?ref=\"([A-Z]{1,3})(\d{1,7}):[A-Z]+(\d{1,7})\"")


def sheet_lines(source: Source, context: ReadContext) -> Iterator[list[str]]:
    """Blocks of lines, one line for each of the sheet's rows. Formulas give their saved values."""
    try:
        import openpyxl
    except ImportError:
        raise UsageError(
            "found a zip archive or an Excel workbook, which needs an extra; install it with: "
            "pip install 'streamdepth[excel]'"
        ) from None
    if source.size is None:
        raise InputError("found an Excel workbook, which cannot be read from a pipe; name the file")
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(source.stream, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            name = context.options.sheet
            sheet = _likeliest(book, context) if name is None else _named(book, name)
        if sheet is not None:
            yield from _blocks(_unmerged(sheet))
    except InputError:
        raise
    except Exception as error:  # The library passes on whatever its zip and XML readers raise.
        raise InputError(
            f"found a zip archive that is not a sound Excel workbook ({quoted(error)}); "
            "unpack it, or save the sheet as CSV"
        ) from None


def _named(book: Any, name: str) -> Any:
    titles = [sheet.title for sheet in book.worksheets]
    for title in (name, *titles):
        if title in titles and loosely(title) == loosely(name):
            return book[title]
    raise InputError(f"sheet: found no sheet {quoted(name)}; the sheets are {listed(titles)}")


def _likeliest(book: Any, context: ReadContext) -> Any:
    """The first visible sheet that has about as many rows of readings as any. A cover has few."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    heads = {sheet: list(islice(sheet.values, _ROWS_TO_COMPARE)) for sheet in visible}
    merits = {sheet: sum(map(_merit, head)) for sheet, head in heads.items() if head}
    chosen = next((sheet for sheet in merits if 2 * merits[sheet] >= max(merits.values())), None)
    if chosen is not None and len(visible) > 1:
        context.notes["sheets"] = (
            f"of {len(visible)} sheets, only {quoted(chosen.title)} was read; --sheet names another"
        )
        for sheet in merits:
            if sheet is not chosen and _heading(heads[sheet]) == _heading(heads[chosen]):
                rows = sum(_merit(row) > 0 for row in sheet.values)
                remedy = f"score each with --sheet, such as {quoted(sheet.title)}"
                context.account.pass_over(Reason.OTHER_SHEETS, rows, remedy)
    return chosen


def _merit(row: Row) -> int:
    """1 for a row with a number, and 2 if it has a time as well."""
    texts = [cell for cell in row if isinstance(cell, str)]
    if not any(type(cell) in (int, float) for cell in row) and not any(map(is_number, texts)):
        return 0
    return 1 + (any(isinstance(cell, datetime.date) for cell in row) or any(map(is_date, texts)))


def _heading(head: list[Row]) -> list[Any]:
    """The cells of the row above the first readings."""
    merits = list(map(_merit, head))
    first = merits.index(max(merits))
    return [cell for cell in head[first - 1] if cell is not None] if first else [id(head)]


def _unmerged(sheet: Any) -> Iterator[list[Any]]:
    """A cell that spans several rows stands in each of them."""
    spans = _spans(sheet)
    running: dict[int, tuple[int, Any]] = {}  # column -> the span's last row, and its value
    for number, cells in enumerate(sheet.values, 1):
        row = list(cells)
        running = {at: span for at, span in running.items() if span[0] >= number}
        running |= {at: (last, row[at]) for at, last in spans.pop(number, ()) if at < len(row)}
        for at, (_, value) in running.items():
            row += [None] * (at + 1 - len(row))
            row[at] = value
        yield row


def _spans(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row, each merged cell's column and last row.

    They are listed at a sheet's end, and the library reports them only if it holds all cells.
    """
    from openpyxl.utils import column_index_from_string

    spans: dict[int, list[tuple[int, int]]] = {}
    with sheet._get_source() as xml:
        rest = b""
        while chunk := xml.read(2**20):
            whole, _, rest = (rest[-1000:] + chunk).rpartition(b">")
            for column, first, last in _MERGED.findall(whole):
                at = column_index_from_string(column.decode()) - 1
                spans.setdefault(int(first), []).append((at, int(last)))
    return spans


def _blocks(rows: Iterable[list[Any]]) -> Iterator[list[str]]:
    rows, width = iter(rows), 2
    while True:
        with warnings.catch_warnings(action="ignore"):
            block = list(islice(rows, _ROWS_IN_BLOCK))
        if not block:
            return
        width = max(width, *map(len, block))
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows([*map(_cell, row), *[""] * (width - len(row))] for row in block)
        yield text.getvalue().split("\n")[:-1]


def _cell(value: object) -> str:
    return "" if value is None else " ".join(str(value).splitlines())
