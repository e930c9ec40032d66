"""Floors on labelled public data, with no options. benchmarks/series.py has the figures."""

import runpy

import numpy as np
import pytest

from streamdepth import SeriesMonitor


@pytest.fixture(scope="module")
def grade(shared_data):
    grader = runpy.run_path(str(shared_data.parent / "tools" / "grade_series.py"))

    def tally(path):
        series = {"start": 400} | dict(np.load(path))
        verdicts = SeriesMonitor().observe_many(series["X"].astype(float), series.get("t"))
        return grader["tally"](series, verdicts.episode)

    return lambda pattern: grader["figures"](sum(map(tally, shared_data.glob(f"{pattern}.npz"))))


@pytest.mark.parametrize(
    ("family", "figure", "floor"), [("asd", "f1", 0.45), ("smd", "f1", 0.47), ("nab", "nab", 68)]
)
def test_incidents_are_found(grade, family, figure, floor):
    assert grade(f"series/{family}_*")[figure] >= floor


@pytest.mark.parametrize(
    ("name", "most"),
    [("*", 6.5), ("air_handler", 10), ("city_power", 10), ("road_traffic", 10), ("turbine", 10)],
)
def test_quiet_series_are_quiet(grade, name, most):
    figures = grade(f"series/quiet_{name}")
    assert figures["false_per_10k"] <= most
    assert figures["covered"] <= 0.05


def test_a_pump_that_warms_up_is_no_long_incident(grade):
    assert grade("streams/skab_anomaly_free")["covered"] < 0.05
