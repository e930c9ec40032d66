"""A table's lines as equally long columns of text, without the lines that are not rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.csv.layout import CsvLayout, is_date, is_number
from streamdepth.input.csv.splitting import Cells, RowSplitter, is_comment
from streamdepth.input.csv.units import split_unit
from streamdepth.input.names import TIME, kind_of, quoted
from streamdepth.input.source import is_undecoded, undecoded
from streamdepth.input.values import ValueReader

_TOTALS = ("total", "totals", "sum", "average", "mean")
_LINES_TO_DOUBT_HEADER = 20
_MOST_SETTINGS = 500
_ANNOTATION = re.compile(r"#[a-z]+")


class LaterHeaderError(InputError):
    """What was taken for rows seems to be a title. It `is_sure` if those were settings."""

    line, is_sure = 0, False


@dataclass
class TextTable:
    """A row with a problem has only empty cells."""

    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    problems: dict[int, str]  # by position


class TableSplitter:
    """`needed` are columns that no row may lack; `timed` says that the first one holds times."""

    def __init__(
        self, layout: CsvLayout, width: int, needed: list[int], timed: bool, options: InputOptions
    ) -> None:
        self._layout, self._width, self._timed, self._options = layout, width, timed, options
        self._splitter = RowSplitter(layout.delimiter, layout.first_line, width)
        self._last_doubted = layout.first_line + _LINES_TO_DOUBT_HEADER
        self._settings: set[str] | None = set()  # While each row starts with a word of its own.
        self._heading = layout.header[0] if layout.header else None
        # Loggers leave out empty cells at the end of a row, but a row without its numbers is torn.
        numbers = [at for at, cell in enumerate(layout.first_row) if is_number(cell)]
        self._fewest_cells = min(max([0, *numbers, *needed]) + 1, width)
        # Every line that `_tidy` may drop or refuse for its content has such a first cell.
        words = "|".join(map(re.escape, [self._heading or "", *_TOTALS]))
        self._odd_start = re.compile(
            rf"\n(?=[^\S\n]*(?:[#`\n]|(?:{words})[^\S\n]*\n))", re.IGNORECASE
        )

    def add(self, block: Sequence[str], final: bool, mark: str) -> TextTable:
        """The rows that `block` completes. `mark` is the likely decimal mark."""
        first = self._splitter.next_line
        doubting = first <= self._last_doubted or self._settings is not None
        columns = self._splitter.plain_columns(block, mark) if not doubting else None
        if columns and not self._needs_tidying(block, columns[0]):
            self._splitter.next_line += len(block)
            return TextTable(columns, range(first, first + len(block)), {})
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

    def _tidy(self, cells: Cells) -> TextTable:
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
        return TextTable(list(zip(*rows, strict=True)), lines, problems)

    def _is_aside(self, row: list[str]) -> bool:
        """A comment, or the header again where files were joined."""
        if row[0].strip() == self._heading:
            return [cell.strip() for cell in row] == self._layout.header
        if not row[0].startswith(("#", "`")):
            return False
        is_label = _ANNOTATION.fullmatch(row[0]) and not self._layout.first_row[0].startswith("#")
        return is_comment(row[0]) or bool(is_label and not any(map(is_date, row)))

    def _problem(self, row: list[str], text: str, line: int) -> str | None:
        if is_undecoded(text):
            return undecoded(self._options.encoding)
        if line <= self._last_doubted or self._settings is not None:
            self._doubt_header([cell.strip() for cell in row], line)
        if len(row) != self._width and (
            len(row) < self._fewest_cells or "".join(row[self._width :]).strip()
        ):
            return f"found {len(row)} cell{'s' * (len(row) != 1)}, expected {self._width}"
        if self._timed and row[0].lower() in _TOTALS:
            return f"found {quoted(row[0])}, expected a time"
        return None

    def _doubt_header(self, row: list[str], line: int) -> None:
        """Raise if this is the real header, under a title or under lines of settings."""
        cells, settings = list(filter(None, row)), self._settings
        if self._options.header_line != "auto":
            self._settings = None
        elif len(cells) > 1 and not any(is_number(cell) or is_date(cell) for cell in cells):
            timed = TIME in map(kind_of, cells)
            distinct = len(set(cells)) == len(cells) >= self._width
            names = distinct and all(ValueReader().reading(cell) is None for cell in cells)
            if timed or (settings and names and not any(map(split_unit, cells))):
                error = LaterHeaderError(
                    f"line {line} looks like a header, but rows began on line "
                    f"{self._layout.first_line}; if all above it is a title, set "
                    f"input.header_line = {line}"
                )
                error.line, error.is_sure = line, timed and bool(settings)
                raise error
        if settings is not None:
            label = row[0]
            is_word = label[:1].isalpha() and not is_date(label) and label not in settings
            if not is_word or len(settings) > _MOST_SETTINGS:
                self._settings = None
            settings.add(label)
