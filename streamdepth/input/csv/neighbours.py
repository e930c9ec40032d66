"""What the columns beside a column say about it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.input.clock.columns import is_date_or_time
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader, as_number
from streamdepth.input.csv.units import split_unit
from streamdepth.input.names import TEXT, TIME, kind_of, quoted

SHOWN_TWICE = "also there as a plain number"

_RAW = re.compile(r"(.+?)[\s_(\[]+raw[)\]]?", re.IGNORECASE)
_STEPS_APART = 2
_ROWS_COMPARED = 2000


def by_neighbours(
    header: Sequence[str], first_row: Sequence[str], names: Sequence[str]
) -> dict[str, str | None]:
    """Columns with the reason to leave them out, or with None for a reading despite its name."""
    found: dict[str, str | None] = {}
    with_raw_twin = {raw[1] for heading in header if (raw := _RAW.fullmatch(heading))}
    for at, (heading, cell) in enumerate(zip(header, first_row, strict=False)):
        if heading in with_raw_twin and split_unit(cell):
            found[names[at]] = SHOWN_TWICE
        elif heading != names[at] and (kind := kind_of(heading)):  # as the first of that heading
            found[names[at]] = kind
        elif at and [len(one) for one in header[at - 1 : at + 2]] == [2, 2, 2]:
            found[names[at]] = None  # Among abbreviations, "id" is one more.
    return found


class OwnClocks:
    """Where each sensor has a column of times, a line is a row only while those agree."""

    def __init__(self, header: Sequence[str], first_row: Sequence[str], names: Sequence[str]):
        self._names: Sequence[str] = ()
        self._rows_left = _ROWS_COMPARED
        for stride in (2, 3):
            headings, cells = header[::stride], first_row[: len(header) : stride]
            repeats = len(set(headings)) == 1 and kind_of(headings[0]) in (TIME, TEXT)
            dated = all(map(is_date_or_time, cells)) and len(cells) == len(headings)
            if len(headings) > 1 and len(header) % stride == 0 and (repeats or dated):
                self._names = names[::stride]
        self._readers = {name: ClockReader(DateOrder(None)) for name in self._names}

    def check(self, columns: Mapping[str, Sequence[str]], lines: Sequence[int]) -> None:
        """Raise if the times on a line lie further apart than rows do."""
        if not self._names or self._rows_left <= 0:
            return
        size, self._rows_left = min(len(lines), self._rows_left), self._rows_left - len(lines)
        first, *others = (self._times(name, columns[name][:size]) for name in self._names)
        steps = np.abs(np.diff(first))
        if not (steps > 0).any():
            return
        for name, times in zip(self._names[1:], others, strict=True):
            apart = np.abs(times - first) > _STEPS_APART * np.median(steps[steps > 0])
            # A second time that stands still, such as that of the last service, is no clock.
            if apart.any() and 2 * np.count_nonzero(np.diff(times)) >= len(steps):
                at, one = int(apart.argmax()), self._names[0]
                raise InputError(
                    f"line {lines[at]}: each sensor has its own column of times, and they differ: "
                    f"found {quoted(columns[one][at])} and {quoted(columns[name][at])}, expected "
                    "one time for a row; export at a common interval, or one reading on each line"
                )

    def _times(self, name: str, cells: Sequence[str]) -> np.ndarray:
        rows = Batch([], np.empty((len(cells), 0)))
        self._readers[name].fill(rows, list(cells))
        clock = np.asarray(rows.clock)
        return np.where(np.isnan(clock), list(map(as_number, cells)), clock)
