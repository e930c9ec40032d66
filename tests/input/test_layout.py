import gzip
import json

import pytest

from streamdepth.errors import InputError, LimitError
from streamdepth.input.source import MAX_LINE_LENGTH
from tests.input.reading import batches, read

HEADER = "time,flow,heat\n"
BODY = "2024-03-01 10:00,1200.5,-0.25\n2024-03-01 10:01,987,3\n"
CLEAN = HEADER + BODY
ROWS = [{"flow": 1200.5, "heat": -0.25}, {"flow": 987.0, "heat": 3.0}]
SEMICOLONS = CLEAN.replace(",", ";")

SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "  flow   heat\n1200.5  -0.25\n   987      3 \n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1200.5,-0.25", '"1200,5","-0,25"'),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1200", "1\u00a0200"),
    "typographic minus": CLEAN.replace("-0.25", "\u22120.25"),
    "minus as brackets": CLEAN.replace("-0.25", "(0.25)"),
    "minus at the end": CLEAN.replace("-0.25", "0.25-"),
    "full-width digits": CLEAN.replace("1200.5", "\uff11\uff12\uff10\uff10\uff0e\uff15"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "spaces around cells": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": HEADER.replace("\n", ",\n") + BODY,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Pump 3 log, March 2024\n\n" + CLEAN,
    "title of numbers": "Run 12 2024\n" + CLEAN,
    "padded title": "Pump log,,\nSerial,1234,\n,,\n" + CLEAN,
    "details": "Site,North\nSerial,1234\nExported,2024-03-02\nRate,0.5\n\n" + CLEAN,
    "details with colons": "Serial: 1234\nStart: 2024-03-01 10:00\n" + SEMICOLONS,
    "details with a place": "Place,52.1,4.3\n" + CLEAN,
    "sections": "[Logger]\nrate=10\n[Data]\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "comments": "# by logger 7, hall 2, north\n" + CLEAN + "# stopped, it's 5\" deep\n",
    "header in a comment": "# " + CLEAN,
    "units": HEADER + "UTC,m3/h,K\n" + BODY,
    "units in brackets": HEADER + ",[m3/h],[-]\n" + BODY,
    "units with dashes": HEADER + "-,m3/h,-\n" + BODY,
    "group names": "When,Pump,\n" + CLEAN,
    "repeated group names": "When,Pump,Pump\n" + CLEAN,
    "index column": ",flow,heat\n0,1200.5,-0.25\n1,987,3\n",
    "row names": '"flow","heat"\n"1",1200.5,-0.25\n"2",987,3\n',
    "unquoted row names": "flow heat\n1 1200.5 -0.25\n2 987 3\n",
    "two files joined": "\ufeff" + CLEAN.replace("-0.25\n", "-0.25\n\ufeff" + HEADER),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_its_clean_copy(name):
    table = read(SAVED[name])
    assert table.rows == ROWS
    assert not table.problems


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1.5,2\n3,4\n", [{"col0": 1.5, "col1": 2}, {"col0": 3, "col1": 4}]),
        ("1,5;2,5\n", [{"col0": 1.5, "col1": 2.5}]),
        ("1.5\n2\n", [{"col0": 1.5}, {"col0": 2}]),
        ("1709287200,7\n", [{"col1": 7}]),
        ("north,1\nsouth,2\n", [{"col1": 1}, {"col1": 2}]),
        ("Title\n" + BODY, [{"col1": 1200.5, "col2": -0.25}, {"col1": 987, "col2": 3}]),
        ("heat\n1,5\n2\n", [{"heat": 1.5}, {"heat": 2}]),
        ("oil heat\n1.5\n2\n", [{"oil heat": 1.5}, {"oil heat": 2}]),
        ("pump,heat\nnorth,1\nsouth,2\n", [{"heat": 1}, {"heat": 2}]),
        ("Site,North\nSerial,1234\n\ntime,heat\n10:00,2\n", [{"heat": 2}]),
        ("0,1,2\n5,6,7\n", [{"0": 5, "1": 6, "2": 7}]),
        ("time,400,410\n10:00,6,7\n", [{"400": 6, "410": 7}]),
        ('"Time","10.0.0.1:9100"\n2024-03-01 10:00,6\n', [{"10.0.0.1:9100": 6}]),
        ("Ca,Na,K\n5,6,7\n", [{"Ca": 5, "Na": 6, "K": 7}]),
        ("a,b\nNA,NA\n1,2\n", [{}, {"a": 1, "b": 2}]),
        ("a,b,c\n,,3\n1,2,3\n", [{"c": 3}, {"a": 1, "b": 2, "c": 3}]),
        (HEADER + "2024-03-01,,\n" + BODY, [{}, *ROWS]),
        ("T, C;P, bar\n1,5;2,5\n", [{"T, C": 1.5, "P, bar": 2.5}]),
        ("a,a,,a\n1,2,3,4\n", [{"a": 1, "a_2": 2, "col2": 3, "a_3": 4}]),
        ("", []),
        (HEADER, []),
    ],
)
def test_headers_and_their_absence(text, rows):
    assert read(text).rows == rows


