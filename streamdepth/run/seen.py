"""Which rows the earlier runs of a snapshot have seen, so that none is learned twice."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch

ALREADY_SEEN, TOO_OLD = "already seen", "older than the snapshot"

# A key's times are kept as periods, cut at the longest gaps. So a wrong clock, or a file that was
# given out of turn, does not claim all the time up to it.
_MOST_PERIODS = 20
_MOST_KEYS = 20_000  # more than have a model, since a file given twice holds keys that have left
# Without a clock, an input is known again by its first rows, if enough of them differ.
_HEAD_ROWS, _LEAST_DISTINCT_ROWS, _MOST_HEADS = 100, 20, 10
_SUMMER_TIME = 3600  # seconds by which a local clock is set back

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class _Times:
    """One key's. Several rows may share the `latest` time, and a file may end among them."""

    periods: Floats  # rows of (first, last), in order
    latest: float  # of the last row, which is not the greatest if the clock was set back
    rows_at_latest: int
    first_at_latest: int | None  # that row's digest


class SeenRows:
    """Takes every batch of a run, in order."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {"times": [], "heads": []}
        self._times = {key: _Times(*fields) for key, *fields in stored["times"]}
        self._earlier = dict(self._times)  # A key leaves it with its first row past `latest`.
        self._met_at_latest: Counter[Hashable] = Counter()
        self._overlapping: set[Hashable] = set()
        self._heads: list[tuple[list[int], int]] = list(map(tuple, stored["heads"]))
        self._head: list[int] = []
        self._rows = self._rows_known = 0

    def assume_all_until(self, key: Hashable, latest: datetime | None) -> None:
        """For a snapshot with no record of its rows: of 0.1.0, `save` or a watch of Prometheus."""
        if latest is not None:
            time = latest.replace(tzinfo=latest.tzinfo or UTC).timestamp()
            self._times[key] = self._earlier[key] = _Times(np.array([[0, time]]), time, 1, None)

    def repeats(self, rows: Batch) -> dict[int, str]:
        """The positions of the rows to pass over, each with the reason. The others are now seen."""
        if rows.clock is None or np.isnan(rows.clock).all():
            found = dict.fromkeys(range(self._repeats_without_clock(rows)), ALREADY_SEEN)
        else:
            found = self._repeats_by_time(rows, rows.clock)
        found = {position: why for position, why in found.items() if position not in rows.problems}
        self._rows += len(rows.values)
        return found

    def stored(self) -> dict[str, Any]:
        """As plain data. Past `_MOST_KEYS`, those that were seen longest ago are dropped."""
        self._times = dict(list(self._times.items())[-_MOST_KEYS:])
        heads = self._heads
        if len(set(self._head)) >= _LEAST_DISTINCT_ROWS and self._rows > self._rows_known:
            heads = [*heads, (self._head, self._rows)][-_MOST_HEADS:]
        times = [(key, *astuple(own)) for key, own in self._times.items()]
        return {"times": times, "heads": heads}

    def _repeats_without_clock(self, rows: Batch) -> int:
        if len(self._head) == self._rows < _HEAD_ROWS:
            self._head += map(_digest, rows.values[: _HEAD_ROWS - self._rows])
        if not self._rows and len(set(self._head)) >= _LEAST_DISTINCT_ROWS:
            for head, length in self._heads:
                if all(old == new for old, new in zip(head, self._head, strict=False)):
                    self._rows_known = max(self._rows_known, length)
        return min(len(rows.values), self._rows_known - self._rows)

    def _repeats_by_time(self, rows: Batch, clock: Floats) -> dict[int, str]:
        times = clock if rows.utc_offsets is None else clock - np.nan_to_num(rows.utc_offsets)
        by_key: dict[Hashable, list[int]] = defaultdict(list)
        for position in range(len(times)):
            if position not in rows.problems:
                by_key[None if rows.keys is None else rows.keys[position]].append(position)
        found: dict[int, str] = {}
        for key, positions in by_key.items():
            for position in positions:
                if key not in self._earlier:
                    break
                if reason := self._reason(key, times[position], rows.values[position]):
                    found[position] = reason
            new = np.array([at for at in positions if at not in found], np.intp)
            if len(new := new[~np.isnan(times[new])]):
                self._remember(key, times[new], rows.values[new])
        return found

    def _reason(self, key: Hashable, time: float, values: Floats) -> str | None:
        earlier = self._earlier[key]
        if np.isnan(time):
            return ALREADY_SEEN if key in self._overlapping else None
        if time < earlier.periods[0, 0]:
            return TOO_OLD
        if time == earlier.latest:
            self._met_at_latest[key] += 1
            same = key in self._overlapping or earlier.first_at_latest in (None, _digest(values))
            seen = same and self._met_at_latest[key] <= earlier.rows_at_latest
        else:
            # After the clock was set back, the rows that go on from `latest` lie within a period.
            goes_on = time > earlier.latest and key not in self._overlapping
            goes_on &= earlier.latest < earlier.periods[-1, 1] <= earlier.latest + _SUMMER_TIME
            period = np.searchsorted(earlier.periods[:, 0], time, side="right") - 1
            seen = time <= earlier.periods[period, 1] and not goes_on
        if seen:
            self._overlapping.add(key)
        elif time >= earlier.latest:
            del self._earlier[key]
        return ALREADY_SEEN if seen else None

    def _remember(self, key: Hashable, times: Floats, values: Floats) -> None:
        before = self._times.pop(key, None)
        periods = np.column_stack([times, times])
        periods = merged_periods(
            periods if before is None else np.vstack([before.periods, periods])
        )
        others = np.flatnonzero(times != times[-1])
        first = int(others[-1]) + 1 if len(others) else 0
        now = _Times(periods, float(times[-1]), len(times) - first, _digest(values[first]))
        if before is not None and not first and before.latest == now.latest:
            now = replace(before, rows_at_latest=before.rows_at_latest + len(times))
        self._times[key] = now


def merged_periods(periods: Floats) -> Floats:
    """Rows of (first, last) in order, joined across all but the longest gaps."""
    periods = periods[np.argsort(periods[:, 0])]
    starts, ends = periods[:, 0], np.maximum.accumulate(periods[:, 1])
    gaps = starts[1:] - ends[:-1]
    cuts = np.sort(np.argsort(gaps)[1 - _MOST_PERIODS :])
    cuts = cuts[gaps[cuts] > 0]
    return np.column_stack([starts[np.append(0, cuts + 1)], ends[np.append(cuts, -1)]])


def _digest(values: Floats) -> int:
    """The same for a row whatever the order of its columns."""
    return zlib.crc32(np.sort(values[~np.isnan(values)]).tobytes())
