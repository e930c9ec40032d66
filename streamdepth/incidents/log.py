"""Counts every incident of a run, and keeps the open ones and the worst, in bounded memory."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from streamdepth.incidents.events import IncidentEvent
from streamdepth.incidents.gaps import Gaps, KeyGap, shared_gaps
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.moment import Moment
from streamdepth.incidents.ranking import Finding, Standing, flattened, standing, worst_first
from streamdepth.incidents.yardstick import Yardstick

if TYPE_CHECKING:
    from streamdepth.batch import Batch
    from streamdepth.results import Verdicts

MAX_FINDINGS = 500
_MAX_INCIDENTS = 20_000  # An outage is one finding, with an incident for each of its keys.
_FOLLOWED_SENSORS = 5  # of each alert, for their extremes


class IncidentLog:
    """Takes every batch of a run, from any model. An incident is known by its key and number."""

    def __init__(self) -> None:
        self.scored = self.alerts = self.inherited = 0
        self.opened: Counter[str] = Counter()  # opening events, by kind
        self.gaps = Gaps()
        self._kept: dict[tuple[Hashable, int], Incident] = {}
        self._episodes: dict[Hashable, Incident] = {}  # each key's last, if the model has no events
        self._dropped: Counter[tuple[Hashable, Standing]] = Counter()
        self._prune_at = 2 * MAX_FINDINGS
        self._yardstick = Yardstick()
        self._now: Moment | None = None

    def inherit(self, openings: Iterable[IncidentEvent]) -> None:
        """Before the first batch: take in the incidents that an earlier run left open."""
        for event in openings:
            self._kept[event.key, event.episode] = Incident.of(event)
        self.inherited = len(self._kept)

    def add(self, first_row: int, batch: "Batch", verdicts: "Verdicts") -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        if not len(verdicts):
            return
        self._yardstick.add(batch, verdicts.anomaly)
        events: dict[int, list[IncidentEvent]] = {}
        for position, event in zip(verdicts.event_positions, verdicts.events, strict=True):
            events.setdefault(position, []).append(event)
        flagged = np.flatnonzero(verdicts.anomaly | verdicts.adapted).tolist()
        columns = {name: column for column, name in enumerate(batch.names)} if flagged else {}
        for position in sorted({*flagged, *events}):
            at = Moment.at(first_row, batch, position)
            key = None if batch.keys is None else batch.keys[position]
            for event in events.get(position, ()):
                self._add_event(at, event)
            if verdicts.anomaly[position] and verdicts.episode[position]:
                self._add_alert(at, key, verdicts, position, batch.values[position], columns)
            if verdicts.adapted[position] and key in self._episodes:
                self._episodes[key].reason = "new_normal"
            if len(self._kept) > self._prune_at:
                self._prune()
        self._follow_rows(first_row, batch, verdicts)

    def findings(self) -> list[Finding]:
        """All that are kept, the worst first."""
        for incident in self._kept.values():
            incident.now = self._now
        return worst_first(self._kept.values())

    def counts(self) -> Counter[tuple[Hashable, Standing]]:
        """How many incidents there were, by key and standing."""
        return Counter((one.key, standing(one)) for one in self._kept.values()) + self._dropped

    def unreported_gaps(self) -> list[list[KeyGap]]:
        """The gaps in time that no `silent` incident tells of, by `shared_gaps`."""
        silent = {(one.key, one.start.time) for one in self._kept.values() if one.kind == "silent"}
        gaps = self.gaps.of_each_key()
        return shared_gaps([gap for gap in gaps if (gap.key, gap.start.time) not in silent])

    def _incident(self, key: Hashable, number: int, at: Moment) -> Incident:
        if (key, number) not in self._kept:
            self._kept[key, number] = Incident(key, number, at)
        return self._kept[key, number]

    def _add_event(self, at: Moment, event: IncidentEvent) -> None:
        name = event.key, event.episode
        if event.event == "opened":
            self.opened[event.kind] += 1
            if name in self._kept and self._kept[name].closing:
                # A key that was forgotten and came back counts from 1 again.
                self._kept[object(), event.episode] = self._kept.pop(name)
        self._incident(*name, at).add_event(at, event)
        self._episodes.pop(event.key, None)

    def _add_alert(
        self,
        at: Moment,
        key: Hashable,
        verdicts: "Verdicts",
        position: int,
        readings: np.ndarray,
        columns: dict[Hashable, int],
    ) -> None:
        incident = self._incident(key, verdicts.episode.item(position), at)
        details = verdicts.details.get(position, {})
        shares, expected = details.get("contributions", {}), details.get("expected", {})
        depth, threshold = verdicts.depth.item(position), verdicts.threshold.item(position)
        unmeasured = depth == 0 and incident.event is None and not incident.critical
        for name in islice(shares, _FOLLOWED_SENSORS):
            reading = readings.item(columns[name]) if name in columns else math.nan
            if expected.get(name) is None or math.isnan(size := reading - expected[name]):
                continue
            if unmeasured and incident.is_farthest(name, size):
                incident.critical = self._yardstick.is_gross(position, name, reading)
            unmeasured = False  # The leading sensor decides.
            incident.add_departure(name, reading, expected[name])
        incident.add_alert(at, depth, threshold, shares)
        if incident.event is None:
            earlier = self._episodes.get(key, incident)
            if earlier is not incident:
                earlier.reason = earlier.reason or "recovered"
            self._episodes[key] = incident

    def _follow_rows(self, first_row: int, batch: "Batch", verdicts: "Verdicts") -> None:
        """What the ordinary rows tell: the time, its gaps, and which episodes have ended."""
        scored = np.flatnonzero(verdicts.status == "ok")
        self.scored += len(scored)
        self.alerts += int(np.count_nonzero(verdicts.anomaly))
        if batch.clock is not None:
            self.gaps.add(batch.keys, batch.clock, batch.utc_offsets)
        timed = np.flatnonzero([] if batch.clock is None else ~np.isnan(batch.clock))
        if len(timed) or self._now is None or self._now.time is None:
            last = int(timed[-1]) if len(timed) else len(verdicts) - 1
            self._now = Moment.at(first_row, batch, last)
        if self._episodes and len(scored):
            keys = batch.keys
            latest = {keys[at]: at for at in scored.tolist()} if keys else {None: scored[-1]}
            for key, position in latest.items():
                if key in self._episodes and not verdicts.anomaly[position]:
                    self._episodes[key].reason = self._episodes[key].reason or "recovered"

    def _prune(self) -> None:
        worst = set(flattened(self.findings()[:MAX_FINDINGS])[:_MAX_INCIDENTS])
        for name, one in list(self._kept.items()):
            if not (one in worst or one.is_open or one is self._episodes.get(one.key)):
                del self._kept[name]
                self._dropped[one.key, standing(one)] += 1
        self._prune_at = len(self._kept) + max(MAX_FINDINGS, len(self._kept) // 2)
