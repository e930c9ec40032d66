"""Prometheus metrics, and the liveness and readiness probes."""

import logging
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    MetricsHandler,
    ProcessCollector,
)

from streamdepth.config.kafka import MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.incidents.events import IncidentEvent
from streamdepth.kafka.partition_metrics import PartitionCollector, Standing, count_incidents

logger = logging.getLogger(__name__)

STALL_SECONDS = 120
_SLOW_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    """What one worker has done. Counters advance only when a transaction commits."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "streamdepth", "registry": self.registry}
        self.records = Counter("records", "Input records committed", **own)
        self.alerts = Counter("alerts", "Anomalies committed", **own)
        self.dead_letters = Counter("dead_letters", "Dead letters committed", **own)
        self.late_records = Counter("late_records", "Dead letters of a closed interval", **own)
        self._incidents = Counter("incidents", "Incidents opened", ["kind", "severity"], **own)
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
        self._standings[number] = standing._replace(incidents=count_incidents(events))

    def drop_partition(self, number: int) -> None:
        """Say nothing more of a partition, which another worker may now hold."""
        self._standings.pop(number, None)

    def count_events(self, events: Iterable[IncidentEvent]) -> None:
        """Count the openings among events that have been committed."""
        for event in events:
            if event.event == "opened":
                self._incidents.labels(event.kind, event.severity).inc()

    def beat(self) -> None:
        """Note that the worker makes progress."""
        self._last_beat = time.monotonic()

    @property
    def alive(self) -> bool:
        """Whether the worker has made progress lately."""
        return time.monotonic() - self._last_beat < STALL_SECONDS


@contextmanager
def serving(metrics: Metrics, options: MetricsOptions) -> Iterator[int | None]:
    """Answer /metrics, /healthz and /readyz for the length of the block. Yields the port."""
    if options.port is None:
        yield None
        return
    with _bind(metrics, options, options.port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        logger.info("metrics and probes on %s port %d", options.host, server.server_port)
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _bind(metrics: Metrics, options: MetricsOptions, port: int) -> ThreadingHTTPServer:
    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            probes = {"/healthz": metrics.alive, "/readyz": metrics.ready}
            if path == "/metrics":
                super().do_GET()
            elif path in probes:
                self.send_response(200 if probes[path] else HTTPStatus.SERVICE_UNAVAILABLE)
                self.end_headers()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in options.host else socket.AF_INET

    try:
        return Server((options.host, port), Handler)
    except OSError as error:
        if port and "port" not in options.model_fields_set:
            # Several workers on one machine cannot share the default port.
            return _bind(metrics, options, 0)
        raise ConfigError(
            f"metrics: cannot listen on {options.host} port {port}: {error.strerror}; "
            "choose another metrics.host or metrics.port (0 for any free one, false for none)"
        ) from None
