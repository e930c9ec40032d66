import io
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from streamdepth.config.input import InputOptions
from streamdepth.input.reading import read_rows
from streamdepth.input.records import RecordReader
from streamdepth.input.source import Source
from tests.input.reading import gather, read, read_file


def seconds(moment):
    return moment.replace(tzinfo=UTC).timestamp()


def table_of(times, header="time"):
    return f"{header};a\n" + "".join(f"{time};{n}\n" for n, time in enumerate(times))


AFTERNOON = seconds(datetime(2024, 3, 25, 14, 5, 9))


@pytest.mark.parametrize(
    ("text", "after", "offset"),
    [
        ("2024-03-25 14:05:09", 0, None),
        ("2024-03-25T14:05:09Z", 0, 0),
        ("2024-03-25T14:05:09.250000000+05:30", 0.25, 19_800),
        ("2024-03-25 14:05:09,5-0800", 0.5, -28_800),
        ("2024-03-25 14:05:09 +0000 UTC", 0, 0),
        ("2024-03-25 14:05:09 CET", 0, None),
        ("2024-03-25T14:05:09+01:00[Europe/Paris]", 0, 3600),
        ("2024/3/25 14:05", -9, None),
        ("2024-03-25_14-05-09", 0, None),
        ("20240325T140509Z", 0, 0),
        ("20240325140509", 0, None),
        ("25.03.2024 14.05.09", 0, None),
        ("25/03/24 14:05:09", 0, None),
        ("25.03.2024 14:05:09:250", 0.25, None),
        ("3/25/2024 2:05:09 PM", 0, None),
        ("3/25/2024, 12:05:09 am", -14 * 3600, None),
        ("3/25/2024 12:05:09 p.m.", -2 * 3600, None),
        ("14:05:09 25/03/2024", 0, None),
        ("25-Mar-24 14:05:09.000", 0, None),
        ("Mar 25, 2024 @ 14:05:09.000", 0, None),
        ("Mon Mar 25 2024 14:05:09 GMT+0100 (CET)", 0, 3600),
        ("25/Mar/2024:14:05:09 -0700", 0, -25_200),
        ("2024年3月25日 14:05:09", 0, None),
        ("2024-03-24 24:00", -50_709, None),
        ("2024-03-25", -50_709, None),
        ("1711375509", 0, 0),
        ("1711375509,5", 0.5, 0),
        ("1711375509250", 0.25, 0),
        ("1711375509000000", 0, 0),
        ("1711375509000000000", 0, 0),
        ("1.711375509E+12", 0, 0),
        ("45376.58691", 0, None),
        ("45376,5869097222", 0, None),
    ],
)
def test_times_as_people_write_them(text, after, offset):
    table = read(table_of([text] * 2))
    assert (table.clock, table.offsets) == ([AFTERNOON + after] * 2, [offset] * 2)
    assert (table.times[0], table.rows[0]) == (text, {"a": 0})


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("Date;Time", "25/03/2024;14.05.09", {}),
        ("Date;Time", "25/03/2024;14:05:09", {"time": "date"}),
        ("Date;Time", "2024-03-25 00:00:00;14:05:09", {}),
        ("Date;Time", "45376;0.586909722", {}),
        ("Uhr;Tag", "2:05:09 PM;2024-03-25", {}),
        ("Year;Month;Day;Hour;Minute;Second", "2024;3;25;14;5;9", {}),
        ("_start;_time", "2020-01-01T00:00:00;2024-03-25T14:05:09", {}),
        ("uptime;when", "40000;2024-03-25 14:05:09", {}),
        ("t", "1711375509", {}),
        ("itemid;clock", "23296;1711375509", {}),
    ],
)
def test_the_columns_that_hold_the_clock(header, cells, options):
    table = read(table_of([cells], header), **options)
    assert (table.clock, table.rows) == ([AFTERNOON], [{"a": 0}])


