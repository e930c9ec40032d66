"""How the readings arrive has no bearing on the incidents that `score` finds."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tests.commands.scoring import as_csv, interleaved, read_json, score, series, write

FAULT = range(500, 512)


@pytest.fixture
def run(tmp_path):
    def incidents(text, *flags):
        events = tmp_path / "events.jsonl"
        result = score(write(tmp_path / "log", text), "--incidents", events, *flags)
        assert result.status == 0, result.said
        result.events = read_json(events)
        result.found = [(e["event"], e["kind"], e.get("key"), e["time"]) for e in result.events]
        return result

    return incidents


def long(records):
    return [
        {"tag": tag, "time": one["time"], "value": one[tag]}
        for one in records
        for tag in ("flow", "bar")
    ]


def test_a_fault_is_found_in_any_order_and_placed_at_the_inputs_row(run):
    records = series(600, faults=FAULT)
    expected = run(as_csv(records))
    assert expected.events[0]["row"] in FAULT
    for mixed in (records[::-1], random.Random(0).sample(records, 600)):
        result = run(as_csv(mixed))
        assert result.found == expected.found
        assert mixed[result.events[0]["row"]] == records[expected.events[0]["row"]]
        assert [mixed[verdict["row"]] for verdict in result.verdicts] == records


def test_a_machine_that_stops_is_silent_in_a_file_sorted_by_machine(run):
    machines = [series(600, key, seed=seed) for seed, key in enumerate("abc")]
    records = [r for n, r in enumerate(interleaved(*machines)) if r["pump"] != "b" or n < 1500]
    expected = run(as_csv(records), "--key", "pump").found
    assert ("opened", "silent", "b") in [event[:3] for event in expected]
    assert run(as_csv(sorted(records, key=lambda r: r["pump"])), "--key", "pump").found == expected


def test_a_fault_in_the_hour_that_repeats_is_found_in_a_long_file(run):
    records = series(600, faults=FAULT)
    for record in records[FAULT.start :]:
        record["time"] = (datetime.fromisoformat(record["time"]) - timedelta(hours=1)).isoformat()
    expected = run(as_csv(records))
    assert expected.events[0]["row"] in FAULT
    for mixed in (long(records), sorted(long(records), key=lambda one: one["tag"])):
        result = run(as_csv(mixed))
        assert (result.found, len(result.verdicts)) == (expected.found, 600)


@pytest.mark.parametrize("sent", [lambda n: n != 700, lambda n: n % 3 == 0], ids=["skip", "slow"])
def test_a_counter_that_misses_rows_is_no_incident(run, sent):
    draw, total, lines = random.Random(0), 10**9, []
    for n in range(800):
        total += int(draw.gauss(500_000, 20_000))
        messages = [("cpu", {"usage_user": draw.gauss(30, 1)})]
        messages += [("net", {"bytes_recv": total})] * sent(n)
        lines += [
            {"name": name, "fields": fields, "tags": {"host": "a"}, "timestamp": 1.7e9 + 10 * n}
            for name, fields in messages
        ]
    assert run("\n".join(map(json.dumps, lines)), "--config", "telegraf").found == []
