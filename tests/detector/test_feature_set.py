"""Fields that come and go, and very wide rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, StreamDepthError, snapshot
from streamdepth.batch import Batch
from tests.detector.streams import dicts, fingerprint, normal, trained


def fed(monitor, rows):
    return [monitor.observe_one(x) for x in rows]


def with_passing_fields(count, lifetime):
    rows = dicts(normal(count, 3), "abc")
    return [x | {f"id{index // lifetime}": index % 3} for index, x in enumerate(rows)]


def as_batch(rows, keys=None):
    names = list({name: None for x in rows for name in x})
    return Batch(names, np.array([[x.get(name, np.nan) for name in names] for x in rows]), keys)


@pytest.mark.parametrize("lifetime", [1, 5])
def test_fields_seen_a_few_times_cost_next_to_nothing(lifetime):
    plain, monitor = trained(DepthMonitor(), normal(3000, 3), "abc"), DepthMonitor()
    verdicts = fed(monitor, with_passing_fields(3000, lifetime))
    assert len(verdicts[-1].missing) <= (0 if lifetime == 1 else 24)
    assert len(fingerprint(monitor)) < (1.1 if lifetime == 1 else 6) * len(fingerprint(plain))
    assert np.mean([verdict.anomaly for verdict in verdicts]) < 0.03
    assert monitor.observe_one({"a": 0, "b": 9, "c": 0}).anomaly


def test_a_burst_of_fields_waits_until_it_proves_lasting():
    monitor = trained(DepthMonitor(), normal(300, 2), "ab")
    rows = dicts(normal(16, 502), ["a", "b", *range(500)])
    fed(monitor, rows[:15])
    assert monitor.features == ("a", "b")
    assert monitor.observe_one({"lone": 1}).status == "skipped"
    monitor.observe_one(rows[15])
    assert len(monitor.features) == 502


def test_a_first_row_of_junk_is_gone_before_the_first_verdict():
    monitor = trained(DepthMonitor(), normal(1, 4000))
    assert trained(monitor, normal(99, 2), "ab").features == ("a", "b")


@pytest.mark.parametrize(
    "options", [{}, {"lags": 1, "detrend": ["a"], "window": "reservoir", "recency": 1000}]
)
def test_a_vanished_feature_is_dropped_and_may_return(options):
    values = normal(9000, 3)
    values[1000:7000, 1] = np.nan
    values[8500, 1] = 30
    monitor = DepthMonitor(DepthDetector(**options))
    verdicts = fed(monitor, dicts(values[:7000], "abc"))
    assert (verdicts[5900].missing, verdicts[6500].missing) == (("b",), ())
    assert monitor.features == ("a", "c")
    assert np.mean([verdict.anomaly for verdict in verdicts[6000:]]) < 0.03
    verdicts = fed(monitor, dicts(values[7000:], "abc"))
    assert next(iter(verdicts[1500].contributions)) == "b"
    assert np.mean([verdict.anomaly for verdict in verdicts[1000:]]) < 0.03


def test_a_reservoir_keeps_a_feature_while_it_holds_its_values():
    values = normal(9000, 3)
    values[1000:7000, 1] = np.nan
    monitor = DepthMonitor(DepthDetector(window="reservoir"))
    assert monitor.observe_many(values).anomaly[8000:].mean() < 0.03
    monitor.observe_many(normal(400_000, 3) * [1, np.nan, 1])
    assert monitor.features == (0, 2)


def test_a_full_fixed_window_keeps_its_features():
    values = normal(8000, 2)
    values[1000:, 1] = np.nan
    monitor = DepthMonitor(DepthDetector(window="fixed", window_size=200))
    monitor.observe_many(values)
    assert monitor.observe_one({0: 0, 1: 30}).anomaly


@pytest.mark.parametrize("lifetime", [1, 3, 20])
def test_neither_cuts_nor_snapshots_change_what_is_dropped(lifetime):
    rows = with_passing_fields(700, lifetime) + dicts(normal(1500, 3), "abc")
    looped, cut = DepthMonitor(), DepthMonitor()
    expected, scores = [verdict.score or np.nan for verdict in fed(looped, rows)], []
    for start in range(0, len(rows), 77):
        cut = snapshot.loads(snapshot.dumps(cut))
        scores.extend(cut.judge(as_batch(rows[start : start + 77])).score)
    assert_array_equal(scores, expected)
    assert fingerprint(cut) == fingerprint(looped)
    assert looped.features == ("a", "b", "c")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"n" * 460_000: 1}, "a name of 460000 characters, expected at most 1000"),
        (dict.fromkeys(range(1001), 1), "1001 new fields in one row, expected at most 1000"),
    ],
    ids=["name", "fields"],
)
def test_a_row_past_a_limit_is_refused_and_leaves_no_trace(extra, message):
    fleet, x = KeyedMonitor(), {"a": 0.5, "b": 0.5}
    fleet.judge(as_batch(dicts(normal(300, 2), "ab"), [1, 2] * 150))
    before = fingerprint(fleet[1])
    with pytest.raises(StreamDepthError, match=message) as raised:
        fleet.observe_one(1, x | extra)
    assert len(str(raised.value)) < 200
    verdicts = fleet.judge(as_batch([x, x | extra, x], [2, 1, 2]))
    assert verdicts.status.tolist() == ["ok", "skipped", "ok"]
    assert message in verdicts.refused[1]
    assert fingerprint(fleet[1]) == before


def test_wide_rows_are_scored_and_explained_in_blocks():
    values = normal(300, 700)
    monitor = DepthMonitor(DepthDetector(warm_up=200))
    assert monitor.observe_many(values).anomaly.sum() <= 8
    monitor = snapshot.loads(snapshot.dumps(monitor))
    for moved in (0, 350, 699):
        x = dict(enumerate(normal(1, 700, seed=1)[0])) | {moved: 60}
        explanation = monitor.anomaly_detector.explain_one(x)
        assert max(explanation.direction, key=explanation.direction.get) == moved
        assert monitor.score_one(x) == (verdict := monitor.observe_one(x)).score
        assert next(iter(verdict.contributions)) == moved
        assert sum(verdict.contributions.values()) == pytest.approx(1)


def test_the_first_verdicts_on_wide_rows_bring_no_burst_of_alerts():
    monitor = DepthMonitor(DepthDetector(warm_up=200))  # about as many rows as a block has columns
    verdicts = monitor.observe_many(normal(450, 513, seed=2))
    assert (verdicts.status == "ok").sum() == 250
    assert verdicts.anomaly.sum() <= 8


def test_a_wide_model_grows_linearly():
    sizes = [len(fingerprint(trained(DepthDetector(), normal(100, n)))) for n in (1024, 2048)]
    assert sizes[1] < 2.05 * sizes[0]
