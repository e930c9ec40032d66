"""What may befall a pivot of live records, and one that is stored and goes on."""

import os
import random
import signal

import msgspec
import pytest

from streamdepth.config.input import InputOptions
from streamdepth.input.account import Reason
from streamdepth.input.learned import Conventions
from streamdepth.input.long import files
from streamdepth.input.pivot import Pivot
from streamdepth.input.records import RecordReader
from streamdepth.input.source import Source
from tests.input.reading import gather, pipe, read_file, rows_of
from tests.input.test_order import as_csv

START = 1_704_067_200


def rounds(numbers, tags="abc", key="k"):
    """Every sensor reads the number of its round, which comes each minute."""
    return [
        {"key": key, "tag": t, "time": START + 60 * n, "value": n} for n in numbers for t in tags
    ]


def run(records, max_keys=100, counters=(), **options):
    options = InputOptions(key="key", time="time", pivot="tag", **options)
    out = Pivot(options, max_keys, counters=counters).add(RecordReader(options).read(records))
    return out, gather(rows for rows, _ in out.parts)


def whole(numbers, tags="abc"):
    return [dict.fromkeys(tags, n) for n in numbers]


@pytest.mark.parametrize("interval", [None, "1m"])
@pytest.mark.parametrize("wrong", "abc")
@pytest.mark.parametrize(("error", "settled"), [(3600, 0), (-3600, 13), (10**9, 0)])
def test_one_sensors_wrong_clock_harms_no_reading(interval, wrong, error, settled):
    records = rounds(range(40))
    for record in records[30:]:
        record["time"] += error * (record["tag"] == wrong)
    out, table = run(records, interval=interval)
    assert table.rows[settled:] == whole(range(settled, 39))
    assert table.clock == [START + 60 * n for n in range(39)]
    assert len(out.misdated) > 25


@pytest.mark.parametrize("interval", [None, "1m"])
def test_a_gap_loses_nothing_even_if_only_one_sensor_comes_back(interval):
    numbers = [*range(10), *range(500, 510)]
    out, table = run(rounds(numbers) + rounds(range(900, 930), "b"), interval=interval)
    assert table.rows == whole(numbers) + whole(range(900, 929), "b")
    assert not out.unjudged()


@pytest.mark.parametrize("interval", [None, "1m"])
def test_rows_that_are_sent_again_are_not_given_again(interval):
    out, table = run(rounds([*range(40), *range(20, 50)]), interval=interval)
    assert table.rows == whole(range(49))
    assert out.unjudged() == {"already_seen": 60}


def test_a_counter_is_not_carried_as_a_gauge_is():
    records = [
        one
        for one in rounds(range(4), ["net", "mem", "cpu"])
        if one["value"] != 1 or one["tag"] == "cpu"
    ]
    _, table = run(records, counters=["n*"], interval="1m")
    assert table.rows[1:] == [{"cpu": 1, "mem": 0}, {"net": 2, "mem": 2, "cpu": 2}]


def test_one_key_too_many_is_refused_and_the_others_go_on():
    records = [one for n in range(10) for key in "pqr" for one in rounds([n], key=key)]
    out, table = run(records, max_keys=2)
    assert table.keys == ["p", "q"] * 9
    assert table.rows[::2] == whole(range(9))
    assert {records[at]["key"] for at in out.no_room} == {"r"}
    assert len(out.problems) == 30
    assert "raise max_keys" in out.problems[6]


def test_a_key_that_is_gone_makes_room_and_gives_its_last_row():
    out, table = run(rounds(range(3), key="old") + rounds(range(20, 23), key="new"), max_keys=1)
    assert table.rows == whole([0, 1, 2, 20, 21])
    assert (out.evicted, out.problems) == (["old"], {})


def test_the_state_of_the_first_release_goes_on():
    stored = {
        **{"start": START * 10**6, "filling": True, "utc_offset": 0.0, "time": START},
        **{"label": None, "latest": {"a": [START * 10**6, 0.0]}, "reporting": ["a", "b", "c"]},
        **{"late_start": 0, "late_intervals": 0, "late_sensors": {}, "last_used": 7},
    }
    options = InputOptions(key="key", time="time", pivot="tag", interval="1m")
    pivot = Pivot(options)
    pivot.restore("k", stored)
    out = pivot.add(RecordReader(options).read(rounds(range(3))[1:]))
    assert gather(rows for rows, _ in out.parts).rows == whole(range(2))


def staggered(minutes):
    """Two machines, whose sensors report every 20 seconds, every minute and every third."""
    draw, steps = random.Random(0), {"a": 20, "b": 60, "c": 180}
    records = [
        {"key": key, "tag": tag, "time": START + second + lag, "value": draw.random()}
        for key in "pq"
        for lag, (tag, step) in enumerate(steps.items())
        for second in range(0, 60 * minutes, step)
    ]
    return sorted(records, key=lambda record: record["time"])


