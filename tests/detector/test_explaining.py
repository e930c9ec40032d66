import numpy as np
import pytest

from streamdepth import DepthDetector, DepthMonitor
from tests.detector.streams import correlated, dicts, normal, trained


def test_a_broken_relation_names_both_features():
    values = normal(1000, 3) @ [[1, 1, 0], [0, 0.05, 0], [0, 0, 1]]
    verdict = trained(DepthMonitor(), values, "abc").observe_one({"a": 1, "b": -1, "c": 0.5})
    assert verdict.anomaly
    assert min(verdict.contributions["a"], verdict.contributions["b"]) > 0.45
    assert verdict.expected["a"] == pytest.approx(-1, abs=0.1)
    assert verdict.expected["b"] == pytest.approx(1, abs=0.1)


def test_a_constant_column_that_moves_is_named():
    monitor = trained(DepthMonitor(), np.c_[normal(500, 2), np.full(500, 5)], "abc")
    verdict = monitor.observe_one({"a": 0.3, "b": -1, "c": 5000})
    assert verdict.anomaly
    assert verdict.contributions["c"] > 0.99
    assert verdict.expected["c"] == pytest.approx(5)


@pytest.mark.parametrize("lags", [0, 2])
@pytest.mark.parametrize("width", [10, 20])
def test_the_moved_feature_ranks_first(lags, width):
    values, scatter = correlated(1300, width)
    conditional = np.diag(np.linalg.inv(scatter)) ** -0.5
    detector = DepthDetector(lags=lags)
    detector.learn_many(values[:1200])
    first = []
    for trial, x in enumerate(dicts(values[1200:])):
        moved = trial % width
        x[moved] += 8 * conditional[moved] * (-1) ** (trial // width)
        shares = detector.explain_one(x).contributions
        assert shares.keys() == x.keys()
        assert list(shares.values()) == sorted(shares.values(), reverse=True)
        assert min(shares.values()) >= 0
        assert sum(shares.values()) == pytest.approx(1)
        first.append(next(iter(shares)) == moved)
    assert np.mean(first) >= 0.95


def test_expected_values_are_conditional_means():
    values, scatter = correlated(5000, 4)
    detector = DepthDetector(window_size=5000, subsample=None)
    detector.learn_many(values)
    x, precision = np.array([1.0, 0.5, 4.0, -0.5]), np.linalg.inv(scatter)
    expected = detector.explain_one(dict(enumerate(x))).expected
    exact = x - precision @ x / np.diag(precision)
    assert [expected[j] for j in range(4)] == pytest.approx(exact, abs=0.15)


def test_units_change_directions_but_not_shares():
    values, units = correlated(800, 3)[0], np.array([1e-4, 1, 250])
    x = np.array([0.5, 3, -1])
    plain, scaled = (
        trained(DepthDetector(), values * factor + 7).explain_one(dict(enumerate(x * factor + 7)))
        for factor in (1, units)
    )
    assert scaled.contributions == pytest.approx(plain.contributions, abs=1e-6)
    direction = np.array(list(plain.direction.values())) / units
    assert list(scaled.direction.values()) == pytest.approx(
        direction / np.linalg.norm(direction), rel=0.05
    )


def test_the_direction_is_the_most_outlying():
    values, scatter = correlated(500, 5)
    x = np.array([2.0, -1, 0, 1, 3])

    def outlyingness(direction):
        projections = values @ direction
        median = np.median(projections)
        return (x @ direction - median) / np.median(np.abs(projections - median))

    detector = trained(DepthDetector(), values)
    direction = np.array(list(detector.explain_one(dict(enumerate(x))).direction.values()))
    assert np.linalg.norm(direction) == pytest.approx(1)
    rivals = [np.linalg.solve(scatter, x), *normal(2000, 5, seed=1)]
    assert outlyingness(direction) >= max(map(outlyingness, rivals))


def test_an_infinity_takes_the_whole_blame():
    verdict = trained(DepthMonitor(), normal(300, 2), "ab").observe_one({"a": 3, "b": np.inf})
    assert verdict.contributions == {"b": 1, "a": 0}
    assert np.isfinite(list(verdict.expected.values())).all()


def test_nothing_is_explained_before_warm_up():
    assert vars(DepthDetector().explain_one({"a": 1})) == {
        "direction": {},
        "contributions": {},
        "expected": {},
    }


@pytest.mark.parametrize("reading", [np.inf, 9.9e37])
def test_a_missing_feature_takes_no_blame_from_a_wild_one(reading):
    monitor = trained(DepthMonitor(), correlated(600, 3)[0], "abc")
    shares = monitor.observe_one({"b": reading, "c": 0}).contributions
    assert next(iter(shares)) == "b"
    assert set(shares) == {"b", "c"}
    assert sum(shares.values()) == pytest.approx(1)


def test_a_one_sided_feature_takes_no_blame_from_its_neighbour():
    monitor = trained(DepthMonitor(DepthDetector(sides={"a": "rise"})), correlated(600, 2)[0], "ab")
    verdict = monitor.observe_one({"a": 0, "b": 20})
    assert verdict.contributions == {"b": 1, "a": 0}
    assert verdict.expected["b"] == pytest.approx(0, abs=0.3)
