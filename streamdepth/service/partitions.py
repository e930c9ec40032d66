"""What `/metrics` says about each partition that a worker holds. `watch` has one, number 0."""

from collections.abc import Iterator
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamdepth.service.incident_series import IncidentLabels, IncidentSeries


class Standing(NamedTuple):
    """One partition. `incidents` is None until its models have caught up with its output."""

    lag: int = 0
    models: int = 0
    last_record: float | None = None
    incidents: dict[IncidentLabels, IncidentSeries] | None = None


class PartitionCollector(Collector):
    """Shows each partition whole or not at all, since the rules tell the two apart."""

    def __init__(self, standings: dict[int, Standing]) -> None:
        self._standings = standings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        lag = _gauge("lag", "Offsets or steps not yet read")
        models = _gauge("models", "Models in memory")
        last_record = _gauge("last_record_timestamp_seconds", "The time of the newest record")
        restored = _gauge("restored", "1 once the models have caught up with the output")
        incidents = _gauge("open_incidents", "Incidents open now", *IncidentLabels._fields)
        numbers = _gauge("incident_number", "An open incident's episode", *IncidentLabels._fields)
        for number, standing in sorted(self._standings.copy().items()):
            partition = [str(number)]
            lag.add_metric(partition, standing.lag)
            models.add_metric(partition, standing.models)
            restored.add_metric(partition, standing.incidents is not None)
            if standing.last_record is not None:
                last_record.add_metric(partition, standing.last_record)
            for labels, series in (standing.incidents or {}).items():
                incidents.add_metric([*partition, *labels], series.incidents)
                numbers.add_metric([*partition, *labels], series.episode)
        yield from (lag, models, last_record, restored, incidents, numbers)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"streamdepth_{name}", meaning, labels=["partition", *labels])
