import json
import random
import tomllib
from pathlib import Path

import msgspec
import pytest

from streamdepth.config.input import InputOptions
from streamdepth.errors import ConfigError, InputError
from streamdepth.input.pivot import Pivot
from streamdepth.input.records import RecordReader
from tests.input.reading import batches, gather, read, read_file

START = 1_704_067_200
TIMES = [f"2024-01-01 00:{minute:02}" for minute in range(30)]
SENSORS = {"rpm": [1490 + n for n in range(30)], "bar": [n / 8 for n in range(30)]}
WIDE = "time,rpm,bar\n" + "".join(
    f"{time},{rpm},{bar}\n" for time, rpm, bar in zip(TIMES, *SENSORS.values(), strict=True)
)
BY_TAG = [(tag, *pair) for tag in SENSORS for pair in zip(TIMES, SENSORS[tag], strict=True)]
BY_TIME = sorted(BY_TAG, key=lambda record: record[1])


def long(records, header="tag,time,value"):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *records])


def at(tag, second, value):
    return tag, START + second, value


@pytest.mark.parametrize("records", [BY_TIME, BY_TAG])
def test_a_long_file_or_pipe_gives_the_wide_files_rows(records):
    wide, text = read(WIDE), long(records)
    lines = "".join(json.dumps({"tag": t, "time": w, "value": v}) + "\n" for t, w, v in records)
    for table in (
        read(text, pivot="tag"),
        read(lines, pivot="Tag"),
        read_file(text),
        read_file(lines),
        read_file(long(records[::-1])),
        read_file(long(records, "what,when,amount")),
    ):
        assert (table.rows, table.times, table.clock) == (wide.rows, wide.times, wide.clock)


@pytest.mark.parametrize("records", [BY_TIME, BY_TAG])
def test_a_long_pipe_without_the_flag_stops_at_the_second_sensor(records):
    rows = []
    with pytest.raises(InputError, match='--pivot "tag"'):
        rows.extend(batches([long(records).encode()]))
    assert {row["value"] for row in gather(rows).rows} <= set(SENSORS["rpm"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (long([("ok", TIMES[0], 1), ("bad", TIMES[1], 2)], "status,time,value"), {}),
        (long([("rpm", TIMES[0], 1), ("rpm", TIMES[1], 2)]), {}),
        (long([("rpm", TIMES[0], 1), ("bar", TIMES[0], 2)]), {"key": "tag"}),
    ],
)
def test_one_series_for_each_key_is_left_as_it_is(text, options):
    assert read_file(text, **options).rows == [{"value": 1}, {"value": 2}]
    assert read(text, **options).rows == [{"value": 1}, {"value": 2}]


def test_machines_that_share_a_wide_table_are_named():
    table = read_file(f"time,host,cpu,mem\n{TIMES[0]},a,1,2\n{TIMES[0]},b,3,4\n")
    assert len(table.rows) == 2
    assert '--key "host"' in table.notes


@pytest.mark.parametrize(
    "text",
    [
        '"Name";"When";"Value";"Valid"\n"temp";"01.04.2024 11:02:52";21,5;1\n'
        '"hpa";"01.04.2024 11:02:52";1013;1\n',
        "#group,false,false,false,false,true\n,result,table,_time,_value,_field\n"
        ",,0,2024-01-01T00:00:00Z,21.5,temp\n,,1,2024-01-01T00:00:00Z,1013,hpa\n",
        "#datatype,string,long,dateTime:RFC3339,double,string\n,result,table,_time,_value,_field\n"
        ",,0,2024-01-01T00:00:00Z,21.5,temp\n\n#datatype,string,long,dateTime:RFC3339,long,string\n"
        ",result,table,_time,_value,_field\n,,1,2024-01-01T00:00:00Z,1013,hpa\n",
        "Series;Time;Value\ntemp;2024-01-01T00:00+01:00;21.5 °C\nhpa;2023-12-31T23:00Z;1013 hPa\n",
        "At,TagName,Value,Copy,Quality,Detail,Key\n2024-01-01 00:00,temp,21.5,21.5,0,192,1\n"
        "2024-01-01 00:00,hpa,1013,1013,0,192,2\n",
        "entity_id,state,last_changed\ntemp,21.5,2024-01-01T00:00Z\nhpa,1013,2024-01-01T00:00Z\n",
    ],
)
def test_exports_of_historians_and_dashboards(text):
    table = read_file(text)
    assert table.rows == [{"temp": 21.5, "hpa": 1013}]
    assert "could not be read" not in table.notes


