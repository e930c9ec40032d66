"""Node exporter, Prometheus, `watch`, the shipped rules, Alertmanager and a webhook, all real."""

import json
import os
import re
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from subprocess import run

import numpy as np
import pytest

import streamdepth
from streamdepth.config.metrics import MetricsOptions
from streamdepth.incidents.events import BlamedFeature, IncidentEvent
from streamdepth.service.metrics import Metrics
from streamdepth.service.server import serving
from tests.kafka.alerting import DOCKER, Alerting, program
from tests.kafka.broker import wait_for
from tests.kafka.job import get
from tests.needs import ROOT
from tests.prometheus.servers import backfill
from tests.prometheus.watching import Watch

PAGE = (ROOT / "docs/prometheus.md").read_text()
SHIPPED, TRY, RUN, PIPE = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
(CONFIGURATION,) = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


class Hosts(Alerting):
    """The alerting chain, whose Prometheus also scrapes a node exporter."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self._prometheus}"
        self.host = f"127.0.0.1:{self.worker_ports.pop()}"

    def export(self, collectors, *flags):
        self._run(
            "exporter",
            program("prometheus-node-exporter", "node_exporter"),
            f"--web.listen-address={self.host}",
            "--collector.disable-defaults",
            *(f"--collector.{name}" for name in collectors.split()),
            *flags,
        )

    def link(self):
        """That of the only alert. It is empty while a scrape fails."""
        (alert,) = json.loads(get(self.alertmanager, "/api/v2/alerts")[1])
        return alert["annotations"].get("link")

    def _prometheus_settings(self):
        settings = super()._prometheus_settings()
        job = {"job_name": "node", "static_configs": [{"targets": [self.host]}]}
        return settings | {"scrape_configs": [*settings["scrape_configs"], job]}


class Pump(threading.Thread):
    """Keeps a noisy reading in a file that the exporter publishes."""

    def __init__(self, folder):
        super().__init__(daemon=True)
        self.level, self.ended, self._folder = 4, threading.Event(), folder

    def run(self):
        random, draft = np.random.default_rng(1), self._folder / "draft"
        while not self.ended.wait(0.2):
            draft.write_text(f"pump_bar {random.normal(self.level, 0.05)}\n")
            draft.replace(self._folder / "pump.prom")


@pytest.fixture
def pump(tmp_path):
    thread = Pump(tmp_path)
    thread.start()
    yield thread
    thread.ended.set()
    thread.join()


def test_a_fault_reaches_a_webhook_as_firing_then_resolved_across_a_kill(tmp_path, pump):
    watch = Watch(tmp_path)
    with Hosts(tmp_path) as chain:
        past = np.random.default_rng(0).normal(4, 0.05, 3000)
        past[2000:2030] += 2
        times = int(time.time()) + np.arange(-3000, 0)
        name = f'pump_bar{{instance="{chain.host}",job="node"}}'
        backfill(tmp_path / "series", {name: (times, past)})
        chain.export("textfile", f"--collector.textfile.directory={tmp_path}")
        chain.start()
        (port,) = chain.worker_ports
        source = {"url": chain.url, "step": "1s", "history": "1h", "queries": {"bar": "pump_bar"}}
        tables = {
            "prometheus": source,
            "series": {"tolerance": {"bar": 0.3}},
            "metrics": {"port": port, "bands": True},
        }
        firing = f"pager: firing: {chain.host}: deviation (bar)"

        with watch.running(tables):
            watch.until(lambda: chain.query("partition:streamdepth_watched"))
            pump.level = 6
            watch.until(chain.pages)
            key, number = chain.host.replace(":", "%3A"), watch.events()[0]["episode"]
            link = f"http://127.0.0.1:{port}/#key={key}&incident={number}"
            assert watch.until(chain.link) == link
            check_the_dashboard(chain)
            rules = (DOCKER / "prometheus/rules.yml").read_text()
            published = re.findall(r"# TYPE (\w+)", get(port, "/metrics")[1])
            assert set(re.findall(r"(?<!:)streamdepth_\w+", rules)) <= set(published)
        wait_for(lambda: chain.query("partition:streamdepth_unwatched"), "the watch to be missed")
        chain.let_news_travel()

        with watch.running(tables):
            watch.until(lambda: watch.is_ready() and chain.query("streamdepth_open_incidents"))
            chain.let_news_travel()
            assert chain.pages() == [firing]
            pump.level = 4
            watch.until(lambda: len(chain.pages()) > 1)
            watch.stop()
        assert chain.pages() == [firing, firing.replace("firing", "resolved")]
    assert watch.story() == [(chain.host, "opened"), (chain.host, "closed")]


def check_the_dashboard(chain):
    variables = {"$job": "streamdepth", "$key": chain.host, "$feature": "bar"}
    for panel in json.loads((DOCKER / "grafana/dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$__rate_interval", "1m")
            for name, value in variables.items():
                query = query.replace(name, value)
            wait_for(lambda query=query: chain.query(query), panel["title"])
    wait_for(lambda: chain.query("streamdepth_reading > streamdepth_high"), "a reading out of band")


def test_an_outage_of_thirty_keys_on_three_partitions_is_one_page(tmp_path):
    now, metrics = datetime.now(UTC), Metrics()
    flow = (BlamedFeature("flow", 0, 9, 1),)
    trips = [
        IncidentEvent("opened", 1, f"pump-{n}", "deviation", 0, now, now, "critical", flow, "")
        for n in range(10, 40)
    ]
    metrics.ready = True
    with Alerting(tmp_path) as chain:
        for partition in range(3):
            metrics.show_incidents(partition, trips[partition::3])
        with serving(metrics, MetricsOptions(port=chain.worker_ports[0])):
            wait_for(chain.start().pages, "the page")
            chain.let_news_travel()
            assert chain.pages() == ["pager: firing: Many keys have failed together"]
            (alert,) = json.loads(get(chain.alertmanager, "/api/v2/alerts")[1])
            assert alert["annotations"]["description"].split()[2:] == [one.key for one in trips]
            for partition in range(3):
                metrics.show_incidents(partition, [])
            wait_for(lambda: len(chain.pages()) > 1, "the all-clear")
            chain.let_news_travel()
    assert chain.pages()[1:] == ["pager: resolved: Many keys have failed together"]


def test_the_manuals_commands_on_this_machines_own_metrics(tmp_path):
    watch = Watch(tmp_path)
    (tmp_path / "watch.toml").write_text(CONFIGURATION)
    with Hosts(tmp_path) as chain:
        # A rate is read only once its whole range has samples, which would take two minutes.
        times = int(time.time()) + np.arange(-300, 0)
        counter = f'node_cpu_seconds_total{{cpu="0",instance="{chain.host}",job="node",mode="%s"}}'
        modes = ("idle", "user", "system")
        backfill(tmp_path / "series", {counter % one: (times, np.arange(300)) for one in modes})
        chain.export("cpu meminfo loadavg diskstats filesystem netdev")
        chain.start()
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "STREAMDEPTH_PROMETHEUS__URL": chain.url,
            "STREAMDEPTH_PROMETHEUS__STEP": "2s",
            "STREAMDEPTH_PROMETHEUS__HISTORY": "1h",
            "STREAMDEPTH_METRICS__PORT": "0",
        }

        def features_watched(commands, state):
            script = commands.replace("streamdepth watch", "exec streamdepth watch")
            with watch.started(["sh", "-ec", script], env=environment):
                watch.until(watch.is_ready)
                history = watch.metric("records_total")[None]
                watch.until(lambda: watch.metric("records_total")[None] >= history + 3)
                watch.stop()
            return set(streamdepth.load(tmp_path / state)[chain.host].features)

        # Which disks and devices there are depends on the machine.
        assert features_watched(SHIPPED, "hosts.state") >= {"cpu", "memory", "load"}
        assert "failed" not in watch.log()
        assert features_watched(RUN, "watch.state") == {"load", "cpu.user", "cpu.system"}
        program("vmstat")
        for commands in (TRY, PIPE):
            done = run(["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
    assert "cpu.user" in (tmp_path / "history.html").read_text()
    assert "free" in streamdepth.load(tmp_path / "vmstat.state").features
