"""Outages, gaps and other time that was not checked, in the banner and in the charts."""

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import (
    DAY,
    FIXED_RULE,
    at,
    cells,
    click,
    daily,
    drawn,
    finding,
    minute,
    readings,
    report_on,
    timed,
    window,
)


def milliseconds(time):
    return pd.Timestamp(time).value / 1e6


def notes(tab, chart):
    return drawn(tab, "notes", chart, ["text"])[0].tolist()


def test_a_site_that_trips_is_one_finding_with_its_keys(tmp_path, capsys, show):
    pumps = [f"pump-{number}" for number in range(1, 31)]
    frames = [daily(8).assign(pump=pump) for pump in pumps]
    for place, frame in enumerate(frames):
        frame.loc[1000 + place % 2 : 1020, "flow"] -= 5
    tab = show(report_on(pd.concat(frames), tmp_path, "--key", "pump"))
    said = capsys.readouterr().err
    assert said.count("Outage of 30 keys") == 1
    assert ", ".join(pumps) in said
    assert tab.inner_text("#finding h2") == "Outage 30 keys at once"
    assert tab.locator("#finding .story a").all_inner_texts() == pumps
    assert [row[0] for row in cells(tab, "#incidents") if "flow" in row[2]] == ["Outage"]
    click(tab, "#finding .story a:has-text('pump-17')")
    assert tab.inner_text("#subject h3").endswith("flow on pump-17")


def test_two_hours_without_any_key_are_not_plain_green(tmp_path, capsys):
    frames = [daily(12).drop(range(900, 912)).assign(unit=unit) for unit in "abc"]
    text = finding(report_on(pd.concat(frames), tmp_path, "--key", "unit"))
    gap = f"o rows from any key for 2.2 hours, between {at(899)} and {at(912):%H:%M:%S}"
    assert text.startswith("No fault found, but not everything was checked")
    assert f"Not checked N{gap}" in text
    assert f"Not checked: n{gap}" in capsys.readouterr().err


def test_four_absent_days_are_named_marked_and_dated(tmp_path, show):
    tab = show(report_on(daily(12).drop(range(5 * DAY, 9 * DAY)), tmp_path))
    start, end = at(5 * DAY - 1), at(9 * DAY)
    assert f"for 4 days, between {start} and {end}" in tab.inner_text("#finding.partial #unchecked")
    click(tab, "#whole")
    for chart in (".panel .chart", "#run"):
        edges = drawn(tab, "gaps", chart, ["left", "right"])
        assert edges.tolist() == [[milliseconds(start)], [milliseconds(end)]]
    assert any(str(start)[:16] in text and str(end)[:16] in text for text in notes(tab, ".panel"))


@pytest.mark.parametrize("first", [1000, 995], ids=["after", "across"])
def test_an_incident_beside_a_long_gap_fills_the_chart(first, tmp_path, show):
    frame = timed(readings(1500))
    frame.loc[first:1059, "heat"] += 40
    frame.loc[1000:, "time"] += pd.Timedelta(days=139)
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    start, end = map(pd.Timestamp, window(tab))
    assert start < frame.time[1000] < frame.time[1059] < end
    assert end - start < pd.Timedelta(hours=3)
    assert any(minute(999)[:16] in text for text in notes(tab, ".panel"))


def test_each_of_the_air_handlers_incidents_fills_the_chart(shared_data, tmp_path, show):
    run = np.load(shared_data / "series" / "quiet_air_handler.npz")
    frame = pd.DataFrame(run["X"], columns=run["names"]).assign(time=run["t"].astype("M8[s]"))
    after_gap = int(np.diff(run["t"]).argmax()) + 1
    frame.iloc[after_gap : after_gap + 60, 0] += 500
    tab = show(report_on(frame, tmp_path))
    assert "No rows for 136 days, between 2008-09-04 23:59:00 and" in tab.inner_text("#unchecked")
    for row in tab.locator("#incidents tbody tr:visible th a").all():
        row.click()
        click(tab, "#subject")
        start, end = map(pd.Timestamp, window(tab))
        rows = frame.time.between(start, end).sum()
        assert rows * pd.Timedelta(minutes=1) > (end - start) / 5


def test_maintenance_is_shown_as_such(tmp_path, show):
    frame = daily(12)
    frame.loc[1200:1343, ["flow", "heat"]] = 0.0
    (notes_file := tmp_path / "notes.csv").write_text(
        f"start,end,kind\n{at(1200)},{at(1344)},maintenance\n"
    )
    tab = show(report_on(frame, tmp_path, "--annotations", notes_file))
    assert tab.locator("#finding.partial #unchecked li").all_inner_texts() == [
        f"144 rows (8.3%) were skipped for maintenance: from {at(1200)} to {at(1343)}."
    ]
    click(tab, "#whole")
    assert "maintenance" in notes(tab, ".panel")
    assert tab.is_visible("#legend-maintenance")


def test_rows_seen_before_and_lost_readings_are_named(tmp_path):
    frame = daily(10)
    report_on(frame[:400], tmp_path, "--state", tmp_path / "state")
    text = finding(report_on(frame, tmp_path, "--state", tmp_path / "state"))
    assert "400 rows (28%) were skipped: already seen." in text
    assert "looks healthy" not in text
