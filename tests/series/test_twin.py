"""The compiled model against its slow twin in `naive`, from readings to an incident's opening.

A model learns a series, and is then held still. From what it has stored, the twin derives the
reference and the threshold, and judges the same new rows.

Left to the other tests: which stretches and peaks are kept and how they are marked, how profiles
are learned, gaps, counters, angles, context, dead sensors, excuses, and all after an opening.
"""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamdepth import SeriesMonitor
from streamdepth.series.kernels.depth import ALONE, GIVEN
from streamdepth.series.kernels.edges import BELOW, CENTRE
from streamdepth.series.kernels.refresh import JOBS
from streamdepth.series.kernels.threshold import PEAKS
from streamdepth.series.kernels.views import VIEWS
from streamdepth.series.tuning import SPANS, STRETCH_ROWS
from tests.series.naive.decision import Twin
from tests.series.naive.threshold import thresholds
from tests.series.naive.window import Window
from tests.series.streams import DAY, clock, noise, pump

ROWS, NEW_ROWS = 7000, 40
TIMES = clock(ROWS) + 100  # off the middle of a profile's slots, so that their slopes count


def plant():
    """Three sensors follow a load with a daily cycle, and a fourth is coarse noise."""
    wander = np.convolve(noise(ROWS, seed=1), 0.97 ** np.arange(200))[:ROWS]
    load = 20 * np.sin(2 * np.pi * np.arange(ROWS) / DAY) + 2 * wander
    return np.c_[100 + np.outer(load, [1, -2, 0.5]) + noise(ROWS, 3), np.round(3 * noise(ROWS))]


def blanks():
    """No two in a row, which would be a gap."""
    blank = (noise(ROWS, 4, seed=2) > 1) & (np.arange(ROWS) % 3 == 0)[:, None]
    return np.where(blank, np.nan, plant())


def bursts():
    """Short ones of all sizes, which leave marks on the window and raise the threshold."""
    sizes = 25 * np.exp(noise(ROWS, 2, seed=4) / 2) * (noise(ROWS, 2, seed=3) > 3)
    return noise(ROWS, 2) + sizes


# The readings, and how many of them are learned.
SERIES = {
    "noise": (lambda: noise(ROWS, 1), 4000),
    "plant": (plant, 5000),
    "pair": (lambda: plant()[:, :2], 5000),
    "young plant": (plant, 700),
    "blanks": (blanks, 3000),
    "modes": (lambda: np.column_stack(list(pump(ROWS)[1].values())), 5000),
    "ramp": (lambda: noise(ROWS, 2) + np.outer(np.arange(ROWS), [0.5, 0]), 5 * SPANS[-1] + 700),
    "bursts": (bursts, 5000),
    "early error code": (lambda: np.where(np.c_[:ROWS] == 250, 9999, noise(ROWS, 1)), 700),
}
# What is added to the first sensors, in their usual changes from row to row. All end up gross.
_SINCE = np.maximum(np.arange(NEW_ROWS) - 9, 0)[:, None]
FAULTS = {
    "none": 0.0 * _SINCE,
    "step": 2000.0 * (_SINCE > 0),
    "step of two": (_SINCE > 0) * np.array([-1000.0, 3000.0]),
    "creep": 1.3**_SINCE - 1,
    "shaking": (1.3**_SINCE - 1) * (-1) ** _SINCE,
}


@cache
def held_still(name):
    """A monitor that is in no excursion, with a new reference, and the series' readings."""
    make, rows = SERIES[name]
    readings, monitor = make(), SeriesMonitor()
    model = monitor.chain.model

    def go_on(rows):
        part = slice(model.rows, model.rows + rows)
        monitor.observe_many(readings[part], TIMES[part])

    for more in [rows] + [STRETCH_ROWS] * 40:
        monitor.adjust(learning=True)
        go_on(more)
        monitor.adjust(learning=False)
        model.refresh()
        model.shared["threshold"]["height"] = 0
        go_on(JOBS)
        features, depth = model.features, model.features["depth"]
        if not np.any([features["excursion"]["active"], depth["slow_wait"], depth["fast_wait"]]):
            return monitor, readings
    pytest.fail("the model never came to rest")


@cache
def twin_of(name):
    return Twin(held_still(name)[0].chain.model)


def assert_close(compiled, naive, unit, what):
    """Single precision, after a regression whose terms are nearly collinear."""
    assert_allclose(compiled / unit, np.divide(naive, unit), rtol=2e-3, atol=2e-3, err_msg=what)


@pytest.mark.parametrize("name", SERIES)
def test_the_forecasts(name):
    model = held_still(name)[0].chain.model
    for compiled, naive in zip(model.features["forecast"], twin_of(name).forecasts, strict=True):
        for field in ("low", "high", "plain_low", "plain_high", "swing_centre", "intercept"):
            assert_close(compiled[field], getattr(naive, field), naive.noise, field)
        for field in ("spread", "noise", "floor", "slope", "cycle_reach", "stretches"):
            assert_allclose(compiled[field], getattr(naive, field), rtol=1e-3, err_msg=field)
        assert_close(compiled["weights"], naive.weights, 1, "weights")
        assert_close(compiled["wandering"], naive.wandering, 1, "wandering")
        by_hour = naive.change_gains, naive.swing_gains, naive.usual_roots
        assert_allclose(compiled["by_hour"], by_hour, rtol=1e-3)


