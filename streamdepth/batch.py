"""What goes into a monitor."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

BY_ROW = ("values", "keys", "times", "clock", "utc_offsets", "labels", "lines", "numbers")


@dataclass
class Batch:
    """Consecutive rows. NaN is a missing value, and an unreadable record is all NaN."""

    names: Sequence[Any]
    values: NDArray[np.float64]
    keys: Sequence[Hashable] | None = None
    times: list[Any] | None = None  # as written, to be copied to the verdicts
    # The local clock as written, in seconds since its 1970; NaN where a row has no readable time.
    clock: NDArray[np.float64] | None = None
    # Seconds east of UTC, where the input says so, else NaN. Unix times have 0.
    utc_offsets: NDArray[np.float64] | None = None
    labels: NDArray[np.float64] | None = None
    problems: dict[int, str] = field(default_factory=dict)  # position -> why it cannot be read
    left: dict[str, str] = field(default_factory=dict)  # column -> why it is not a feature
    # column -> the position and the text of its first cell that was passed over as not a number
    texts: dict[str, tuple[int, str]] = field(default_factory=dict)
    lines: Sequence[int] | None = None  # where each row starts, for a text file
    numbers: Sequence[int] | None = None  # each row's place in the input, if that was sorted
    states: dict[float, str] = field(default_factory=dict)  # a state's code -> its text

    def row_numbers(self, first_row: int) -> Sequence[int]:
        """The rows' places in the input, given how many rows were judged before them."""
        if self.numbers is None:
            return range(first_row, first_row + len(self.values))
        return self.numbers

    def part(self, start: int, stop: int) -> Self:
        """The rows from `start` up to `stop`."""
        whole = {name: getattr(self, name) for name in BY_ROW}
        return replace(
            self,
            problems={at - start: why for at, why in self.problems.items() if start <= at < stop},
            texts={
                name: (at - start, text)
                for name, (at, text) in self.texts.items()
                if start <= at < stop
            },
            **{name: rows[start:stop] for name, rows in whole.items() if rows is not None},
        )

    def head(self, count: int) -> Self:
        """The first rows."""
        return self.part(0, count)
