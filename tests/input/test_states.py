import json

import pytest

from streamdepth.config.input import InputOptions
from streamdepth.input.pivot import Pivot
from streamdepth.input.records import RecordReader
from streamdepth.monitor.states import state_code
from tests.input.reading import gather, read, read_file
from tests.input.test_order import FORMATS, as_csv, at

MODES = ["RUN", "RUN", "Idle", "OFF", "RUN"] * 4
RECORDS = [{"time": at(n), "mode": mode, "flow": n} for n, mode in enumerate(MODES)]
ROWS = [{"mode": 0 if m == "OFF" else state_code(m), "flow": n} for n, m in enumerate(MODES)]
LONG = [
    {"time": one["time"], "tag": tag, "value": one[tag]}
    for one in RECORDS
    for tag in ("flow", "mode")
]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("options", [{}, {"features": ["flow"]}])
@pytest.mark.parametrize("context", ["mode", "mo*"])
def test_a_column_of_context_is_read_as_states(form, options, context):
    table = read_file(FORMATS[form](RECORDS), context=[context], **options)
    assert table.rows == ROWS
    assert table.states == {state_code("run"): "RUN", state_code("idle"): "Idle"}
    assert not table.state_columns


@pytest.mark.parametrize("form", ["csv", "lines"])
def test_a_sensor_or_a_column_of_a_long_file_is_too(form):
    assert read_file(FORMATS[form](LONG), context=["mode"]).rows == ROWS
    assert read(FORMATS[form](LONG), pivot="tag", context=["mode"]).rows == ROWS
    beside = [
        {"time": one["time"], "tag": "flow", "mode": one["mode"], "value": n}
        for n, one in enumerate(RECORDS)
    ]
    assert read_file(FORMATS[form](beside), pivot="tag", context=["mode"]).rows == ROWS


def test_records_of_a_topic_are_too():
    def records(some):
        return json.loads(json.dumps(some, default=str))

    wide = RecordReader(InputOptions(time="time"), context=["mode"]).read(records(RECORDS))
    assert gather([wide]).rows == ROWS
    options = InputOptions(time="time", pivot="tag")
    out = Pivot(options).add(RecordReader(options, context=["mode"]).read(records(LONG)))
    table = gather(rows for rows, _ in out.parts)
    assert (table.rows, table.states) == (ROWS[:-1], wide.states)


def test_a_state_that_is_logged_only_when_it_changes_stays():
    records = [one for one in LONG if one["tag"] == "flow" or one["time"] == at(0)]
    table = read_file(as_csv(records), pivot="tag", context=["mode"])
    assert {row["mode"] for row in table.rows} == {state_code("RUN")}


def test_text_with_few_values_that_is_left_out_is_named():
    modes = ["RUN"] * 10 + ["Idle"] * 10
    records = [
        one | {"mode": mode, "unit": "l/s", "batch": f"b{one['flow']}"}
        for one, mode in zip(RECORDS, modes, strict=True)
    ]
    for form in ("csv", "lines"):
        assert read_file(FORMATS[form](records)).state_columns == {"mode": ["RUN", "Idle"]}
    table = read_file(as_csv([one for one in LONG if one["value"] != "OFF"]))
    assert (table.state_columns, table.left["mode"]) == ({"mode": ["RUN", "Idle"]}, "text")
