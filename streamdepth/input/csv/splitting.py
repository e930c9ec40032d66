"""Lines as rows of cells, where a quoted cell may run over several lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from streamdepth.input.source import is_undecoded

MAX_LINES_IN_ROW = 100
CELLS_BEFORE_SCANNING = 500_000  # A short input would not repay loading or compiling the kernels.

_LINES_TO_SCAN = 32
_NUMERIC = re.compile(r"\s*-?\d[\d.,]*\s*")
_COMMENT = re.compile(r"#(\s|#|$)|```")
_OPEN_CELL = re.compile(r'(?:^|[,;\t|]) *"(?:[^"]|"")*$')
_CLOSING = re.compile(r'(?:[^"]|"")*" *(?=[,;\t|]|$)')
_QUOTED = re.compile(r'(?:^|(?<=[,;\t|])) *"(?:[^"]|"")*"(?!")')
_LINES_IN_NAME = 5
_TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_TWELVE_HOURS = re.compile(rf"(?<!\S){_TIME_OF_DAY} [AP]M(?!\S)")
_DATE_AND_TIME = re.compile(
    rf"(?<!\S)\d+[-/.]\d+[-/.]\d+ +{_TIME_OF_DAY}( [AP]M)?(?!\S)|{_TWELVE_HOURS.pattern}"
)


def with_whole_times(line: str, dated: bool) -> str:
    """Where spaces divide cells, quote each time with its AM or PM, and if `dated` its date."""
    if '"' in line:
        return line
    return (_DATE_AND_TIME if dated else _TWELVE_HOURS).sub(r'"\g<0>"', line)


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, stripped."""
    try:
        cells = next(_reader([line.strip(" ")], delimiter, strict=False))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def whole_rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Numbered lines, joined where a quoted cell runs on, before the delimiter is known."""
    held: list[tuple[int, str]] = []
    unclosed = 0
    for number, line in lines:
        closing = _CLOSING.match(line) if held else None
        if held and not closing:
            unclosed += 1
            if unclosed < _LINES_IN_NAME and '"' not in line.replace('""', ""):
                held.append((number, line))
                continue
            yield from held  # It was a stray quote.
            held = []
        held.append((number, line))
        rest, unclosed = line[closing.end() if closing else 0 :], 0
        is_table = not is_comment(line) and not line.lstrip().startswith(("{", "["))
        if not (closing or is_table) or not _OPEN_CELL.search(_QUOTED.sub("x", rest)):
            yield held[0][0], "\n".join(text for _, text in held)
            held = []
    yield from held


def is_comment(line: str) -> bool:
    """Whether the line is a remark. `#N/A` and `#12` are cells."""
    return bool(_COMMENT.match(line))


@dataclass
class Cells:
    """Rows of cells, the line on which each starts, and why some could not be split."""

    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)  # by line


class RowSplitter:
    """Splits lines as they come. A quote that is never closed spoils only its own line."""

    def __init__(self, delimiter: str, first_line: int, width: int, dated: bool) -> None:
        self._dated = dated  # as for `with_whole_times`
        self._delimiter, self.next_line, self._width = delimiter, first_line, width
        self._waiting: list[str] = []

    def plain_columns(self, block: Sequence[str], mark: str) -> Sequence[Sequence[str]] | None:
        """The columns, if every line is a full row without quotes. It uses no line up."""
        delimiter, text = self._delimiter, "\n".join(block)
        if not block or self._waiting or delimiter == " " or '"' in text or is_undecoded(text):
            return None
        if max(map(len, block)) > csv.field_size_limit():
            return None
        is_long = self.next_line * self._width > CELLS_BEFORE_SCANNING
        if is_long and len(block) >= _LINES_TO_SCAN and delimiter in ",;\t|":
            from streamdepth.input.csv.scanning import scan

            return scan(text, len(block), self._width, delimiter, mark)
        if set(map(str.count, block, repeat(delimiter))) != {self._width - 1}:
            return None
        cells = delimiter.join(block).split(delimiter)
        return [cells[index :: self._width] for index in range(self._width)]

    def split(self, block: Sequence[str], final: bool = False) -> Cells:
        """The rows that are complete once `block` has been added."""
        lines = [*self._waiting, *block]
        if self._delimiter == " ":
            lines = [with_whole_times(line.strip(" "), self._dated) for line in lines]
        try:
            rows = list(_reader(lines, self._delimiter, strict=True))
        except csv.Error:
            rows = []
        if len(rows) == len(lines):
            used = len(lines)
            cells = Cells(rows, list(range(self.next_line, self.next_line + used)))
        else:
            cells, used = self._split_carefully([f"{line}\n" for line in lines], final)
        self._waiting = [*self._waiting, *block][used:]
        self.next_line += used
        return cells

    def _split_carefully(self, lines: list[str], final: bool) -> tuple[Cells, int]:
        cells, used = Cells(), 0
        while used < len(lines):
            line = self.next_line + used
            try:
                found = self._next_row(lines[used : used + MAX_LINES_IN_ROW], final)
            except csv.Error as error:
                cells.problems[line], found = str(error), ([lines[used]], 1)
            if found is None:
                break
            cells.rows.append(found[0])
            cells.lines.append(line)
            used += found[1]
        return cells, used

    def _next_row(self, lines: list[str], final: bool) -> tuple[list[str], int] | None:
        """The first row and the number of lines it takes, or None until more have come."""
        reader = _reader([lines[0], ""], self._delimiter, strict=False)
        try:
            row = next(reader)
        except csv.Error:
            limit = csv.field_size_limit()
            raise csv.Error(f"found a cell of over {limit:,} characters") from None
        if reader.line_num == 1 or is_comment(lines[0]):
            return row, 1
        reader = _reader([*lines, ""], self._delimiter, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            if reader.line_num > len(lines) and len(lines) < MAX_LINES_IN_ROW and not final:
                return None
        else:
            # Two stray quotes would otherwise swallow the rows between them.
            whole_rows = sum(map(self._is_whole_row, lines[: reader.line_num]))
            if len(row) == self._width and whole_rows < 2:
                return row, reader.line_num
        raise csv.Error("found a quote that is not closed, expected a second one")

    def _is_whole_row(self, line: str) -> bool:
        cells = line.split(self._delimiter)
        return len(cells) >= self._width and any(map(_NUMERIC.fullmatch, cells))