OPTIONS = {"key": "key", "pivot": "tag", "interval": "1m"}


def stored_and_read(conventions):
    return Conventions(**msgspec.msgpack.decode(msgspec.msgpack.encode(conventions.stored())))


def in_turn(*parts):
    conventions, rows = Conventions(), []
    for part in parts:
        table = read_file(as_csv(part), conventions=conventions, continued=True, **OPTIONS)
        rows += zip(table.keys, table.clock, table.rows, strict=True)
        conventions = stored_and_read(conventions)
    return rows, table.account


def test_parts_of_a_long_file_give_the_rows_of_the_whole_wherever_it_is_cut():
    records = staggered(8)
    table = read_file(as_csv(records), **OPTIONS)
    expected = list(zip(table.keys, table.clock, table.rows, strict=True))
    for cut in range(1, len(records)):
        rows, account = in_turn(records[:cut], records[cut:])
        assert (rows, account.counts) == (expected, {}), cut


def test_records_that_were_seen_are_passed_over_and_counted():
    records = staggered(8)
    rows, account = in_turn(records[:40], records[10:], records)
    assert rows == in_turn(records)[0]
    assert account.counts == {Reason.ALREADY_SEEN: len(records)}


def test_a_stray_time_in_the_future_does_not_make_later_files_seem_seen():
    rows, _ = in_turn(rounds([*range(5), 10**7]), rounds(range(5, 10)))
    assert [row for _, _, row in rows[-5:]] == whole(range(5, 10))


def test_a_row_that_waits_is_counted_and_no_fitted_model_keeps_it():
    assert in_turn(staggered(8)[:-3])[1].counts == {Reason.WAITING: 2}
    conventions = Conventions()
    read_file(as_csv(staggered(8)[:-3]), conventions=conventions, **OPTIONS)
    assert not conventions.stored()["open_rows"]


@pytest.mark.parametrize("cut", [1, 30, 47])
def test_a_signal_ends_a_waiting_pipe_and_loses_no_row(cut):
    records, conventions = staggered(8), Conventions()
    reading, writing = os.pipe()
    with open(reading, "rb") as stream, open(writing, "wb", buffering=0) as feed:
        feed.write(as_csv(records[:cut]).encode() + b"p,a,17")
        source = Source("pipe", stream)
        before = signal.signal(signal.SIGALRM, lambda *_: source.stop())
        source.stream = Signalling(stream)
        try:
            first = gather(rows_of(source, conventions=conventions, continued=True, **OPTIONS))
        finally:
            signal.signal(signal.SIGALRM, before)
    assert source.account.counts[Reason.CUT_SHORT] == 1
    rest = pipe([as_csv(records[cut:]).encode()])
    later = rows_of(rest, conventions=stored_and_read(conventions), continued=True, **OPTIONS)
    table, expected = gather(later), in_turn(records)[0]
    found = zip(
        first.keys + table.keys, first.clock + table.clock, first.rows + table.rows, strict=True
    )
    assert sorted(found) == sorted(expected)


class Signalling:
    """Sets off an alarm during its second read, which finds the pipe empty."""

    def __init__(self, stream):
        self.stream, self.peek, self.reads = stream, stream.peek, 0

    def read1(self, size):
        self.reads += 1
        if self.reads == 2:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        return self.stream.read1(size)


def test_keys_that_come_and_go_do_not_fill_the_state(monkeypatch):
    monkeypatch.setattr(files, "MAX_KEYS", 15)
    records = [one for n in range(60) for one in rounds([2 * n, 2 * n + 1], key=f"pod {n}")]
    rows, _ = in_turn(records[:200], records[200:])
    assert [row for _, _, row in rows] == whole(range(120))
    conventions = Conventions()
    read_file(as_csv(records), conventions=conventions, continued=True, **OPTIONS)
    assert len(conventions.stored()["open_rows"]) == 15


def test_a_file_that_is_pivoted_unasked_gets_an_interval_which_its_model_keeps():
    draw, conventions = random.Random(0), Conventions()
    records = [one | {"time": one["time"] + 9 * draw.random()} for one in rounds(range(30))]
    table = read_file(as_csv(records), conventions=conventions)
    assert (table.rows, "for each 1m" in table.notes) == (whole(range(30)), True)
    later = read_file(as_csv(records[:6]), learned="abc", conventions=stored_and_read(conventions))
    assert later.rows == whole(range(2))
    assert len(read_file(as_csv(records), learned="abc").rows) == 90
    assert len(read_file(as_csv(records), pivot="tag").rows) == 90


def test_sensors_that_line_up_get_no_interval_though_some_are_slow():
    records = [one for one in rounds(range(30)) if one["tag"] == "a" or one["value"] % 10 == 0]
    assert read_file(as_csv(records)).rows[1] == {"a": 1}
