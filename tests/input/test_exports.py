"""Exports in the shapes that common tools write, each with made-up readings."""

import json
import random

import pytest

from streamdepth.errors import InputError
from streamdepth.input.account import Reason
from tests.input.reading import read, read_file

START = 1_709_542_800  # 2024-03-04 09:00 UTC
MINUTES = range(12)
CLOCK = [START + 60 * n for n in MINUTES]


def lines(pattern, minutes=MINUTES):
    """`a` and `b` are the readings, `m` the minute, and `unix` the time."""
    return "".join(
        pattern.format(a=10 + n, b=50 - n, m=f"{n:02}", n=n, unix=CLOCK[n]) + "\n" for n in minutes
    )


def screenfuls(heading, pattern):
    return "".join(heading + lines(pattern, range(start, start + 4)) for start in (0, 4, 8))


def document(value):
    return json.dumps(value, indent=1)


def points(sensor, point):
    return [point(CLOCK[n], 10 + n if sensor == "a" else 50 - n) for n in MINUTES]


def iso(unix):
    return f"2024-03-04T09:{(unix - START) // 60:02}:00Z"


def shuffled(items):
    return random.Random(0).sample(items, len(items))


VMSTAT = "procs ---cpu--- -----timestamp-----\n us  id  st                 UTC\n"
SAR = "Linux 6.1.0 (box) \t03/04/2024 \t_x86_64_\t(4 CPU)\n\n"
COUNTER = r"\\BOX\Processor(_Total)\% Processor Time"

