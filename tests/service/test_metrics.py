import threading
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamdepth.config.metrics import MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.incidents.events import BlamedFeature, IncidentEvent
from streamdepth.service import metrics as module
from streamdepth.service.incident_series import (
    MAX_LABEL_LENGTH,
    MAX_NAMED_INCIDENTS,
    OTHERS,
    BriefIncidents,
)
from streamdepth.service.metrics import Metrics
from streamdepth.service.server import serving
from tests.kafka.job import get


def test_the_probes_follow_the_worker(monkeypatch):
    metrics = Metrics()
    with serving(metrics, MetricsOptions(port=0)) as port:
        assert [get(port, path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 503, 404]
        metrics.ready = True
        monkeypatch.setattr(module, "STALL_SECONDS", 0)
        assert [get(port, path)[0] for path in ("/healthz", "/readyz")] == [503, 200]


def test_a_taken_port_is_an_error_only_if_it_was_asked_for():
    with serving(Metrics(), MetricsOptions(port=0)) as taken:
        by_default = MetricsOptions.model_construct(_fields_set=set(), port=taken)
        with serving(Metrics(), by_default) as port:
            assert port != taken
            assert get(port, "/metrics")[0] == 200
        with (
            pytest.raises(ConfigError, match=f"cannot listen on 127.0.0.1 port {taken}"),
            serving(Metrics(), MetricsOptions(port=taken)),
        ):
            pass


def test_metrics_can_be_turned_off():
    with serving(Metrics(), MetricsOptions(port=False)) as port:
        assert port is None


def opened(key, second=0, feature="bar", kind="deviation", severity="warning"):
    time = datetime.fromtimestamp(second, UTC)
    features = (BlamedFeature(feature, 1, 0, 1),) if feature else ()
    return IncidentEvent("opened", 1, key, kind, 0, time, time, severity, features, "")


def scraped(metrics, name):
    """Each sample of one metric as Prometheus would read it: its value, by its labels' values."""
    with serving(metrics, MetricsOptions(port=0)) as port:
        families = text_string_to_metric_families(get(port, "/metrics")[1])
    return {
        tuple(text for _, text in sorted(sample.labels.items())): sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"streamdepth_{name}"
    }


def test_a_partition_is_shown_from_its_restore_until_it_is_dropped():
    metrics = Metrics()
    metrics.show_partition(3, lag=7, models=2, last_record=1e9)
    assert scraped(metrics, "restored") == {("3",): 0}
    events = [opened('a "b"\n\\'), opened(None, feature=None, kind="silent")]
    metrics.show_incidents(3, events)
    metrics.count_events(events)
    metrics.show_partition(3, lag=0, models=2, last_record=2e9)
    assert scraped(metrics, "open_incidents") == {
        ("bar", 'a "b"\n\\', "deviation", "3", "warning"): 1,
        ("", "", "silent", "3", "warning"): 1,
    }
    assert scraped(metrics, "restored") == {("3",): 1}
    assert scraped(metrics, "last_record_timestamp_seconds") == {("3",): 2e9}
    assert scraped(metrics, "incidents_total")["silent", "warning"] == 1
    metrics.drop_partition(3)
    assert scraped(metrics, "open_incidents") == scraped(metrics, "restored") == {}


def test_a_flood_of_incidents_is_counted_but_only_so_many_are_named():
    metrics = Metrics()
    events = [opened(f"host-{n}", second=n, feature="x" * 999) for n in range(5000)]
    metrics.show_incidents(0, reversed(events))
    samples = scraped(metrics, "open_incidents")
    assert sum(samples.values()) == len(events)
    assert len({key for _, key, *_ in samples} - {OTHERS}) == MAX_NAMED_INCIDENTS
    assert max(len(feature) for feature, *_ in samples) == MAX_LABEL_LENGTH


@pytest.mark.parametrize("severity", ["warning", "critical"])
def test_a_real_fault_is_named_among_thousands_of_pods_that_ended(severity):
    metrics = Metrics()
    pods = [opened(f"pod-{n}", 150 * n, None, "silent", "critical") for n in range(4790)]
    fault = replace(opened("database", 150 * 5000, severity=severity), episode=7)
    metrics.show_incidents(0, [*pods, fault])
    labels = "bar", "database", "deviation", "0", severity
    assert scraped(metrics, "open_incidents")[labels] == 1
    assert scraped(metrics, "incident_number")[labels] == 7


def test_an_incident_between_two_scrapes_is_shown_for_a_while(monkeypatch):
    metrics, seen, brief = Metrics(), opened("seen"), opened("brief")
    metrics.count_events([seen])
    assert scraped(metrics, "brief_incidents") == {}
    metrics.count_events([brief, *(replace(event, event="closed") for event in (seen, brief))])
    assert scraped(metrics, "brief_incidents") == {("bar", "brief", "deviation", "warning"): 1}
    monkeypatch.setattr("streamdepth.service.incident_series.BRIEF_SHOWN_SECONDS", 0)
    assert scraped(metrics, "brief_incidents") == {}


def test_a_scrape_during_a_commit_hides_none_of_its_brief_incidents():
    brief, event = BriefIncidents(), opened("brief")
    scrape = threading.Thread(target=lambda: list(brief.collect()))

    def commit():
        yield event
        scrape.start()
        scrape.join(0.5)
        yield replace(event, event="closed")

    brief.add(commit())
    scrape.join()
    (family,) = brief.collect()
    assert [sample.labels["key"] for sample in family.samples] == ["brief"]
