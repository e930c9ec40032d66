"""What a run could not judge: unreadable rows are told as they come, and a large loss is fatal."""

import re
from collections import Counter

from streamdepth.batch import Batch
from streamdepth.cli.files.terminal import tell
from streamdepth.errors import InputError
from streamdepth.input.source import Source

_MUCH = 0.1  # The share of lost readings from which a run cannot vouch for its input.
_FEW_ROWS = 100  # A smaller loss is fatal only if it is over half of the input.
_ROWS_SHOWN = 10
_KINDS_COUNTED = 100
_PARTICULARS = re.compile(r'"[^"]*"|\d+')


def place_of(rows: Batch, position: int, first_row: int) -> str:
    """Where a row of the batch is, for the user to look it up."""
    if rows.lines:
        return f"line {rows.lines[position]}"
    return f"row {rows.row_numbers(first_row)[position]}"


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


def require_little_lost(
    source: Source, rows: int, unreadable: UnreadableRows, too_old: int
) -> None:
    """Raise if the run cannot vouch for its input. `rows` were handed to the model."""
    account = source.account
    lost_before = sum(account.lost().values())
    lost, total = lost_before + unreadable.count + too_old, max(account.records, rows + lost_before)
    if 2 * lost <= total and (lost <= _MUCH * total or lost < _FEW_ROWS):
        return
    if unreadable.count >= max(lost_before, too_old):
        some = f"{unreadable.count:,} of {rows:,} rows could not"
        cause = f"{some if unreadable.count < rows else 'no row could'} be read; {unreadable.cause}"
    elif too_old >= lost_before:
        cause = (
            f"{too_old:,} of {rows:,} rows are older than all that the snapshot has seen; "
            "give files in order of time, or give --state another name"
        )
    else:
        cause = f"{lost:,} of {total:,} records were not judged: {account.describe()[0]}"
    raise InputError(f"{source.name}: {cause}")
