"""Exploring a run in a browser: sensors, zoom, incidents, clocks and users' text."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import (
    FIXED_RULE,
    START,
    cells,
    choose,
    click,
    drawn,
    json_lines,
    look_at,
    minute,
    numbers,
    panels,
    press,
    read,
    readings,
    report_on,
    settle,
    ticks,
    timed,
    window,
    write_report,
)

STARTS = range(300, 2300, 200)


@pytest.fixture(scope="module")
def ten_faults(tmp_path_factory):
    """Each is longer than the one before, and they take the sensors in turn."""
    frame = timed(readings(2400))
    for number, start in enumerate(STARTS):
        frame.iloc[start : start + 3 + number, number % 3] += 50
    return frame, report_on(frame, tmp_path_factory.mktemp("ten"), config=FIXED_RULE)


def test_ten_minutes_of_any_sensor_of_a_real_server_can_be_read(shared_data, tmp_path, show):
    run = np.load(shared_data / "series" / "smd_2_7.npz")
    frame = pd.DataFrame(run["X"], columns=run["names"]).assign(time=run["t"].astype("M8[s]"))
    page = report_on(frame, tmp_path)
    assert page.stat().st_size < 8_000_000
    tab = show(page)
    assert tab.locator("#sensors input").count() == 38
    for sensor, row in (("m30", 31_234), ("m02", 7_000)):
        choose(tab, sensor)
        look_at(tab, frame.time[row], frame.time[row + 10])
        assert panels(tab)[0] == sensor
        assert tab.inner_text("#resolution") == "Every row is drawn."
        np.testing.assert_allclose(
            drawn(tab, "reading")[1, 1:12], frame[sensor][row : row + 11], atol=1e-4
        )
        place, reading, *_ = read(tab, "Home", "ArrowRight")
        assert place == f"{frame.time[row + 1]} (row {row + 1:,})"
        assert float(reading) == pytest.approx(frame[sensor][row + 1], abs=1e-4)


def test_the_eighth_episode_has_its_range_on_both_sides_of_its_start(ten_faults, show):
    frame, page = ten_faults
    tab = show(page)
    firsts = {one["episode"]: one["row"] for one in reversed(json_lines(page.with_suffix(".out")))}
    listed = {row[0]: row[2] for row in cells(tab, "#incidents")}
    assert listed == {f"#{number}": minute(row) for number, row in firsts.items()}

    click(tab, f"#incidents tr:has-text('#8') >> text={minute(STARTS[7])}")
    assert tab.inner_text("#subject h3") == "#8 heat"
    assert panels(tab) == ["heat"]
    assert 0 <= tab.locator(".panel").bounding_box()["y"] < 600
    start = (START + pd.Timedelta(minutes=STARTS[7])).value / 1e6
    for layer in ("reading", "expected", "range"):
        times = drawn(tab, layer)[0]
        assert times.min() < start - 30 * 60_000 < start + 30 * 60_000 < times.max()
    for keys, row, abnormal in ((["ArrowRight"], 0, True), (["ArrowLeft"], -1, False)):
        place, reading, normal = read(tab, *keys)
        assert place.startswith(minute(STARTS[7] + row))
        assert float(reading) == pytest.approx(frame.heat[STARTS[7] + row])
        np.testing.assert_allclose(numbers(normal), [0, -2.33, 2.33], atol=0.5)
        assert (float(reading) > numbers(normal)[2]) == abnormal


def test_the_pointer_zooms_reads_and_picks_an_incident(ten_faults, show):
    frame, page = ten_faults
    tab = show(page)
    click(tab, "#whole")
    assert window(tab) == (minute(0), minute(2399))
    chart = tab.locator(".panel .chart").first.bounding_box()

    def across(share):
        return chart["x"] + 54 + share * (chart["width"] - 80)

    tab.mouse.move(across(0.25), chart["y"] + 60)
    tab.mouse.down()
    tab.mouse.move(across(0.3), chart["y"] + 60, steps=4)
    tab.mouse.up()
    settle(tab)
    rows = [(pd.Timestamp(end) - START) / pd.Timedelta(minutes=1) for end in window(tab)]
    np.testing.assert_allclose(rows, [600, 720], atol=12)

    tab.mouse.move(across(0.5), chart["y"] + 60, steps=2)
    tab.wait_for_selector(
        f".tip:has-text('{minute(660)[:14]}'), .tip:has-text('{minute(650)[:14]}')"
    )
    settle(tab)
    place, reading, *_ = tab.locator(".tip span").all_text_contents()
    assert float(reading) == frame[panels(tab)[0]][numbers(place)[-1]]

    tab.mouse.click(across(STARTS[4] / 2399), tab.locator("#run").bounding_box()["y"] + 30)
    tab.wait_for_selector("#subject h3:text('#5'), #subject .badge:text('#5')")


def test_the_keyboard_alone_sorts_opens_zooms_and_chooses(ten_faults, show):
    tab = show(ten_faults[1])

    def tab_to(selector, key="Tab"):
        for _ in range(40):
            tab.keyboard.press(key)
            if tab.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"the keyboard does not reach {selector}")

    tab_to("#incidents thead button")
    press(tab, "Enter")
    assert [row[0] for row in cells(tab, "#incidents")] == [f"#{n}" for n in range(1, 11)]
    tab_to("#incidents tbody a")
    press(tab, "Enter", "ArrowRight")
    assert tab.text_content("#readout").startswith(f"flow: {minute(300)} (row 300); ")

    def length():
        start, end = map(pd.Timestamp, window(tab))
        return (end - start).total_seconds()

    wide, start = length(), window(tab)[0]
    press(tab, "+")
    assert length() == pytest.approx(wide / 2, abs=2)
    press(tab, "-", "Shift+ArrowRight")
    assert length() == pytest.approx(wide, abs=2)
    assert window(tab)[0] > start
    tab_to("#chooser summary", "Shift+Tab")
    press(tab, "Enter", "Tab", "Tab", "Space")
    assert panels(tab) == ["heat", "flow"]
    press(tab, "Tab", "Shift+Tab", "Shift+Tab", "Space")
    assert panels(tab) == ["heat"]


CLOCKS = {
    "unix": lambda times: (times - pd.Timestamp(0)).dt.total_seconds().astype(int),
    "long iso": lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%S.000000000+05:00"),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_file_grouped_by_machine_has_an_ordered_axis_of_clock_times(clock, tmp_path, show):
    frame = pd.concat([timed(readings(600)).assign(pump=name) for name in "AB"], ignore_index=True)
    frame.loc[1000:1049, "heat"] += 40
    frame["time"] = CLOCKS[clock](frame.time)
    page = report_on(frame, tmp_path, "--key", "pump", config=FIXED_RULE)
    for width in (1200, 390):
        tab = show(page, width)
        assert f"from {minute(400)} to 15:29:00" in tab.inner_text("#finding")
        assert ("UTC" in tab.inner_text("#totals")) == (clock == "unix")
        click(tab, "#whole")
        assert window(tab) == (minute(0), minute(599))
        texts = [text for text, _, _ in ticks(tab)]
        assert len(texts) >= 2
        assert texts == sorted(set(texts) & {f"{hour:02}:00" for hour in range(8, 18)})
        assert all(left[2] < right[1] for left, right in pairwise(ticks(tab)))


def test_gaps_steps_back_and_absurd_times_do_not_spoil_the_axis(tmp_path, show):
    frame = timed(readings(600))
    frame.loc[300:, "time"] += pd.Timedelta(hours=5)
    frame.loc[[50, 51], "time"] = frame.time[[51, 50]].to_numpy()
    frame.loc[200, "time"], frame.loc[210, "time"] = pd.Timestamp("2099-01-01"), pd.NaT
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    assert f"{minute(0)} to {minute(899)}" in tab.inner_text("#totals")
    assert window(tab) == (minute(0), minute(899))
    assert (np.diff(drawn(tab, "reading")[0]) >= 0).all()
    look_at(tab, minute(350), minute(550))
    assert "has no reading here" in tab.inner_text(".panel h4")


def test_users_text_stays_text(tmp_path, show):
    sensor, other = "<b id=mine>$$T_{in$$ & 温度", "{{ 7 * 7 }}\x01</svg></script><!--<script>"
    key, time = "</td></template><script>alert(1)</script>", '"><img src=x> $^$'
    frame = readings(500, [sensor, other]).assign(unit=key, at=time, **{"<i>": "<i>"})
    frame.loc[400:, sensor] += 40
    source = tmp_path / "<i>&amp;.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    page = write_report(source, "--key", "unit", "--time", "at", config=FIXED_RULE)

    tab = show(page)
    choose(tab, other.replace("\x01", " "))
    read(tab, "ArrowRight")
    assert tab.locator("#mine, i, img[src=x]").count() == 0
    assert tab.locator("script").count() == 3
    assert tab.inner_text("h1") == source.name
    assert tab.title().startswith(source.name)
    assert tab.inner_text("#finding h2") == f"#1 Check {sensor} on {key}"
    assert time in tab.inner_text("#finding .when")
    assert panels(tab) == [other.replace("\x01", " "), sensor]
    assert f"{sensor}: row 400" in tab.text_content("#readout")
    assert tab.inner_text("#key option") == key
    assert sensor in tab.inner_text("#depth .axis.across")


def test_a_million_rows_fit_in_8_mb_with_every_row_around_a_fault(tmp_path, show):
    frame = readings(1_000_000)
    for start in range(100_000, 700_000, 100_000):
        frame.loc[start : start + 999, "heat"] += 12
    spikes = [50_001, 333_333, 777_777, 999_998]
    frame.loc[spikes, "flow"] = 500
    frame.to_parquet(tmp_path / "log.parquet")
    page = write_report(tmp_path / "log.parquet", config="[monitor]\nfalse_alarm_rate = 0.03")

    assert page.stat().st_size < 8_000_000
    tab = show(page)
    # Thousands of strays are longer than a spike.
    faults = {(row[1], row[2]) for row in cells(tab, "#incidents")[:10]}
    assert {("flow", f"row {row:,}") for row in spikes} < faults
    look_at(tab, 299_850, 301_050)
    assert tab.inner_text("#resolution") == "Every row is drawn."
    np.testing.assert_allclose(
        drawn(tab, "reading")[1, 1:-1][:1200], frame.heat[299_850:301_050], atol=1e-9
    )

    choose(tab, "flow")
    click(tab, "#whole")
    rows, values = drawn(tab, "extremes")
    np.testing.assert_allclose(rows[values == 500], spikes, atol=2000)
    look_at(tab, 20_000, 20_100)
    assert "Away from incidents, the page keeps one point for" in tab.inner_text("#resolution")
    assert "lowest and highest reading of up to" in tab.inner_text("#limit")
