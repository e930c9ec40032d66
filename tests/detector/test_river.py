import pytest
from river import anomaly, checks, compose, datasets, evaluate, metrics, preprocessing

from streamdepth import DepthDetector, DepthMonitor
from tests.detector.streams import dicts, fingerprint, normal, trained


@pytest.mark.parametrize(
    "model", [DepthDetector(), DepthDetector(lags=1, window="reservoir"), DepthMonitor()], ids=str
)
def test_estimator_checks(model, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)  # which would be downloaded
    checks.check_estimator(model)


WRAPPED = [
    lambda: DepthDetector(),
    lambda: DepthMonitor(),
    lambda: compose.Select("a", "b") | DepthDetector(),
    lambda: preprocessing.StandardScaler() | DepthDetector(),
    lambda: preprocessing.StandardScaler() | DepthMonitor(),
    lambda: anomaly.QuantileFilter(DepthDetector(), q=0.99),
    lambda: anomaly.ThresholdFilter(DepthDetector(), threshold=0.9),
    lambda: anomaly.QuantileFilter(preprocessing.StandardScaler() | DepthDetector(), q=0.99),
]


@pytest.mark.parametrize("make", WRAPPED)
def test_pipelines_and_filters(make):
    model = make()
    assert model.score_one({"a": 1.0, "b": 2.0}) == 0.0
    trained(model, normal(600, 2), "ab")
    assert model.score_one({"a": 0.0, "b": 0.0}) < 0.5
    assert model.score_one({"a": 0.0, "b": 12.0}) > 0.9


def test_progressive_validation():
    rows = datasets.Shuttle()
    assert evaluate.progressive_val_score(rows, DepthDetector(), metrics.ROCAUC()).get() > 0.9


def test_progressive_validation_of_a_monitor():
    values = normal(2000, 3)
    values[150::50] += 10
    rows = [(x, x[0] > 5) for x in dicts(values)]
    assert evaluate.progressive_val_score(rows, DepthMonitor(), metrics.ROCAUC()).get() > 0.98


def test_a_clone_is_fresh_and_keeps_every_option():
    def make():
        detector = DepthDetector(lags=1, detrend=["a"], tolerance={"a": 1}, sides={"b": "rise"})
        return DepthMonitor(detector, confirm=(2, 3), adapt_after=None)

    assert fingerprint(trained(make(), normal(200, 2), "ab").clone()) == fingerprint(make())


def test_a_clone_with_attributes_keeps_its_training():
    monitor = DepthMonitor(DepthDetector(detrend=()))
    monitor.observe_many(normal(300, 2))
    assert monitor.clone().rows_until_warm == 100
    clone = monitor.clone(include_attributes=True)
    assert clone.observe_one({0: 1, 1: 9}) == monitor.observe_one({0: 1, 1: 9})
