"""The page for `SeriesMonitor`: its events, its ranges, and its four kinds of incident."""

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import (
    DAY,
    at,
    cells,
    choose,
    click,
    daily,
    drawn,
    finding,
    json_lines,
    numbers,
    panels,
    read,
    report_on,
    window,
)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """A's heat is high for its hour while its flow sticks, B loses a sensor, and C falls silent."""
    a, b, c = (daily(24).assign(unit=name) for name in "ABC")
    a.loc[2980:3019, "heat"] += 6
    a.loc[2900:3199, "flow"] = 0.111
    b.loc[3300:, "hum"] = np.nan
    frame = pd.concat([a, b, c[:3100]]).sort_values("time", kind="stable")
    folder = tmp_path_factory.mktemp("plant")
    page = report_on(frame, folder, "--key", "unit", "--incidents", folder / "events.jsonl")
    return a, page, json_lines(folder / "events.jsonl")


def test_every_incident_has_its_events_number_start_and_outcome(plant, show):
    _, page, events = plant
    last = {(one["key"], one["episode"]): one for one in events}
    assert {one["kind"] for one in last.values()} == {"deviation", "stuck", "missing", "silent"}
    outcomes = {None: "Still open", "recovered": "Recovered", "new_normal": "Became the new normal"}
    tab = show(page)
    assert {(row[0], row[1], row[3], row[6]) for row in cells(tab, "#incidents")} == {
        (f"#{number}", key, one["start"].replace("T", " "), outcomes[one.get("reason")])
        for (key, number), one in last.items()
    }
    banner = tab.inner_text("#finding")
    assert all(text in banner for text in ("heat", "flow", "stuck", "hum", "No data from C"))

    click(tab, "#fleet a:has-text('C')")
    assert f"since {at(3099)}"[:-6] in tab.inner_text("#subject")
    assert window(tab)[0] < str(at(3099)) < str(at(24 * DAY - 1)) <= window(tab)[1]


def test_the_models_range_follows_the_cycle_on_both_sides_of_the_start(plant, show):
    frame, page, _ = plant
    tab = show(page)
    click(tab, f"#incidents tr:has-text('heat'):has-text('{at(2980)}') a")
    assert panels(tab)[0] == "heat"
    assert tab.inner_text("#subject .story").startswith("heat")
    for keys, row in ((["ArrowRight"], 2980), (["ArrowLeft"] * 3, 2977)):
        place, reading, normal = read(tab, *keys)
        expected, low, high = numbers(normal)
        assert place.startswith(str(at(row)))
        assert float(reading) == pytest.approx(frame.heat[row])
        assert expected == pytest.approx(20 + 8 * np.sin(2 * np.pi * row / DAY), abs=1)
        assert (low < float(reading) < high) == (row < 2980)
    choose(tab, "hum")
    assert "normal" in read(tab, "Home")[2]


def test_a_healthy_series_looks_healthy(tmp_path, show):
    tab = show(report_on(daily(100), tmp_path))
    assert tab.inner_text("#finding.healthy h2") == "The run looks healthy"
    assert "SeriesMonitor" in tab.inner_text("#about")
    assert "cycle" in tab.inner_text("#about").lower()


def test_an_incident_that_an_earlier_run_left_open_is_shown(tmp_path, show):
    frame = daily(20)
    frame.loc[2400:, "flow"] = 0.111
    for part in (frame[:2700], frame[2700:]):
        page = report_on(part, tmp_path, "--state", tmp_path / "state")
    tab = show(page)
    assert tab.inner_text("#finding h2").endswith("Check flow")
    assert f"since {at(2400)}"[:-6] in tab.inner_text("#finding")
    assert "flow stayed stuck at 0.111 for 3.3 days" in tab.inner_text("#finding")


def test_context_is_shown_as_context_and_a_state_as_its_text(tmp_path, show):
    frame = daily(20).assign(load=7.0)
    running = frame.index // 30 % 2 == 0
    frame["mode"] = np.where(running, "$$RUN$$", "Idle")
    frame["flow"] += 20 * (running & ~frame.index.isin(range(2405, 2425)))
    tab = show(report_on(frame, tmp_path, config="[series]\ncontext = ['mode', 'load']"))
    assert tab.inner_text("#finding h2").endswith("Check flow")
    assert "may be stuck" not in tab.inner_text("#finding")
    assert tab.locator(".panel h4").all_inner_texts()[1:] == ["load context", "mode context"]
    assert set(drawn(tab, "notes", ".states .chart", ["text"])[0]) == {"$$RUN$$", "Idle"}
    read(tab, "ArrowRight")
    assert tab.locator(".states .tip span").all_inner_texts()[1:] == ["$$RUN$$"]
    assert "never blamed: load, mode" in tab.inner_text("#about")


@pytest.mark.parametrize(("rows", "size"), [(1, 3), (20, 3), (3, 40)])
def test_no_run_that_would_have_paged_is_green(rows, size, tmp_path):
    frame = daily(20)
    frame.loc[2500 : 2499 + rows, "flow"] += size
    text = finding(report_on(frame, tmp_path, "--incidents", tmp_path / "events.jsonl"))
    assert json_lines(tmp_path / "events.jsonl")
    assert "#1 Check flow" in text or (rows == 1 and "1 brief incident" in text)
    assert str(at(2500)) in text
