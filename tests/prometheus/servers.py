"""A real Prometheus with a made-up past, and a gateway in front of it. All are on loopback."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import httpx2
import yaml

from tests.kafka.alerting import program, running
from tests.kafka.broker import free_ports, wait_for


def backfill(folder, series):
    """`series` has the times and the values of each, by its text, such as 'load{host="a"}'."""
    lines = [
        f"{name} {value} {second}"
        for name, (times, values) in series.items()
        for second, value in zip(times, values, strict=True)
    ]
    text = folder.with_suffix(".txt")
    text.write_text("\n".join([*lines, "# EOF\n"]))
    command = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h"]
    subprocess.run([program("promtool"), *command, text, folder], check=True, capture_output=True)


class Prometheus(ExitStack):
    """It can be closed, and started again on the same port."""

    def __init__(self, folder, series, web=None):
        super().__init__()
        (self.port,) = free_ports(1)
        self._folder, self._web = folder, web
        self.url = f"http{'s' * bool(web)}://127.0.0.1:{self.port}"
        if series:
            backfill(folder / "series", series)

    def start(self):
        settings, web = self._folder / "prometheus.yml", self._folder / "web.yml"
        settings.write_text("")
        web.write_text(yaml.safe_dump(self._web or {}))
        flags = {
            "config.file": settings,
            "web.config.file": web,
            "web.listen-address": f"127.0.0.1:{self.port}",
            "storage.tsdb.path": self._folder / "series",
            "storage.tsdb.retention.time": "60d",
        }
        log = self._folder / "prometheus.log"
        command = [program("prometheus"), *(f"--{name}={value}" for name, value in flags.items())]
        self.enter_context(running(log, *command))
        wait_for(lambda: "Server is ready" in log.read_text(), "Prometheus")
        wait_for(self._listens, "Prometheus's port")
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def gateway(server, interfere):
    """Yields its address. `interfere(headers, form, forward)` gives a status and a JSON body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            form = {name: values[0] for name, values in parse_qs(body.decode()).items()}

            def forward():
                response = onward.post(server.url + self.path, data=form)
                return response.status_code, response.json()

            status, answer = interfere(self.headers, form, forward)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *details):
            pass

    with (
        httpx2.Client(trust_env=False, timeout=60) as onward,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front,
    ):
        threading.Thread(target=front.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()


def failure(status, error):
    return status, {"status": "error", "errorType": "any", "error": error}
