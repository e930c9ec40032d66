import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdepth.config.input import InputOptions
from streamdepth.errors import ConfigError, InputError
from streamdepth.input.names import kind_of
from streamdepth.input.nesting import MAX_FIELDS
from streamdepth.input.records import RecordReader, decode
from tests.input.reading import gather


def read(records, **options):
    return gather([RecordReader(InputOptions(**options)).read(records)])


def test_what_becomes_a_feature():
    record = {
        "whole": 3,
        "open": True,
        "as_text": " 2.5",
        "huge": -(10**400),
        "motor": {"amps": 1.5, "id": 7, "state": "idle", "fan": "ON"},
        "gone": None,
        "marked": -200,
        "tags": ["a"],
        "timestamp": 12,
        "t": 1709287200,
    }
    table = read([record], missing_values=[-200])
    assert table.rows == [
        {
            "whole": 3,
            "open": 1,
            "as_text": 2.5,
            "huge": -math.inf,
            "motor.amps": 1.5,
            "motor.fan": 1,
        }
    ]
    assert table.left == {
        "motor.id": "identifier",
        "motor.state": "text",
        "gone": "empty",
        "tags": "list",
        "timestamp": "time",
        "t": "time",
    }


def test_options_reach_into_objects_and_lists():
    record = {"meta": {"pump": 7.0, "at": "noon", "bad": 1}, "axes": [4, 5], "seq": 2, "x": 1}
    roles = {"key": "meta.pump", "time": "meta.at", "label": "meta.bad"}
    table = read([record], features=["axes.1", "seq"], **roles)
    assert table.rows == [{"axes.1": 5, "seq": 2}]
    assert (table.keys, table.times, table.labels) == (["7"], ["noon"], [1])
    assert read([record], ignore=["meta"]).rows == [{"x": 1}]
    assert read([record], ignore=["meta"], key="meta.pump").rows == [{"x": 1}]


@pytest.mark.parametrize(
    ("record", "options", "problem"),
    [
        (3, {}, "found a number, expected a JSON object"),
        ({"a": 1}, {"key": "pump"}, 'found no key in "pump"'),
        ({"a": 1, "pump": "p" * 1001}, {"key": "pump"}, "1 to 1000 characters"),
        ({"a": 1, "b": "high"}, {"features": ["a", "b"]}, 'field "b": found "high"'),
        ({"a": 1, "batch": [{"b": 2}]}, {}, "found a list of readings"),
        ({"a.b": 1, "a": {"b": 2}}, {}, 'found "a.b" twice'),
        (decode('{"a":' * 40 + "1" + "}" * 40), {}, "levels of nesting"),
    ],
)
def test_an_unreadable_record_has_a_reason_and_no_values(record, options, problem):
    table = read([record], **options)
    assert table.rows == [{}]
    assert problem in table.problems[0]


@pytest.mark.parametrize(
    "text", ["{", b'{"a": "\xff"}', '{"a": "\\ud800"}', "[" * 100_000, "9" * 5000], ids=range(5)
)
def test_bad_json_is_an_input_error(text):
    with pytest.raises(InputError, match="not valid JSON"):
        decode(text)


NAMES = st.sampled_from(["a", "b", "a.b", "k", "K", "A", "t", "id", "0"])
SCALARS = st.sampled_from([None, True, 0, 1, 2.5, 1.7e9, 10**400, math.nan, "1", "x", "NA", ""])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=4
)
OPTIONS = st.sampled_from(
    [{}, {"key": "k"}, {"key": "a.b"}, {"features": ["a", "a.b", "b.0"]}, {"ignore": ["a"]}]
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.dictionaries(NAMES, VALUES) | SCALARS, max_size=5), OPTIONS)
def test_a_record_reads_the_same_in_any_company(records, options):
    reader = RecordReader(InputOptions(**options))
    together = gather([reader.read(records)])
    alone = gather(reader.read([record]) for record in records)
    assert (together.rows, together.keys) == (alone.rows, alone.keys)
    assert together.problems == alone.problems


def test_names_match_as_in_a_table_unless_the_state_is_of_format_1():
    records = [{"pump": 1, "Set Point": 2, "a": "ON"}, {"PUMP": 2, "Pump": 3, "set  point": 4}]
    options = InputOptions(key="Pump", ignore=["set point"])
    table = gather([RecordReader(options).read(records)])
    assert (table.keys, table.rows) == (["1", "3"], [{"a": 1}, {"PUMP": 2}])
    released = gather([RecordReader(options, format_1=True).read(records)])
    assert (released.keys, released.rows) == ([None, "3"], [{}, {"PUMP": 2, "set  point": 4}])


def test_a_composite_key_keeps_its_parts_apart():
    records = [{"a": "x|y", "b": "z"}, {"a": "x", "b": "y|z"}, {"a": "x", "b": 7}, {"a": "x"}]
    table = read(records, key=["a", "b"])
    assert table.keys == ["x\\|y|z", "x|y\\|z", "x|7", None]
    assert list(table.problems) == [3]


@pytest.mark.parametrize("format_1", [False, True])
def test_a_record_past_a_limit_is_refused(format_1):
    wide = {f"f{n}": n for n in range(MAX_FIELDS // 2)}
    records = [{"a": 1}, {"x" * 1001: 1}, {"a": 1, "b": wide | {"c": wide}}, {"x" * 1000: 2}]
    table = gather(RecordReader(InputOptions(), format_1=format_1).read_in_parts(records))
    assert table.rows == [{"a": 1}, {}, {}, {"x" * 1000: 2}]
    assert "name of 1,001 characters, expected at most 1,000" in table.problems[1]
    assert "over 10,000 fields" in table.problems[2]


def test_records_with_unlike_names_are_read_in_parts_of_bounded_size():
    records = [{f"sensor{n}_x": n} for n in range(700)]
    parts = list(RecordReader(InputOptions()).read_in_parts(records))
    assert max(part.values.size for part in parts) <= 40_000
    assert gather(parts).rows == records


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("time", "time|Date-Time (ADT)|Date Time, GMT-04:00|eventTime|created_at|ts|time_ms|Year"),
        ("counter", "#|RECORD|index|Unnamed: 0|seq|sample_no|No."),
        ("identifier", "id|LoggerID|device_id|Serial Number"),
        ("label", "label|is_anomaly|changepoint"),
        (None, "T|NO|count|uv_index|response_time|cycle time|Humid|ID_fan|x|s|min|rate|Heat"),
    ],
)
def test_what_names_say(kind, names):
    assert {name: kind_of(name) for name in names.split("|")} == dict.fromkeys(
        names.split("|"), kind
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"encoding": "utf-9"}, "encoding: found 'utf-9', expected a text encoding"),
        ({"encoding": "hex"}, "expected a text encoding"),
        ({"delimiter": ";;"}, "delimiter: found ';;', expected one"),
        ({"decimal": "comma"}, "decimal: found 'comma'"),
        ({"header_line": -1}, "header_line: found -1, expected a line number"),
        ({"header_line": True}, "header_line: found True"),
        ({"features": []}, "found no names"),
        ({"features": ["a", "y"], "label": "y"}, "'y', which is also the label"),
    ],
)
def test_bad_input_options_name_the_key(values, message):
    with pytest.raises(ConfigError, match=message):
        InputOptions.checked(values, "plant.toml")
