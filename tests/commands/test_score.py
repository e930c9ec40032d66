import csv
import json
import math
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from streamdepth import DepthMonitor, KeyedMonitor, save
from tests.commands.scoring import FAULT, as_csv, as_json, plant, score, write

SENSORS = ("flow", "heat", "hum")


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log.csv", as_csv(plant()))


def test_verdicts_are_those_of_the_python_interface(log):
    fleet = KeyedMonitor(DepthMonitor())
    right = [
        {"row": row, "key": record["pump"], "time": record["time"]}
        | fleet.observe_one(record["pump"], {name: record[name] for name in SENSORS}).to_dict()
        for row, record in enumerate(plant())
    ]
    run = score(log, "--key", "pump", "--time", "time", "--label", "broken")
    assert (run.status, run.verdicts) == (0, right)


@pytest.mark.parametrize("flags", [(), ("--key", "pump", "--time", "time")])
def test_every_format_and_any_cut_of_a_pipe_gives_the_same_verdicts(log, tmp_path, flags):
    flags = ("--ignore", "broken", *flags)
    right = score(log, *flags).verdicts
    assert len(right) == 600
    pq.write_table(pa.Table.from_pylist(plant()), tmp_path / "log.parquet")
    assert score(tmp_path / "log.parquet", *flags).verdicts == right
    for data in (as_csv(plant()).encode(), as_json(plant()).encode()):
        pieces = (data[start : start + 333] for start in range(0, len(data), 333))
        assert score("-", *flags, piped=pieces).verdicts == right


def test_the_summary_names_columns_and_the_episode(log):
    run = score(log, "--ignore", "broken", "--time", "time")
    said, number = run.said, run.verdicts[FAULT[0]]["episode"]
    alerts = [verdict for verdict in run.verdicts if verdict.get("episode") == number]
    first, last = alerts[0]["row"], alerts[-1]["row"]
    line = rf"#{number} deviation, \w+: .*row {first}\b.*row {last}\b.*\n +heat"
    assert 'Features (3): "flow", "heat", "hum"' in said
    assert 'Left out: "time" (time); "broken" (ignored); "pump" (text)' in said
    assert re.search(line, said)


def test_a_short_input_says_how_many_more_rows_are_needed(tmp_path):
    path, needed = write(tmp_path / "log.csv", as_csv(plant(10))), DepthMonitor().rows_until_warm
    run = score(path)
    assert [verdict["status"] for verdict in run.verdicts] == ["warming"] * 10
    assert f"{needed - 10} more rows needed" in run.said
    assert f'"south" needs {needed - 4} more rows' in score(path, "--key", "pump").said


def test_labels_are_graded_as_scikit_learn_does_and_never_scored(tmp_path):
    records = [record | {"broken": int(440 < row < 460)} for row, record in enumerate(plant())]
    path = write(tmp_path / "log.csv", as_csv(records))
    run = score(path, "--label", "broken")
    assert run.verdicts == score(path, "--ignore", "broken").verdicts
    scored = [verdict for verdict in run.verdicts if verdict["status"] == "ok"]
    truth = [records[verdict["row"]]["broken"] for verdict in scored]
    alerts = [verdict["anomaly"] for verdict in scored]
    for name, right in {
        "ROC AUC": roc_auc_score(truth, [verdict["score"] for verdict in scored]),
        "precision": precision_score(truth, alerts),
        "recall": recall_score(truth, alerts),
        "false alarms": 1 - recall_score(truth, alerts, pos_label=0),
    }.items():
        assert float(re.search(rf"{name} +([\d.]+)", run.said)[1]) == pytest.approx(right, abs=1e-4)


def test_alerts_only(log):
    alerts = [verdict for verdict in score(log).verdicts if verdict["anomaly"]]
    assert set(FAULT) <= {verdict["row"] for verdict in alerts}
    assert score(log, "--alerts-only").verdicts == alerts


