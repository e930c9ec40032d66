import json
import math
import random
import struct

import pytest

from streamdepth.errors import InputError
from tests.input.reading import read

RAW = [
    "air_quality_uci.csv",
    "campbell_toa5_mast.csv",
    "hobo_ph_events.csv",
    "occupancy_rownames.txt",
    "skab_valve1_0.csv",
    "water_treatment.data",
]


@pytest.mark.parametrize("name", RAW)
def test_real_logger_files(shared_data, name):
    right = json.loads((shared_data / "raw" / "expected.json").read_text("utf-8"))[name]
    sentinels = [right["missing_sentinel"]] if "missing_sentinel" in right else []
    data = (shared_data / "raw" / name).read_bytes()
    table = read(data, label=right["label_column"], missing_values=sentinels)
    features = right["feature_columns"]
    assert len(table.rows) == right["n_rows"]
    assert not table.problems
    assert {name for row in table.rows for name in row} == set(features)
    assert [table.rows[0].get(name) for name in features] == right["first_row"]
    assert (table.lines[0], table.times[0]) == (right["first_data_line"], right["first_time"])
    missing = len(features) * len(table.rows) - sum(map(len, table.rows))
    assert missing == right["n_missing_cells"] + right.get("n_sentinel_cells", 0)


def test_numbers_are_exactly_those_of_float_in_every_format():
    draw = random.Random(0)
    doubles = (struct.unpack("d", draw.randbytes(8))[0] for _ in range(500))
    texts = [repr(number) for number in doubles if math.isfinite(number)]
    texts += [f"{draw.randrange(99)}.{draw.randrange(10**30)}" for _ in range(500)]
    texts += ["9007199254740993", "2.2250738585072011e-308", "4.9e-324", "1e999", "1" + "0" * 400]
    right = [{"a": float(text), "b": 0.5} for text in texts]
    table = "a;b\n" + "".join(f"{text};0.5\n" for text in texts)
    assert read(table).rows == right
    assert read(table.replace(".", ",")).rows == right
    assert read("".join(f'{{"a": {text}, "b": 0.5}}\n' for text in texts)).rows == right


def test_sensors_that_are_constant_whole_rising_or_late_are_taken():
    lines = [f"5,{n % 3},{n},{'' if n < 300 else 1.5},{'Bad' if n < 2 else 7}" for n in range(301)]
    table = read("\n".join(["valve,gear,level,late,slow", *lines]))
    assert table.rows[0] == {"valve": 5, "gear": 0, "level": 0}
    assert table.rows[-1] == {"valve": 5, "gear": 0, "level": 300, "late": 1.5, "slow": 7}


def test_clocks_counters_identifiers_labels_and_text_are_left_unless_asked_for():
    text = "t,seq,LoggerID,mode,anomaly,response_time\n1709287200,1,7000,auto,0,12\n"
    table = read(text)
    assert table.rows == [{"response_time": 12}]
    assert table.left == {
        "t": "time",
        "seq": "counter",
        "LoggerID": "identifier",
        "mode": "text",
        "anomaly": "label",
    }
    assert read(text, features=["t", "seq"]).rows == [{"t": 1709287200, "seq": 1}]


def test_missing_values():
    text = "a,b\n1,2\n?,NA\nn/a,#DIV/0!\n-200.0,kaputt\nNaN,TRUE\n"
    table = read(text, missing_values=[-200, "Kaputt"])
    assert table.rows == [{"a": 1, "b": 2}, {}, {}, {}, {"b": 1}]
    assert not table.problems


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"10:01,n.a.,,", 'column "a": found "n.a.", expected a number; list it under input.miss'),
        (b'10:01,"1,5",2,', 'set input.decimal to ","'),
        (b"10:01,1", "found 2 cells, expected 4"),
        (b"10:01,1,2,x,3", "found 5 cells, expected 4"),
        (b'10:01,"1,2,', "quote that is not closed"),
        (b"10:01,1,2,\xff", "--encoding"),
        (b"10:01,1,2," + b"x" * 200_000, "cell of over"),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("note", [b"", b'"fine"'])
def test_a_bad_row_spoils_only_itself(line, problem, note):
    table = read(b"time,a,b,note\n10:00,1.5,2,\n\n" + line + b"\n10:02,3,4," + note + b"\n")
    assert table.rows == [{"a": 1.5, "b": 2}, {}, {"a": 3, "b": 4}]
    assert table.lines == [2, 4, 5]
    assert list(table.problems) == [1]
    assert problem in table.problems[1]


