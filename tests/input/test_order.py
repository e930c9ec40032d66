import io
import json
import random
import tracemalloc
from datetime import datetime, timedelta

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from streamdepth.errors import InputError, LimitError
from streamdepth.input import source as sources
from streamdepth.input.account import Reason
from streamdepth.input.order import arranging, sorting, spool
from tests.input.reading import batches, gather, read, read_file, rows_of

START = datetime(2024, 10, 27)


def at(minutes):
    return START + timedelta(minutes=minutes)


def as_csv(records):
    lines = [records[0].keys(), *(record.values() for record in records)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def as_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def as_workbook(records):
    book = openpyxl.Workbook()
    for row in (records[0].keys(), *(record.values() for record in records)):
        book.active.append(list(row))
    book.save(file := io.BytesIO())
    return file.getvalue()


FORMATS = {
    "csv": as_csv,
    "lines": lambda records: "".join(json.dumps(one, default=str) + "\n" for one in records),
    "document": lambda records: json.dumps(records, default=str),
    "parquet": as_parquet,
    "workbook": as_workbook,
}
ORDERS = {
    "newest first": lambda records: records[::-1],
    "by machine": lambda records: sorted(records, key=lambda one: one.get("pump", one.get("tag"))),
    "by machine, newest first": lambda records: ORDERS["by machine"](records)[::-1],
    "shuffled": lambda records: random.Random(1).sample(records, len(records)),
    "pages in the wrong order": lambda records: records[60:90] + records[:60] + records[90:],
}


def fleet(minutes):
    return [
        {"time": at(minute) + timedelta(seconds=lag), "pump": pump, "flow": 3 * n + lag}
        for n, minute in enumerate(minutes)
        for lag, pump in enumerate("abc")
    ]


def long(minutes):
    return [
        {"time": at(minute), "tag": tag, "value": 2 * n + offset}
        for n, minute in enumerate(minutes)
        for offset, tag in enumerate("xy")
    ]


@pytest.fixture
def in_small_parts(monkeypatch):
    monkeypatch.setattr(sources, "_READ_SIZE", 500)
    monkeypatch.setattr(sorting, "BYTES_IN_PILE", 10_000)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(arranging, "BYTES_IN_MEMORY", 10_000)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("form", FORMATS)
def test_a_file_in_any_order_gives_the_sorted_files_rows(in_small_parts, form, order):
    records = fleet(range(50))
    mixed = ORDERS[order](records)
    table = read_file(FORMATS[form](mixed), key="pump")
    assert table.rows == [{"flow": n} for n in range(150)]
    assert table.keys == list("abc") * 50
    assert [mixed[number] for number in table.numbers] == records
    assert "judged in the order of time" in table.notes
    wide = [{"x": 2 * n, "y": 2 * n + 1} for n in range(60)]
    assert read_file(FORMATS[form](ORDERS[order](long(range(60))))).rows == wide


@pytest.mark.parametrize("order", ["newest first", "by machine", "by machine, newest first"])
@pytest.mark.parametrize("step", [5, 7, 30])
def test_a_clock_that_was_set_back_is_not_shuffled(in_small_parts, order, step):
    minutes = [minute - 60 * (minute >= 600) for minute in range(0, 1200, step)]
    for records in (fleet(minutes), ORDERS[order](fleet(minutes))):
        table = read_file(as_csv(records), key="pump")
        assert table.rows == [{"flow": n} for n in range(3 * len(minutes))]
        assert "the clock goes back once" in table.notes


@pytest.mark.parametrize("order", [None, "newest first", "by machine"])
@pytest.mark.parametrize(("step", "interval"), [(5, None), (5, "5m"), (60, None), (60, "1h")])
def test_a_long_file_keeps_the_hour_that_repeats(order, step, interval):
    minutes = [minute - 60 * (minute >= 600) for minute in range(0, 1200, step)]
    records = ORDERS.get(order, list)(long(minutes))
    table = read_file(as_csv(records), pivot="tag", interval=interval)
    assert table.rows == [{"x": 2 * n, "y": 2 * n + 1} for n in range(len(minutes))]
    assert not table.account.counts


@pytest.mark.parametrize("seed", range(10))
def test_rows_that_came_late_go_to_their_places(seed):
    draw = random.Random(seed)
    minutes = sorted(range(500), key=lambda n: n + draw.choice([0] * 20 + [1.5, 4.5, 30.5]))
    table = read_file(as_csv([{"time": at(minute), "a": minute} for minute in minutes]))
    assert table.rows == [{"a": n} for n in range(500)]


def test_exports_that_overlap_are_read_once():
    records = fleet(range(40))
    table = read_file(as_csv(records[:90] + records[60:]), key="pump")
    assert table.rows == [{"flow": n} for n in range(120)]
    assert table.numbers == [*range(90), *range(120, 150)]
    assert table.account.counts == {Reason.ALREADY_SEEN: 30}


def test_rows_of_one_time_turn_round_with_the_file_and_a_bad_row_keeps_its_line():
    lines = [f"{at(n // 3)},{n}" for n in range(30)][::-1]
    table = read_file("\n".join(["time,a", *lines[:6], "torn", *lines[6:]]))
    assert [row["a"] for row in table.rows if row] == list(range(30))
    assert [table.lines[position] for position in table.problems] == [8]


def test_a_state_in_a_shuffled_file_is_not_taken_for_a_sensors_name():
    records = [{"time": at(n), "mode": ["run", "idle"][n // 10 % 2], "a": n} for n in range(100)]
    assert read_file(as_csv(ORDERS["shuffled"](records))).rows == [{"a": n} for n in range(100)]


def test_a_file_in_order_and_independent_rows_are_left_alone():
    table = read_file(as_csv(fleet(range(20))), key="pump")
    assert (table.numbers, "order" in table.notes) == (list(range(60)), False)
    backwards = read_file(as_csv(fleet(range(20))[::-1]), key="pump", sort=False)
    assert backwards.rows == table.rows[::-1]


@pytest.mark.parametrize("order", [None, "shuffled"])
def test_a_file_too_large_to_hold_is_read_again(in_small_parts, monkeypatch, order):
    monkeypatch.setattr(arranging, "BYTES_ON_DISK", 2000)
    text = as_csv(ORDERS.get(order, list)(fleet(range(50)))) + "Total,,1\n"
    table = read_file(text, key="pump")
    assert table.rows == [{"flow": n} for n in range(150)]
    assert (table.account.records, table.account.counts) == (151, {Reason.NOT_READINGS: 1})


def test_an_error_comes_after_the_sorted_rows_before_it(tmp_path):
    path, rows = tmp_path / "log", []
    path.write_text(as_csv(long(range(9))[::-2]) + "9" * 2**21)
    with sources.open_source(str(path)) as source, pytest.raises(LimitError, match="line 11"):
        rows.extend(rows_of(source))
    assert gather(rows).numbers == list(range(9))[::-1]


def test_memory_does_not_grow_with_a_shuffled_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_READ_SIZE", 2**15)
    monkeypatch.setattr(sorting, "BYTES_IN_PILE", 2**20)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(arranging, "BYTES_IN_MEMORY", 10_000)

    def peak(size):
        seconds = random.Random(0).sample(range(size), size)
        path = tmp_path / "log"
        path.write_text("time,a\n" + "".join(f"{1_700_000_000 + n},{n}\n" for n in seconds))
        tracemalloc.start()
        with sources.open_source(str(path)) as source:
            assert sum(len(rows.values) for rows in rows_of(source)) == size
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(15_000) * 1.5 > peak(60_000)


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
@pytest.mark.parametrize(
    ("records", "options"),
    [(fleet(range(40)), {"key": "pump"}), (long(range(40)), {"pivot": "tag"})],
    ids=["wide", "long"],
)
def test_a_pipe_that_runs_backwards_is_refused(order, records, options):
    with pytest.raises(InputError, match=r"line \d+: the time runs backwards.*Name a file"):
        list(batches([as_csv(ORDERS[order](records)).encode()], **options))


def test_a_short_pipe_that_runs_backwards_is_refused_at_its_end():
    with pytest.raises(InputError, match="line 4: the time runs backwards"):
        read(as_csv([{"time": at(-n), "a": n} for n in range(3)]))


def test_a_pipe_may_set_its_clock_back():
    minutes = [minute - 60 * (minute >= 100) for minute in range(0, 200, 5)]
    assert len(read(as_csv(fleet(minutes)), key="pump").rows) == 120
    rows = read(as_csv(long(minutes)), pivot="tag").rows
    assert rows == [{"x": 2 * n, "y": 2 * n + 1} for n in range(40)]


@pytest.mark.parametrize("order", [None, *ORDERS])
def test_machines_without_a_key_are_refused_in_any_order(order):
    records = [one | {"time": one["time"].replace(second=0), "heat": 1} for one in fleet(range(50))]
    with pytest.raises(InputError, match=r'more than one "pump" are mixed.*--key "pump"'):
        read_file(as_csv(ORDERS.get(order, list)(records)))


def test_a_column_that_changes_where_files_were_joined_is_no_machine():
    records = [{"time": at(n), "file": f"part {n // 50}", "a": n, "b": 1} for n in range(100)]
    table = read_file(as_csv(records[50:] + records[:50]))
    assert [row["a"] for row in table.rows] == list(range(100))
    assert "--key" not in table.notes