def test_a_date_beside_a_whole_hour():
    midnight = AFTERNOON // 86_400 * 86_400
    table = read("Date,Hour,load\n2024-03-25,0,5\n2024-03-25,14,6\n2024-03-25,24,7\n")
    assert table.clock == [midnight + 3600 * hour for hour in (0, 14, 24)]
    assert read('{"date": "2024-03-25", "hour": 14, "a": 1}\n').clock == table.clock[1:2]


def test_the_clock_is_found_after_a_record_about_the_log_itself():
    text = '{"version": 2}\n{"time": "2024-01-01 00:00", "a": 1}\n'
    assert read(text).clock == [None, 1_704_067_200]


def test_json_lines_have_a_clock_by_the_same_rules():
    for record in ({"ts": 1711375509}, {"meta": {"at": "2024-03-25 14:05:09"}}):
        assert read(json.dumps(record | {"a": 1})).clock == [AFTERNOON]
    assert read('{"date": "25.3.2024", "time": "14:05:09", "a": 1}').clock == [AFTERNOON]


@pytest.mark.parametrize(
    "pattern", ["%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%y %I:%M:%S.%f %p"]
)
def test_many_times_agree_with_strptime(pattern):
    draw, moment, texts = random.Random(0), datetime(2023, 12, 20), []
    for _ in range(400):
        moment += timedelta(seconds=draw.expovariate(1 / 20_000))
        texts.append(moment.strftime(pattern).replace(" 0", " " if "%p" in pattern else " 0"))
    right = [seconds(datetime.strptime(text, pattern)) for text in texts]
    assert read(table_of(texts)).clock == pytest.approx(right, abs=1e-6, rel=0)


@pytest.mark.parametrize(
    "odd", ["", "soon", "7", "14:05", "2024-13-45 10:00", "2024-03-25 25:61", "9" * 400, "Mar 25"]
)
def test_an_unreadable_time_costs_nothing_else(odd):
    table = read(table_of(["2024-03-25 14:05:09", odd, "2024-03-25 14:05:09"]))
    assert table.clock == [AFTERNOON, None, AFTERNOON]
    assert table.rows == [{"a": 0}, {"a": 1}, {"a": 2}]


def test_seconds_since_the_start_never_become_a_spreadsheets_days():
    table = read_file(table_of([0, 20_000, 40_000, 60_000]))
    assert table.clock == [None] * 4
    assert 'no readable time in "time"' in table.notes


DAYS = [datetime(2024, 4, 3) + timedelta(hours=n) for n in range(24 * 14)]


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y-%m-%d %H:%M"])
def test_a_file_is_read_in_the_order_that_its_later_dates_show(pattern):
    table = read_file(table_of(day.strftime(pattern) for day in DAYS))
    assert table.clock == list(map(seconds, DAYS))
    assert "told apart" not in table.notes


def test_if_day_and_month_cannot_be_told_apart_it_says_so_and_an_option_settles_it():
    text = table_of(["03/04/2024 10:00"])
    assert "cannot be told apart" in read_file(text).notes
    for day_first, month, day in ((True, 4, 3), (False, 3, 4)):
        table = read_file(text, day_first=day_first)
        assert table.clock == [seconds(datetime(2024, month, day, 10))]
        assert "told apart" not in table.notes


def test_a_wrong_guess_on_a_pipe_becomes_a_gap_after_the_first_day():
    text = table_of(day.strftime("%d/%m/%Y %H:%M") for day in DAYS)
    clock = read(text).clock
    assert clock == sorted(clock)
    assert clock[24:] == list(map(seconds, DAYS[24:]))
    source = Source("log", io.BufferedReader(io.BytesIO(text.encode())))
    list(read_rows(source, InputOptions()))
    assert "the guess was wrong" in source.notes()[1]


def test_independent_records_never_guess():
    records = [{"t": time} for time in ("25/03/2024 14:05:09", "25.03.2024 14:05:09", [1], None)]
    reader = RecordReader(InputOptions(time="t"))
    assert gather([reader.read(records)]).clock == [None, AFTERNOON, None, None]
    assert "input.day_first" in reader.notes()[0]
    reader = RecordReader(InputOptions(time="t", day_first=True))
    assert gather([reader.read(records)]).clock == [AFTERNOON, AFTERNOON, None, None]