def test_names_that_take_turns_at_moments_of_their_own_are_pointed_out():
    def notes(names):
        records = [(name, START + 7 * n, n) for n, name in enumerate(names)]
        return read_file(long(records, "what,time,amount")).notes

    assert '--pivot "what"' in notes("abc" * 20)
    assert "--pivot" not in notes("a" * 20 + "b" * 20 + "a" * 20)
    assert "--pivot" not in notes(["?", "1", "2"] * 20)
    assert "--pivot" not in notes(f"batch{n}" for n in range(60))


def test_numbered_tags_and_a_stamp_are_no_readings():
    table = read_file(f"tagid,low,high,t_stamp\n1,2,3,{START}\n2,4,5,{START}\n")
    assert table.clock == [START, START]
    assert '--pivot "tagid"' in table.notes


@pytest.mark.parametrize("series", ["ax ay bx by", "ax bx ay by"])
def test_machines_that_share_their_tags_are_named(series):
    def text(lag):
        return long(
            [
                (h, *at(tag, 60 * n + lag * (h == "b"), ord(h) * ord(tag)))
                for h, tag in map(tuple, series.split())
                for n in range(9)
            ],
            "host,tag,time,value",
        )

    remedy = '--key "host" --pivot "tag"'
    with pytest.raises(InputError, match=remedy):
        read_file(text(lag=0))
    assert remedy in read_file(text(lag=5), pivot="tag").notes
    assert "--key" not in read_file(text(lag=0), pivot="tag", key="host").notes


def test_a_slow_sensor_is_carried_for_a_stated_time_and_an_error_ends_it():
    records = [at("slow", 1, 5), at("odd", 2, 1), at("odd", 65, "Bad Input")]
    records += [at("fast", second, second) for second in range(0, 300, 30)]
    table = read_file(long(records), pivot="tag", interval="1m", carry="2m")
    assert table.rows == [
        {"fast": 30, "slow": 5, "odd": 1},
        {"fast": 90, "slow": 5},
        {"fast": 150, "slow": 5},
        {"fast": 210},
        {"fast": 270},
    ]
    assert table.clock == [START + 60 * minute for minute in range(5)]
    assert "carried for 2m" in table.notes
    assert "--interval" in read_file(long(records), pivot="tag").notes


def test_an_intervals_time_is_its_start():
    text = long([("a", "2024-01-01T10:00:42+05:30", 1), ("a", "2024-01-01 10:01:07", 2)])
    assert read(text, pivot="tag", interval="1m").times == [
        "2024-01-01T10:00:00+05:30",
        "2024-01-01 10:01:00",
    ]


def test_a_late_record_is_placed_in_a_file_but_not_in_a_pipe():
    records = [*BY_TIME[:4], *BY_TIME[5:], BY_TIME[4]]
    table = read_file(long(records), pivot="tag")
    assert table.rows == read(WIDE).rows
    assert read(long(records), pivot="tag").rows[2] == {"bar": 0.25}


def test_a_live_pipe_gives_a_row_as_soon_as_the_next_one_begins():
    def live():
        yield long(BY_TIME[:3]).encode()
        pytest.fail("waited for another line")

    assert gather([next(batches(live(), pivot="tag"))]).rows == [{"rpm": 1490, "bar": 0}]


@pytest.mark.parametrize(
    "records",
    [
        [*BY_TIME[:10], ("rpm", "2099-01-01 00:00", 1), *BY_TIME[10:]],
        [*BY_TIME, *BY_TIME],
    ],
    ids=["absurd time", "clock set back"],
)
def test_a_wrong_clock_does_no_lasting_harm(records):
    assert read(long(records), pivot="tag").rows[-20:] == read(WIDE).rows[-20:]


def test_one_sensors_backlog_does_not_set_the_clock_back():
    table = read(long([*BY_TIME[:40], *BY_TAG[:10], *BY_TIME[40:]]), pivot="tag")
    assert table.rows == read(WIDE).rows


def test_keys_labels_and_chosen_sensors():
    records = [(key, *record, int(record[1] == TIMES[1])) for key in "AB" for record in BY_TAG]
    text = long(records[:-28], "site,tag,time,value,bad")
    table = read_file(text, pivot="tag", key="site", label="bad", ignore=["RPM"])
    assert table.keys == ["A", "B"] * 2 + ["A"] * 28
    assert table.labels[:5] == [0, 0, 1, 1, 0]
    assert (table.rows[2], table.left["rpm"]) == ({"bar": 0.125}, "ignored")


