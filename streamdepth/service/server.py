"""The web server of a service: /metrics, /healthz, /readyz, and the page at /."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from streamdepth.config.metrics import MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.service.bands import BandCollector
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)


@contextmanager
def serving(
    metrics: Metrics, options: MetricsOptions, title: str = "streamdepth"
) -> Iterator[int | None]:
    """Answer for the length of the block. Yields the port. `title` heads the page."""
    if options.port is None:
        yield None
        return
    if options.bands:
        metrics.registry.register(BandCollector(metrics.questions))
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
