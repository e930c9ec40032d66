"""What `/metrics` says about each partition that a worker holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamdepth.incidents.events import IncidentEvent

MAX_NAMED_INCIDENTS = 100
MAX_LABEL_LENGTH = 200
OTHERS = "(others)"


class IncidentLabels(NamedTuple):
    """What tells one series of open incidents from another, within a partition."""

    key: str
    kind: str
    severity: str
    feature: str


class Standing(NamedTuple):
    """One partition. `incidents` is None until its models have caught up with its output."""

    lag: int = 0
    models: int = 0
    last_record: float | None = None
    incidents: Counter[IncidentLabels] | None = None


def count_incidents(events: Iterable[IncidentEvent]) -> Counter[IncidentLabels]:
    """The oldest incidents by name, and the rest only by kind and severity.

    The choice depends on the partition's models alone, so the next worker makes the same one,
    and a new incident never takes the name of one that somebody was paged for.
    """
    counts: Counter[IncidentLabels] = Counter()
    for rank, event in enumerate(sorted(events, key=_age)):
        key, feature = event.key, event.features[0].name if event.features else None
        if rank >= MAX_NAMED_INCIDENTS:
            key, feature = OTHERS, None
        counts[IncidentLabels(_label(key), event.kind, event.severity, _label(feature))] += 1
    return counts


def _age(event: IncidentEvent) -> tuple[float, str, int]:
    return event.time.timestamp() if event.time else 0.0, str(event.key), event.episode


def _label(name: object) -> str:
    return "" if name is None else str(name)[:MAX_LABEL_LENGTH]


class PartitionCollector(Collector):
    """Shows each partition whole or not at all, since the rules tell the two apart."""

    def __init__(self, standings: dict[int, Standing]) -> None:
        self._standings = standings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        lag = _gauge("lag", "Offsets not yet read")
        models = _gauge("models", "Models in memory")
        last_record = _gauge("last_record_timestamp_seconds", "Kafka's time of the newest record")
        restored = _gauge("restored", "1 once the models have caught up with the output")
        incidents = _gauge("open_incidents", "Incidents open now", *IncidentLabels._fields)
        for number, standing in sorted(self._standings.copy().items()):
            partition = [str(number)]
            lag.add_metric(partition, standing.lag)
            models.add_metric(partition, standing.models)
            restored.add_metric(partition, standing.incidents is not None)
            if standing.last_record is not None:
                last_record.add_metric(partition, standing.last_record)
            for labels, count in (standing.incidents or Counter()).items():
                incidents.add_metric([*partition, *labels], count)
        yield from (lag, models, last_record, restored, incidents)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"streamdepth_{name}", meaning, labels=["partition", *labels])