# name -> the text, and what the two sensors are called
TIMED = {
    "vmstat": (screenfuls(VMSTAT, " {a}  {b}  ?  2024-03-04 09:{m}:00"), "us", "id"),
    "vmstat with a time put before each line": (
        screenfuls(
            "2024-03-04 09:00:00 procs --io-- --cpu--\n2024-03-04 09:00:00 us id st wa\n",
            "2024-03-04 09:{m}:00 {a} {b} ? ?",
        ),
        "us",
        "id",
    ),
    "a serial number among the headings": (
        ";a;b\n;2100;2100\n;Counter;Counter\nyyyy-MM-dd HH:mm;kW;kW\n"
        + lines("2024-03-04 09:{m};+ {a},0;{b},0"),
        "a",
        "b",
    ),
    "a historian's bad readings": (
        "Tag,Time,Value,Quality\n"
        + lines("a,{unix},{a},Good\nb,{unix},{b},Good\nc,{unix},0,BadCommFailure"),
        "a",
        "b",
    ),
    "the time twice": (
        json.dumps(points("a", lambda t, v: {"at": iso(t), "key": 1000 * t, "a": v, "b": 60 - v})),
        "a",
        "b",
    ),
    "google": (
        json.dumps(
            [
                {
                    "metric": {"type": "cpu", "labels": {"instance": name}},
                    "points": points(
                        name, lambda t, v: {"interval": {"endTime": iso(t)}, "value": v}
                    ),
                }
                for name in "ab"
            ]
        ),
        "a",
        "b",
    ),
    "series in columns and without labels": (
        json.dumps({"frames": [{"values": [CLOCK, points(n, lambda t, v: v)]} for n in "ab"]}),
        "1",
        "2",
    ),
    "netdata": (
        json.dumps(
            {"labels": ["time", "a", "b"], "data": points("a", lambda t, v: [t, v, 60 - v])}
        ),
        "a",
        "b",
    ),
    "sadf": (
        "# hostname;interval;timestamp;%user;%idle\n"
        + lines("box;59;2024-03-04 09:{m}:00 UTC;{a}.00;{b}.00"),
        "%user",
        "%idle",
    ),
    "perfmon": (
        f'"(PDH-CSV 4.0) (W. Europe Standard Time)(-60)","{COUNTER}","\\\\BOX\\Memory\\Pages/sec"\n'
        + lines('"03/04/2024 09:{m}:00.000","{a}","{b}"'),
        COUNTER,
        r"\\BOX\Memory\Pages/sec",
    ),
    "nvidia-smi": (
        "timestamp, name, utilization.gpu [%], power.draw [W]\n"
        + lines("2024/03/04 09:{m}:00.000, Card 90, {a} %, {b}.00 W"),
        "utilization.gpu [%]",
        "power.draw [W]",
    ),
    "dstat": (
        '"Dstat 0.8.0 CSV output"\n"Host:","box",,,,"User:","root"\n'
        '"Cmdline:","dstat -Tc",,,,"Date:","04 Mar 2024 09:00:00 UTC"\n'
        '"epoch","total cpu usage",\n"epoch","usr","idl"\n' + lines("{unix}.0,{a},{b}"),
        "usr",
        "idl",
    ),
    "grafana": (
        'sep=,\n"Time","cpu","mem"\n' + lines("2024-03-04 09:{m}:00,{a}%,{b} MiB"),
        "cpu",
        "mem",
    ),
    "cloudwatch csv": (
        "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,EC2 cpu,EC2 net\n"
        "Label,cpu,net\n" + lines("2024/03/04 09:{m}:00,{a},{b}"),
        "EC2 cpu",
        "EC2 net",
    ),
    "graphite csv": (
        lines("cpu,2024-03-04 09:{m}:00,{a}") + lines("mem,2024-03-04 09:{m}:00,{b}"),
        "cpu",
        "mem",
    ),
    "influx with two kinds of table": (
        "#datatype,string,long,dateTime:RFC3339,double,string,string\n"
        ",result,table,_time,_value,_field,core\n"
        + lines(",,0,2024-03-04T09:{m}:00Z,{a},cpu,all")
        + "\n#datatype,string,long,double,dateTime:RFC3339,string\n"
        ",result,table,_value,_time,_field\n" + lines(",,1,{b},2024-03-04T09:{m}:00Z,mem"),
        "cpu",
        "mem",
    ),
    "raw twins and totals": (
        '"Date Time","Date Time(RAW)","In","In(RAW)","Out","Out(RAW)"\n'
        + lines('"3/4/2024 9:{m}:00 AM - 9:{m}:59 AM","45355.4","1 MB","{a}","2 MB","{b}"')
        + '"Sums (of 12 values)",,"12 MB",,"24 MB",\n"Averages (of 12 values)",,"1 MB",,"2 MB",\n',
        "In(RAW)",
        "Out(RAW)",
    ),
    "totals in any language": (
        "Czas;a;b\n" + lines("2024-03-04 09:{m};{a};{b}") + "\nSuma;186;534\nŚrednia;15,5;44,5\n",
        "a",
        "b",
    ),
    "a logger's marks": (
        '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"\n'
        + lines(
            '"a";"04.03.2024 09:{m}:00";{a};1;45355375000\n'
            '"b";"04.03.2024 09:{m}:00";{b};1;45355375000'
        )
        + '"$RT_OFF$";"04.03.2024 09:12:00";0;2;45355375000\n"$RT_COUNT$";26;;;\n',
        "a",
        "b",
    ),
    "a time for each sensor": (
        '"a Time";"a ValueY";"b Time";"b ValueY"\n'
        + lines('"2024-03-04 09:{m}";{a};"2024-03-04 09:{m}";{b}'),
        "a ValueY",
        "b ValueY",
    ),
    "settings below the header": (
        "time,a,b\nLow,0,0\nHigh,100,100\n" + lines("2024-03-04 09:{m},{a},{b}"),
        "a",
        "b",
    ),
    "a zone's name": ("time,a,b\n" + lines("2024-03-04 09:{m}:00 Europe/Paris,{a},{b}"), "a", "b"),
    "a step under another name": ("time,secs_since,a,b\n" + lines("{unix},60,{a},{b}"), "a", "b"),
    "columns that change places": (
        "time,a,b\n"
        + lines("{unix},{a},{b}", range(6))
        + "time,b,a\n"
        + lines("{unix},{b},{a}", range(6, 12)),
        "a",
        "b",
    ),
    "prometheus": (
        json.dumps(
            {
                "status": "success",
                "data": {
                    "resultType": "matrix",
                    "result": [
                        {
                            "metric": {"__name__": "load", "instance": name, "job": "node"},
                            "values": points(name, lambda t, v: [t, str(v)]),
                        }
                        for name in "ab"
                    ],
                },
            }
        ),
        "load.a",
        "load.b",
    ),
    "graphite": (
        json.dumps(
            [
                {"target": n, "tags": {"name": n}, "datapoints": points(n, lambda t, v: [v, t])}
                for n in "ab"
            ]
        ),
        "a",
        "b",
    ),
    "datadog": (
        document(
            {
                "from_date": START * 1000,
                "group_by": ["host"],
                "series": [
                    {
                        "metric": "cpu",
                        "scope": f"host:{name}",
                        "tag_set": [f"host:{name}"],
                        "unit": [{"name": "percent", "id": 17, "scale_factor": 1.0}, None],
                        "start": START * 1000,
                        "interval": 60,
                        "pointlist": points(name, lambda t, v: [1000.0 * t, v]),
                    }
                    for name in "ab"
                ],
            }
        ),
        "cpu.host:a",
        "cpu.host:b",
    ),
    "cloudwatch statistics": (
        document(
            {
                "Label": "cpu",
                "Datapoints": shuffled(
                    points("a", lambda t, v: {"Timestamp": iso(t), "Min": v, "Max": 60 - v})
                ),
            }
        ),
        "Min",
        "Max",
    ),
    "cloudwatch data": (
        document(
            {
                "MetricDataResults": [
                    {
                        "Id": f"m{name}",
                        "Label": name,
                        "Timestamps": points(name, lambda t, v: iso(t))[::-1],
                        "Values": points(name, lambda t, v: v)[::-1],
                    }
                    for name in "ab"
                ],
                "Messages": [],
            }
        ),
        "a",
        "b",
    ),
    "azure": (
        document(
            {
                "timespan": f"{iso(START)}/{iso(START + 720)}",
                "value": [
                    {
                        "id": f"/subscriptions/1/{name}",
                        "name": {"value": name, "localizedValue": name.upper()},
                        "timeseries": [
                            {"data": points(name, lambda t, v: {"timeStamp": iso(t), "average": v})}
                        ],
                    }
                    for name in "ab"
                ],
            }
        ),
        "a.average",
        "b.average",
    ),
    "influxql": (
        json.dumps(
            {
                "results": [
                    {
                        "series": [
                            {
                                "name": "cpu",
                                "columns": ["time", "a", "b"],
                                "values": points("a", lambda t, v: [iso(t), v, 60 - v]),
                            }
                        ]
                    }
                ]
            }
        ),
        "a",
        "b",
    ),
    "opentsdb": (
        json.dumps([{"metric": n, "dps": dict(points(n, lambda t, v: (t, v)))} for n in "ab"]),
        "a",
        "b",
    ),
    "a series on each line": (
        "\n".join(
            json.dumps(
                {
                    "metric": {"__name__": name},
                    "values": points(name, lambda t, v: v),
                    "timestamps": points(name, lambda t, v: 1000 * t),
                }
            )
            for name in "ab"
        ),
        "a",
        "b",
    ),
    "columns": (
        json.dumps(
            {
                "latitude": 52.5,
                "hourly": {"time": list(map(iso, CLOCK))}
                | {name: points(name, lambda t, v: v) for name in "ab"},
            }
        ),
        "a",
        "b",
    ),
    "a list of records": (
        document(points("a", lambda t, v: {"time": t, "a": v, "b": 60 - v})),
        "a",
        "b",
    ),
    "indented records, one after another": (
        "\n".join(points("a", lambda t, v: document({"time": t, "a": v, "b": 60 - v}))),
        "a",
        "b",
    ),
    "series by name": (
        json.dumps({name: points(name, lambda t, v: {"ts": t, "value": v}) for name in "ab"}),
        "a",
        "b",
    ),
    "columns with their types": (
        json.dumps(
            {
                "columns": [{"name": name, "type": "real"} for name in ("Generated", "a", "b")],
                "rows": points("a", lambda t, v: [iso(t), v, 60 - v]),
            }
        ),
        "a",
        "b",
    ),
    "a list of rows under their names": (
        json.dumps([["time", "a", "b"], *points("a", lambda t, v: [t, v, 60 - v])]),
        "a",
        "b",
    ),
    "columns by row number": (
        json.dumps(
            {"time": dict(enumerate(CLOCK))}
            | {name: dict(enumerate(points(name, lambda t, v: v))) for name in "ab"}
        ),
        "a",
        "b",
    ),
    "one list of times for all series": (
        json.dumps({"times": CLOCK, "values": [points(n, lambda t, v: v) for n in "ab"]}),
        "values.1",
        "values.2",
    ),
    "labels in a schema": (
        json.dumps(
            [
                {
                    "schema": {"fields": [{"name": "Time"}, {"labels": {"host": name}}]},
                    "data": {"values": [CLOCK, points(name, lambda t, v: v)]},
                }
                for name in "ab"
            ]
        ),
        "a",
        "b",
    ),
    "a chart's points": (
        json.dumps(
            {
                "series": [
                    {"name": n, "data": points(n, lambda t, v: {"x": 1000 * t, "y": v})}
                    for n in "ab"
                ]
            }
        ),
        "a.y",
        "b.y",
    ),
    "a second time beside the reading": (
        "entity,state,last_changed,last_updated\n"
        + lines("a,{a},2024-03-04 09:{m},2024-03-04 09:{m}")
        + lines("b,{b},2024-03-04 09:{m},2024-03-04 09:{m}"),
        "a",
        "b",
    ),
    "the clock's nanoseconds": ("clock,ns,a,b\n" + lines("{unix},{n}77,{a},{b}"), "a", "b"),
    "a clock without a name": (lines("a {a} {unix}\nb {b} {unix}"), "a", "b"),
    "a calendar in abbreviations": (
        "#YY MM DD hh mm a b\n#yr mo dy hr mn m/s hPa\n" + lines("2024 03 04 09 {m} {a} {b}"),
        "a",
        "b",
    ),
    "a table about the site above": (
        "latitude,longitude,elevation\n52.5,13.4,38\n\ntime,a,b\n" + lines("{unix},{a},{b}"),
        "a",
        "b",
    ),
    "names of digits above their formats": (
        "agency\tdatetime\t1_060\t2_065\n5s\t20d\t14n\t14n\n"
        + lines("US\t2024-03-04 09:{m}\t{a}\t{b}"),
        "1_060",
        "2_065",
    ),
    "a database's console": (
        "+----+----+\n| time | a | b |\n+----+----+\n"
        + lines("| 2024-03-04 09:{m}:00 | {a} | {b} |")
        + "+----+----+\n12 rows in set (0.01 sec)\n",
        "a",
        "b",
    ),
    "totals of each hour, in the second column": (
        "site,time,a,b\n"
        + lines("north,2024-03-04 09:{m},{a},{b}", range(6))
        + "north,Total for 9:00,75,285\n"
        + lines("north,2024-03-04 09:{m},{a},{b}", range(6, 12)),
        "a",
        "b",
    ),
    "totals without a word": ("time,a,b\n" + lines("{unix},{a},{b}") + ",186,534\n", "a", "b"),
    "the time since the start": ("time,elapsed_min,a,b\n" + lines("{unix},{n},{a},{b}"), "a", "b"),
    "a sheet's date beside the time of day": (
        "date,at,a,b\n" + lines("2024-03-04 00:00:00,09:{m}:00,{a},{b}"),
        "a",
        "b",
    ),
    "a weekday and a zone in words": (
        "time;a;b\n" + lines("Monday, March 4, 2024 9:{m} AM Pacific Standard Time;{a};{b}"),
        "a",
        "b",
    ),
    "records with a list of their own": (
        json.dumps(points("a", lambda t, v: {"dt": t, "a": v, "cores": [{"b": 60 - v}]})),
        "a",
        "cores.0.b",
    ),
    "the time twice in each series": (
        json.dumps({n: points(n, lambda t, v: {"at": iso(t), "key": t, "value": v}) for n in "ab"}),
        "a",
        "b",
    ),
    "home assistant": (
        json.dumps(
            [
                points(
                    n, lambda t, v, n=n: {"entity_id": n, "state": str(v), "last_changed": iso(t)}
                )
                for n in "ab"
            ]
        ),
        "a",
        "b",
    ),
}