def test_options_overrule_detection():
    assert read("7:8\n1:2\n", delimiter=":", header_line=1).rows == [{"7": 1, "8": 2}]
    assert read("0,1,2\n", header_line=False).rows == [{"col0": 0, "col1": 1, "col2": 2}]


def test_a_small_table_above_the_real_one_names_the_option_that_settles_it():
    text = "latitude,longitude\n52.1,4.3\n\n" + CLEAN
    with pytest.raises(InputError, match=r"line 4 looks like a header.*input.header_line = 4"):
        read(text)
    assert read(text, header_line=4).rows == ROWS


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["a,b\n", "1,2\n"], {}),
        (["1,2\n"], {}),
        (["Title\n", HEADER, "UTC,l/s,K\n", "10:00,1,2\n"], {}),
        (["pump,heat\n", "north,2\n"], {"key": "pump"}),
        (["pump,heat,flow\n", "north,2,3\n"], {}),
        (["a;b\r\n", "1,5;2\r\n"], {}),
        (['{"a": 1}\n'], {}),
    ],
)
def test_the_first_row_is_handed_on_before_more_is_read(lines, options):
    def live():
        yield from (line.encode() for line in lines)
        pytest.fail("waited for another line")

    assert len(next(batches(live(), **options)).values) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "text", ["heat °C,b\n1,2\n", "heat °C;b;a, c\n1,0;2;\n", '{"heat °C": 1, "b": 2}\n']
)
def test_another_encoding_is_read_when_named_and_never_guessed(text, encoding):
    assert read(text.encode(encoding), encoding=encoding).rows == [{"heat °C": 1, "b": 2}]
    try:
        complaint = read(text.encode(encoding)).problems[0]
    except InputError as error:
        complaint = str(error)
    assert "--encoding" in complaint


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04....", "Excel workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip data is damaged or cut short"),
        (b"Dear all,\nthe pump is fine.\nRegards\n", "no row of numbers in 3 lines"),
        (json.dumps(ROWS[0], indent=2).encode(), "one JSON object on each line"),
    ],
)
def test_what_is_not_a_table_is_named(data, message):
    with pytest.raises(InputError, match=f"^log: .*{message}"):
        list(batches([data]))


def test_an_endless_line_is_refused_at_the_limit_after_the_rows_before_it():
    def endless():
        yield b"a,b\n1,2\n"
        for _ in range(MAX_LINE_LENGTH // 4096 + 1):
            yield b"9" * 4096
        pytest.fail("read on past the limit")

    rows = batches(endless())
    assert next(rows).values.tolist() == [[1, 2]]
    with pytest.raises(LimitError, match="line 3 is longer than the limit of 1,048,576"):
        next(rows)
