"""The report as a browser shows it."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from streamdepth.report.canvas import ALERT
from tests.needs import ROOT
from tests.report.pages import SVG, pictures, readings, report_on, words, write_report

FIXED_RULE = "[monitor]\ndepth_threshold = 0.05"


def cells(tab, section):
    rows = tab.locator(f"{section} tbody tr").all()
    return [[text.strip() for text in row.locator("td").all_inner_texts()] for row in rows]


@pytest.fixture(scope="module")
def overheated(tmp_path_factory):
    frame = readings(900)
    frame.loc[600:659, "heat"] += 40
    frame.loc[630, "heat"] = 55.5
    frame["time"] = [f"08:{row // 60:02}:{row % 60:02}" for row in frame.index]
    folder = tmp_path_factory.mktemp("overheated")
    return report_on(frame, folder, "--time", "time", config=FIXED_RULE)


def test_the_first_screen_says_when_and_which_sensor(overheated, show):
    tab = show(overheated)
    assert tab.inner_text("#finding h2") == "1 Check heat"
    assert "from 08:10:00 to 08:10:59, with 60 alerts" in tab.inner_text("#finding .when")
    assert "heat rose to 55.5; it was usually -2" in tab.inner_text("#finding .story")
    overview = tab.locator("#overview").bounding_box()
    assert overview["y"] + overview["height"] < 800
    assert {"heat", "55.5", "threshold"} <= set(words(pictures(overheated)[0]))


def test_an_episode_has_its_row_its_details_and_the_explaining_pictures(overheated, show):
    tab = show(overheated)
    (row,) = cells(tab, "#episodes")
    assert row[:5] == ["1", "08:10:00", "08:10:59", "600\N{EN DASH}659", "60"]
    assert row[-1].startswith("heat ")
    tab.click("#episodes a.rank")
    assert tab.inner_text(":target h3") == "1 heat"
    _, details, directions, angles = map(words, pictures(overheated))
    assert "expected, given the others" in details
    assert "#1 row 630: heat" in directions
    assert "#1 row 630: heat" in angles


def test_a_phone_does_not_scroll_the_page_sideways(overheated, show):
    tab = show(overheated)
    tab.set_viewport_size({"width": 390, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize(
    ("rows", "config", "finding"),
    [
        (600, FIXED_RULE, "No alerts"),
        (3000, "", "No lasting or extreme episode"),
        (20, "", "No row was scored"),
    ],
)
def test_healthy_data_sends_nobody_to_a_sensor(rows, config, finding, tmp_path, show):
    page = report_on(readings(rows), tmp_path, config=config)
    tab = show(page)
    assert tab.inner_text("#finding h2") == finding
    assert tab.locator(".fault").count() == 0
    assert not [word for top in pictures(page)[:1] for word in words(top) if word in readings(1)]


def test_brief_but_frequent_alerts_show_their_sensor(tmp_path, show):
    frame = readings(900)
    frame.loc[400::5, "hum"] = 9
    config = "[monitor]\ndepth_threshold = 0.1"
    page = report_on(frame, tmp_path, config=config)
    assert show(page).inner_text("#finding h2") == "No lasting or extreme episode"
    assert set(words(pictures(page)[0])) & set(frame) == {"hum"}


def test_every_fault_has_its_sensor_in_the_overview_and_drift_gets_advice(
    overheated, tmp_path, show
):
    frame = readings(1500)
    for start in (300, 600, 900):
        frame.loc[start:, "heat"] += 40
    frame.loc[1400, "flow"] = 90
    page = report_on(frame, tmp_path, config=f"{FIXED_RULE}\nadapt_after = 100")
    assert set(words(pictures(page)[0])) & set(frame) == {"heat", "flow"}
    assert "detrend" in show(page).inner_text("#finding")
    assert "detrend" not in show(overheated).inner_text("#finding")


def test_a_run_that_is_nearly_all_alerts_doubts_its_reference(overheated, tmp_path, show):
    frame = readings(600)
    frame.loc[120:, "heat"] += 40
    page = report_on(frame, tmp_path, config=f"{FIXED_RULE}\nadapt_after = false")
    assert "warm_up" in show(page).inner_text("#finding")
    assert "warm_up" not in show(overheated).inner_text("#finding")


def test_rows_that_await_confirmation_do_not_count_as_usual(tmp_path, show):
    frame = readings(400)
    frame.loc[300:, "heat"] = 50
    tab = show(report_on(frame, tmp_path, config=f"{FIXED_RULE}\nconfirm = [8, 10]"))
    usual = re.search(r"heat rose to 50; it was usually \S+ to (\S+)\.", tab.inner_text("#finding"))
    assert float(usual[1]) == pytest.approx(frame.heat[:300].quantile(0.99), abs=0.2)


@pytest.mark.parametrize("notion", ["halfspace", "box"])
def test_where_depth_vanishes_a_spike_is_still_told_from_false_alarms(notion, tmp_path, show):
    frame = readings(2000)
    frame.loc[1500, "heat"] = 80
    tab = show(report_on(frame, tmp_path, config=f"[detector]\nnotion = '{notion}'"))
    assert "heat rose to 80" in tab.inner_text("#finding")
    assert tab.locator("#episodes .fault").count() == 1
    assert [row[-2] for row in cells(tab, "#episodes")].count("0") > 1


def test_an_upset_of_many_sensors_is_not_laid_on_three(overheated, tmp_path, show):
    frame = readings(500, "abcdefghijkl").assign(line=7)
    frame.iloc[450:, :-1] += 30
    tab = show(report_on(frame, tmp_path, "--key", "line", config=FIXED_RULE))
    assert tab.inner_text("#finding h2").endswith(" on key 7")
    assert "common cause" in tab.inner_text("#finding")
    assert "common cause" not in show(overheated).inner_text("#finding")


def test_users_text_stays_text(tmp_path, show):
    sensor, other = "<b id=mine>$T_{in$ & 温度", "{{ 7 * 7 }}\x01</svg>"
    key, time = "</td><script>alert(1)</script>", '"><img src=x> $^$'
    frame = readings(500, [sensor, other]).assign(unit=key, at=time)
    frame.loc[400:, sensor] += 40
    source = tmp_path / "<i>&amp;.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    page = write_report(source, "--key", "unit", "--time", "at", config=FIXED_RULE)

    tab = show(page)
    assert tab.locator("#mine, script, i, img[src=x]").count() == 0
    assert tab.inner_text("h1") == source.name
    assert tab.title().startswith(source.name)
    assert tab.inner_text("#finding h2") == f"1 Check {sensor} on {key}"
    assert time in tab.inner_text("#finding .when")
    assert "{{ 7 * 7 }} </svg>" in tab.inner_text("footer")
    assert sensor in words(pictures(page)[0])
    assert key in words(pictures(page)[-1])


def test_each_key_is_held_to_its_own_readings(tmp_path, show):
    frame = readings(30 * 400).assign(pump=[f"pump {row % 30}" for row in range(30 * 400)])
    frame["flow"] += 100 * (frame.index % 30)
    # The last key is not among those whose depth is followed from the start.
    frame.loc[(frame.pump == "pump 29") & (frame.index > 30 * 350), "flow"] -= 50
    page = report_on(frame, tmp_path, "--key", "pump", config=FIXED_RULE)

    tab = show(page)
    assert tab.inner_text("#finding h2") == "1 Check flow on pump 29"
    story = tab.inner_text("#finding .story")
    assert "flow fell to 2,84" in story
    assert "usually 2,89" in story
    keys = cells(tab, "#keys")
    assert keys[0] == ["pump 29", "400", "50", "1"]
    assert len(keys) == 30
    assert "pump 29" in words(pictures(page)[-1])


def test_a_broken_relation_is_told_from_a_swing(tmp_path, show):
    frame = readings(1200)
    frame["power"] = frame.flow + 0.01 * frame.heat
    frame["heat"] = frame.flow + 0.01 * frame.heat[::-1].to_numpy()
    frame.loc[600:699, "power"] -= 1
    frame.loc[900:949, "hum"] = [60, -70] * 25
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    assert "power was lower than the other readings imply" in tab.inner_text("#episode-1")
    assert "hum swung between -70 and 60" in tab.inner_text("#episode-2")


def test_gaps_constants_and_huge_values_are_drawn(tmp_path, show):
    frame = readings(600).assign(valve=1.0, late=np.nan)
    frame.loc[::3, "hum"] = np.nan
    frame.loc[450:, "late"] = 2.0
    frame.loc[300:329, "valve"] = 0.0
    frame.loc[[400, 401], "flow"] = 1.7e308, -1.7e308
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    assert "valve fell to 0; it was steady at 1." in tab.inner_text("#finding")
    assert "flow from row 400 to row 401" in tab.inner_text("#finding")


def test_tennessee_eastmans_cooling_water_fault_is_found(shared_data, tmp_path, show):
    run = np.load(shared_data / "streams" / "tep_fault11.npz")
    config = (ROOT / "configs" / "plant.toml").read_text()
    tab = show(report_on(pd.DataFrame(run["X"], columns=run["names"]), tmp_path, config=config))
    assert tab.inner_text("#finding h2").startswith("1 Check XMV_10")  # reactor cooling water
    assert 660 <= int(cells(tab, "#episodes")[0][1].removeprefix("row ")) < 680


def test_a_million_rows_take_under_5_mb_and_keep_every_peak(tmp_path, show):
    frame = readings(1_000_000)
    for start in range(100_000, 700_000, 100_000):
        frame.loc[start : start + 999, "heat"] += 12
    spikes = [50_001, 333_333, 777_777, 999_998]
    frame.loc[spikes, "flow"] = 500
    page = report_on(frame, tmp_path, config="[monitor]\nfalse_alarm_rate = 0.03")

    assert page.stat().st_size < 5_000_000
    # Thousands of episodes are longer than a spike.
    listed = [row[-1].split()[0] for row in cells(show(page), "#episodes") if row[-2] < "0.01"]
    assert listed == ["flow"] * len(spikes)
    depth = pictures(page)[0].find(f".//{SVG}g[@id='axes_1']")
    dots = [use for use in depth.iter(f"{SVG}use") if ALERT in use.get("style")]
    x, down = np.array([[float(dot.get("x")), float(dot.get("y"))] for dot in dots]).T
    lowest = np.sort(x[np.argsort(down)[-len(spikes) :]])
    np.testing.assert_allclose((lowest - x.min()) / np.ptp(x) * len(frame), spikes, atol=2000)