def test_bad_rows_are_skipped_with_their_line_and_change_nothing(log, tmp_path):
    lines = log.read_text().splitlines(keepends=True)
    lines[211:211] = ["03:30,north,0.5\n"] * 15
    run = score(write(tmp_path / "pump.csv", "".join(lines)))
    reason = "line 212: found 3 cells, expected 6"
    assert run.status == 0
    assert run.verdicts[210]["status"] == "skipped"
    assert run.verdicts[210]["reason"].startswith(reason)
    assert f"pump.csv {reason}" in run.said
    assert run.said.count("found 3 cells") == 10
    assert "15 skipped as unreadable" in run.said
    scores = [verdict["score"] for verdict in run.verdicts if "reason" not in verdict]
    assert scores == [verdict["score"] for verdict in score(log).verdicts]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ('{"a": 1}\n', ("--key", "pump"), 'no row could be read; line 1: found no key in "pump"'),
        ("time,id\n10:00,7\n", (), "found no column of numbers to score"),
        ("a,b\n1,2\n", ("--time", "when"), 'time: found no column "when"'),
        ("a,b\n1,2\n", ("--encoding", "klingon"), "expected a text encoding"),
        (",".join(["1"] * 10_000) + "\n", (), "features"),
        (",".join(["1"] * 30_000) + "\n", (), "found 30,000 columns"),
    ],
    ids=range(6),
)
def test_an_input_that_cannot_be_scored_ends_with_status_2(text, flags, message):
    run = score("-", *flags, piped=[text.encode()])
    assert run.status == 2
    assert message in run.said.splitlines()[-1]


def test_past_the_key_limit_it_stops_at_the_row_and_forgets_no_key(tmp_path):
    state = tmp_path / "state"
    save(KeyedMonitor(DepthMonitor(), max_keys=2), state)
    text = b"pump,a\np,1\nq,2\nempty,\np,3\nr,4\np,5\n"
    run = score("-", "--key", "pump", "--state", state, piped=[text])
    assert run.status == 2
    assert [verdict["key"] for verdict in run.verdicts] == ["p", "q", "empty", "p"]
    assert 'line 6: found the key "r" after 2 others, which is the limit' in run.said


def test_names_that_have_no_effect_are_pointed_out(log, tmp_path):
    settings = 'tolerance = {flwo = 1, hum = 1}\nsides = {time = "rise"}\ndetrend = ["Heat"]'
    config = write(tmp_path / "plant.toml", f"[detector]\n{settings}")
    run = score(log, "--config", config, "--ignore", "borken")
    assert run.status == 0
    assert [line for line in run.said.splitlines() if line.startswith("streamdepth: ")] == [
        'streamdepth: input.ignore: "borken" matches no column; did you mean "broken"?',
        'streamdepth: detector.tolerance: "flwo" matches no column; did you mean "flow"?',
        'streamdepth: detector.sides: "time" is not a feature (time)',
        'streamdepth: detector.detrend: "Heat" matches no column; did you mean "heat"?',
    ]


def test_a_total_that_was_found_is_told_of_and_not_doubted():
    rows = [f"{1_700_000_000 + 300 * n},{100 * n + n * n % 7}" for n in range(600)]
    said = score("-", piped=["\n".join(["time,kwh", *rows]).encode()]).said
    assert "A running total, judged by its rate, in kwh" in said
    assert "rose on every row" not in said


def test_doubts_about_the_input_are_voiced():
    rows = [f"{'Pp'[n == 9]},{n},{-999 if n == 7 else 5},{n or 'Bad'},${n}" for n in range(60)]
    text = "\n".join(["pump,k,level,slow,load", *rows])
    said = score("-", "--key", "pump", piped=[text.encode()]).said
    assert 'column "k" rose on every row' in said
    assert 'column "level" jumps to -999' in said
    assert 'line 2, column "slow": found "Bad", expected a number' in said
    assert 'column "load": found "$0", which is not a plain number' in said
    assert 'the keys "p" and "P" look alike' in said


