"""The trade-off between budgets, at the top of a backtest's report."""

import json

from streamdepth.cli import main
from tests.report.pages import at, cells, click, daily, drawn, window


def test_the_picture_and_the_table_hold_each_budgets_figures(tmp_path, show):
    frame = daily(20)
    frame.loc[2000:2030, "heat"] += 8
    frame.to_csv(source := tmp_path / "log.csv", index=False)
    (log := tmp_path / "failures.csv").write_text(
        f"start,end,kind,note\n{at(2000)},{at(2031)},fault,\n{at(2500)},{at(2510)},fault,<b>belt\n"
    )
    page, figures = tmp_path / "backtest.html", tmp_path / "backtest.json"
    flags = ["--annotations", log, "--budgets", "1d,30d", "--output", figures, "--report", page]
    assert main(["backtest", str(source), *map(str, flags)]) == 0
    results = json.loads(figures.read_text())

    tab = show(page)
    assert "catches 1 of 2 failures" in tab.inner_text("#trade-off h2")
    assert [row[:3] for row in cells(tab, "#trade-off")] == [
        [one["budget"], str(one["caught"]), str(len(one["missed"]))] for one in results
    ]
    dots = drawn(tab, "dots", "#trade-off-chart", ["x", "y"]).T.tolist()
    assert sorted(dots) == sorted([one["false_per_week"], one["caught"]] for one in results)
    assert f'false_incident_every = "{tab.inner_text(".chosen th")}"' in tab.inner_text("pre")
    assert tab.inner_text("#missed") == f"{at(2500)}: <b>belt"
    click(tab, "#missed a")
    assert str(at(2400)) < window(tab)[0] < str(at(2500)) < window(tab)[1] < str(at(2600))
