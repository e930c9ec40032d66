"""What comes out of a pivot."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from streamdepth.batch import Batch
from streamdepth.input.account import Reason
from streamdepth.input.long.intervals import Row

_SPARE_CELLS = 20_000
_CELLS_FOR_A_READING = 16


@dataclass
class Pivoted:
    """What some records gave. A position is that of the record which brought the thing about."""

    rows: list[Row] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # for each row
    problems: dict[int, str] = field(default_factory=dict)
    no_room: list[int] = field(default_factory=list)  # those of `problems` with one key too many
    late: list[int] = field(default_factory=list)
    clashes: list[int] = field(default_factory=list)  # a second value for a sensor and instant
    resent: list[int] = field(default_factory=list)
    misdated: list[int] = field(default_factory=list)  # placed by when they came
    evicted: list[Hashable] = field(default_factory=list)  # Their last rows are among `rows`.
    states: dict[float, str] = field(default_factory=dict)

    def unjudged(self) -> dict[str, int]:
        """How many records gave no row and are no `problems`, by a label for the reason."""
        return {why.name.lower(): count for why, count in self.reasons().items() if count}

    def reasons(self) -> dict[Reason, int]:
        return {
            Reason.LATE: len(self.late),
            Reason.DISPLACED: len(self.clashes),
            Reason.ALREADY_SEEN: len(self.resent),
        }

    @property
    def parts(self) -> list[tuple[Batch, list[int]]]:
        """The finished rows in batches, each with its rows' positions."""
        return [
            (_batch(self.rows[at], self.states), self.positions[at]) for at in _dense(self.rows)
        ]


def _dense(rows: Sequence[Row]) -> Iterator[slice]:
    """Runs of rows that share enough names for one array not to be mostly gaps."""
    first, readings = 0, 0
    names: set[str] = set()
    for at, row in enumerate(rows):
        names.update(row.readings)
        readings += len(row.readings)
        if len(names) * (at + 1 - first) > _SPARE_CELLS + _CELLS_FOR_A_READING * readings:
            yield slice(first, at)
            first, readings, names = at, len(row.readings), set(row.readings)
    if rows:
        yield slice(first, len(rows))


def _batch(rows: Sequence[Row], states: dict[float, str]) -> Batch:
    keys, clock, offsets, times, labels, readings = map(list, zip(*rows, strict=True))
    names = list({name: None for row in readings for name in row})
    values = np.array([list(map(row.get, names)) for row in readings], np.float64)
    return Batch(
        names,
        values.reshape(len(rows), len(names)),
        keys=keys,
        times=times,
        clock=np.array(clock),
        utc_offsets=np.array(offsets, np.float64),
        labels=np.array(labels, np.float64),
        states=states,
    )
