"""Floors on the scoreboard, with no options. docs/benchmarks.md has the figures."""

import numpy as np
import pytest
import scoreboard
import series_cases

from streamdepth import SeriesMonitor


@pytest.fixture(scope="module")
def data(shared_data):
    return scoreboard.load(shared_data / "series")


def test_labelled_events_are_found_and_healthy_series_are_quiet(data):
    figures = scoreboard.events(SeriesMonitor, data)
    assert figures["mean F1"] >= 0.52
    assert figures["NAB"] >= 68
    assert figures["healthy: false in 10,000"] <= 4.5
    assert figures["healthy: share covered"] <= 0.06


def test_planted_faults_are_found_and_blamed_on_their_sensor(data):
    figures = scoreboard.planted(SeriesMonitor, data)
    assert figures["planted: caught"] >= 0.45
    assert min(figures[f"planted: {kind}"] for kind in scoreboard.FAULTS) >= 0.35
    assert figures["planted: right sensor"] >= 0.95


def test_a_young_model_is_quiet_but_not_deaf(data):
    figures = scoreboard.grade(SeriesMonitor, data, ["young", "young_planted"])
    assert figures["young: false in 10,000"] <= 12
    assert figures["young: share covered"] <= 0.1
    assert figures["young: planted caught"] >= 0.4


@pytest.mark.parametrize("build", series_cases.CASES, ids=lambda build: build.__name__)
def test_what_anyone_would_see_on_the_plot(build):
    holds, how_it_went = series_cases.holds(SeriesMonitor, build)
    assert holds, how_it_went


def test_a_pump_that_warms_up_is_no_long_incident(shared_data):
    values = np.load(shared_data / "streams" / "skab_anomaly_free.npz")["X"].astype(float)
    episodes = SeriesMonitor().observe_many(values).episode[400:]
    spans = [np.ptp(np.flatnonzero(episodes == number)) + 1 for number in set(episodes) - {0}]
    assert sum(spans) < 0.05 * len(episodes)
