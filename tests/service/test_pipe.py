"""`streamdepth watch -`."""

import csv
import json
from datetime import UTC, datetime

import numpy as np

import streamdepth
from streamdepth.cli import main
from tests.prometheus.watching import Watch

HEADER = "time,pump,bar\n"
TOLERANT = {"series": {"tolerance": {"bar": 0.3}}}  # so that noise cannot page by chance


def pumps(count=2, rows=1500):
    """The lines of each time. The first pump has a fault in rows 1000 to 1040."""
    values = np.random.default_rng(0).normal(4, 0.05, (rows, count))
    values[1000:1040, 0] += 2
    times = (datetime.fromtimestamp(1.7e9 + 300 * row, UTC).isoformat() for row in range(rows))
    return [
        "".join(f"{time},p{pump},{value:.4f}\n" for pump, value in enumerate(row))
        for time, row in zip(times, values, strict=True)
    ]


def send(watch, lines):
    watch.process.stdin.write("".join(lines).encode())


def test_a_killed_pipe_keeps_its_model_and_gives_the_incidents_of_the_file(tmp_path):
    watch, lines, flags = Watch(tmp_path), pumps(), ("-", "--key", "pump")
    with watch.running({}, *flags):
        send(watch, [HEADER, *lines[:1020], "now,p1,oops,1,2\n"])
        watch.until(lambda: watch.metric("open_incidents") == {"p0": 1})
        watch.until(lambda: watch.metric("unjudged_total", "reason").get("unreadable") == 1)
        assert watch.is_ready()
    with watch.running({}, *flags):
        watch.until(lambda: watch.metric("open_incidents") == {"p0": 1})
        send(watch, [HEADER, *lines[500:]])
        watch.until(lambda: watch.metric("records_total") == {None: 2000})
        watch.until(lambda: watch.metric("unjudged_total", "reason").get("already_seen", 0) >= 1000)
        watch.stop()
    whole, expected = tmp_path / "whole.csv", tmp_path / "expected.jsonl"
    whole.write_text("".join([HEADER, *lines]))
    outputs = ["--output", str(tmp_path / "verdicts"), "--incidents", str(expected)]
    assert main(["score", str(whole), *flags[1:], *outputs]) == 0
    scored = map(json.loads, expected.read_text().splitlines())
    assert watch.story() == [("p0", "opened"), ("p0", "closed")]
    assert [one | {"row": 0} for one in watch.events()] == [one | {"row": 0} for one in scored]


def test_a_quiet_pipe_is_saved_though_nothing_happened(tmp_path):
    watch = Watch(tmp_path)
    with watch.running(TOLERANT, "-", "--ignore", "pump"):
        send(watch, [HEADER, *pumps(1)[:900]])
        watch.until(
            lambda: watch.state.exists() and not streamdepth.load(watch.state).rows_until_warm
        )
    assert watch.events() == []


def test_the_end_of_the_pipe_ends_the_watch_and_csv_has_one_header(tmp_path):
    watch, lines = Watch(tmp_path), pumps(1)
    watch.incidents = tmp_path / "incidents.csv"
    for part in (lines[:1020], lines[1020:]):
        done = watch.run_to_end(TOLERANT, "-", "--ignore", "pump", piped="".join([HEADER, *part]))
        assert done.returncode == 0, done.stderr
    with watch.incidents.open() as file:
        assert [row["event"] for row in csv.DictReader(file)] == ["opened", "closed"]


def test_a_pipe_without_readings_is_refused_and_leaves_no_state(tmp_path):
    watch = Watch(tmp_path)
    done = watch.run_to_end({}, "-", piped="name,colour\n" + "a,red\n" * 50)
    assert done.returncode == 2, done.stderr
    assert not watch.state.exists()


def test_a_name_in_the_options_that_is_no_feature_is_pointed_out_once(tmp_path):
    tables = {"series": {"sides": {"bar": "rise", "baar": "rise"}}}
    done = Watch(tmp_path).run_to_end(
        tables, "-", "--key", "pump", piped="".join([HEADER, *pumps()])
    )
    assert done.stderr.count("matches no column") == 1
    assert 'series.sides: "baar" matches no column; did you mean "bar"?' in done.stderr
