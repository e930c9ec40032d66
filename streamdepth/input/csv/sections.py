"""A second header among the rows, under which the columns are others."""

from streamdepth.errors import InputError
from streamdepth.input.csv.layout import CsvLayout
from streamdepth.input.csv.lines import is_date, is_number
from streamdepth.input.names import quoted
from streamdepth.input.values import ValueReader

_LEAST_NAMES = 3  # of a header that shares none with the first


class Sections:
    """Known columns in another order are put in their places. Other columns end the table."""

    def __init__(self, layout: CsvLayout, width: int) -> None:
        self._header, self._width = layout.header or [], width
        self._is_timed_heading = layout.is_timed_heading
        self._places: list[int | None] | None = None
        self._suspect: tuple[int, list[str]] | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the next rows can be taken as they stand."""
        return self._places is None and self._suspect is None

    def could_begin(self, row: list[str]) -> bool:
        """Whether the row has only names."""
        names = [cell.strip() for cell in row[self._is_timed_heading :] if cell.strip()]
        if len(names) < 2 or any(is_number(cell) or is_date(cell) for cell in names):
            return False
        return len(set(names)) == len(names) and None in map(ValueReader().reading, names)

    def begins(self, row: list[str]) -> bool:
        """Whether this is a header of known columns, which holds from here on."""
        if not self._header or row[0][:1].isdigit() > self._header[0][:1].isdigit():
            return False
        cells, header = [cell.strip() for cell in row], self._header
        names = set(filter(None, cells))
        known = names <= set(header) and len(header) == self._width < 2 * len(names)
        if cells == header or (known and self.could_begin(cells)):
            places = [cells.index(name) if name and name in cells else None for name in header]
            self._places = None if cells == header else places
            return True
        return False

    def arranged(self, row: list[str], line: int) -> list[str]:
        """The row in the columns of the first header. Raises if it belongs to another table."""
        suspect, self._suspect = self._suspect, None
        if (
            suspect
            and any(map(is_number, row))
            and len(row) in (len(suspect[1]), len(suspect[1]) - 1)
        ):
            start, names = suspect
            related = self._is_timed_heading or set(filter(None, names)) & set(self._header)
            if related or (len(row) != self._width and len(names) >= _LEAST_NAMES):
                raise InputError(
                    f"line {start}: found another table, with the columns {quoted(' '.join(names))}"
                    "; expected one table in a file, so export or save each by itself"
                )
        if (self._is_timed_heading or not row[0][:1].isdigit()) and self.could_begin(row):
            self._suspect = line, [cell.strip() for cell in row]
        if self._places is None:
            return row
        return [row[at] if at is not None and at < len(row) else "" for at in self._places]
