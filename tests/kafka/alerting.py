"""Prometheus, Alertmanager and the stand-in pager on loopback, with the shipped configurations."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import yaml

from tests.kafka.broker import free_ports, wait_for
from tests.kafka.job import get
from tests.needs import ROOT, need

DOCKER = ROOT / "docker"


def program(*names):
    """The first of these that is installed."""
    found = next(filter(None, map(shutil.which, names)), None)
    need(found, f"{names[0]} is not on the PATH; Debian has prometheus and prometheus-alertmanager")
    return found


@contextmanager
def running(log, *command):
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


class Alerting(ExitStack):
    """Only the addresses and the intervals differ from what is shipped."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._prometheus, self.alertmanager, self._pager, *self.worker_ports = free_ports(5)

    def start(self):
        self._run("pager", sys.executable, DOCKER / "pager.py", "127.0.0.1", str(self._pager))
        self._serve(
            program("prometheus-alertmanager", "alertmanager"),
            self.alertmanager,
            self._alertmanager_settings(),
            f"--storage.path={self._folder}/silences",
            "--cluster.listen-address=",
        )
        self._serve(
            program("prometheus"),
            self._prometheus,
            self._prometheus_settings(),
            f"--storage.tsdb.path={self._folder}/series",
        )
        return self

    def pages(self):
        """The whole lines that the pager has printed."""
        return (self._folder / "pager.log").read_text().split("\n")[:-1]

    def query(self, expression):
        status, text = get(self._prometheus, f"/api/v1/query?{urlencode({'query': expression})}")
        assert status == 200, expression
        return json.loads(text)["data"]["result"]

    def let_news_travel(self):
        """Wait out several rounds of scraping, evaluating and notifying."""
        (now,) = self.query("vector(time())")
        recorded = "partition:streamdepth_watched", "partition:streamdepth_unwatched"
        later = " or ".join(f"timestamp({name}) > {now['value'][0]} + 4" for name in recorded)
        wait_for(lambda: self.query(later), "the rules to be evaluated")

    def _run(self, name, *command):
        return self.enter_context(running(self._folder / f"{name}.log", *command))

    def _serve(self, binary, port, settings, *flags):
        path = self._folder / f"{port}.yml"
        path.write_text(yaml.safe_dump(settings))
        process = self._run(
            port, binary, f"--config.file={path}", f"--web.listen-address=127.0.0.1:{port}", *flags
        )

        def ready():
            assert process.poll() is None, path.with_suffix(".log").read_text()
            return get(port, "/-/ready")[0] == 200

        wait_for(ready, binary)

    def _alertmanager_settings(self):
        settings = yaml.safe_load((DOCKER / "alertmanager.yml").read_text())
        settings["route"] |= {"group_wait": "0s", "group_interval": "1s"}
        for receiver in settings["receivers"]:
            receiver["webhook_configs"] = [{"url": f"http://127.0.0.1:{self._pager}"}]
        return settings

    def _prometheus_settings(self):
        def at(*ports):
            return {"static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}

        shipped = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())
        (job,) = shipped["scrape_configs"]
        return {
            "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
            "rule_files": [str(DOCKER / "prometheus" / name) for name in shipped["rule_files"]],
            "alerting": {"alertmanagers": [at(self.alertmanager)]},
            "scrape_configs": [{"job_name": job["job_name"], **at(*self.worker_ports)}],
        }
