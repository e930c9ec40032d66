"""Counts every incident of a run, and keeps each key's worst, in bounded memory."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from streamdepth.batch import Batch
from streamdepth.incidents.events import IncidentEvent
from streamdepth.report.incidents import STANDINGS, Incident, Moment, Standing
from streamdepth.report.keys import KeyCounts
from streamdepth.results import Verdicts

MAX_LISTED = 500


class IncidentIndex:
    """Incidents are known by their key's code and their number."""

    def __init__(self, keys: KeyCounts) -> None:
        self._keys = keys
        self._kept: dict[tuple[int, int], Incident] = {}
        self._last_alerted: dict[int, Incident] = {}
        self._dropped: Counter[tuple[int, Standing]] = Counter()
        self._prune_at = 2 * MAX_LISTED

    def add(self, first_row: int, batch: Batch, verdicts: Verdicts) -> None:
        """Take in the next batch."""
        events: dict[int, list[IncidentEvent]] = {}
        for position, event in zip(verdicts.event_positions, verdicts.events, strict=True):
            events.setdefault(position, []).append(event)
        flagged = np.flatnonzero(verdicts.anomaly | verdicts.adapted).tolist()
        for position in sorted({*flagged, *events}):
            at = Moment.at(first_row, batch, position)
            key = None if batch.keys is None else batch.keys[position]
            for event in events.get(position, ()):
                self._incident(event.key, event.episode, at).add_event(at, event)
            if verdicts.anomaly[position]:
                incident = self._incident(key, int(verdicts.episode[position]), at)
                depth, threshold = verdicts.depth.item(position), verdicts.threshold.item(position)
                incident.add_alert(at, depth, threshold, verdicts.details[position])
                self._last_alerted[incident.code] = incident
            if verdicts.adapted[position]:
                latest = self._last_alerted.get(self._keys.code(key))
                if latest and not latest.event:
                    latest.new_normal = True
            if len(self._kept) > self._prune_at:
                self._prune()

    def add_open(self, events: Iterable[IncidentEvent]) -> None:
        """Take in the incidents that are open at the end: some may date from an earlier run."""
        for event in events:
            self._incident(event.key, event.episode, Moment(0)).add_event(Moment(0), event)

    def ranked(self) -> list[Incident]:
        """Faults, outages, then strays; among each, every key's worst before any second."""
        turns: Counter[int] = Counter()
        places = {}
        for incident in sorted(self._kept.values(), key=lambda one: one.gravity, reverse=True):
            places[incident] = STANDINGS.index(incident.standing), turns[incident.code]
            turns[incident.code] += 1
        return sorted(places, key=places.__getitem__)

    def counts(self) -> Counter[tuple[int, Standing]]:
        """How many incidents there were, by their key's code and their standing."""
        return Counter((one.code, one.standing) for one in self._kept.values()) + self._dropped

    def _incident(self, key: Hashable, number: int, at: Moment) -> Incident:
        code = self._keys.code(key)
        if (code, number) not in self._kept:
            self._kept[code, number] = Incident(key, code, number, at, at, at.row)
        return self._kept[code, number]

    def _prune(self) -> None:
        for incident in self.ranked()[MAX_LISTED:]:
            if incident.closed if incident.event else self._last_alerted[incident.code] != incident:
                del self._kept[incident.code, incident.number]
                self._dropped[incident.code, incident.standing] += 1
        self._prune_at = len(self._kept) + max(MAX_LISTED, len(self._kept) // 2)
