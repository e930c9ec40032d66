"""Healthy fleets keep the budget, from their first day."""

import numpy as np
import pandas as pd
import pytest

from tests.fleet.arrivals import STEP, at, series_fleet

DAY_ROWS = 288


def opened(verdicts):
    return [event for event in verdicts.events if event.event == "opened"]


@pytest.mark.parametrize("swing", [0, 5])
def test_120_healthy_pumps_for_five_days(swing):
    pumps, steps = 120, np.arange(5 * DAY_ROWS).repeat(120)
    values = 50 + np.random.RandomState(0).standard_normal((len(steps), 3))
    values[:, 0] += swing * np.sin(2 * np.pi * steps / DAY_ROWS)
    verdicts = series_fleet().observe_many(np.arange(len(steps)) % pumps, values, at(steps))
    assert (verdicts.status == "ok").mean() > 0.75
    assert len(opened(verdicts)) <= 6


def test_real_servers_with_a_budget_of_a_year(shared_data):
    hosts = {path.stem: np.load(path) for path in sorted(shared_data.glob("series/asd_*.npz"))}
    table = pd.concat(
        pd.DataFrame(host["X"]).assign(host=name, t=host["t"], faulty=host["y"])
        for name, host in hosts.items()
    ).sort_values("t", kind="stable")
    keys, times, faulty = (table.pop(column).to_numpy() for column in ("host", "t", "faulty"))
    verdicts = series_fleet(false_incident_every="365d").observe_many(keys, table, times)
    incidents = opened(verdicts)
    first_verdict = times[np.argmax(verdicts.status == "ok")]
    assert not [e for e in incidents if e.time.timestamp() < first_verdict + 24 * STEP]
    assert len([event for event in incidents if event.kind == "stuck"]) <= 1
    by_default = opened(series_fleet().observe_many(keys, table, times))
    assert len(incidents) <= len(by_default) / 2
    assert verdicts.anomaly[faulty == 1].any()
