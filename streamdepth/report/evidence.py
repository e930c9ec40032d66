"""What the readings around an incident show, in terms that an engineer can check on a trend."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from streamdepth.report.bins import Array, Bins
from streamdepth.report.history import CONTEXT, locate
from streamdepth.report.incidents import Incident, Moment
from streamdepth.report.usual import MIN_NORMAL_ROWS, ExpectedRange, expected_range, usual_range

NORMAL_ROWS = 500
_SENSORS_SHOWN = 4
_MINOR_SHARE = 0.1
# The share of an incident's abnormal rows that must lie beyond the range, on one side or on each.
_ONE_SIDE, _EACH_SIDE = 1 / 3, 1 / 6


@dataclass(frozen=True)
class Symptom:
    """A sensor's `reading`, and either what was `expected` in its place or its `usual` range.

    "higher" and "lower" are against the expected value; the other kinds are against the range.
    """

    kind: Literal["rose", "fell", "swung", "higher", "lower"]
    reading: float
    expected: float = np.nan
    usual: tuple[float, float] = (np.nan, np.nan)
    lowest: float = np.nan

    @property
    def is_extreme(self) -> bool:
        """Whether the reading left its usual range by more than that range's width."""
        low, high = self.usual
        return bool(max(self.reading - high, low - self.reading) > high - low)


class Evidence:
    """An incident with its bins (`inside`) among those of its key (`own`)."""

    def __init__(self, incident: Incident, bins: Bins, sensors: Mapping[Hashable, int]) -> None:
        self.incident = incident
        self.own, self.inside = bins.of_key(incident.code), locate(bins, incident)
        self._bins, self._sensors = bins, sensors

    @property
    def start(self) -> Moment:
        if self.incident.delay and self.own.start < self.own.stop:
            return Moment(int(self._bins.row[self.inside.start]))
        return self.incident.start

    @property
    def rows(self) -> int:
        return int(self._bins.size[self.inside].sum())

    @property
    def seconds(self) -> float:
        """How long it lasted by the clock, or until the run's last row; 0 if that is not known."""
        start, end = self.start.time, self.incident.end
        if end is None:
            end = Moment(0, self._bins.last_time[self._bins.last_row.argmax()])
        return (
            0.0
            if start is None or end.time is None
            else float(np.nan_to_num(abs(end.time - start)))
        )

    @property
    def is_open(self) -> bool:
        """Whether it had not ended by the last row."""
        if self.incident.event:
            return self.incident.closed is None
        return self.inside.stop == self.own.stop and not self.incident.new_normal

    @property
    def context(self) -> slice:
        """The bins to show: enough on each side to see what was normal."""
        before = self._bins.rows_before[self.own]
        if not len(before):
            return self.own
        first = before[self.inside.start - self.own.start]
        reach = max(CONTEXT if self.rows > CONTEXT // 4 else CONTEXT // 4, self.rows // 3)
        ends = np.searchsorted(before, [first - reach, first + self.rows + reach // 2])
        return slice(*(self.own.start + ends).tolist())

    @property
    def blamed(self) -> list[Hashable]:
        """The sensors with any blame whose readings are kept, the most blamed first."""
        return [name for name in self.incident.blame if name in self._sensors]

    @cached_property
    def sensors(self) -> list[Hashable]:
        """Those worth a chart."""
        incident = self.incident
        others = [name for name, share in incident.blame.items() if share >= _MINOR_SHARE]
        names = dict.fromkeys([*incident.suspects, incident.first_to_move, *others])
        return [name for name in names if name in self._sensors][:_SENSORS_SHOWN]

    @cached_property
    def normal(self) -> Array:
        """The places of the last normal single rows before the incident."""
        bins, earlier = self._bins, slice(self.own.start, self.inside.start)
        usable = (bins.size[earlier] == 1) & ~bins.abnormal[earlier]
        return earlier.start + np.flatnonzero(usable)[-NORMAL_ROWS:]

    @cached_property
    def abnormal(self) -> Array:
        """The places of the incident's abnormal bins."""
        return self.inside.start + np.flatnonzero(self._bins.abnormal[self.inside])

    @property
    def abnormal_rows(self) -> Array:
        """The places of those that are single rows."""
        return self.abnormal[self._bins.size[self.abnormal] == 1]

    @cached_property
    def peak(self) -> int | None:
        """The place of the most abnormal row, unless that was merged with others."""
        rows, bins = self._bins.row[self.inside], self._bins
        at = self.inside.start + np.flatnonzero(rows == self.incident.peak_row)
        return int(at[0]) if len(at) and bins.size[at[0]] == 1 else None

    def departures(self, places: Array, names: list[Hashable]) -> Array:
        """Single rows' readings, less the model's expected values where it gives those."""
        cells = np.ix_(places, np.array([self._sensors[name] for name in names], np.intp))
        return self._bins.low[cells] - (self._bins.expected[cells] if self._bins.has_ranges else 0)

    def expected_ranges(self) -> dict[int, ExpectedRange]:
        """By sensor number, for a model that gives no ranges itself."""
        if self._bins.has_ranges or len(self.normal) < MIN_NORMAL_ROWS:
            return {}
        normal = self._bins.low[self.normal]
        ranges = {}
        for name in self.sensors:
            # A sensor that left its own usual range needs no partner to show its fault.
            plain = name in self.symptoms and np.isnan(self.symptoms[name].expected)
            if found := expected_range(normal, self._sensors[name], seek_partner=not plain):
                ranges[self._sensors[name]] = found
        return ranges

    @cached_property
    def symptoms(self) -> dict[Hashable, Symptom]:
        """What each suspect of a deviation did."""
        if self.incident.kind != "deviation" or not len(self.abnormal):
            return {}
        names = [name for name in self.incident.suspects if name in self._sensors]
        judge = self._against_expected if self._bins.has_ranges else self._against_usual
        return {name: found for name in names if (found := judge(name) or self._at_peak(name))}

    def _against_expected(self, name: Hashable) -> Symptom | None:
        cells = self.abnormal, self._sensors[name]
        readings, expected = self._bins.low[cells], self._bins.expected[cells]
        if np.isnan(readings - expected).all():
            return None
        worst = np.nanargmax(np.abs(readings - expected))
        return _against(float(readings[worst]), float(expected[worst]))

    def _against_usual(self, name: Hashable) -> Symptom | None:
        column, bins = self._sensors[name], self._bins
        usual = usual_range(bins.low[self.normal, column])
        if usual is None:
            return None
        lows, highs = bins.low[self.abnormal, column], bins.high[self.abnormal, column]
        below, above = np.mean(lows < usual[0]), np.mean(highs > usual[1])
        if min(below, above) >= _EACH_SIDE:
            return Symptom("swung", np.nanmax(highs), usual=usual, lowest=np.nanmin(lows))
        rose = Symptom("rose", np.fmax.reduce(highs), usual=usual)
        fell = Symptom("fell", np.fmin.reduce(lows), usual=usual)
        if max(below, above) >= _ONE_SIDE:
            return rose if above > below else fell
        return next((symptom for symptom in (rose, fell) if symptom.is_extreme), None)

    def _at_peak(self, name: Hashable) -> Symptom | None:
        expected = self.incident.peak_expected.get(name)
        if self.peak is None or expected is None:
            return None
        return _against(float(self._bins.low[self.peak, self._sensors[name]]), expected)


def _against(reading: float, expected: float) -> Symptom | None:
    if not abs(reading - expected) > 0:
        return None
    return Symptom("higher" if reading > expected else "lower", reading, expected)