def test_a_spoilt_first_row_does_not_shift_the_columns():
    assert read("a,b,c\n1,2,3,4\n5,6,7\n").rows == [{}, {"a": 5, "b": 6, "c": 7}]
    assert read("a,b,c\n1,2,3,4,5\n5,6,7\n").rows == [{}, {"a": 5, "b": 6, "c": 7}]


def test_a_quoted_cell_may_hold_line_ends_but_stray_quotes_swallow_no_rows():
    table = read('a,note,b\n1,"one\n\ntwo",2\n3,"x\ny",4\n5,z,6\n')
    assert table.rows == [{"a": 1, "b": 2}, {"a": 3, "b": 4}, {"a": 5, "b": 6}]
    assert table.lines == [2, 5, 7]
    assert read('a,note\n1,"one\ntwo, three"\n').rows == [{"a": 1}]
    table = read('a,b,note\n1,2,\n3,4,"x\n5,6,\n7,8,y"\n')
    assert table.rows == [{"a": 1, "b": 2}, {}, {"a": 5, "b": 6}, {"a": 7, "b": 8}]


def test_empty_cells_at_the_end_of_a_row_may_be_left_out():
    assert read("a,b,event\n1,2,start\n3,4\n").rows == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


@pytest.mark.parametrize(
    ("text", "decimal", "last"),
    [("a\tb\n1,234\t5\n", ",", 1.234), ("a;b\n1.450;5\n1.200;2,5\n", ",", 1200)],
)
def test_decimals_or_thousands_is_not_guessed_in_silence(text, decimal, last):
    with pytest.raises(InputError, match=r"line \d.*input.decimal"):
        read(text)
    assert read(text, decimal=decimal).rows[-1]["a"] == last


def test_keys_times_and_labels():
    text = "Pump,When,Bad,a\n Zoe\u0301 ,007,0.0,1\nZo\u00e9,1.50,yes,2\n,,?,3\n"
    table = read(text, key="pump", time="when", label="BAD")
    assert table.keys == ["Zo\u00e9", "Zo\u00e9", None]
    assert table.times == ["007", "1.50", None]
    assert table.labels[:2] == [0, 1]
    assert math.isnan(table.labels[2])
    assert table.rows == [{"a": 1}, {"a": 2}, {}]
    assert "no key" in table.problems[2]


def test_a_mistyped_column_gets_a_suggestion():
    with pytest.raises(InputError, match='features: found no column "flwo"; did you mean "flow"'):
        read("flow,heat\n1,2\n", features=["flwo"])


def test_a_first_row_without_numbers_is_a_row_even_without_a_header():
    assert read("?,?\n1,2\n").rows == [{}, {"col0": 1, "col1": 2}]


@pytest.mark.parametrize("seed", range(20))
def test_odd_lines_read_the_same_wherever_reads_are_cut(seed):
    draw = random.Random(seed)
    odd = ["", ",,", " , ,", "time,a,b", "# a,b,c", "Total,1,2", '"x,1,2', 'y",1,2', "1,2", "```"]
    odd += ["10:00, x ,1", "10:00,1,2,3", ",1,2", "10:00,-0, 2", "10:00,1,\udcff", '10:00,"1",2']
    lines = [draw.choice(odd) if draw.random() < 0.15 else f"10:00,{n}.5,2" for n in range(200)]
    text = "\n".join(["time,a,b", "10:00,1,2", *lines])
    table = read(text.encode(errors="surrogateescape"))
    assert table.problems
    sound = [n + 0.5 for n, line in enumerate(lines) if line not in odd]
    assert [row["a"] for row in table.rows if row.get("a", 0) % 1] == sound


def test_minus_zero_keeps_its_sign():
    assert math.copysign(1, read("a,b\n-0,1\n").rows[0]["a"]) == -1


@pytest.mark.parametrize("odd", [",,", " , ,", "time,a,b", "# a,b,c", " TOTAL,1,2"])
def test_an_odd_line_is_found_among_full_rows_with_empty_first_cells(odd):
    rows = ["10:00,1,2", ",1,2", " ,1,2", "#7,1,2"] * 20
    table = read("\n".join(["time,a,b", *rows, odd, *rows]))
    assert table.rows == [{"a": 1, "b": 2}] * 160


@pytest.mark.parametrize("number", ["1.5", "1,5"])
def test_words_read_the_same_each_time_they_recur(number):
    words = {"": {}, " NA": {}, "E9": {}, "true": {"b": 1}, "False": {"b": 0}, "2": {"b": 2}}
    lines = [f"{number};{word}" for word in words] * 30
    table = read("\n".join(["a;b", *lines]), missing_values=["E9"])
    assert table.rows == [{"a": 1.5} | value for value in words.values()] * 30
