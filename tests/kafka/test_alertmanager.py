"""docs/deploy.md from top to bottom: a healthy file, a leak, a page, and "that was no fault"."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

from streamdepth import cli
from tests.kafka.alerting import DOCKER, Alerting
from tests.kafka.broker import wait_for
from tests.kafka.job import QUICK_FAILOVER, WorkerProcess
from tests.kafka.workload import Input
from tests.needs import ROOT

PAGE = (ROOT / "docs/deploy.md").read_text()
FIT, CONSUME, NO_FAULT, PLANNED_WORK = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
FEED = runpy.run_path(str(DOCKER / "feed.py"))
FIRING = "pager: firing: pump-3: deviation (pressure)"
RESOLVED = FIRING.replace("firing", "resolved")


class Walkthrough:
    """A copy of docker/, and pumps whose clock runs as fast as they are read."""

    def __init__(self, job, folder):
        self.job, self.folder = job, shutil.copytree(DOCKER, folder / "docker")
        self.second = 1_700_000_000

    def shell(self, commands):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", commands],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rewrite_the_history(self):
        """As the feed exports it, but up to a fixed time, so that every run is the same."""
        with (self.folder / "healthy.csv").open("w", newline="") as file:
            FEED["write_history"](file, until=self.second)

    def feed(self, seconds, leak=False):
        span = range(self.second, self.second + seconds)
        records = [record for second in span for record in FEED["readings"](second, leak)]
        self.second += seconds
        self.job.feed(
            Input(0, each["pump"].encode(), json.dumps(each).encode()) for each in records
        )

    def consume(self, port):
        assert CONSUME == "streamdepth consume --config worker.toml\n"
        job, tables = self.job, tomllib.loads((self.folder / "worker.toml").read_text())
        tables["metrics"] = {"port": port}
        tables["kafka"] |= {
            "bootstrap_servers": job.broker.servers,
            "group_id": job.group,
            "input_topic": job.input,
            "output_topic": job.output,
            "incident_topic": job.incident,
            "annotation_topic": f"{job.group}-annotations",
            "client": QUICK_FAILOVER,
        }
        tables["kafka"]["initial_model"] = str(self.folder / tables["kafka"]["initial_model"])
        path = self.folder / f"worker-{len(job.workers)}.toml"
        path.write_text(tomli_w.dumps(tables))
        job.workers.append(WorkerProcess(path, None, {}))
        return job.workers[-1].ready()

    def events(self):
        self.job.caught_up()
        return [(event["event"], event["key"]) for event in self.job.incidents()]


@pytest.fixture
def alerting(tmp_path):
    with Alerting(tmp_path) as programs:
        yield programs


@pytest.mark.usefixtures("patient_annotate")
def test_a_leak_pages_once_through_a_crash_and_can_be_called_no_fault(
    job, alerting, tmp_path, capsys
):
    walk, (first_port, second_port) = Walkthrough(job, tmp_path), alerting.worker_ports
    export, fit = FIT.splitlines()
    walk.shell(export)
    walk.rewrite_the_history()
    walk.shell(fit)

    worker = walk.consume(first_port)
    alerting.start()  # Any sooner, and a slow `fit` would page as a service that is down.
    walk.feed(FEED["LEAK_SECONDS"].start)
    walk.feed(len(FEED["LEAK_SECONDS"]), leak=True)
    assert walk.events() == [("opened", "pump-3")]
    assert {verdict["status"] for verdict in job.verdicts()} == {"ok"}
    wait_for(alerting.pages, "the page")

    worker.kill()
    wait_for(lambda: alerting.query("partition:streamdepth_unwatched"), "the worker to be missed")
    alerting.let_news_travel()
    walk.consume(second_port)
    wait_for(lambda: alerting.query("streamdepth_open_incidents"), "the new worker's incident")
    alerting.let_news_travel()
    assert alerting.pages() == [FIRING]

    walk.feed(300)
    assert walk.events() == [("opened", "pump-3"), ("closed", "pump-3")]
    wait_for(lambda: len(alerting.pages()) > 1, "the all-clear")
    assert alerting.pages() == [FIRING, RESOLVED]

    for command in (NO_FAULT, PLANNED_WORK):
        program, *arguments = shlex.split(
            command.replace("worker.toml", f"{walk.folder}/worker-1.toml")
        )
        assert (program, cli.main(arguments)) == ("streamdepth", 0)
        assert "is applied" in capsys.readouterr().out
    walk.feed(FEED["LEAK_SECONDS"].start)
    walk.feed(len(FEED["LEAK_SECONDS"]), leak=True)
    assert len(walk.events()) == 2