def test_steps_line_sensors_up_but_are_no_clock():
    table = read("tag,time,value\na,0,1\nb,0,2\na,1,3\nb,1,4\n", pivot="tag")
    assert (table.rows, table.clock) == ([{"a": 1, "b": 2}, {"a": 3, "b": 4}], [None, None])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("tag,value\na,1\n", {"pivot": "tag"}, "name it with --time"),
        (long([("a", "noon", 1)]), {"pivot": "tag"}, 'could not be read; line 2: found "noon"'),
        (long(BY_TIME[::-1]), {"pivot": "tag"}, "the time runs backwards"),
        (long([at("a", 0, n) for n in range(4)]), {"pivot": "tag"}, "second value.*--key"),
        (long(BY_TIME), {"pivot": "tag", "features": ["x"]}, 'no readings.*"rpm"'),
        (WIDE, {"interval": "1m"}, "no effect without input.pivot"),
    ],
    ids=range(6),
)
def test_a_pivot_that_cannot_work_says_why(text, options, message):
    with pytest.raises((InputError, ConfigError), match=message):
        read(text, **options)


def test_a_snapshot_of_pivoted_rows_takes_the_next_long_file():
    assert read_file(long(BY_TAG), learned=SENSORS).rows == read(WIDE).rows


def telegraf_options():
    text = (Path(__file__).parents[2] / "configs" / "telegraf.toml").read_text()
    return InputOptions(**tomllib.loads(text)["input"])


def telegraf(host, second, n):
    for name, tags, fields in [
        ("cpu", {"cpu": "cpu0"}, {"usage_user": 99}),
        ("cpu", {"cpu": "cpu-total"}, {"usage_user": n, "usage_guest": 0}),
        ("mem", {"rack": "7"}, {"used_percent": 40.5, "total": 2**34}),
        ("net", {"interface": "eth0"}, {"bytes_recv": 1000 * n}),
        ("net", {"interface": "eth1"}, {"bytes_recv": 7}),
        ("net", {"interface": "all"}, {"udp_noports": 3}),
        ("system", {}, {"uptime_format": "1 day"}),
    ]:
        yield {"fields": fields, "name": name, "tags": {"host": host, **tags}, "timestamp": second}


def test_a_hosts_telegraf_messages_become_one_row():
    options = telegraf_options()
    records = [r for n in (1, 2) for host in "ab" for r in telegraf(host, START + 10 * n, n)]
    ((rows, positions),) = Pivot(options).add(RecordReader(options).read(records)).parts
    row = {"cpu.cpu-total.usage_user": 1, "mem.used_percent": 40.5}
    row |= {"net.eth0.bytes_recv": 1000, "net.eth1.bytes_recv": 7}
    assert gather([rows]).rows == [row, row]
    assert (rows.keys, rows.times, positions) == (["a", "b"], [START + 10] * 2, [15, 22])


@pytest.mark.parametrize("seed", range(5))
def test_a_pivot_gives_the_same_wherever_it_is_cut_stored_and_restored(seed):
    draw, options = random.Random(seed), telegraf_options()
    records = [
        record
        for n in range(40)
        for host in draw.sample("abcd", 2)
        for record in telegraf(host, draw.choice([START + 7 * n] * 6 + [START, None, 4e9]), n)
        if draw.random() < 0.8
    ]

    def run(size):
        pivot, found = Pivot(options, max_keys=3), [[], [], [], []]
        for start in range(0, len(records), size):
            out = pivot.add(RecordReader(options).read(records[start : start + size]))
            for rows, positions in out.parts:
                table = gather([rows])
                found[0] += zip(
                    [start + p for p in positions], table.rows, table.clock, strict=True
                )
            found[1] += [start + position for position in out.late]
            found[2] += [start + position for position in sorted(out.problems)]
            found[3] += out.evicted
            stored = {key: msgspec.msgpack.encode(pivot.dump(key)) for key in pivot.keys()}  # noqa: SIM118
            pivot = Pivot(options, max_keys=3)
            for key in sorted(stored):
                pivot.restore(key, msgspec.msgpack.decode(stored[key]))
        return found

    whole = run(len(records))
    assert all(whole)
    assert run(3) == run(50) == whole
