"""Stretches of time in which keys sent no rows, so that nothing could be checked."""

import heapq
import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np

from streamdepth.incidents.moment import Moment

# A gap is this many times a step that is long for its key, so an irregular clock has none.
_GAP_STEPS, _LONG_STEP_QUANTILE = 5, 0.9
_STEPS_REMEMBERED, _LEAST_STEPS = 32, 8
_SAME_GAP = 0.8  # the share of two keys' gaps that must overlap
_MOST_GAPS, _MOST_KEYS = 10_000, 20_000


class KeyGap(NamedTuple):
    """The time between two rows of a key, which are `start` and `end`."""

    seconds: float
    key: Hashable
    start: Moment
    end: Moment


@dataclass(slots=True)
class _Pace:
    latest: float
    utc_offset: float
    short_step: float = 0.0  # No step up to this can be a gap.
    steps: deque[float] = field(default_factory=lambda: deque(maxlen=_STEPS_REMEMBERED))
    gap: KeyGap | None = None  # before the latest row, which may yet prove to have a wrong time


class Gaps:
    """Follows each key's clock, and keeps the longest gaps."""

    def __init__(self) -> None:
        self._paces: dict[Hashable, _Pace] = {}
        self._found: list[KeyGap] = []

    @property
    def keys(self) -> int:
        """How many keys have a clock."""
        return len(self._paces)

    def add(
        self, keys: Sequence[Hashable] | None, clock: np.ndarray, utc_offsets: np.ndarray | None
    ) -> None:
        """Take in the next rows' keys and times."""
        offsets = np.zeros(len(clock)) if utc_offsets is None else np.nan_to_num(utc_offsets)
        instants = clock - offsets
        rows = self._skip_steady(keys, instants, offsets)
        for key, instant, offset in zip(
            repeat(None) if keys is None else map(keys.__getitem__, rows.tolist()),
            instants[rows].tolist(),
            offsets[rows].tolist(),
            strict=False,
        ):
            pace = self._paces.get(key)
            if pace is None:
                self._begin(key, instant, offset)
            elif pace.gap is None and 0 < (step := instant - pace.latest) <= pace.short_step:
                pace.steps.append(step)
                pace.latest, pace.utc_offset = instant, offset
            elif not math.isnan(instant):
                self._follow(key, pace, instant, offset)

    def of_each_key(self) -> list[KeyGap]:
        """The longest first."""
        last = [pace.gap for pace in self._paces.values() if pace.gap]
        return sorted([*self._found, *last], key=lambda gap: -gap.seconds)

    def _skip_steady(
        self, keys: Sequence[Hashable] | None, instants: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """Take at once the rows of each key that has many, all in step. Gives the other rows."""
        left = np.ones(len(instants), bool)
        for key, rows in _many_rows_by_key(keys, len(instants)):
            if (pace := self._paces.get(key)) is None or pace.gap:
                continue
            steps = np.diff(instants[rows], prepend=pace.latest)
            if ((steps > 0) & (steps <= pace.short_step)).all():
                pace.steps.extend(steps[-_STEPS_REMEMBERED:].tolist())
                pace.latest, pace.utc_offset = instants.item(rows[-1]), offsets.item(rows[-1])
                left[rows] = False
        return np.flatnonzero(left)

    def _begin(self, key: Hashable, instant: float, offset: float) -> None:
        if not math.isnan(instant):
            if len(self._paces) >= _MOST_KEYS:
                recent = heapq.nlargest(_MOST_KEYS // 2, self._paces.items(), _latest)
                self._paces = dict(recent)
            self._paces[key] = _Pace(instant, offset)

    def _follow(self, key: Hashable, pace: _Pace, instant: float, offset: float) -> None:
        if (gap := pace.gap) and instant < pace.latest - gap.seconds / 2:
            pace.latest, pace.gap = pace.latest - gap.seconds, None
        step = instant - pace.latest
        if step <= 0:
            return
        if pace.gap:
            self._found.append(pace.gap)
            pace.gap = None
            if len(self._found) >= 2 * _MOST_GAPS:
                self._found = heapq.nlargest(_MOST_GAPS, self._found, lambda gap: gap.seconds)
        if len(pace.steps) >= _LEAST_STEPS:
            long_step = sorted(pace.steps)[int(_LONG_STEP_QUANTILE * (len(pace.steps) - 1))]
            pace.short_step = 2 * long_step
            if step > _GAP_STEPS * long_step:
                start = Moment(None, pace.latest + pace.utc_offset, pace.utc_offset)
                pace.gap = KeyGap(step, key, start, Moment(None, instant + offset, offset))
        pace.steps.append(step)
        pace.latest, pace.utc_offset = instant, offset


def _many_rows_by_key(
    keys: Sequence[Hashable] | None, size: int
) -> Iterator[tuple[Hashable, np.ndarray]]:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys or [None]))}
    if size <= _STEPS_REMEMBERED * len(numbers):
        return iter(())
    numbered = np.fromiter(map(numbers.__getitem__, keys), np.intp) if keys else np.zeros(size, int)
    ends = np.cumsum(np.bincount(numbered))
    return zip(numbers, np.split(np.argsort(numbered, kind="stable"), ends[:-1]), strict=True)


def _latest(entry: tuple[Hashable, _Pace]) -> float:
    return entry[1].latest


def shared_gaps(gaps: list[KeyGap]) -> list[list[KeyGap]]:
    """Those of several keys at the same time together, with the most time lost first."""
    groups: list[list[KeyGap]] = []
    running: list[list[KeyGap]] = []
    for gap in sorted(gaps, key=_begins):
        running = [one for one in running if _begins(one[0]) + one[0].seconds > _begins(gap)]
        same = next((one for one in running if _overlap(one[0], gap) >= _SAME_GAP), None)
        if same is None:
            groups.append(same := [])
            running = [*running[-100:], same]
        same.append(gap)
    return sorted(groups, key=lambda group: -sum(gap.seconds for gap in group))


def _begins(gap: KeyGap) -> float:
    return gap.start.instant or 0.0


def _overlap(earlier: KeyGap, later: KeyGap) -> float:
    shared = min(_begins(earlier) + earlier.seconds - _begins(later), later.seconds)
    return shared / max(earlier.seconds, later.seconds)
