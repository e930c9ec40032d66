"""A table's lines as equally long columns of text, without the lines that are not rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.csv.layout import Layout, is_date, is_number
from streamdepth.input.csv.splitting import Cells, RowSplitter, is_comment
from streamdepth.input.names import TIME, kind_of, quoted
from streamdepth.input.source import is_undecoded, undecoded

_TOTALS = ("total", "totals", "sum", "average", "mean")
_LINES_TO_DOUBT_HEADER = 20


@dataclass
class Grid:
    """A row with a problem has only empty cells."""

    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    problems: dict[int, str]  # by position


class Gridder:
    """`needed` are columns that no row may lack; `timed` says that the first one holds times."""

    def __init__(
        self, layout: Layout, width: int, needed: list[int], timed: bool, options: InputOptions
    ) -> None:
        self._layout, self._width, self._timed, self._options = layout, width, timed, options
        self._splitter = RowSplitter(layout.delimiter, layout.first_line, width)
        self._last_doubted = layout.first_line + _LINES_TO_DOUBT_HEADER
        self._heading = layout.header[0] if layout.header else None
        # Loggers leave out empty cells at the end of a row, but a row without its numbers is torn.
        numbers = [at for at, cell in enumerate(layout.first_row) if is_number(cell)]
        self._fewest_cells = min(max([0, *numbers, *needed]) + 1, width)
        # Every line that `_tidy` may drop or refuse for its content has such a first cell.
        words = "|".join(map(re.escape, [self._heading or "", *_TOTALS]))
        self._odd_start = re.compile(
            rf"\n(?=[^\S\n]*(?:[#`\n]|(?:{words})[^\S\n]*\n))", re.IGNORECASE
        )

    def add(self, block: Sequence[str], final: bool) -> Grid:
        """The rows that `block` completes."""
        first = self._splitter.next_line
        columns = self._splitter.plain_columns(block) if first > self._last_doubted else None
        if columns and not self._needs_tidying(block, columns[0]):
            self._splitter.next_line += len(block)
            return Grid(columns, range(first, first + len(block)), {})
        return self._tidy(self._splitter.split(block, final))

    def _needs_tidying(self, block: Sequence[str], first_cells: Sequence[str]) -> bool:
        starts = "\n".join(["", *first_cells, ""])
        position = searched = 0
        for odd in self._odd_start.finditer(starts):
            position += starts.count("\n", searched, odd.start())
            searched = odd.start()
            row = [cell.strip() for cell in block[position].split(self._layout.delimiter)]
            if not any(row) or self._is_aside(row) or row[0].lower() in _TOTALS:
                return True
        return False

    def _tidy(self, cells: Cells) -> Grid:
        rows: list[list[str]] = []
        lines, problems, width = [], {}, self._width
        for row, line in zip(cells.rows, cells.lines, strict=True):
            text = "".join(row)
            if not text.strip() or self._is_aside(row):
                continue
            if problem := cells.problems.get(line) or self._problem(row, text, line):
                problems[len(rows)], row = problem, []
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
            lines.append(line)
        return Grid(list(zip(*rows, strict=True)), lines, problems)

    def _is_aside(self, row: list[str]) -> bool:
        """A comment, or the header again where files were joined."""
        if row[0].strip() == self._heading:
            return [cell.strip() for cell in row] == self._layout.header
        return row[0].startswith(("#", "`")) and is_comment(row[0])

    def _problem(self, row: list[str], text: str, line: int) -> str | None:
        if is_undecoded(text):
            return undecoded(self._options.encoding)
        if line <= self._last_doubted and self._options.header_line == "auto":
            self._refuse_second_header(row, line)
        if len(row) != self._width and (
            len(row) < self._fewest_cells or "".join(row[self._width :]).strip()
        ):
            return f"found {len(row)} cell{'s' * (len(row) != 1)}, expected {self._width}"
        if self._timed and row[0].lower() in _TOTALS:
            return f"found {quoted(row[0])}, expected a time"
        return None

    def _refuse_second_header(self, row: list[str], line: int) -> None:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) < 2 or any(is_number(cell) or is_date(cell) for cell in cells):
            return
        if TIME in map(kind_of, cells):
            raise InputError(
                f"line {line} looks like a header, but rows began on line "
                f"{self._layout.first_line}; if all above it is a title, set "
                f"input.header_line = {line}"
            )
