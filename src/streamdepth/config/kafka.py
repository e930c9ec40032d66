"""The `[kafka]` and `[metrics]` tables."""

from streamdepth.options import Table


class KafkaOptions(Table):
    """Where the service reads and writes."""


class MetricsOptions(Table):
    """Where the service answers Prometheus and health probes."""
