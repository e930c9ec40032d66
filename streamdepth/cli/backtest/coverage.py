"""When each key had rows, and for how long the fleet was judged."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from streamdepth.batch import Batch
from streamdepth.results import Verdicts
from streamdepth.run.seen import merged_periods

WEEK = 7 * 86_400


@dataclass
class KeyCoverage:
    """Times are seconds on the key's local clock."""

    first: float = math.inf
    last: float = -math.inf
    first_judged: float = math.inf
    utc_offset: float = math.nan
    rows: int = 0

    @property
    def step(self) -> float:
        return (self.last - self.first) / max(self.rows - 1, 1)


class Coverage:
    """Takes every batch of a run."""

    def __init__(self) -> None:
        self.keys: dict[Hashable, KeyCoverage] = defaultdict(KeyCoverage)
        self._judged = np.empty((0, 2))

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        if rows.clock is None:
            return
        clock, judged = rows.clock, verdicts.status == "ok"
        by_key: dict[Hashable, list[int]] = defaultdict(list)
        for position in np.flatnonzero(~np.isnan(clock)).tolist():
            if position not in rows.problems:
                by_key[None if rows.keys is None else rows.keys[position]].append(position)
        for key, positions in by_key.items():
            own, times = self.keys[key], clock[positions]
            own.first, own.last = min(own.first, times.min()), max(own.last, times.max())
            own.first_judged = times[judged[positions]].min(initial=own.first_judged)
            own.rows += len(positions)
            if rows.utc_offsets is not None:
                own.utc_offset = rows.utc_offsets[positions[-1]]
        if len(times := clock[judged & ~np.isnan(clock)]):
            points = np.column_stack([times, times])
            self._judged = merged_periods(np.vstack([self._judged, points]))

    @property
    def weeks_judged(self) -> float:
        """From the end of the first warm-up on, without gaps of over a week."""
        if not len(self._judged):
            return 0.0
        gaps = self._judged[1:, 0] - self._judged[:-1, 1]
        return float(self._judged[-1, 1] - self._judged[0, 0] - gaps[gaps > WEEK].sum()) / WEEK
