"""Where a table's header and first row are, among the titles and units that loggers add.

The answer rests on the fewest lines that settle it. So a live pipe need not wait, and gives the
same answer as a file.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.csv.lines import Line, find_delimiter, is_date, is_number
from streamdepth.input.csv.splitting import is_comment
from streamdepth.input.names import TIME, kind_of
from streamdepth.input.values import ValueReader

# Lines to wait for a real header after one like `Serial,1234`, which may be data or a title.
PATIENCE = 50
_LEAST_TIMES_ACROSS = 4
_HEADING_LINES = 5  # So many lines above the header may come again with it.

_UNIT = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class CsvLayout:
    """How to read a table. Lines count from 1."""

    delimiter: str
    header: list[str] | None
    header_line: int | None
    first_row: list[str]
    first_line: int
    above: Sequence[list[str]] = ()  # the cells of the lines above the rows
    is_dated: bool = False  # Whether a date and a time share a heading, though spaces divide cells.
    is_timed_heading: bool = False  # Whether the header starts with the time of its printing.


def _refuse_times_across(line: Line) -> None:
    times = set(filter(is_date, line.cells[1:]))
    if len(times) >= max(_LEAST_TIMES_ACROSS, 0.75 * len(line.filled)) and not is_date(
        line.cells[0]
    ):
        raise InputError(
            f"line {line.number}: found times from left to right, expected them from top to "
            "bottom; give each moment a row and each sensor a column"
        )


class LayoutFinder:
    """Is given a table's lines one by one, until it knows the layout."""

    def __init__(self, options: InputOptions, first_line: int = 0) -> None:
        self._earliest_row = first_line
        self._options, self._values = options, ValueReader(options.missing_values)
        self._named = {name.casefold() for _, name in options.needed}
        self._texts: dict[int, str] = {}
        self._split: dict[tuple[int, str], Line] = {}
        self.likeliest: CsvLayout | None = None

    def add(self, text: str, number: int) -> CsvLayout | None:
        """The layout, if this line settles it. At the end of the input, `likeliest` stands."""
        if self.likeliest and number > self.likeliest.first_line + PATIENCE:
            return self.likeliest
        if not text.strip(' \t,;|"') and number != self._options.header_line:
            return None
        above = self._texts.get(self._header_line or max(self._texts, default=0), "")
        self._texts[number] = text
        if number <= (self._header_line or 0) or number < self._earliest_row or is_comment(text):
            return None
        delimiter = self._options.delimiter or find_delimiter(text, above)
        line = self._line(number, delimiter)
        if self._options.header_line == "auto":
            _refuse_times_across(line)
            return self._consider(line, delimiter)
        if not self._header_line:
            return self._layout(None, line, delimiter)
        header = self._line(max(n for n in self._texts if n <= self._header_line), delimiter)
        return self._layout(header, line, delimiter) if line.readings else None

    def readings_above(self, layout: CsvLayout) -> list[int]:
        """The lines before the first row that are mostly numbers, or settings with a number."""
        numbers = (number for number in self._texts if number < layout.first_line)
        lines = [self._line(n, find_delimiter(self._texts[n], layout.delimiter)) for n in numbers]
        return [
            line.number
            for line in lines
            if not (line.comment or line.number == layout.header_line or len(line.filled) < 2)
            and any(map(is_number, line.filled))
            and (
                line.number < self._earliest_row
                or line.readings == len(line.filled)
                or line.readings > max(2, len(line.filled) / 2)
            )
        ]

    @property
    def _header_line(self) -> int | None:
        return None if isinstance(line := self._options.header_line, str) else line

    def _line(self, number: int, delimiter: str) -> Line:
        if (number, delimiter) not in self._split:
            above = self._texts.get(max((n for n in self._texts if n < number), default=0), "")
            line = Line(self._texts[number], number, delimiter, self._values, above)
            self._split[number, delimiter] = line
        return self._split[number, delimiter]

    def _consider(self, line: Line, delimiter: str) -> CsvLayout | None:
        header = self._best_header(line, delimiter) if line.readings else None
        if line.is_names and (header is None or not line.readings or header.reach < line.reach):
            if self.likeliest and self.likeliest.header == line.cells:
                return self.likeliest
            if self.likeliest and line.reach > 1:
                self.likeliest = None
            return None
        if not line.readings or (header is None and not any(map(is_number, line.filled))):
            return None
        layout, earlier = self._layout(header, line, delimiter), self.likeliest
        if earlier and (earlier.delimiter, earlier.header_line, len(earlier.first_row)) == (
            delimiter,
            layout.header_line,
            len(layout.first_row),
        ):
            layout = earlier
        if self._is_sure(header, line, delimiter):
            first = max(self._earliest_row, self._first_line(layout))
            return replace(layout, first_line=first)
        if earlier is None or len(layout.first_row) > len(earlier.first_row):
            self.likeliest = layout
        return None

    def _first_line(self, layout: CsvLayout) -> int:
        """Rows that were too empty or too torn to settle anything are rows all the same."""
        first = layout.first_line
        for number in reversed(self._texts):
            if (layout.header_line or 0) < number < layout.first_line:
                line = self._line(number, layout.delimiter)
                fits = layout.header or len(line.cells) == len(layout.first_row)
                if line.readings and fits and not line.is_names and not line.comment:
                    first = number
        return first

    def _is_sure(self, header: Line | None, line: Line, delimiter: str) -> bool:
        first = line.cells[0]
        wordy = bool(first) and not is_number(first) and not is_date(first)
        if header is None:
            above = [self._line(number, delimiter) for number in list(self._texts)[-2:-1]]
            if any(near.is_names and near.reach > 1 and not near.comment for near in above):
                return False  # Perhaps a header, with a spoilt row under it.
            asked_for = self._options.key == "col0" and line.readings == len(line.filled) - 1
            return asked_for or (not wordy and line.readings * 2 > len(line.filled))
        if header.reach < line.reach:  # Row names without a heading, or a spoilt first row.
            return self._texts[line.number].startswith('"') and header.reach > 1
        if delimiter == " " and line.readings * 2 <= len(line.filled):
            return False
        return not wordy or line.reach > 2 or self._has_named(header)

    def _best_header(self, row: Line, delimiter: str) -> Line | None:
        """Of the lines above that could name this row's cells, the likeliest."""
        best, best_merit = None, None
        for number in reversed(list(self._texts)[-PATIENCE - 10 : -1]):
            line = self._line(number, delimiter)
            too_narrow = len(line.cells) < row.reach - (line.reach > 1)
            prose = (line.comment or delimiter == " ") and line.reach > len(row.cells)
            if too_narrow or prose or not line.is_names or len(line.filled) * 2 < row.reach - 1:
                continue
            names = {cell for cell in line.filled if not _UNIT.fullmatch(cell)}
            merit = (
                self._has_named(line),
                min(len(names), len(row.cells)) + any(kind_of(name) == TIME for name in names),
                -abs(len(line.cells) - len(row.cells)),
                not line.comment,
                len(set(line.filled)) - len(line.filled),
            )
            # Among equals, names stand right above their units, but a title stands apart.
            adjoins = best is not None and best.number == number + 1 and line.reach > 1
            if best_merit is None or merit > best_merit or (merit == best_merit and adjoins):
                best, best_merit = line, merit
        return best

    def _has_named(self, line: Line) -> bool:
        return any(cell.casefold() in self._named for cell in line.filled)

    def _layout(self, header: Line | None, row: Line, delimiter: str) -> CsvLayout:
        if header is None:
            return CsvLayout(delimiter, None, None, row.cells, row.number)
        near = (n for n in self._texts if header.number - _HEADING_LINES <= n < row.number)
        lines = [self._line(number, delimiter) for number in near]
        start = max(
            (ln.number for ln in lines if ln.readings and ln.number < header.number), default=0
        )
        heading = [ln for ln in lines if ln.number > start and ln.filled[1:] and not ln.readings]
        return CsvLayout(
            delimiter,
            header.cells,
            header.number,
            row.cells,
            row.number,
            [line.caption + line.cells for line in (header, *heading)],
            row.is_dated,
            header.is_timed_heading,
        )
