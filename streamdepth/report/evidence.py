"""The readings around an incident: which rows were normal, and which sensors to draw."""

from collections.abc import Hashable, Mapping
from functools import cached_property

import numpy as np

from streamdepth.incidents.incident import Incident
from streamdepth.report.bins import Array, Bins
from streamdepth.report.history import locate
from streamdepth.report.usual import MIN_NORMAL_ROWS, ExpectedRange, expected_range

NORMAL_ROWS = 500
_SENSORS_SHOWN = 4
_MINOR_SHARE = 0.1


class Evidence:
    """An incident with its bins (`inside`) among those of its key (`own`)."""

    def __init__(
        self, incident: Incident, code: int, bins: Bins, sensors: Mapping[Hashable, int]
    ) -> None:
        self.incident, self.code = incident, code
        self.own = bins.of_key(code)
        self.inside = locate(bins, self.own, incident)
        self._bins, self._sensors = bins, sensors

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
        usable = (bins.size[earlier] == 1) & ~bins.abnormal[earlier] & ~bins.maintenance[earlier]
        if bins.has_ranges:
            usable &= ~bins.warming[earlier]
        return earlier.start + np.flatnonzero(usable)[-NORMAL_ROWS:]

    @cached_property
    def abnormal(self) -> Array:
        """The places of the incident's abnormal single rows."""
        bins, inside = self._bins, self.inside
        return inside.start + np.flatnonzero(bins.abnormal[inside] & (bins.size[inside] == 1))

    def sample(self, most: int) -> Array:
        """The place of the peak, and of abnormal rows evenly spaced over the incident."""
        rows = self.abnormal
        spread = rows[np.linspace(0, len(rows) - 1, most + 1)[1:-1].astype(int)]
        peak = rows[self._bins.row[rows] == self.incident.peak_row]
        return np.union1d(spread, peak if len(peak) else rows[:1])

    def departures(self, places: Array, names: list[Hashable]) -> Array:
        """Single rows' readings, less the model's expected values where it gives those."""
        cells = np.ix_(places, np.array([self._sensors[name] for name in names], np.intp))
        return self._bins.low[cells] - (self._bins.expected[cells] if self._bins.has_ranges else 0)

    def expected_ranges(self) -> dict[int, ExpectedRange]:
        """By sensor number, for a model that gives no ranges itself."""
        if self._bins.has_ranges or len(self.normal) < MIN_NORMAL_ROWS:
            return {}
        normal, abnormal = self._bins.low[self.normal], self._bins.low[self.abnormal]
        columns = [self._sensors[name] for name in self.sensors]
        ranges = {column: expected_range(normal, abnormal, column) for column in columns}
        return {column: found for column, found in ranges.items() if found}
