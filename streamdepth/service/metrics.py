"""What a service has done, and how it stands."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamdepth.incidents.events import IncidentEvent
from streamdepth.service.incident_series import BriefIncidents, incident_series
from streamdepth.service.partitions import PartitionCollector, Standing
from streamdepth.service.questions import Questions

STALL_SECONDS = 120
_SLOW_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    """Written by the scoring loop, and read by the web server. Counters count what is committed.

    `notes` are sentences for the top of the page, by any name that lets the writer remove one.
    """

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "streamdepth", "registry": self.registry}
        self.records = Counter("records", "Input records committed", **own)
        self.alerts = Counter("alerts", "Anomalies committed", **own)
        self.dead_letters = Counter("dead_letters", "Dead letters committed", **own)
        self.late_records = Counter("late_records", "Dead letters of a closed interval", **own)
        self._incidents = Counter("incidents", "Incidents opened", ["kind", "severity"], **own)
        self._unjudged = Counter("unjudged", "Readings that were not judged", ["reason"], **own)
        self.annotations = Counter("annotations", "Annotations taken in", ["outcome"], **own)
        self.checkpoint_bytes = Counter("checkpoint_bytes", "Bytes of checkpoints", **own)
        self.evictions = Counter("evictions", "Models dropped by max_keys", **own)
        self.failed_transactions = Counter("failed_transactions", "Transactions that failed", **own)
        self.batch_seconds = Histogram("batch_seconds", "Time to score and commit a batch", **own)
        self.checkpoint_seconds = Histogram(
            "checkpoint_seconds", "Time to write a checkpoint", buckets=_SLOW_BUCKETS, **own
        )
        self.restore_seconds = Histogram(
            "restore_seconds", "Time to load and replay a partition", buckets=_SLOW_BUCKETS, **own
        )
        self._standings: dict[int, Standing] = {}
        self.registry.register(PartitionCollector(self._standings))
        self._brief = BriefIncidents()
        self.registry.register(self._brief)
        self.questions = Questions()
        self.notes: dict[str, str] = {}
        self.ready = False
        Gauge("ready", "1 while /readyz answers 200", **own).set_function(lambda: self.ready)
        self.beat()

    def show_partition(self, number: int, lag: int, models: int, last_record: float | None) -> None:
        """Where a partition stands. `last_record` is its newest record's time in Unix seconds."""
        incidents = self._standings.get(number, Standing()).incidents
        self._standings[number] = Standing(lag, models, last_record, incidents)

    def show_incidents(self, number: int, events: Iterable[IncidentEvent]) -> None:
        """The opening events of all that is open in a partition's committed output."""
        standing = self._standings.get(number, Standing())
        self._standings[number] = standing._replace(incidents=incident_series(events))

    def drop_partition(self, number: int) -> None:
        """Say nothing more of a partition, which another worker may now hold."""
        self._standings.pop(number, None)

    def count_events(self, events: Sequence[IncidentEvent]) -> None:
        """Count the openings among events that have been committed."""
        self._brief.add(events)
        for event in events:
            if event.event == "opened":
                self._incidents.labels(event.kind, event.severity).inc()

    def count_unjudged(self, counts: Mapping[str, int]) -> None:
        """Count readings by the reason that they were not judged, which is one of a few words."""
        for reason, count in counts.items():
            if count:
                self._unjudged.labels(reason).inc(count)

    def beat(self) -> None:
        """Note that the worker makes progress."""
        self._last_beat = time.monotonic()

    @property
    def alive(self) -> bool:
        """Whether the worker has made progress lately."""
        return time.monotonic() - self._last_beat < STALL_SECONDS
