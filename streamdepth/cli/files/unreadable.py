"""The rows that could not be read: told as they come, and fatal when they are the majority."""

import re
from collections import Counter

from streamdepth.batch import Batch
from streamdepth.cli.files.terminal import tell
from streamdepth.errors import InputError

_ROWS_SHOWN = 10
_KINDS_COUNTED = 100
_PARTICULARS = re.compile(r'"[^"]*"|\d+')


def place_of(rows: Batch, position: int, first_row: int) -> str:
    """Where a row of the batch is, for the user to look it up."""
    return f"line {rows.lines[position]}" if rows.lines else f"row {first_row + position}"


class UnreadableRows:
    """Counts them by kind of problem, so that a stray first one does not hide the real cause."""

    def __init__(self, source_name: str) -> None:
        self.count = 0
        self._name = source_name
        self._kinds: Counter[str] = Counter()
        self._first_of_kind: dict[str, str] = {}

    @property
    def cause(self) -> str | None:
        """The first reason of the most common kind."""
        return self._first_of_kind[self._kinds.most_common(1)[0][0]] if self.count else None

    def add(self, rows: Batch, first_row: int) -> dict[int, str]:
        """Take in a batch's problems, and give each with its place."""
        reasons = {}
        for position, problem in sorted(rows.problems.items()):
            joint = ", " if problem.startswith(("column ", "field ")) else ": "
            reason = reasons[position] = f"{place_of(rows, position, first_row)}{joint}{problem}"
            kind = _PARTICULARS.sub("", problem)
            if kind in self._kinds or len(self._kinds) < _KINDS_COUNTED:
                self._kinds[kind] += 1
                self._first_of_kind.setdefault(kind, reason)
            if self.count < _ROWS_SHOWN:
                tell(f"streamdepth: {self._name} {reason}")
            elif self.count == _ROWS_SHOWN:
                tell("streamdepth: further unreadable rows are only counted here")
            self.count += 1
        return reasons

    def require_most_readable(self, rows: int) -> None:
        """Raise if over half of so many rows were unreadable."""
        if 2 * self.count <= rows:
            return
        what = f"{self.count:,} of {rows:,} rows could not" if self.count < rows else "no row could"
        raise InputError(f"{self._name}: {what} be read; {self.cause}")
