import pytest

from streamdepth.config.kafka import MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.kafka import metrics as module
from streamdepth.kafka.metrics import Metrics, serving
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
