"""Incidents as a bounded number of Prometheus series."""

import threading
import time
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamdepth.incidents.events import IncidentEvent
from streamdepth.incidents.ranking import worst_events

MAX_NAMED_INCIDENTS = 100
MAX_LABEL_LENGTH = 200
OTHERS = "(others)"
BRIEF_SHOWN_SECONDS = 300


class IncidentLabels(NamedTuple):
    """What tells one series of incidents from another, within a partition."""

    key: str
    kind: str
    severity: str
    feature: str


class IncidentSeries(NamedTuple):
    """How many incidents have the same labels, and the number of the worst."""

    incidents: int
    episode: int


def incident_series(events: Iterable[IncidentEvent]) -> dict[IncidentLabels, IncidentSeries]:
    """The worst incidents by name, and the rest only by kind and severity.

    The choice depends on the events alone, so the next worker makes the same one.
    """
    series: dict[IncidentLabels, IncidentSeries] = {}
    for rank, event in enumerate(worst_events(events)):
        labels = _labels(event)
        if rank >= MAX_NAMED_INCIDENTS:
            labels = labels._replace(key=OTHERS, feature="")
        count, episode = series.get(labels, (0, event.episode))
        series[labels] = IncidentSeries(count + 1, episode)
    return series


class BriefIncidents(Collector):
    """Shows for a while the incidents that no scrape saw open, so that none goes untold."""

    def __init__(self) -> None:
        self._unseen: set[tuple[Hashable, int]] = set()
        self._ended: deque[tuple[float, IncidentLabels]] = deque(maxlen=MAX_NAMED_INCIDENTS)
        self._lock = threading.Lock()

    def add(self, events: Iterable[IncidentEvent]) -> None:
        """Take a commit's events at once: a scrape among them would pass for having seen some."""
        with self._lock:
            for event in events:
                name = event.key, event.episode
                if event.event == "opened":
                    self._unseen.add(name)
                elif name in self._unseen:
                    self._unseen.remove(name)
                    self._ended.append((time.monotonic(), _labels(event)))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._lock:
            self._unseen.clear()
            oldest = time.monotonic() - BRIEF_SHOWN_SECONDS
            recent = {labels for ended, labels in self._ended if ended > oldest}
        family = GaugeMetricFamily(
            "streamdepth_brief_incidents",
            "Incidents that lately opened and closed between two scrapes",
            labels=IncidentLabels._fields,
        )
        for labels in sorted(recent):
            family.add_metric(labels, 1)
        yield family


def label_of(name: object) -> str:
    """Any key or feature as a label's value, which must be UTF-8."""
    return "" if name is None else str(name)[:MAX_LABEL_LENGTH].encode(errors="replace").decode()


def _labels(event: IncidentEvent) -> IncidentLabels:
    feature = event.features[0].name if event.features else None
    return IncidentLabels(label_of(event.key), event.kind, event.severity, label_of(feature))
