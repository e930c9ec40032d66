"""The web server of a service: /metrics, /healthz, /readyz, and the page at /."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from streamdepth.config.metrics import MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.service.bands import BandCollector
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)

_PAGE_PATIENCE_SECONDS = 3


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
    with _bind(metrics, options, title, options.port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        logger.info("page, metrics and probes on %s port %d", options.host, server.server_port)
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _bind(metrics: Metrics, options: MetricsOptions, title: str, port: int) -> ThreadingHTTPServer:
    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            probes = {"/healthz": metrics.alive, "/readyz": metrics.ready}
            if path == "/metrics":
                super().do_GET()
            elif path == "/":
                self.send_page(query)
            elif path in probes:
                self.send_response(200 if probes[path] else HTTPStatus.SERVICE_UNAVAILABLE)
                self.end_headers()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def send_page(self, query: str) -> None:
            from streamdepth.report.live import live_page  # Bokeh costs a second and 60 MB.

            ask = partial(metrics.questions.ask, patience=_PAGE_PATIENCE_SECONDS)
            page = live_page(title, query, ask, list(metrics.notes.copy().values()))
            body = page.encode(errors="replace")
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in options.host else socket.AF_INET

        def handle_error(self, request: Any, client_address: Any) -> None:
            if not isinstance(sys.exception(), ConnectionError):  # A reader may leave at any time.
                logger.exception("a request could not be answered")

    try:
        return Server((options.host, port), Handler)
    except OSError as error:
        if port and "port" not in options.model_fields_set:
            # Several workers on one machine cannot share the default port.
            return _bind(metrics, options, title, 0)
        raise ConfigError(
            f"metrics: cannot listen on {options.host} port {port}: {error.strerror}; "
            "choose another metrics.host or metrics.port (0 for any free one, false for none)"
        ) from None
