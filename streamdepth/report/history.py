"""A run's readings in bounded memory: each row near an incident, and extremes elsewhere."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.log import IncidentLog
from streamdepth.incidents.ranking import flattened, standing
from streamdepth.report.bins import Array, Bins, joined, single_rows
from streamdepth.report.keys import NO_KEY, KeyCounts
from streamdepth.report.states import States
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

    def __init__(self, log: IncidentLog) -> None:
        self.sensors: dict[Hashable, int] = {}
        self.keys, self.states = KeyCounts(), States()
        self._log = log
        self._parts: list[tuple[Bins, Array]] = []
        self._bins = 0

    def add(self, first_row: int, batch: Batch, verdicts: Verdicts) -> None:
        """Count the rows, and take in those that were learned or were in maintenance."""
        codes = self.keys.add(batch, verdicts)
        paused = np.zeros(len(codes), bool)
        for position, details in verdicts.details.items():
            paused[position] = details.get("reason") == "maintenance"
        rows = np.flatnonzero(((verdicts.status != "skipped") | paused) & (codes != NO_KEY))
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
        chosen = np.ix_(rows, np.array(columns, np.intp))
        depth, threshold = verdicts.depth[rows], verdicts.threshold[rows]
        bins = single_rows(
            batch.values[chosen],
            None if verdicts.bands is None else verdicts.bands[chosen],
            key=codes[rows],
            row=first_row + rows,
            input_row=np.asarray(batch.row_numbers(first_row))[rows],
            time=np.nan if batch.clock is None else batch.clock[rows],
            warming=verdicts.status[rows] == "warming",
            maintenance=paused[rows],
            # Under `confirm`, a fault's first rows are outlying but not yet flagged.
            abnormal=verdicts.anomaly[rows] | (depth < threshold),
            depth=depth,
            threshold=threshold,
        )
        self.states.renumber(bins.low, sensors, batch.states)
        self._parts.append((bins, sensors))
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
        kept = near_incidents(bins, flattened(self._log.findings()), self.keys.codes, most)
        kept |= np.searchsorted(bins.key, bins.key, "right") - np.arange(len(bins)) <= newest
        bins = bins.thinned(most, kept)
        self._parts, self._bins = [(bins, np.arange(sensors))], len(bins)


def locate(bins: Bins, own: slice, incident: Incident) -> slice:
    """The bins from an incident's start to its end; at least one of its key's `own`, if any."""
    rows, start, end = bins.row[own], incident.start, incident.end
    if not len(rows):
        return own

    def through(row: int | None) -> int:
        return len(rows) if row is None else int(np.searchsorted(rows, row, "right"))

    # Times are searched only back from a known row, since a clock can be set back or be wrong.
    if start.row is None and start.time is not None:
        earlier = np.flatnonzero(bins.last_time[own][: through(incident.opened.row)] < start.time)
        first = min(int(earlier[-1]) + 1, len(rows) - 1) if len(earlier) else 0
    else:
        first = max(through(start.row or 0) - 1, 0)
    stop = through(end.row if end else None)
    if end and end.row is None and end.time is not None:
        closed = through(incident.closed.row if incident.closed else None)
        stop = first + int(np.count_nonzero(~(bins.time[own][first:closed] > end.time)))
    return slice(own.start + first, own.start + max(stop, first + 1))


def near_incidents(
    bins: Bins, incidents: Sequence[Incident], codes: Mapping[Hashable, int], most: int
) -> NDArray[np.bool_]:
    """Which bins to leave unmerged in a table of `most`. Earlier incidents are served first."""
    kept = np.zeros(len(bins), bool)
    spare = int(_INCIDENTS_SHARE * most)
    context = min(CONTEXT, spare // 3)
    wishes = []
    for incident in incidents:
        own = bins.of_key(codes.get(incident.key, NO_KEY))
        inside = locate(bins, own, incident)
        peak = inside.start + int(np.searchsorted(bins.row[inside], incident.peak_row or 0))
        is_stray = standing(incident) == "stray"
        reach = context // 3 if is_stray else context
        edges, middle = (2, 3) if is_stray else (0, 1)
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
