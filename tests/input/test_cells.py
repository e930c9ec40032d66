import io
import sys
from datetime import date, datetime, time

import openpyxl
import pytest

from streamdepth.errors import InputError, UsageError
from tests.input.reading import read, read_file


def column(*cells, **options):
    lines = (f"2024-01-01 00:{n:02};{cell};1\n" for n, cell in enumerate(cells))
    text = "time;x;other\n" + "".join(lines)
    table = read_file(text, **options)
    assert table.rows == read(text, **options).rows
    assert all(row["other"] == 1 for row in table.rows)
    return [row.get("x") for row in table.rows], table.notes


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["5 %", "6%", "7"], [5, 6, 7]),
        (["33,1 W", "-1.200,5 W"], [33.1, -1200.5]),
        (["0", "21.5°C"], [0, 21.5]),
        (["3 pcs", "4\u00a0pcs"], [3, 4]),
        (["ON", "off", "Yes", "No"], [1, 0, 1, 0]),
        (["1.5", "Bad Input", "404 Error", "2"], [1.5, None, None, 2]),
        (["I/O Timeout", "5 W"], [None, 5]),
        (["SE", "NO"], [None, None]),
        (["1st", "2nd"], [None, None]),
    ],
)
def test_cells_as_people_save_them(cells, numbers):
    assert column(*cells)[0] == numbers


def test_a_unit_that_changes_is_named_and_never_misread():
    numbers, notes = column("950 W", "1.5 kW", "2 hp")
    assert numbers == [950, 1500, None]
    assert 'line 3: the unit of "x" changes from "W" to "kW"' in notes
    assert 'line 4: the unit of "x" changes from "W" to "hp"' in notes
    assert column("512 MiB", "1.5 GiB")[0] == [512, 1536]
    assert column("30 s", "1.5 mins", "2 hours")[0] == [30, 90, 7200]
    assert column("950", "1.5 K", "2 M")[0] == [950, 1500, 2e6]
    assert column("1.5 K", "500", "2 M")[0] == [1.5, 0.5, 2000]
    assert column("293 K", "294 K")[0] == [293, 294]
    assert column("20 °C", "70 °F")[0] == [20, None]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("load,power\n5 %,33.1 W\n", {"load": 5, "power": 33.1}),
        ("pump,trip\nON,No\n", {"pump": 1, "trip": 0}),
        ("No,10 m,20 m\n1,2,3\n", {"10 m": 2, "20 m": 3}),
        ('"flow\n(m3/h)","temp\n(C)"\n93,51\n', {"flow (m3/h)": 93, "temp (C)": 51}),
        ('Log\ntime;"oil\n\nheat";b\n10:00;1;2\n', {"oil  heat": 1, "b": 2}),
        ('"Log of 7\na,b\n1,2\n', {"a": 1, "b": 2}),
        (",flow\n1/2/2022 0:05,3.1\n", {"flow": 3.1}),
        ("Time Corrected(seconds),UTC offset,time to fill\n1,2,3\n", {"time to fill": 3}),
    ],
)
def test_headers_as_people_save_them(text, row):
    assert read(text).rows == [row]


def test_an_unnamed_first_column_is_the_clock():
    table = read(",flow\n1/2/2022 0:05,3.1\n", day_first=True)
    assert (table.clock, table.left) == ([1_643_673_900], {"col0": "time"})


@pytest.mark.parametrize("count", [2, 80])
@pytest.mark.parametrize("title", ["", "Setting,Low,High\n"])
def test_settings_as_wide_as_the_data_are_passed_over_or_named(title, count):
    settings = title + "".join(f"Range {chr(65 + n % 26)}{n},0,{n}\n" for n in range(count))
    line = settings.count("\n") + 1
    assert read_file(settings + "time,a,b\n2024-01-01 10:00,1,2\n").rows == [{"a": 1, "b": 2}]
    text = settings + "a,b,c\n1,2,3\n"
    try:
        outcome = read_file(text).rows
    except InputError as error:
        outcome = str(error).rpartition("input.")[2]
    assert outcome in ([{"a": 1, "b": 2, "c": 3}], f"header_line = {line}")
    assert read(text, header_line=line).rows == [{"a": 1, "b": 2, "c": 3}]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# HELP up Whether it is up.\n# TYPE up gauge\nup 1\n", "Prometheus"),
        ('http_requests_total{code="200",path="/"} 1027 1395066363000\n', "Prometheus"),
        ("cpu,host=a idle=98.5,user=1 1704067200000000000\n", "line protocol"),
    ],
)
def test_the_text_formats_of_metrics_are_refused_by_name(text, name):
    with pytest.raises(InputError, match=name):
        read(text)


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("Log")
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_a_sheet_reads_like_its_csv():
    data = workbook(
        ["Pump 3, March"],
        [],
        ["Date", "Time", "flow\n(m3/h)", "on", "note"],
        [date(2024, 3, 1), time(10, 0), 1.234, True, 'a "b", c'],
        [datetime(2024, 3, 1), time(10, 1), "#N/A", "OFF"],
    )
    table = read_file(data)
    assert table.rows == [{"flow (m3/h)": 1.234, "on": 1}, {"on": 0}]
    assert (table.lines, table.clock) == ([4, 5], [1_709_287_200, 1_709_287_260])
    assert 'only "Log" was read' in table.notes


def test_a_long_sheet_is_pivoted():
    rows = [[tag, datetime(2024, 3, 1, 10), 1] for tag in "ab"]
    assert read_file(workbook(["tag", "time", "value"], *rows)).rows == [{"a": 1, "b": 1}]


def test_a_damaged_workbook_and_a_lacking_extra_are_named(monkeypatch):
    data = workbook(["a"], [1])
    with pytest.raises(InputError, match="not a sound Excel workbook"):
        read_file(data[:-40])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(UsageError, match=r"streamdepth\[excel\]"):
        read_file(data)
