"""A table's lines as equally long columns of text, without the lines that are not rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamdepth.errors import InputError
from streamdepth.input.account import Reason
from streamdepth.input.context import ReadContext
from streamdepth.input.csv.asides import Asides
from streamdepth.input.csv.layout import CsvLayout
from streamdepth.input.csv.lines import is_date, is_number
from streamdepth.input.csv.sections import Sections
from streamdepth.input.csv.splitting import Cells, RowSplitter
from streamdepth.input.csv.units import split_unit
from streamdepth.input.names import TIME, kind_of, quoted
from streamdepth.input.source import is_undecoded, undecoded
from streamdepth.input.values import ValueReader

_LINES_TO_DOUBT_HEADER = 20
_MOST_SETTINGS = 500


class LaterHeaderError(InputError):
    """The rows seem to begin no sooner than `first_row`. It `is_sure` if settings stand above."""

    first_row, is_sure = 0, False


@dataclass
class TextTable:
    """A row with a problem has only empty cells."""

    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    problems: dict[int, str]  # by position


class TableSplitter:
    """`needed` are columns that no row may lack."""

    def __init__(
        self, layout: CsvLayout, width: int, needed: list[int], context: ReadContext
    ) -> None:
        self._layout, self._width, self._context = layout, width, context
        self._splitter = RowSplitter(layout.delimiter, layout.first_line, width, layout.is_dated)
        self._asides, self._sections = Asides(layout), Sections(layout, width)
        self._error: InputError | None = None  # to be raised after the rows before it
        self._last_doubted = layout.first_line + _LINES_TO_DOUBT_HEADER
        # While each row starts with a word of its own.
        self._settings: set[str] | None = None if 0 in needed else set()
        # Loggers leave out empty cells at the end of a row, but a row without its numbers is torn.
        numbers = [at for at, cell in enumerate(layout.first_row) if is_number(cell)]
        self._fewest_cells = min(max([0, *numbers, *needed]) + 1, width)

    def add(self, block: Sequence[str], final: bool, mark: str) -> TextTable:
        """The rows that `block` completes. `mark` is the likely decimal mark."""
        if self._error:
            raise self._error
        first = self._splitter.next_line
        doubting = first <= self._last_doubted or self._settings is not None
        plain = self._sections.is_plain and not doubting
        columns = self._splitter.plain_columns(block, mark) if plain else None
        if columns and not self._asides.any_among(block, columns[0]):
            self._splitter.next_line += len(block)
            return TextTable(columns, range(first, first + len(block)), {})
        return self._tidy(self._splitter.split(block, final))

    def _tidy(self, cells: Cells) -> TextTable:
        rows: list[list[str]] = []
        lines, problems, width = [], {}, self._width
        for row, line in zip(cells.rows, cells.lines, strict=True):
            text = "".join(row)
            is_odd = not self._sections.is_plain or self._asides.could_be(row)
            if not text.strip() or (is_odd and self._is_no_row(row, line)):
                continue
            try:
                row = self._sections.arranged(row, line) if is_odd else row
            except InputError as error:
                self._error = error
                break
            if problem := cells.problems.get(line) or self._problem(row, text, line):
                problems[len(rows)], row = problem, []
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
            lines.append(line)
        return TextTable(list(zip(*rows, strict=True)), lines, problems)

    def _is_no_row(self, row: list[str], line: int) -> bool:
        if self._sections.begins(row) or self._asides.is_remark(row):
            return True
        if is_total := self._asides.is_total(row):
            example = f"line {line}: {quoted(row[0].strip())}"
            self._context.account.pass_over(Reason.NOT_READINGS, 1, example)
        return is_total

    def _problem(self, row: list[str], text: str, line: int) -> str | None:
        if is_undecoded(text):
            return undecoded(self._context.options.encoding)
        if line <= self._last_doubted or self._settings is not None:
            self._doubt_start([cell.strip() for cell in row], line)
        if len(row) != self._width and (
            len(row) < self._fewest_cells or "".join(row[self._width :]).strip()
        ):
            return f"found {len(row)} cell{'s' * (len(row) != 1)}, expected {self._width}"
        return None

    def _doubt_start(self, row: list[str], line: int) -> None:
        """Raise if this is the real header, or the first real row, under lines of settings."""
        label, settings = row[0], self._settings
        if self._context.options.header_line == "auto":
            self._doubt_header(list(filter(None, row)), line)
        if settings is None:
            return
        if len(settings) > 1 and self._layout.header and (is_number(label) or is_date(label)):
            error = LaterHeaderError(
                f"lines {self._layout.first_line} to {line - 1} look like settings, not readings; "
                "cut them out, or name a file, in which they are passed over"
            )
            error.first_row, error.is_sure = line, True
            raise error
        is_word = label[:1].isalpha() and not is_date(label) and label not in settings
        is_word |= not label and line <= self._last_doubted
        if (
            not is_word
            or (label and ValueReader().reading(label) is not None)
            or len(settings) > _MOST_SETTINGS
        ):
            self._settings = None
        settings.add(label)

    def _doubt_header(self, cells: list[str], line: int) -> None:
        if len(cells) < 2 or any(is_number(cell) or is_date(cell) for cell in cells):
            return
        timed = TIME in map(kind_of, cells)
        distinct = len(set(cells)) == len(cells) >= self._width
        names = distinct and all(ValueReader().reading(cell) is None for cell in cells)
        if timed or (self._settings and names and not any(map(split_unit, cells))):
            error = LaterHeaderError(
                f"line {line} looks like a header, but rows began on line "
                f"{self._layout.first_line}; if all above it is a title, set "
                f"input.header_line = {line}"
            )
            # A few lines without a time, above a table with one, describe the site or the logger.
            names_above, cells_above = self._layout.header or (), self._layout.first_row
            untimed = not (TIME in map(kind_of, names_above) or any(map(is_date, cells_above)))
            is_preface = bool(self._settings) or (untimed and bool(names_above))
            error.first_row, error.is_sure = line + 1, timed and is_preface
            raise error
