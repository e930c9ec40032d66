"""What one line near the top of a table looks like: names, or readings."""

import re
from functools import cached_property

from streamdepth.input.csv.decimals import parse_number
from streamdepth.input.csv.splitting import is_comment, split_line, with_whole_times
from streamdepth.input.csv.units import split_unit
from streamdepth.input.names import TIME, kind_of
from streamdepth.input.values import ValueReader

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?!(\d{1,3}\.){3}\d{1,3}(?![\d.]))"  # not a host's address
    rf"\[?(\w{{1,3}}[- ])?(\d{{1,4}}[-/.]\d\d?[-/.]\d\d?|\d\d?:\d\d|\d\d?[- ]{_MONTH}[- ]\d\d)"
    rf"|([a-z]{{3,9}},? )?{_MONTH} \d\d?,? \d{{4}}",
    re.IGNORECASE,
)


def is_number(cell: str) -> bool:
    """Whether the cell is a number by either decimal mark."""
    if "_" in cell:  # Python reads 69928_00060 as a number, but it is a name.
        return False
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_date(cell: str) -> bool:
    """Whether the cell starts like a date or a time of day."""
    return bool(_DATE.match(cell))


def find_delimiter(line: str, above: str) -> str:
    present = [mark for mark in ",;\t|" if mark in line]
    shared = [mark for mark in present if mark in above]
    if not shared and above and not re.search("[,;\t|]", above) and is_number(line):
        return ";"  # One column, with a decimal comma.
    candidates = shared or present
    if len(candidates) > 1:
        import clevercsv  # Slow to import, and most files leave no choice.

        sample = re.sub("[\0\udc80-\udcff]", "?", line[:10_000])  # It raises on undecoded bytes.
        dialect = clevercsv.Sniffer().sniff(f"{sample}\n", delimiters=candidates)
        return (
            dialect.delimiter if dialect and dialect.delimiter else max(candidates, key=line.count)
        )
    if candidates:
        return candidates[0]
    return next((mark for mark in ",;\t|" if mark in above and " " not in line.strip()), " ")


class Line:
    """One line, split by one delimiter."""

    def __init__(
        self, text: str, number: int, delimiter: str, values: ValueReader, above: str
    ) -> None:
        self.number, self._values, self.comment = number, values, is_comment(text)
        if self.comment and text[1:2] != delimiter.strip(" "):
            text = text.lstrip("# ")
        self.cells, self.is_dated, self.is_timed_heading = split_line(text, delimiter), False, False
        self.caption: list[str] = []
        if delimiter == " ":
            self._keep_times_whole(text, above)
        self._is_second = bool(above) and len(split_line(above, delimiter)) == len(self.cells)
        self.filled = [cell for cell in self.cells if cell]
        self.reach = max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)

    def _keep_times_whole(self, text: str, above: str) -> None:
        apart, whole = (split_line(with_whole_times(text, dated), " ") for dated in (False, True))
        headings = split_line(with_whole_times(above.lstrip("# "), dated=True), " ")
        self.is_dated = len(apart) > len(whole) == len(headings)
        self.cells = whole if self.is_dated else apart
        first, *names = whole or [""]
        if len(set(names)) == len(names) > 2 and not any(map(self._is_reading, names)):
            if is_date(first):
                self.cells, self.is_timed_heading = ["time", *names], True
            elif first.endswith(":"):  # A caption, with no column under it.
                self.cells, self.caption = names, [first]

    @cached_property
    def readings(self) -> int:
        """How many cells are numbers, dates or markers of a missing value."""
        others = [cell for cell in self.filled if not self._is_reading(cell)]
        # Names look like this too ("No", "10 m"), but not all of them, under another such line.
        if self._is_second and all(
            split_unit(c) or self._values.switch(c) is not None for c in others
        ):
            return len(self.filled)
        return len(self.filled) - len(others)

    def _is_reading(self, cell: str) -> bool:
        # A dash stands for "no unit" as often as for "no value".
        marker = self._values.word(cell) is not None and cell.strip("-") != ""
        return marker or is_number(cell) or is_date(cell)

    @cached_property
    def is_names(self) -> bool:
        """Whether this can be a header. Channels may be named by numbers, after a time column."""
        if self.readings == 0:
            return bool(self.filled)
        if len(self.filled) > 1 and self.filled == [str(n) for n in range(len(self.filled))]:
            return len(self.filled) > 2 or self.cells[0] == ""
        if any(map(is_date, self.filled)) or self.reach < 3:
            return False
        numbers = sum(map(is_number, self.filled))
        if numbers == 0:  # Sodium is "Na".
            return self.readings * 2 < len(self.filled)
        return kind_of(self.cells[0]) == TIME and not self.comment