@pytest.mark.parametrize("name", SERIES)
def test_the_directions_and_their_edges(name):
    model = held_still(name)[0].chain.model
    tables = model.features["depth"]["edges"]
    for view, naive in enumerate(twin_of(name).views):
        compiled = *tables[:, ALONE], *tables[:, GIVEN], model.shared["depth"]["joint_edges"][0]
        for table, edges in zip(compiled, [*naive.alone, *naive.given, naive.joint], strict=True):
            if edges.widest < np.inf:
                assert_close(table[:, view], edges, edges.widest, f"edges of view {view}")
        blind = [edges.widest == np.inf for edges in naive.alone]
        assert np.isinf(tables[:, ALONE, BELOW, view]).tolist() == blind
        units = np.where(blind, 1, [edges.widest for edges in naive.alone])
        factors = model.directions[:, :, view]
        assert_close(factors, naive.factors, np.outer(units, 1 / units), f"factors of view {view}")


@pytest.mark.parametrize("budget_rows", [None, 100, 500, 50_000])
@pytest.mark.parametrize(
    ("name", "peak_ages"),
    [("young plant", None), ("bursts", None), ("noise", (0, 12_000)), ("noise", (3000, 3500))],
)
def test_the_threshold(name, peak_ages, budget_rows):
    monitor, readings = held_still(name)
    monitor = monitor.clone({"false_incident_every": budget_rows}, include_attributes=True)
    model = monitor.chain.model
    if peak_ages:  # Many high ones, of all ages or only old.
        peaks, random = model.archive["peaks"][0], np.random.RandomState(0)
        peaks["heights"] = random.lognormal(2, 0.5, PEAKS)
        peaks["rows"] = model.shared["threshold"]["rows"] - random.randint(*peak_ages, PEAKS)
        model.shared["threshold"]["height"] = 0
    naive = thresholds(model, budget_rows)
    monitor.observe_many(readings[[model.rows]], TIMES[[model.rows]])
    compiled = model.shared["threshold"][0]
    assert (compiled["height"], compiled["gross"]) == pytest.approx(naive)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", SERIES)
def test_new_rows_until_an_incident_opens(name, fault):
    monitor, readings = held_still(name)
    monitor = monitor.clone(include_attributes=True)
    model = monitor.chain.model
    twin, part = deepcopy(twin_of(name)), slice(model.rows, model.rows + NEW_ROWS)
    noises, readings = model.features["forecast"]["noise"], readings[part].copy()
    added = FAULTS[fault][:, : len(noises)]
    readings[:, : added.shape[1]] += added * noises[: added.shape[1]]

    for row, time in zip(readings, TIMES[part], strict=True):
        verdict = monitor.observe_one(dict(zip(model.names, row, strict=True)), time)
        naive, features = twin.judge(row, time), model.features
        depth = features["depth"]
        signals = depth["deviations"][:, ALONE] + depth["edges"][:, ALONE, CENTRE]
        assert_close(signals[:, :VIEWS], naive.signals, noises[:, None], "views")
        assert_close(depth["scores"][:, :, :VIEWS], naive.scores, 5, "scores")
        assert_close(1 / verdict.depth - 1, naive.outlyingness, 1, "outlyingness")
        assert model.shared["threshold"]["present"][0] == pytest.approx(naive.threshold)
        assert np.flatnonzero(features["excursion"]["active"]).tolist() == sorted(naive.blamed)
        if naive.blamed:
            break
        assert_close(features["running"]["averages"], twin.averages, noises[:, None], "averages")
        assert not verdict.events

    assert naive.blamed or fault == "none"
    excused = features["excuses"]["routine"] | features["excuses"]["repairing"]
    paging = [model.names[j] for j in naive.blamed if not excused[j]]
    assert [(event.event, event.features[0].name) for event in verdict.events] == [
        ("opened", leader) for leader in paging[:1]
    ]


@pytest.mark.parametrize("name", ["blanks", "bursts"])
def test_the_window_holds_the_readings(name):
    monitor = SeriesMonitor()
    readings, model = SERIES[name][0](), monitor.chain.model
    monitor.observe_many(readings, TIMES)
    index = model.archive["window"][0]
    rows_taken = np.flatnonzero(~np.isnan(readings).all(axis=1))
    slots = np.flatnonzero(index["serial"] > 1)  # The first readings only fix the origin.
    rows = rows_taken[(index["serial"][slots] - 1) * STRETCH_ROWS + np.c_[:STRETCH_ROWS]]
    assert (index["start"][slots] == TIMES[rows[0]]).all()
    for j, origin in enumerate(model.features["sensor"]["origin"]):
        assert_allclose(Window(model, j).values[:, slots] + origin, readings[rows, j], atol=1e-4)