@pytest.mark.parametrize("name", TIMED)
def test_an_export_gives_its_readings_and_nothing_else(name):
    text, first, second = TIMED[name]
    table = read_file(text, day_first=name == "a logger's marks")
    assert table.rows == [{first: 10 + n, second: 50 - n} for n in MINUTES]
    assert table.clock == CLOCK
    assert not table.account.lost()
    assert "no readable time" not in table.notes


@pytest.mark.parametrize("name", ["vmstat", "totals in any language", "columns that change places"])
def test_a_pipe_reads_like_the_file_wherever_it_is_cut(name):
    assert read(TIMED[name][0]).rows == read_file(TIMED[name][0]).rows


@pytest.mark.parametrize("name", ["prometheus", "cloudwatch statistics", "cloudwatch data"])
def test_a_document_is_sorted_in_a_pipe_too(name):
    assert read(TIMED[name][0]).clock == CLOCK


@pytest.mark.parametrize(
    ("name", "count"),
    [("raw twins and totals", 2), ("totals in any language", 2), ("a logger's marks", 2)],
)
def test_totals_and_marks_are_counted(name, count):
    assert read_file(TIMED[name][0]).account.counts == {Reason.NOT_READINGS: count}


@pytest.mark.parametrize("noon", ["", " AM"])
def test_a_heading_with_the_time_of_its_printing(noon):
    text = SAR + screenfuls(
        f"\n09:00:00{noon}   CPU   %user   %idle\n",
        f"09:{{m}}:00{noon}   all   {{a}}.00   {{b}}.00",
    )
    table = read(text + "Average:   all   15.50   44.50\n")
    assert table.rows == [{"%user": 10 + n, "%idle": 50 - n} for n in MINUTES]


