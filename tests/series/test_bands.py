"""Each sensor's expected value and normal range."""

import numpy as np
import pandas as pd
import pytest

from streamdepth import SeriesMonitor
from tests.series.streams import DAY, STEP, clock, daily, noise, pump

ROWS = 20 * DAY
LATE = slice(10 * DAY, None)


def bands_of(columns, **options):
    frame = pd.DataFrame(columns)
    return SeriesMonitor(**options).observe_many(frame, clock(len(frame)), bands=True)


def test_they_follow_the_cycle_hold_healthy_readings_and_not_a_fault():
    traffic, noon = daily(20), 15 * DAY + DAY // 2
    traffic[noon : noon + 12] *= 0.3
    verdicts = bands_of({"z": 5 + noise(ROWS), "traffic": traffic})
    assert verdicts.bands.shape == (ROWS, 2, 3)
    low, expected, high = verdicts.bands[:, 1].T
    cycle = 550 - 450 * np.cos(2 * np.pi * np.arange(ROWS) / DAY)
    assert np.quantile(abs(expected / cycle - 1)[LATE], 0.95) < 0.1
    assert ((low <= expected) & (expected <= high))[LATE].all()
    outside = (traffic < low) | (traffic > high)
    assert outside[noon : noon + 12].all()
    assert outside[LATE][~verdicts.anomaly[LATE]].mean() < 0.001
    assert np.median(verdicts.bands[LATE, 0, 1]) == pytest.approx(5, abs=0.2)


def test_what_is_not_judged_has_none():
    columns = {"x": noise(1000), "load": noise(1000, seed=1), "y": noise(1000, seed=2)}
    columns["y"][900] = np.nan
    verdicts = bands_of(columns, context=["load"])
    known = np.isfinite(verdicts.bands).all(axis=2)
    assert known[:, 0].tolist() == (verdicts.status == "ok").tolist()
    assert not known[:, 1].any()
    assert known[899:902, 2].tolist() == [True, False, True]


def test_asking_for_them_changes_no_verdict():
    frame = pd.DataFrame(pump(3000)[1])
    plain = SeriesMonitor().observe_many(frame, clock(3000))
    assert plain.bands is None
    np.testing.assert_array_equal(bands_of(frame).score, plain.score)


def test_a_counters_band_is_in_its_own_unit():
    total = np.cumsum((1000 + 50 * noise(3000)) * STEP)
    low, expected, high = bands_of({"x": total}, counters=["x"]).bands[1000:, 0].T
    np.testing.assert_allclose((expected - total[999:-1]) / STEP, 1000, atol=150)
    assert ((low < total[1000:]) & (total[1000:] < high)).all()


def test_a_tolerance_widens_them():
    low, expected, high = bands_of({"x": noise(1000)}, tolerance={"x": 50}).bands[-1, 0]
    assert (expected - low, high - expected) == pytest.approx((50, 50))


def test_the_recent_rows_have_the_same_bands():
    frame, monitor = pd.DataFrame({"x": daily(5)}), SeriesMonitor()
    verdicts = monitor.observe_many(frame, clock(len(frame)), bands=True)
    recent = monitor.recent()
    rows = len(recent.values)
    np.testing.assert_array_equal(recent.clock, clock(len(frame))[-rows:])
    np.testing.assert_allclose(recent.values, frame[-rows:], rtol=1e-6)
    np.testing.assert_allclose(recent.bands, verdicts.bands[-rows:], atol=3)
