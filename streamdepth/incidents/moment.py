"""A place in a run: a row, a time, or both."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdepth.batch import Batch

EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Moment:
    """`row` counts the rows as they were judged, and `time` is in seconds on the local clock."""

    row: int | None = None
    time: float | None = None
    utc_offset: float = 0.0
    written: Any = None  # a time that could not be read
    input_row: int | None = None  # differs from `row` if the input was not in order of time

    @classmethod
    def at(cls, first_row: int, batch: "Batch", position: int) -> "Moment":
        """Of a row of the batch, whose first row has the number `first_row`."""
        row = first_row + position
        if batch.clock is None or math.isnan(time := batch.clock.item(position)):
            return cls(row, written=None if batch.times is None else batch.times[position])
        offset = 0.0 if batch.utc_offsets is None else batch.utc_offsets.item(position)
        input_row = int(batch.row_numbers(first_row)[position])
        return cls(row, time, 0.0 if math.isnan(offset) else offset, input_row=input_row)

    @classmethod
    def of(cls, time: datetime) -> "Moment":
        offset = time.utcoffset() or timedelta()
        local = time.replace(tzinfo=None) - EPOCH
        return cls(None, local.total_seconds(), offset.total_seconds())

    @property
    def instant(self) -> float | None:
        """Seconds that do not jump when the clocks change."""
        return None if self.time is None else self.time - self.utc_offset


def clock_text(seconds: float, after: float | None = None) -> str:
    """The date and time; only the time if `after`, which was just named, is on the same day."""
    time = EPOCH + timedelta(milliseconds=round(seconds * 1000))
    text = time.isoformat(" ", "milliseconds" if time.microsecond else "seconds")
    return text[11:] if after is not None and after // 86_400 == seconds // 86_400 else text