def test_settings_under_the_header_and_a_count_of_steps_for_each_sensor():
    text = "Name;a;Name;b\nType;REAL;Type;REAL\nPeriod;1;Period;1\nPort;851;Port;851\n\n"
    text += lines("{n};{a};{n};{b}")
    assert read_file(text).rows == [{"a": 10 + n, "b": 50 - n} for n in MINUTES]
    with pytest.raises(InputError, match="lines 3 to 5 look like settings"):
        read(text)


IOSTAT = (
    "avg-cpu:  %user   %idle\n          {a}.00   {b}.00\n\n"
    "Device   tps   kB_read/s   kB_wrtn/s\nsda   1.00   2.00   3.00\n"
)
REFUSED = {
    "iostat": (SAR + lines(IOSTAT), "another table"),
    "sar with two reports": (
        SAR
        + "09:00:00   CPU   %user   %idle\n"
        + lines("09:{m}:00   all   {a}.00   {b}.00")
        + "\n09:00:00   kbfree   kbused   %used\n"
        + lines("09:{m}:00   {a}   {b}   1.00"),
        "line 17: found another table",
    ),
    "sadf with each core": (
        "timestamp;CPU;%user;%idle\n" + lines("{unix};-1;{a};1\n{unix};0;{a};1\n{unix};1;{b};1"),
        'more than one "CPU" are mixed',
    ),
    "times from left to right": (
        f"sensor,{','.join(map(iso, CLOCK))}\na{',1' * 12}\n",
        "line 1: found times from left to right",
    ),
    "a column more": (
        "time,a,b\n" + lines("{unix},{a},{b}") * 2 + "time,a,new,b\n" + lines("{unix},{a},1,{b}"),
        "line 26: found another table",
    ),
    "sensors with times of their own": (
        "Time,a,Time,b\n" + lines("2024-03-04 09:{m},{a},2024-03-04 {m}:00,{b}"),
        "each sensor has its own column of times",
    ),
    "machines at moments of their own": (
        "time,host,a,b\n" + "".join(f"{START + 20 * n},h{n % 3},1,2\n" for n in range(60)),
        'more than one "host" are mixed',
    ),
    "cards that are numbered, and asked one after another": (
        "time,index,a,b\n"
        + "".join(f"{START + n // 2 * 60}.{n % 2},{n % 2},1,2\n" for n in range(60)),
        'more than one "index" are mixed',
    ),
    "rows whose times are not written": (
        json.dumps({"meta": {"start": START, "step": 60}, "data": [[1, 2]] * 12}),
        "without readings",
    ),
    "a document without readings": ('{\n"status": "error"\n}', "without readings"),
    "a document cut short": (TIMED["azure"][0][:-20], r"line \d+, character \d+: not valid JSON"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_right_is_refused_with_the_cause(name):
    text, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        read_file(text)


def test_a_steady_sensor_that_equals_the_step_is_kept():
    table = read_file("time,hertz,a\n" + lines("{unix},60,{a}"))
    assert table.rows[0] == {"hertz": 60, "a": 10}


def test_shifts_that_take_turns_and_a_count_of_the_rows_are_no_machines():
    rows = (f"{n},{START + 28_800 * n},{'ABC'[n % 3]},1,2\n" for n in range(60))
    assert len(read_file("index,time,shift,a,b\n" + "".join(rows)).rows) == 60


def test_a_large_total_that_grows_unevenly_is_no_clock():
    table = read_file("sent,a\n" + "".join(f"{START + n * n},1\n" for n in range(60)))
    assert table.rows[0] == {"sent": START, "a": 1}


def test_a_last_row_without_a_time_is_judged_if_others_lacked_theirs():
    table = read("time,a\n" + lines("{unix},{a}", range(6)) + f",1\n{CLOCK[7]},2\n,3\n")
    assert table.rows[-3:] == [{"a": 1}, {"a": 2}, {"a": 3}]


def test_a_date_that_has_its_time_is_not_joined_to_the_hour():
    table = read("date,hour,a\n2024-03-04 00:00:00,0,1\n2024-03-04 09:05:00,9,2\n")
    assert table.clock == [START - 9 * 3600, CLOCK[5]]


def test_rows_above_a_guessed_header_are_counted_as_lost():
    table = read_file(lines("north {a} {b} 1") + "time,a,b\n" + lines("{unix},{a},{b}"))
    assert table.account.lost() == {"lines of numbers above the header": 12}


def test_a_label_of_a_documents_series_can_be_the_key():
    table = read_file(TIMED["prometheus"][0], key="instance")
    assert table.keys == ["a", "b"] * 12
    assert table.rows[:2] == [{"value": 10}, {"value": 50}]


def test_a_document_may_be_one_line_of_any_length_and_large_readings_are_no_times():
    pairs = [[1.5e9 + 1000 * (n * n % 97), START + n] for n in range(50_000)]
    table = read_file(json.dumps([{"target": "bytes", "datapoints": pairs}]))
    assert (len(table.rows), table.clock[-1]) == (50_000, START + 49_999)


def test_a_heading_with_a_caption_above_each_row():
    table = read(SAR + lines("avg-cpu:  %user  %nice  %idle\n    {a}.00  0.00  {b}.00\n"))
    assert table.rows == [{"%user": 10 + n, "%nice": 0, "%idle": 50 - n} for n in MINUTES]
