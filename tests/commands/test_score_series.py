import csv
import json
import re
from datetime import datetime

import pytest

from streamdepth import DepthMonitor, KeyedMonitor, SeriesMonitor, load
from streamdepth.run.default_model import ROWS_TO_DECIDE
from tests.commands.scoring import as_csv, as_json, interleaved, read_json, score, series, write

FAULT = range(1500, 1530)
PUMP = series(1800, faults=FAULT)
FLEET = interleaved(series(1800, "south", seed=1), PUMP)


def run(records, *flags, form=as_csv, cut=10**9):
    data = form(records).encode()
    return score("-", *flags, piped=[data[at : at + cut] for at in range(0, len(data), cut)])


def test_verdicts_and_events_are_those_of_the_python_interface(tmp_path):
    fleet, verdicts, events = KeyedMonitor(SeriesMonitor()), [], []
    for row, record in enumerate(FLEET):
        x = {name: record[name] for name in ("flow", "bar")}
        verdict = fleet.observe_one(record["pump"], x, datetime.fromisoformat(record["time"]))
        verdicts.append({"row": row, "key": record["pump"]} | verdict.to_dict())
        events += [event.to_dict() | {"row": row} for event in verdict.events]
    done = run(FLEET, "--key", "pump", "--incidents", tmp_path / "events.jsonl")
    assert done.verdicts == verdicts
    assert read_json(tmp_path / "events.jsonl") == events
    opened = [event for event in events if event["event"] == "opened"]
    assert any(event["key"] == "north" and event["row"] // 2 in FAULT for event in opened)
    assert "Model: SeriesMonitor, as the rows have a clock" in done.said
    assert re.search(rf"^{len(opened)} incidents?\b", done.said, re.MULTILINE)
    for event in opened:
        place = f"{event['time'].replace('T', ' ')} (row {event['row']})"
        assert re.search(rf"{event['key']} #{event['episode']} .*{re.escape(place)}", done.said)
    last_words = {(event["key"], event["episode"]): event["summary"] for event in events}
    assert all(summary in done.said for summary in last_words.values())


def test_incidents_as_csv_and_on_standard_output_are_the_same_events(tmp_path):
    events = run(PUMP, "--output", tmp_path / "verdicts", "--incidents", "-").verdicts
    run(PUMP, "--incidents", tmp_path / "events.csv")
    with open(tmp_path / "events.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert events
    for row, event in zip(rows, events, strict=True):
        assert json.loads(row.pop("features")) == event["features"]
        assert row == {name: str(event.get(name) or "") for name in row}
    assert "both go to standard output" in run(PUMP, "--incidents", "-").said


@pytest.mark.parametrize("form", [as_csv, as_json])
@pytest.mark.parametrize(
    ("untimed", "model"),
    [(ROWS_TO_DECIDE - 1, "SeriesMonitor"), (ROWS_TO_DECIDE, "DepthMonitor")],
)
def test_the_first_rows_choose_the_model_wherever_the_input_is_cut(form, untimed, model):
    records = [record | {"time": None} for record in PUMP[:untimed]] + PUMP[untimed:400]
    whole, in_pieces = (run(records, form=form, cut=cut) for cut in (10**9, 97))
    assert f"Model: {model}" in whole.said
    assert (in_pieces.verdicts, in_pieces.said) == (whole.verdicts, whole.said)
    assert min(SeriesMonitor().rows_until_warm, DepthMonitor().rows_until_warm) >= untimed


def test_an_unreadable_clock_leaves_the_file_to_depth_monitor(tmp_path):
    records = [record | {"time": f"shift {row}"} for row, record in enumerate(PUMP[:300])]
    done = run(records, "--time", "time", "--incidents", tmp_path / "events")
    assert done.status == 0
    assert done.verdicts == run(records, "--time", "time", "--config", "default").verdicts
    assert "only SeriesMonitor has incidents" in done.said


def test_without_a_clock_an_incident_starts_at_a_row_of_the_input(tmp_path):
    def openings(records, *flags):
        untimed = [{name: one[name] for name in one if name != "time"} for one in records]
        run(untimed, "--config", "series", "--incidents", tmp_path / "events", *flags, cut=999)
        return [
            (e["start"], e["row"]) for e in read_json(tmp_path / "events") if e["key"] != "south"
        ]

    alone = openings(PUMP)
    assert any(start in FAULT for start, _ in alone)
    assert openings(FLEET, "--key", "pump") == [(2 * a + 1, 2 * b + 1) for a, b in alone]


def test_an_incident_goes_on_from_one_run_to_the_next(tmp_path):
    flags, cut = ("--incidents", tmp_path / "events"), FAULT[20]
    whole, events = run(PUMP, *flags).verdicts, read_json(tmp_path / "events")
    first = run(PUMP[:cut], "--state", tmp_path / "state")
    second = run(PUMP[cut:], "--state", tmp_path / "state", *flags)
    assert [one | {"row": one["row"] + cut} for one in second.verdicts] == whole[cut:]
    later = [event | {"row": event["row"] - cut} for event in events if event["row"] >= cut]
    assert read_json(tmp_path / "events") == later != []
    assert "1 still open" in first.said
    assert "1 from before this run" in second.said


def test_stored_state_keeps_its_model_and_takes_a_new_budget(tmp_path):
    depth, timed = tmp_path / "depth", tmp_path / "series"
    run(PUMP[:200], "--state", depth, "--config", "default")
    assert "Model: DepthMonitor, from the snapshot" in run(PUMP[200:300], "--state", depth).said
    assert run(PUMP[300:400], "--state", depth, "--config", "series").status == 2
    run(FLEET[:2000], "--key", "pump", "--state", timed)
    config = write(tmp_path / "a.toml", "[series]\nfalse_incident_every = 9000")
    later = run(FLEET[2000:2010], "--key", "pump", "--state", timed, "--config", config)
    assert {verdict["status"] for verdict in later.verdicts} == {"ok"}
    assert load(timed)["north"].false_incident_every == 9000


def test_a_clock_that_is_mostly_out_of_order_gets_a_remedy():
    assert "tells them apart with --key" in run(FLEET[:400]).said
    assert "oldest row first" in run(PUMP[400::-1]).said
    assert "Note" not in run(FLEET[:400], "--key", "pump").said


def test_a_machine_that_stops_is_silent_however_the_file_is_sorted(tmp_path):
    machines = [series(900, "a"), series(600, "b", seed=1), series(900, "c", seed=2)]
    by_machine = [record for records in machines for record in records]
    found = []
    for records in (by_machine, by_machine[::-1], sorted(by_machine, key=lambda one: one["time"])):
        log = write(tmp_path / "log.csv", as_csv(records))
        score(log, "--key", "pump", "--incidents", tmp_path / "events")
        silent = (one for one in read_json(tmp_path / "events") if one["kind"] == "silent")
        found.append([(one["key"], one["start"], one["time"]) for one in silent])
    assert found[0] == found[1] == found[2]
    assert [key for key, *_ in found[0]] == ["b"]


def test_labels_grade_the_incidents():
    labelled = [
        record | {"label": int(row in FAULT or 1200 <= row < 1203)}
        for row, record in enumerate(PUMP)
    ]
    said = run(labelled, "--label", "label").said
    assert "Graded 2 labelled events by the incidents" in said
    assert "(1 of 2 events)" in said
    assert "ROC AUC" in said


def test_a_long_file_with_a_composite_key_gives_the_wide_file_s_verdicts():
    wide = [record | {"plant": "east"} for record in FLEET[:1200]]
    long = [
        {"plant": "east", "pump": one["pump"], "tag": tag, "time": one["time"], "value": one[tag]}
        for one in wide
        for tag in ("flow", "bar")
    ]
    flags = ("--key", "plant", "--key", "pump", "--time", "time")
    right, pivoted = run(wide, *flags), run(long, *flags, "--pivot", "tag")
    assert "1,200 rows of 2 keys" in pivoted.said
    assert pivoted.verdicts == right.verdicts
    coarse = run(long, *flags, "--pivot", "tag", "--value", "value", "--interval", "1h")
    assert len(coarse.verdicts) == 2 * 50
