"""A run's readings in bounded memory: each row near an incident, and extremes elsewhere."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.report.bins import Array, Bins, joined
from streamdepth.report.figures.canvas import LARGEST
from streamdepth.report.incident_index import IncidentIndex
from streamdepth.report.incidents import Incident
from streamdepth.results import Verdicts

MAX_CELLS = 2_400_000  # A cell is one sensor in one bin, and takes up to 44 bytes.
MAX_SENSORS = 5000
CONTEXT = 200  # rows before an incident; half as many are kept after it
_CELLS_FOR_EACH_BIN = 3
_CELLS_FOR_EACH_BATCH = 100
# Shares of the bins: for incidents, and for the newest rows, which may precede the next one.
_INCIDENTS_SHARE, _NEWEST_SHARE = 0.7, 0.15


class History:
    """Collects batches, and thins them to half whenever they fill `MAX_CELLS`."""

    def __init__(self, incidents: IncidentIndex) -> None:
        self.sensors: dict[Hashable, int] = {}
        self._incidents = incidents
        self._parts: list[tuple[Bins, Array]] = []
        self._bins = 0

    def add(self, first_row: int, batch: Batch, verdicts: Verdicts, codes: Array) -> None:
        """Take in the rows that have a reading. `codes` are their keys'."""
        rows = np.flatnonzero(verdicts.status != "skipped")
        if not len(rows):
            return
        known = len(self.sensors)
        columns = []
        for column in np.flatnonzero(np.isfinite(batch.values[rows]).any(axis=0)).tolist():
            if batch.names[column] in self.sensors or len(self.sensors) < MAX_SENSORS:
                self.sensors.setdefault(batch.names[column], len(self.sensors))
                columns.append(column)
        width = len(self.sensors) + _CELLS_FOR_EACH_BIN
        cells = (self._bins + len(rows)) * width + len(self._parts) * _CELLS_FOR_EACH_BATCH
        if self._parts and cells > MAX_CELLS:
            self._thin(known, MAX_CELLS // 2 // width)
        sensors = np.array([self.sensors[batch.names[column]] for column in columns], np.intp)
        self._parts.append((_rows(first_row, batch, verdicts, codes, rows, columns), sensors))
        self._bins += len(rows)

    def bins(self) -> Bins | None:
        """All that is kept; None if no row had a reading."""
        return self._join(len(self.sensors)) if self._parts else None

    def _join(self, sensors: int) -> Bins:
        bins = joined(self._parts, sensors)
        self._parts = [(bins, np.arange(sensors))]
        return bins

    def _thin(self, sensors: int, most: int) -> None:
        bins = self._join(sensors)
        newest = min(CONTEXT, int(_NEWEST_SHARE * most / bins.key_starts.sum()))
        kept = near_incidents(bins, self._incidents.ranked(), most)
        kept |= np.searchsorted(bins.key, bins.key, "right") - np.arange(len(bins)) <= newest
        bins = bins.thinned(most, kept)
        self._parts, self._bins = [(bins, np.arange(sensors))], len(bins)


def _rows(
    first_row: int, batch: Batch, verdicts: Verdicts, codes: Array, rows: Array, columns: list[int]
) -> Bins:
    def cells(table: Array) -> Array:
        chosen = table[np.ix_(rows, np.array(columns, np.intp))].astype(float, copy=False)
        return np.where(np.isfinite(chosen), chosen.clip(-LARGEST, LARGEST), np.nan)

    values, depth, threshold = cells(batch.values), verdicts.depth[rows], verdicts.threshold[rows]
    times = np.full(len(rows), np.nan) if batch.clock is None else batch.clock[rows]
    table = {
        "key": codes[rows],
        "size": np.ones(len(rows), np.int64),
        **dict.fromkeys(("row", "last_row"), first_row + rows),
        **dict.fromkeys(("time", "last_time"), times),
        "warming": verdicts.status[rows] == "warming",
        # Under `confirm`, a fault's first rows are outlying but not yet flagged.
        "abnormal": verdicts.anomaly[rows] | (depth < threshold),
        **dict.fromkeys(("depth", "high_depth"), depth),
        "threshold": threshold,
        "readings": (~np.isnan(values)).astype(np.int32),
        **dict.fromkeys(("low", "high"), values),
    }
    if verdicts.bands is not None:
        for place, name in enumerate(("floor", "expected", "ceiling")):
            table[name] = cells(verdicts.bands[:, :, place])
    return Bins(table)


def locate(bins: Bins, incident: Incident) -> slice:
    """The bins from an incident's start to its end; at least one, if its key has any."""
    own = bins.of_key(incident.code)
    if own.start == own.stop:
        return own
    rows = bins.row[own]
    first = max(int(np.searchsorted(rows, incident.opened.row, "right")) - 1, 0)
    if incident.start.time is not None and incident.start != incident.opened:
        earlier = np.flatnonzero(bins.last_time[own][:first] < incident.start.time)
        first = int(earlier[-1]) + 1 if len(earlier) else 0
    elif incident.delay:
        before = bins.rows_before[own]
        first = int(np.searchsorted(before, before[first] - incident.delay))
    end = incident.end
    stop = len(rows) if end is None else int(np.searchsorted(rows, end.row, "right"))
    return slice(own.start + first, own.start + max(stop, first + 1))


def near_incidents(bins: Bins, incidents: Sequence[Incident], most: int) -> NDArray[np.bool_]:
    """Which bins to leave unmerged in a table of `most`. Earlier incidents are served first."""
    kept = np.zeros(len(bins), bool)
    spare = int(_INCIDENTS_SHARE * most)
    context = min(CONTEXT, spare // 3)
    wishes = []
    for incident in incidents:
        own, inside = bins.of_key(incident.code), locate(bins, incident)
        peak = own.start + int(np.searchsorted(bins.row[own], incident.peak_row))
        reach = context if incident.stands_out else context // 3
        edges, middle = (0, 1) if incident.stands_out else (2, 3)
        wishes += [
            (edges, own, inside.start - reach, inside.start + reach // 2),
            (edges, own, peak - reach // 4, peak + reach // 4),
            (edges, own, inside.stop - reach // 4, inside.stop + reach // 2),
            (middle, own, inside.start, inside.stop),
        ]
    for _, own, start, stop in sorted(wishes, key=lambda wish: wish[0]):
        span = kept[max(start, own.start) : min(stop, own.stop)]
        if (cost := len(span) - int(np.count_nonzero(span))) <= spare:
            span[:], spare = True, spare - cost
    return kept
