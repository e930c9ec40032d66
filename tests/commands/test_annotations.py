"""What an operator knows, told through --annotations, `context` and `fit --model`."""

import json
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from streamdepth.incidents.annotations import Annotation
from streamdepth.run.annotation_table import read_annotations
from tests.commands.scoring import as_csv, fit, interleaved, read_json, score, series, write

DAY = 288
HEADER = "start,end,kind,key,features\n"


def when(row):
    return datetime(2024, 3, 4) + timedelta(minutes=5 * row)


def note(kind, rows, key="", features=""):
    return f"{when(rows.start)},{when(rows.stop)},{kind},{key},{features}\n"


def table(**columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [
        {"time": when(row).isoformat()} | dict(zip(columns, cells, strict=True))
        for row, cells in enumerate(rows)
    ]


def noise(rows, seed=0):
    return np.random.RandomState(seed).standard_normal(rows).round(3)


@pytest.fixture
def run(tmp_path):
    def run(records, *flags, notes=None, series=None, command=score):
        if notes is not None:
            flags += ("--annotations", write(tmp_path / "notes.csv", HEADER + notes))
        if series is not None:
            flags += ("--config", write(tmp_path / "a.toml", f"[series]\n{series}"))
        flags += ("--incidents", tmp_path / "events") * (command is score)
        done = command(write(tmp_path / "log.csv", as_csv(records)), *flags)
        assert done.status == 0, done.said
        events = read_json(tmp_path / "events") if command is score else []
        done.opened = [event for event in events if event["event"] == "opened"]
        done.rows = [event["row"] for event in done.opened]
        return done

    return run


@pytest.mark.parametrize("flags", [(), ("--key", "pump")])
def test_a_planned_stop_is_skipped_and_pages_nobody(run, flags):
    stop = range(5 * DAY, 8 * DAY)
    records = [
        one | {"flow": 0, "bar": 0} if row in stop else one
        for row, one in enumerate(series(10 * DAY, faults=range(9 * DAY, 9 * DAY + 12)))
    ]
    assert stop.start in run(records, *flags).rows
    done = run(records, *flags, notes="2024-03-09,2024-03-12,maintenance,,\n")
    assert done.rows == [9 * DAY]
    assert [one["row"] for one in done.verdicts if one.get("reason") == "maintenance"] == list(stop)
    assert "864 skipped as maintenance" in done.said


def test_a_public_holiday_is_a_date_alone(run):
    rows = np.arange(10 * DAY)
    at_work = (rows % DAY >= 96) & (rows % DAY < 216) & (rows // DAY != 8)
    records = table(load=20 + 60 * at_work + noise(len(rows)))
    assert any(row // DAY == 8 for row in run(records).rows)
    assert not [
        row for row in run(records, notes="2024-03-12,,maintenance,,\n").rows if row > 8 * DAY
    ]


def test_no_fault_is_quiet_next_time_and_touches_no_other_key(run, tmp_path):
    cleaning, again = range(1400, 1412), range(2000, 2012)
    pumps = [series(2400, key, faults={*cleaning, *again}, seed=ord(key)) for key in "AB"]
    for record in pumps[0][2300:2312]:
        record["flow"] -= 20
    fleet = interleaved(*pumps)

    def second_run(state, notes):
        flags = ("--key", "pump", "--state", tmp_path / state)
        run(fleet[:3200], *flags)
        return run(fleet[3200:], *flags, notes=notes)

    plain, told = second_run("plain", ""), second_run("told", note("normal", cleaning, "A"))
    pages = [
        {(one["key"], 1600 + one["row"] // 2) for one in done.opened} for done in (plain, told)
    ]
    assert pages[0] == {("A", 2000), ("B", 2000), ("A", 2300)}
    assert pages[1] == {("B", 2000), ("A", 2300)}
    assert told.verdicts[1::2] == plain.verdicts[1::2]


def test_fitting_a_cleaning_cycle_onto_a_model_changes_nothing_else(run, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    run(series(2000), "--output", old, command=fit)
    cleaning = series(12, first=2100, faults=range(2100, 2112), seed=1)
    run(cleaning, "--model", old, "--output", new, command=fit)
    later = series(1000, first=2200, faults=range(2500, 2512), seed=2)
    for record in later[800:812]:
        record["flow"] -= 20
    assert run(later, "--model", old).rows == [300, 800]
    assert run(later, "--model", new).rows == [800]


@pytest.mark.parametrize("kind", ["fault", "maintenance"])
def test_fit_does_not_learn_an_annotated_period_as_healthy(run, tmp_path, kind):
    trouble, model = range(1000, 1400), tmp_path / "model"
    later = series(200, first=2000, faults=range(2100, 2112), seed=1)
    run(series(2000, faults=trouble), "--output", model, command=fit, notes=note(kind, trouble))
    assert run(later, "--model", model).rows == [100]


def test_a_replaced_sensor_is_learned_afresh(run):
    records = series(2000, faults=range(1000, 2000))
    assert 1000 in run(records).rows
    assert run(records, notes=f"{when(1000)},,replaced,,bar\n").rows == []


def test_a_retired_key_is_not_missed(run):
    fleet = interleaved(series(800), series(800, "south", seed=1)) + series(400, first=800, seed=2)
    assert [one["kind"] for one in run(fleet, "--key", "pump").opened] == ["silent"]
    assert run(fleet, "--key", "pump", notes=f"{when(800)},,retired,sou*,\n").opened == []


def test_a_new_set_point_that_the_process_follows_is_no_incident_with_context(run):
    set_point = np.repeat([50, 55, 45, 52, 48, 55, 45, 50, 70, 70], DAY)
    flow = set_point + 0.5 * noise(len(set_point))
    flow[-100:-88] -= 10
    records = table(set_point=set_point, flow=flow)
    assert 8 * DAY in run(records).rows
    done = run(records, series="context = ['set_point']")
    assert [row for row in done.rows if row >= 8 * DAY] == [len(flow) - 100]
    assert {part["name"] for one in done.opened for part in one["features"]} == {"flow"}


def test_a_cold_front_that_a_bearing_follows_is_no_incident_with_context(run):
    rows = np.arange(10 * DAY)
    outside = 12 + 4 * np.sin(2 * np.pi * rows / DAY) + noise(len(rows)).cumsum() / 20
    outside -= 18 * np.clip((rows - 8 * DAY) / 24, 0, 1)
    records = table(outside=outside, bearing=45 + 0.8 * outside + 0.3 * noise(len(rows), 1))
    assert any(row >= 8 * DAY for row in run(records).rows)
    assert not any(row >= 8 * DAY for row in run(records, series="context = ['outside']").rows)


def test_run_with_no_flow_is_an_incident_with_the_context_that_the_summary_suggests(run):
    running = np.repeat(np.arange(100) % 2, np.random.RandomState(0).randint(15, 60, 100))
    start = int(np.flatnonzero(np.diff(running) == 1)[-3]) + 1
    flow = 50 * running + noise(len(running))
    flow[start : start + 15] -= 50
    records = table(mode=np.where(running, "RUN", "IDLE"), flow=flow)
    hint = 'context = ["mode"]'
    assert hint in run(records).said
    done = run(records, series=hint)
    assert any(start <= row < start + 15 for row in done.rows)
    assert hint not in done.said


def test_a_misspelt_name_in_context_or_in_a_group_is_pointed_out(run):
    options = 'context = ["flwo", "b*"]\n[groups."*"]\ntolerance = {baar = 1, flow = 1}'
    said = run(series(9), "--key", "pump", series=options).said
    assert 'series.context: "flwo" matches no column; did you mean "flow"?' in said
    assert 'groups."*".tolerance: "baar" matches no column; did you mean "bar"?' in said
    assert said.count("matches no column") == 2


@pytest.mark.parametrize("flags", [(), ("--key", "pump")])
def test_annotations_without_effect_are_reported(run, tmp_path, flags):
    run(series(600), "--state", tmp_path / "state", *flags)
    notes = "2024-03-06,,holiday,,\n2024-03-06,,normal,west,\n2001-01-01,,normal,,\n"
    notes += "2024-03-06,,fault,,flwo\n2024-03-06,,maintenance,,\n"
    said = run(series(9, first=600), "--state", tmp_path / "state", *flags, notes=notes).said
    assert "notes.csv line 2, kind: found 'holiday'" in said
    assert "1 annotation in" in said
    assert "normal of 'west' from 2024-03-06 00:00:00 to 2024-03-07 00:00:00 matches no key" in said
    assert "2001-01-02 00:00:00 is too old to matter" in said
    assert "names 'flwo', which is no feature" in said
    assert "annotation maintenance" not in said


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("strat,kind\n2024-03-06,fault\n", (), 'found no column "start"; did you mean "strat"?'),
        ("start,kind\n03/04/2024,fault\n", (), "day and month cannot be told apart"),
        ("start,kind\n2024-03-06,fault\n", ("--config", "plant"), "expected a SeriesMonitor"),
    ],
)
def test_annotations_that_cannot_be_used_stop_the_run(tmp_path, text, flags, message):
    flags += ("--annotations", write(tmp_path / "notes.csv", text))
    done = score("-", *flags, piped=[as_csv(series(9)).encode()])
    assert (done.status, done.verdicts) == (2, [])
    assert message in done.said


def test_a_table_is_read_as_people_save_it(tmp_path):
    right = [
        Annotation.of("maintenance", "2024-03-04"),
        Annotation.of("fault", "2024-03-25 14:30", "2024-03-25 16:00", "7", "a,b"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["Start", "End", "Kind", "Key", "Features"])
    book.active.append([datetime(2024, 3, 4).date(), None, "Maintenance"])
    book.active.append([right[1].start, right[1].end, "fault", 7, "a, b"])
    book.save(tmp_path / "a.xlsx")
    records = [one.to_dict() for one in right]
    write(tmp_path / "a.json", json.dumps(records, indent=2))
    write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records * 2)))
    german = "04.03.2024;;maintenance;;\r\n25.03.2024 14:30;25.03.2024 16:00;fault;7;a,b\r\n"
    write(tmp_path / "de.csv", f"\ufeffStart;End;Kind;Key;Features\r\n{german}")
    us = '3/4/2024,,maintenance,,\n3/25/2024 2:30 PM,3/25/2024 4:00 PM,fault,7,"a,b"\n'
    write(tmp_path / "us.csv", HEADER + us)
    for path in tmp_path.iterdir():
        found = read_annotations(path)
        assert (found.annotations, found.problems) == (right, []), path.name