def test_csv_output_holds_the_same_verdicts_and_no_formulas(tmp_path):
    records = [
        {"pump": "=1+1", "time": "@now" if row else "-5.5", "-heat\x1b": record["heat"]}
        for row, record in enumerate(plant())
    ]
    flags = (write(tmp_path / "log.jsonl", as_json(records)), "--key", "pump", "--time", "time")
    run = score(*flags, "--output", tmp_path / "out.CSV")
    assert run.verdicts == []
    assert "\x1b" not in run.said
    with open(tmp_path / "out.CSV", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["key"], row["time"]) for row in rows[:2]] == [
        ("'=1+1", "-5.5"),
        ("'=1+1", "'@now"),
    ]
    for row, verdict in zip(rows, score(*flags).verdicts, strict=True):
        assert row.pop("status") == verdict["status"]
        for field in row.keys() - {"key", "time"}:
            assert json.loads(row[field] or "null") == verdict.get(field)


def test_csv_output_keeps_separators_quotes_and_line_breaks_in_their_cell(tmp_path):
    keys = ["plain", "a,b", 'say "hi"', "two\nlines", "back\rto", "é;"]
    text = as_json([{"pump": key, "a": 1} for key in keys])
    score("-", "--key", "pump", "--output", tmp_path / "out.csv", piped=[text.encode()])
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        assert [row["key"] for row in csv.DictReader(file)] == keys


@pytest.mark.parametrize("flag", ["--output", "--state", "--report", "--incidents"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(log, tmp_path, flag, link):
    before, target = log.read_bytes(), log
    if link:
        link(log, target := tmp_path / "other.csv")
    run = score(log, flag, target)
    assert run.status == 2
    assert "is the same file as the input" in run.said
    assert log.read_bytes() == before


def test_targets_are_checked_before_any_work(log, tmp_path):
    kept = write(tmp_path / "kept", "earlier verdicts")
    for flags, message in [
        (("--state", kept), "same file as --output"),
        (("--report", tmp_path / "absent" / "a.html"), "does not exist"),
        (("--state", tmp_path), "found a folder"),
        (("--key", "absent"), "found no column"),
        (("--output", tmp_path / "verdicts.csv.gz"), "found the ending .gz"),
    ]:
        run = score(log, "--output", kept, *flags)
        assert (run.status, kept.read_text()) == (2, "earlier verdicts")
        assert message in run.said
    assert "No such file" in score(tmp_path / "absent.csv").said


def test_the_report_is_written_with_the_fault_and_its_time(log, tmp_path):
    run = score(log, "--label", "broken", "--alerts-only", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert run.status == 0
    assert all(text in page for text in ("log.csv", "heat", "07:30"))


@pytest.mark.parametrize(("bad", "status"), [(50, 0), (51, 2)])
def test_a_run_with_mostly_unreadable_rows_fails_with_the_common_cause(bad, status):
    lines = ['{"a": 1}'] * (100 - bad) + ["[1]"] + ['{"a": 1'] * (bad - 1)
    run = score("-", piped=["\n".join(lines).encode()])
    cause = "51 of 100 rows could not be read; line 51: not valid JSON"
    assert (run.status, len(run.verdicts)) == (status, 100)
    assert (cause in run.said.splitlines()[-1]) == bool(status)


def test_a_record_past_the_limits_on_names_is_skipped_and_the_rest_go_on():
    records = [{"a": row % 7, "b": row % 5} for row in range(200)]
    odd = [{"x" * 2000: 1}, {f"new{number}": 1 for number in range(4000)}]
    run = score("-", piped=[as_json(records[:150] + odd + records[150:]).encode()])
    scores = [verdict["score"] for verdict in run.verdicts if "reason" not in verdict]
    assert scores == [
        one["score"] for one in score("-", piped=[as_json(records).encode()]).verdicts
    ]
    assert "Features (2)" in run.said


def test_too_many_alerts_get_one_plain_line_for_all_keys():
    rows = (f"{row % 2},{math.cos(row / 400) + row % 7 / 1000}" for row in range(8000))
    said = score(
        "-",
        "--key",
        "pump",
        "--config",
        "default",
        piped=["\n".join(["pump,load", *rows]).encode()],
    ).said
    (line,) = (line for line in said.splitlines() if "SeriesMonitor" in line)
    assert line.startswith("streamdepth: ")
    assert ".py" not in said
