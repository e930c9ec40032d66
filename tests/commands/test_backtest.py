import json
import tomllib
from datetime import datetime

import pytest

from streamdepth.cli import main
from tests.commands.scoring import as_csv, interleaved, read_json, score, series, write
from tests.commands.test_annotations import HEADER, note

ROWS = 2400
# The north pump has two logged faults and an unlogged one. Nothing shows of the south pump's.
FIRST, SECOND, UNLOGGED, UNSEEN = (range(at, at + 12) for at in (1000, 1500, 2000, 1700))
FLEET = interleaved(
    series(ROWS, faults={*FIRST, *SECOND, *UNLOGGED}), series(ROWS, "south", seed=1)
)
LOG = (
    note("fault", range(FIRST.start - 2, FIRST.stop), "north")
    + note("fault", range(SECOND.start + 6, SECOND.stop), "nor*")
    + note("fault", UNSEEN, "south")
)


@pytest.fixture
def backtest(tmp_path, capsys):
    def run(*flags, log=LOG, records=FLEET):
        data, notes = write(tmp_path / "log.csv", as_csv(records)), tmp_path / "faults.csv"
        flags = (
            "--annotations",
            write(notes, HEADER + log),
            "--output",
            tmp_path / "out.json",
            *flags,
        )
        status = main(["backtest", *map(str, (data, "--key", "pump", *flags))])
        printed = capsys.readouterr()
        figures = None if status else json.loads((tmp_path / "out.json").read_text())
        return figures, printed.out, printed.err

    return run


def test_each_budget_has_the_figures_that_its_own_run_of_score_gives(backtest, tmp_path):
    figures, table, _ = backtest("--budgets", "200,30d")
    assert [one["budget"] for one in figures] == [200, "30d"]
    for one in figures:
        config = write(tmp_path / "a.toml", f"[series]\nfalse_incident_every = {one['budget']!r}")
        flags = ("--key", "pump", "--config", config, "--incidents", tmp_path / "events")
        verdicts = score(tmp_path / "log.csv", *flags).verdicts
        opened = [e["row"] // 2 for e in read_json(tmp_path / "events") if e["event"] == "opened"]
        weeks = (ROWS - 1 - [v["status"] for v in verdicts].index("ok") // 2) / 2016
        assert (one["faults"], one["caught"]) == (3, 1)
        assert one["median_delay_seconds"] == 300 * (min(set(opened) & set(FIRST)) - 998)
        assert one["false_per_week"] == pytest.approx((len(opened) - 1) / weeks)
        assert [missed["key"] for missed in one["missed"]] == ["nor*", "south"]
    assert tomllib.loads(table[table.index("[series]") :]) == {
        "series": {"false_incident_every": "30d"}
    }


def test_a_fault_in_unix_time_is_named_by_its_date(backtest):
    start = 1_709_510_400 + 300 * FIRST.start
    figures, table, _ = backtest("--budgets", "7d", log=f"{start},,fault,north,\n")
    assert figures[0]["caught"] == 1
    assert "north 2024-03-07 11:20:00" in table


def test_an_incident_within_the_lead_is_a_warning(backtest):
    (short,), _, _ = backtest("--budgets", "30d", "--lead", "20m")
    (enough,), table, _ = backtest("--budgets", "30d", "--lead", "30m")
    assert (short["caught"], enough["caught"]) == (1, 2)
    assert enough["median_delay_seconds"] == (600 - 1800) / 2
    assert enough["false_per_week"] == pytest.approx(short["false_per_week"] / 2)
    assert "30 minutes early" in table


def test_the_model_gets_every_annotation_but_the_faults(backtest, monkeypatch):
    from streamdepth import KeyedMonitor

    given, add = set(), KeyedMonitor.add_annotation
    monkeypatch.setattr(
        KeyedMonitor, "add_annotation", lambda fleet, one: given.add(one.kind) or add(fleet, one)
    )
    log = LOG + note("maintenance", UNLOGGED, "north")
    (figures,), _, _ = backtest("--budgets", "30d", "--lead", "1h", log=log)
    assert (given, figures["false_per_week"]) == ({"maintenance"}, 0)


def test_faults_that_no_budget_could_catch_are_told_apart(backtest):
    log = note("fault", FIRST, "west") + "2023-01-01,,fault,,\n" + note("fault", range(10, 20))
    (figures,), table, said = backtest("--budgets", "30d", log=log)
    assert (figures["faults"], figures["caught"], figures["median_delay_seconds"]) == (1, 0, None)
    assert datetime.fromisoformat(figures["missed"][0]["start"]) == datetime(2024, 3, 4, 0, 50)
    assert "(in the warm-up)" in table
    assert "matches no key" in said
    assert "lies outside the rows' time" in said


def test_the_budget_also_replaces_that_of_a_group(backtest, tmp_path):
    config = write(tmp_path / "a.toml", "[groups.'n*']\nfalse_incident_every = 5")
    figures, table, _ = backtest("--budgets", "30d", "--config", config)
    assert figures == backtest("--budgets", "30d")[0]
    lines = tomllib.loads(table[table.index("[series]") :])
    assert lines["groups"] == {"n*": {"false_incident_every": "30d"}}


def test_a_pipe_will_do_and_the_report_shows_the_budgets(tmp_path):
    notes, page = write(tmp_path / "faults.csv", HEADER + LOG), tmp_path / "page.html"
    flags = ("-", "--key", "pump", "--annotations", notes, "--report", page)
    done = score(*flags, command="backtest", piped=[as_csv(FLEET).encode()], as_text=True)
    assert done.status == 0, done.said
    assert [line.split()[0] for line in done.printed.splitlines()[2:5]] == ["1d", "7d", "30d"]
    assert "false_incident_every" in page.read_text()


@pytest.mark.parametrize(
    ("flags", "records", "message"),
    [
        (("--budgets", "1d,soon"), FLEET[:9], "--budgets: false_incident_every: found 'soon'"),
        (("--lead", "5"), FLEET[:9], "--lead: found '5', expected a duration"),
        (("--config", "plant"), FLEET[:9], "only SeriesMonitor has a budget"),
        ((), FLEET[:9], "found no rows after the warm-up"),
        ((), [{"pump": "a", "flow": 1}], "found no rows with a clock"),
    ],
)
def test_what_cannot_be_graded_is_refused(backtest, flags, records, message):
    figures, table, said = backtest(*flags, records=records)
    assert (figures, table) == (None, "")
    assert message in said.splitlines()[-1]
