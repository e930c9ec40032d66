"""The first sheet of an Excel workbook, as the lines of a CSV file."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from streamdepth.errors import InputError, UsageError
from streamdepth.input.context import ReadContext
from streamdepth.input.names import quoted
from streamdepth.input.source import Source

_ROWS_IN_BLOCK = 1000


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
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            rows = sheet.iter_rows(values_only=True)
            if head := list(islice(rows, 1)):
                if len(sheets) > 1:
                    note = f"of {len(sheets)} sheets, only {quoted(sheet.title)} was read"
                    context.notes["sheets"] = note
                yield from _blocks(chain(head, rows))
                return
    except Exception as error:  # The library passes on whatever its zip and XML readers raise.
        raise InputError(
            f"found a zip archive that is not a sound Excel workbook ({quoted(error)}); "
            "unpack it, or save the sheet as CSV"
        ) from None


def _blocks(rows: Iterable[tuple[Any, ...]]) -> Iterator[list[str]]:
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
