"""The files in docker/, as far as they can be tried without Docker."""

import json
import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from streamdepth.config.loading import load_config
from tests.kafka.alerting import DOCKER, program, running
from tests.kafka.broker import wait_for
from tests.needs import ROOT


def output(name, *arguments):
    done = subprocess.run([program(name), *arguments], cwd=DOCKER, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_rules():
    assert "SUCCESS" in output("promtool", "check", "config", "prometheus/prometheus.yml")
    assert "SUCCESS" in output("promtool", "test", "rules", "prometheus/rules.test.yml")


def test_a_scrape_that_lands_between_two_rules_resolves_no_alert(tmp_path):
    """The first two rules are played by series that hear of a restart one evaluation late."""
    rules = yaml.safe_load((DOCKER / "prometheus/rules.yml").read_text())
    watched, unwatched, *rules["groups"][0]["rules"] = rules["groups"][0]["rules"]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    scraped = ["restored", "open_incidents", "models", "last_record_timestamp_seconds"]
    series = {f"streamdepth_{name}": "1x14 stale _ 1x3" for name in scraped} | {
        "streamdepth_lag": "0x14 stale _ 0x3",
        watched["record"]: "1x15 stale _ 1x2",
        unwatched["record"]: "_x16 1 1 stale",
    }
    firing = 'count(ALERTS{alertname=~".*(Incident|Silent)", alertstate="firing"})'
    case = {
        "input_series": [
            {"series": name + '{job="streamdepth", partition="0"}', "values": values}
            for name, values in series.items()
        ],
        "interval": "1m",
        "promql_expr_test": [
            {"expr": firing, "eval_time": f"{minute}m", "exp_samples": [{"value": 2}]}
            for minute in range(14, 20)
        ],
    }
    path = tmp_path / "test.yml"
    path.write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [case]}))
    assert "SUCCESS" in output("promtool", "test", "rules", path)


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("key=pump-1 kind=deviation severity=warning", "pager"),
        ("key=pump-4 kind=deviation severity=warning", "pager"),
        ("key=pump-1 kind=stuck severity=warning", "tickets"),
        ("alertname=StreamdepthIncidentPassed kind=deviation severity=warning", "tickets"),
        ("alertname=StreamdepthDown severity=critical", "pager"),
    ],
)
def test_the_routes(labels, receiver):
    routes = ["config", "routes", "test", "--config.file=alertmanager.yml"]
    assert output("amtool", *routes, *labels.split()).strip() == receiver


def test_the_compose_file_mounts_what_exists():
    compose = yaml.safe_load((DOCKER / "compose.yaml").read_text())
    mounts = [
        each for service in compose["services"].values() for each in service.get("volumes", ())
    ]
    sources = {mount.partition(":")[0] for mount in mounts}
    assert {source for source in sources if not (DOCKER / source).exists()} == {*compose["volumes"]}


def test_the_manual_shows_the_workers_configuration():
    (shown,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)
    assert shown == (DOCKER / "worker.toml").read_text()


def test_the_images_default_asks_for_no_new_model_or_topic():
    config = load_config(DOCKER / "default.toml")
    assert (config.model, config.kafka.incident_topic) == (None, None)


def test_the_images_pins_meet_the_projects_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (DOCKER / "constraints.txt").read_text(), re.M))
    for line in project["dependencies"] + project["optional-dependencies"]["registry"]:
        wanted = Requirement(line)
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, line


def test_the_feed_writes_every_pump(job, tmp_path):
    command = [sys.executable, DOCKER / "feed.py", job.broker.servers, job.input]
    with running(tmp_path / "feed.log", *command):
        wait_for(lambda: len({each.key() for each in job.read(job.input)}) >= 4, "four pumps")
    pumps = {
        (each.key().decode(), json.loads(each.value())["pump"]) for each in job.read(job.input)
    }
    assert pumps == {(f"pump-{number}",) * 2 for number in range(1, 5)}
