"""The lines among a table's rows that are no rows: remarks, the heading again, and totals."""

import re
from collections.abc import Sequence

from streamdepth.input.csv.layout import CsvLayout
from streamdepth.input.csv.lines import is_date, is_number
from streamdepth.input.csv.splitting import is_comment

TOTALS = (
    r"(?:(?:grand|sub) ?)?(?:totals?|sums?|averages?|avg|mean|median|min|minimum|max|maximum|count"
    r"|std ?dev|summe|gesamt|mittelwert|durchschnitt|somme|moyenne)"
)
_TOTAL = re.compile(rf"{TOTALS}\s*(?:[:.(].*)?", re.IGNORECASE)
_RULE = re.compile(r"[-+=_]{3,}")
_ROW_COUNT = re.compile(r"\(?\d+ (rows?|records?)\b.*", re.IGNORECASE)
_ODD_START = re.compile(rf"\s*(?:[#`]|{TOTALS})", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(?![\d:/-])")
_ANNOTATION = re.compile(r"#[a-z]+")


class Asides:
    """Tools print their heading again every screenful, and so do files that were joined."""

    def __init__(self, layout: CsvLayout) -> None:
        self._layout = layout
        self._above = {_filled(cells) for cells in layout.above}
        first = layout.first_row[0]
        self._starts_with_value = is_number(first) or is_date(first)
        self._dates = [at for at, cell in enumerate(layout.first_row) if is_date(cell)]
        numbers = [at for at, cell in enumerate(layout.first_row) if _NUMBER.match(cell)]
        is_numbered = any(map(_NUMBER.match, layout.header or ()))
        self._probe = numbers[-1] if numbers and not is_numbered else -1
        starts = "|".join(re.escape(cells[0]) for cells in layout.above if cells[0])
        # Most rows start with a digit, which spares them the slow search for words.
        quick = "" if any(cells[0][:1].isdigit() for cells in layout.above) else "(?![0-9])"
        self._odd_start = re.compile(
            rf"\n{quick}(?=[^\S\n]*(?:[#`\n]|{TOTALS}|(?:{starts})[^\S\n]*\n))", re.IGNORECASE
        )

    def could_be(self, row: list[str]) -> bool:
        """A quick look, which most rows pass: they have a number where the first row has one."""
        has_number = 0 <= self._probe < len(row) and _NUMBER.match(row[self._probe])
        return not has_number or bool(_ODD_START.match(row[0]))

    def any_among(self, block: Sequence[str], first_cells: Sequence[str]) -> bool:
        """Of lines without quotes, whether one may be no row. Their first cells show it."""
        starts = "\n".join(["", *first_cells, ""])
        position = searched = 0
        for odd in self._odd_start.finditer(starts):
            position += starts.count("\n", searched, odd.start())
            searched = odd.start()
            row = [cell.strip() for cell in block[position].split(self._layout.delimiter)]
            if not any(map(is_number, row)) or self.is_remark(row) or self.is_total(row):
                return True
        return False

    def is_remark(self, row: list[str]) -> bool:
        """A comment, a ruled line, the count of the rows, or a line from above the rows again."""
        first, above = row[0], self._layout.above
        if first.startswith(("#", "`")):
            is_label = _ANNOTATION.fullmatch(first) and self._layout.first_row[0][:1] != "#"
            if is_comment(first) or (is_label and not any(map(is_date, row))):
                return True
        if len(row) == 1 and (_RULE.fullmatch(first.strip()) or _ROW_COUNT.fullmatch(first)):
            return True
        if first[:1].isdigit():  # A heading may have the time at which it was printed.
            return self._layout.is_timed_heading and any(row[1:] == cells[1:] for cells in above)
        return _filled(row) in self._above

    def is_total(self, row: list[str]) -> bool:
        """A sum or the like, in place of a time or a number, or in a row that lacks its time."""
        if not _TOTAL.fullmatch(row[0].strip()):
            return False
        undated = self._dates and not any(map(is_date, map(str.strip, row)))
        return self._starts_with_value or bool(undated)


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cells)))
