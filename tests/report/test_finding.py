"""The first lines of the page, for `DepthMonitor`: what went wrong, and what was not checked."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.needs import ROOT
from tests.report.pages import (
    FIXED_RULE,
    cells,
    click,
    drawn,
    finding,
    minute,
    numbers,
    read,
    readings,
    report_on,
    timed,
    write_report,
)

PLANT = (ROOT / "configs" / "plant.toml").read_text()


def test_the_first_screen_says_when_and_which_sensor(tmp_path, show):
    frame = timed(readings(900))
    frame.loc[600:659, "heat"] += 40
    frame.loc[630, "heat"] = 55.5
    page = report_on(frame, tmp_path, config=FIXED_RULE)
    tab = show(page)
    assert tab.inner_text("#finding h2") == "#1 Check heat"
    assert f"from {minute(600)} to 18:59:00 (59 minutes); recovered" in tab.inner_text(".when")
    assert "heat was as high as 5" in tab.inner_text("#finding .story")
    assert not tab.locator("#unchecked, #finding .note").count()
    chart = tab.locator(".panel").first.bounding_box()
    assert chart["y"] + chart["height"] < 800
    assert cells(tab, "#incidents") == [
        ["#1", "heat", minute(600), "59 minutes", "Critical", "Recovered"]
    ]

    captions = tab.locator("#depth figcaption b").all_inner_texts()
    assert captions == ["Depth over time.", "Regions of #1.", "Directions.", "Angles."]
    assert tab.locator("#depth").bounding_box()["y"] > tab.locator("#incidents").bounding_box()["y"]
    assert "heat" in tab.inner_text("#depth .axis.across")
    across, colours = drawn(tab, "dots", ".regions", ["x", "color"])
    assert ((across.astype(float) > 30) == (colours == "#c62828")).all()
    assert np.abs(drawn(tab, "regions", ".regions")).max() < 4
    mads = 5 * np.sinh(drawn(tab, "dots", "#directions", ["x"])[0])
    assert len(mads) > 1
    assert (mads > 40).all()
    assert len(drawn(tab, "boxes", "#angles", ["left"])[0]) == len(mads) ** 2
    assert not tab.locator("img").count()


@pytest.mark.parametrize("config", ["", PLANT], ids=["default", "plant"])
def test_a_healthy_run_says_so_and_plays_down_strays(config, tmp_path, show):
    tab = show(report_on(readings(20_000), tmp_path, config=config))
    strays = len(cells(tab, "#incidents"))
    assert strays > 5
    assert tab.inner_text("#finding.healthy h2") == "The run looks healthy"
    assert f"{strays} stray incidents were brief or slight" in tab.inner_text("#finding")
    assert tab.inner_text("#incidents h2") == "Stray incidents"
    assert tab.locator(".fault").count() == 0


def test_tennessee_eastmans_fault_is_found_and_its_healthy_run_is_not_blamed(shared_data, tmp_path):
    found = {}
    for name in ("tep_fault11", "tep_nofault"):
        run = np.load(shared_data / "streams" / f"{name}.npz")
        frame = pd.DataFrame(run["X"], columns=run["names"])
        found[name] = finding(report_on(frame, tmp_path, config=PLANT))
    assert re.match(r"#\d Check XMV_10.* row 6[67]\d", found["tep_fault11"])  # cooling water
    assert found["tep_nofault"].startswith("The run looks healthy")


def test_unreadable_rows_are_no_sign_of_health(tmp_path, show):
    lines = readings(1000).to_json(orient="records", lines=True).splitlines()
    lines = [line if row % 10 < 3 else line[:-5] for row, line in enumerate(lines)]
    (source := tmp_path / "log.jsonl").write_text("\n".join(lines) + "\n")
    tab = show(write_report(source, config=FIXED_RULE, status=2))
    assert tab.inner_text("#finding.unchecked h2") == "Only 20% of the rows were checked"
    assert "700 rows (70%) could not be read. For example, line 4" in tab.inner_text("#unchecked")


def test_stuck_and_blank_sensors_are_named(tmp_path, show):
    frame = timed(readings(1000, ["flow", "heat", "hum", "level"])).assign(valve=1.5, dead=np.nan)
    frame.loc[700:, "flow"] = 0.25
    frame.loc[400:599, "heat"] = np.nan
    frame.loc[1::2, "hum"] = np.nan
    tab = show(report_on(frame, tmp_path, config="[monitor]\ndepth_threshold = 0.001"))
    assert tab.inner_text("#finding.partial h2") == "No fault found, but not everything was checked"
    assert tab.locator("#unchecked li").all_inner_texts() == [
        "dead had no reading at all.",
        "valve never moved from 1.5, and may be stuck.",
        "hum had no reading on 50% of the rows.",
        f"flow was stuck at 0.25 from {minute(700)} to {minute(999)}.",
        f"heat had no reading from {minute(400)} to 17:59:00.",
    ]


def test_a_run_that_ends_in_its_warm_up_checked_nothing(tmp_path, show):
    tab = show(report_on(readings(20), tmp_path))
    assert tab.inner_text("#finding h2") == "Nothing was checked"
    assert "never left warm-up: it needed 80 more rows" in tab.inner_text("#unchecked")
    assert read(tab, "End") == ["row 19", str(readings(20).flow[19])]


def test_an_input_without_rows_gets_a_page(tmp_path, show):
    assert "has no rows" in show(report_on(readings(0), tmp_path)).inner_text("#finding")


def test_brief_but_frequent_alerts_name_their_sensor(tmp_path):
    frame = readings(900)
    frame.loc[400::5, "hum"] = 9
    text = finding(report_on(frame, tmp_path, config="[monitor]\ndepth_threshold = 0.1"))
    assert text.startswith("No clear fault, but many brief alerts")
    assert "Most point at hum." in text


def test_drift_and_a_poor_reference_get_advice(tmp_path):
    frame = readings(1500)
    for start in (120, 600, 900):
        frame.loc[start:, "heat"] += 40
    adapting = finding(report_on(frame, tmp_path, config=f"{FIXED_RULE}\nadapt_after = 100"))
    assert "became the new normal" in adapting
    assert "detrend" in adapting
    fixed = finding(report_on(frame, tmp_path, config=f"{FIXED_RULE}\nadapt_after = false"))
    assert "still open" in fixed
    assert "warm_up" in fixed


def test_rows_that_await_confirmation_do_not_count_as_usual(tmp_path, show):
    frame = readings(400)
    frame.loc[300:, "heat"] = 50
    tab = show(report_on(frame, tmp_path, config=f"{FIXED_RULE}\nconfirm = [8, 10]"))
    highest = numbers(read(tab, "ArrowRight")[2])[2]
    assert highest == pytest.approx(frame.heat[:300].quantile(0.99), abs=0.2)


@pytest.mark.parametrize("notion", ["halfspace", "box"])
def test_where_depth_vanishes_a_spike_is_still_told_from_false_alarms(notion, tmp_path):
    frame = readings(2000)
    frame.loc[1500, "heat"] = 80
    page = report_on(frame, tmp_path, config=f"[detector]\nnotion = '{notion}'")
    assert "heat was as high as 80" in finding(page)
    assert finding(page).count("#") == 1
    assert page.read_text("utf-8").count('class="stray"') > 1


def test_an_upset_of_many_sensors_is_not_laid_on_three(tmp_path):
    frame = readings(500, "abcdefghijkl").assign(line=7)
    frame.iloc[450:, :-1] += 30
    text = finding(report_on(frame, tmp_path, "--key", "line", config=FIXED_RULE))
    assert " on key 7 " in text
    assert "common cause" in text


def test_a_broken_relation_is_told_from_a_swing(tmp_path, show):
    frame = readings(1200)
    frame["power"] = frame.flow + 0.01 * frame.heat
    frame["heat"] = frame.flow + 0.01 * frame.heat[::-1].to_numpy()
    frame.loc[600:699, "power"] -= 1
    frame.loc[900:949, "hum"] = [60, -70] * 25
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    assert "power was as low as" in tab.inner_text("#finding")
    # The range follows the partner, and so shows what the sensor's own usual range would hide.
    assert "power expected from" in tab.inner_text(".panel h4")
    _, reading, normal = read(tab, "ArrowRight")
    expected, low, high = numbers(normal)
    assert expected == pytest.approx(frame.flow[600], abs=0.05)
    assert float(reading) < low < high < low + 0.2
    click(tab, "#finding .others a")
    assert "hum swung between -70 and 60" in tab.inner_text("#subject")


def test_gaps_constants_and_huge_values_are_drawn(tmp_path, show):
    frame = readings(600).assign(valve=1.0, late=np.nan)
    frame.loc[::3, "hum"] = np.nan
    frame.loc[450:, "late"] = 2.0
    frame.loc[300:329, "valve"] = 0.0
    frame.loc[[400, 401], "flow"] = 1.7e308, -1.7e308
    tab = show(report_on(frame, tmp_path, config=FIXED_RULE))
    assert "valve was as low as 0.0, where 1.0 was expected." in tab.inner_text("#finding")
    assert "flow from row 400 to row 401" in tab.inner_text("#finding")
    click(tab, "#finding .others a")
    assert float(read(tab, "ArrowRight")[1]) > 1e200
    assert read(tab, "ArrowRight", "ArrowRight")[:2] == ["row 402", str(frame.flow[402])]
