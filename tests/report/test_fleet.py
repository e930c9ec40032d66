"""Twelve machines with long names, on a desk, on a phone and on paper."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from tests.needs import need
from tests.report.pages import (
    FIXED_RULE,
    cells,
    click,
    look_at,
    minute,
    panels,
    read,
    readings,
    report_on,
    settle,
    timed,
)

TAGS = [
    f"Plant.North.Area7.{part}.Discharge.Pressure.Transmitter.PV" for part in ("P1", "P2", "P3")
]
SENSORS = [*TAGS, "Volume Flow RateRMS"]
PUMPS = [f"pump-{number}" for number in range(1, 13)]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """One is noisy, one has a brief fault near the end, and one has hardly reported."""
    frames = {
        pump: (timed(readings(1500, SENSORS) + 100 * level)).assign(pump=pump)
        for level, pump in enumerate(PUMPS)
    }
    for start in range(200, 1400, 60):
        frames["pump-3"].loc[start : start + 7, SENSORS[3]] += 90
    frames["pump-11"].loc[1450:1452, TAGS[1]] -= 40
    frames["pump-7"] = frames["pump-7"][:30]
    frame = pd.concat(frames.values()).sort_values("time", kind="stable")
    folder = tmp_path_factory.mktemp("fleet")
    return frames, report_on(frame, folder, "--key", "pump", config=FIXED_RULE)


def red_columns(png):
    """Where across a picture there is the red of a reading outside its range."""
    pixels = imread(io.BytesIO(png))[:, :, :3]
    return np.flatnonzero((np.abs(pixels - [0.776, 0.157, 0.157]).max(axis=2) < 0.1).any(axis=0))


def test_the_table_is_near_the_top_sorts_and_leads_to_every_machine(fleet, show):
    frames, page = fleet
    tab = show(page)
    assert tab.locator("#fleet").bounding_box()["y"] < 500
    rows = cells(tab, "#fleet")
    assert [row[:2] + row[4:5] for row in rows[:4]] == [
        ["pump-3", "Critical, ended", "20"],
        ["pump-11", "Critical, ended", "1"],
        ["pump-7", "Not checked", "\N{EN DASH}"],
        ["pump-1", "Looks healthy", "0"],
    ]
    for order in (PUMPS, PUMPS[::-1]):
        tab.click("#fleet th >> text=Key")
        assert [row[0] for row in cells(tab, "#fleet")] == order
    tab.click("#fleet th >> text=Incidents")
    assert [row[4] for row in cells(tab, "#fleet")][:3] == ["20", "1", "0"]

    for pump in PUMPS:
        click(tab, f"#fleet tr:has(a:text-is('{pump}'), bdi:text-is('{pump}')) td.number >> nth=1")
        assert tab.locator("#subject h3 bdi").last.inner_text() == pump
    for pump in ("pump-7", "pump-10"):
        tab.select_option("#key", label=pump)
        settle(tab)
        click(tab, "#whole")
        place, reading, *_ = read(tab, "End")
        assert place.startswith(str(frames[pump].time.iloc[-1]))
        assert float(reading.replace(",", "")) == pytest.approx(
            frames[pump][panels(tab)[0]].iloc[-1]
        )


def test_a_noisy_machine_hides_no_other_and_a_cold_one_is_named(fleet, show):
    tab = show(fleet[1])
    assert tab.inner_text("#finding h2").endswith("on pump-3")
    assert tab.inner_text("#finding .others li").startswith(f"#1 {TAGS[1]} on pump-11")
    assert "pump-7 never left warm-up: it needed 70 more rows" in tab.inner_text("#unchecked")
    assert cells(tab, "#incidents")[1][:4] == ["#1", "pump-11", TAGS[1], minute(1450)]
    click(tab, "#finding .others a")
    assert re.search(r"where (999|1,00[01]) was expected", tab.inner_text("#subject"))  # its level
    look_at(tab, minute(1450), minute(1460))
    assert read(tab, "Home")[1].startswith("9")
    assert ".P2." in "".join(tab.locator("#depth .axis").all_inner_texts())

    assert tab.locator("#incidents tbody tr:visible").count() == 15
    tab.click("#incidents >> text=Show all")
    assert tab.locator("#incidents tbody tr:visible").count() == 21


def test_a_phone_shows_the_fault_and_whole_names(fleet, show):
    tab = show(fleet[1], 390)
    click(tab, "#finding .others a")
    tab.click("#chooser summary")
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert len(red_columns(tab.locator(".panel .chart").first.screenshot()))
    assert tab.locator("#sensors label").all_text_contents() == SENSORS
    cut = tab.evaluate(
        """() => [...document.querySelectorAll("bdi, td, .chart, img")].filter((one) => {
            const box = one.getBoundingClientRect();
            return box.left < 0 || box.right > 390 || one.scrollWidth > one.clientWidth + 1;
        }).map((one) => one.outerHTML)"""
    )
    assert not cut
    split_words = tab.evaluate(
        """() => [...document.querySelectorAll("bdi")].flatMap((name) => [...name.childNodes])
            .flatMap((node) => [...node.textContent.matchAll(/[a-z]+/gi)].filter((word) => {
                const range = new Range();
                range.setStart(node, word.index);
                range.setEnd(node, word.index + word[0].length);
                return range.getClientRects().length > 1;
            }))"""
    )
    assert not split_words


@pytest.mark.parametrize("width", [1200, 390])
def test_a4_shows_the_fault_and_whole_names(fleet, width, tmp_path, show):
    need(shutil.which("pdftotext"), "pdftotext is not on PATH")
    tab = show(fleet[1], width)
    click(tab, "#finding .others a")
    look_at(tab, minute(1000), minute(1470))  # The fault is at the right edge.
    tab.pdf(path=(pdf := tmp_path / "report.pdf"), prefer_css_page_size=True)

    def poppler(*command):
        return subprocess.run(command, capture_output=True, check=True).stdout

    sheets = [
        "".join(one.split()) for one in poppler("pdftotext", "-raw", pdf, "-").decode().split("\f")
    ]
    assert f"#1pump-11{TAGS[1]}{minute(1450).replace(' ', '')}2minutesCriticalRecovered" in "".join(
        sheets
    )
    assert "VolumeFlowRateRMS" in sheets[0]
    assert "Choosesensors" not in "".join(sheets)
    sheet = str(next(number for number, text in enumerate(sheets, 1) if "normalrange" in text))
    picture = poppler("pdftoppm", "-png", "-r", "96", "-f", sheet, "-l", sheet, pdf)
    assert imread(io.BytesIO(picture)).shape[:2] == pytest.approx((1123, 794), abs=2)
    assert 680 < red_columns(picture).max() < 740
