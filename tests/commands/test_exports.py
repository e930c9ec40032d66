"""Files as other programs export them, through the whole command."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.commands.scoring import as_csv, score, series, write

RECORDS = [
    {"time": one["time"], "flow": one["flow"], "bar": one["bar"]}
    for one in series(700, faults=range(600, 620))
]
BY_TIME = [(tag, one["time"], one[tag]) for one in RECORDS for tag in ("flow", "bar")]
BY_TAG = [*BY_TIME[::2], *BY_TIME[1::2]]


def lines(head, pattern, rows):
    return head + "\n" + "".join(pattern.format(*row) + "\n" for row in rows)


def wide(head, pattern):
    return lines(head, pattern, (one.values() for one in RECORDS))


def german(tag, time, value):
    return tag, f"{time[8:10]}.{time[5:7]}.{time[:4]} {time[11:]}", str(value).replace(".", ",")


def american(time, *values):
    return (
        f"{int(time[5:7])}/{int(time[8:10])}/{time[:4]} {int(time[11:13])}:{time[14:16]}",
        *values,
    )


LONG = {
    "in time order": lines("tag,time,value", "{},{},{}", BY_TIME),
    "one tag after another": lines("tag,time,value", "{},{},{}", BY_TAG),
}
EXPORTS = LONG | {
    "quoted, with a flag": lines(
        '"Name";"When";"Value";"Valid"', '"{}";"{}";{};1', (german(*row) for row in BY_TIME)
    ),
    "annotated": lines(
        "#group,false,false,false,false,true\n,result,table,_time,_value,_field",
        ",,{3},{1}Z,{2},{0}",
        ((*row, int(row[0] == "bar")) for row in BY_TAG),
    ),
    "units": wide("time,flow,bar", "{},{} %,{} W"),
    "settings above": wide("Range A,0,10\nRange B,4,20\ntime,flow,bar", "{},{},{}"),
    "unnamed clock": lines(",flow,bar", "{},{},{}", (american(*one.values()) for one in RECORDS)),
    "bookkeeping": wide("time,Time Corrected(seconds),flow,bar", "{0},{1},{1},{2}"),
}


@pytest.fixture(scope="module")
def verdicts():
    found = score("-", piped=[as_csv(RECORDS).encode()]).verdicts
    assert any(verdict["anomaly"] for verdict in found[600:620])
    return found


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_plain_files_verdicts(name, verdicts, tmp_path):
    done = score(write(tmp_path / "export.csv", EXPORTS[name]))
    assert (done.status, done.verdicts) == (0, verdicts)


@pytest.mark.parametrize("name", LONG)
def test_a_long_pipe_needs_the_flag(name, verdicts):
    piped = [LONG[name].encode()]
    assert score("-", "--pivot", "tag", piped=piped).verdicts == verdicts
    done = score("-", piped=piped)
    assert (done.status, '--pivot "tag"' in done.said) == (2, True)


def test_switches_and_a_header_of_two_lines():
    def run(header, words):
        draws = np.random.RandomState(0).randint(2, size=(700, 2)).tolist()
        rows = [
            (*one.values(), words[0][pump], words[1][trip])
            for one, (pump, trip) in zip(RECORDS, draws, strict=True)
        ]
        return score("-", piped=[lines(header, "{},{},{},{},{}", rows).encode()])

    plain = run("time,flow (m3/h),bar,pump,trip", ["01", "01"])
    saved = run('time,"flow\n(m3/h)",bar,pump,trip', [("OFF", "ON"), ("No", "Yes")])
    assert 'Features (4): "flow (m3/h)", "bar", "pump", "trip"' in saved.said
    assert saved.verdicts == plain.verdicts


def test_a_unit_that_changes_is_named():
    done = score("-", piped=[b"time,heat\n2024-01-01 00:00,20 W\n2024-01-01 00:01,70 hp\n"])
    assert 'the unit of "heat" changes from "W" to "hp"' in done.said
    assert [verdict["status"] for verdict in done.verdicts] == ["warming", "skipped"]


def test_one_sensors_error_text_leaves_the_others_judged():
    records = RECORDS[:450] + [one | {"flow": "Bad Input"} for one in RECORDS[450:]]
    done = score("-", piped=[as_csv(records).encode()])
    assert {(v["status"], *v["missing"]) for v in done.verdicts[450:]} == {("ok", "flow")}
    assert any(verdict["anomaly"] for verdict in done.verdicts[600:620])
    assert 'line 452, column "flow": found "Bad Input"' in done.said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n" + "1,2,3\n" * 50, "found 3 cells, expected 2"),
        ("# TYPE up gauge\nup 1\n", "Prometheus' text format"),
    ],
)
def test_what_cannot_be_read_fails_with_the_cause(text, cause):
    done = score("-", piped=[text.encode()])
    assert (done.status, cause in done.said.splitlines()[-1]) == (2, True)


def test_parquet_timestamps_give_the_plain_files_verdicts_and_are_copied(verdicts, tmp_path):
    records = [one | {"time": datetime.fromisoformat(one["time"])} for one in RECORDS]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "log.parquet")
    found = score(tmp_path / "log.parquet", "--time", "time").verdicts
    assert [verdict.pop("time") for verdict in found] == [str(one["time"]) for one in records]
    assert found == verdicts


def test_parquet_gives_an_item_of_a_list_and_refuses_damage(tmp_path):
    path, table = tmp_path / "log.parquet", pa.table({"axes": [[1.5, 2.0]], "note": ["sound"]})
    for checksum, damage, cause in [(True, b"round", "checksum"), (False, b"\xffound", "UTF")]:
        how = {"compression": "none", "write_statistics": False, "write_page_checksum": checksum}
        pq.write_table(table, path, **how)
        assert 'Features (1): "axes.0"' in score(path, "--features", "axes.0").said
        path.write_bytes(path.read_bytes().replace(b"sound", damage))
        done = score(path, "--features", "axes.0")
        assert (done.status, cause in done.said) == (2, True)
