import sys
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, UsageError
from streamdepth.input.reading import read_rows
from streamdepth.input.source import open_source
from tests.input.reading import batches, gather


@pytest.fixture
def path(tmp_path):
    columns = {
        "when": [datetime(2024, 3, 1, 10), datetime(2024, 3, 1, 10, 0, 0, 500)],
        "pump": pa.array(["north", "south"]).dictionary_encode(),
        "flow": pa.array([1.5, None], pa.float32()),
        "price": [Decimal("0.10"), Decimal("2.25")],
        "open": [True, False],
        "motor": [{"amps": 3}, None],
        "blob": [b"12", b"\xff"],
        "__index_level_0__": [0, 1],
    }
    pq.write_table(pa.table(columns), tmp_path / "log.parquet")
    return tmp_path / "log.parquet"


def read(path, **options):
    with open_source(str(path)) as source:
        return gather(read_rows(source, InputOptions(**options)))


def test_columns_of_each_type(path):
    table = read(path, key="Pump", time="when")
    assert table.rows == [
        {"flow": 1.5, "price": 0.1, "open": 1, "motor.amps": 3},
        {"price": 2.25, "open": 0},
    ]
    assert table.keys == ["north", "south"]
    assert table.times == ["2024-03-01 10:00:00", "2024-03-01 10:00:00.000500"]


def test_a_cut_file_and_a_pipe_are_refused(path):
    with pytest.raises(InputError, match="cannot be read from a pipe"):
        list(batches([path.read_bytes()]))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(path)


def test_without_the_extra_it_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"streamdepth\[parquet\]"):
        read(path)


def saved(tmp_path, columns, **how):
    pq.write_table(pa.table(columns), tmp_path / "more.parquet", **how)
    return tmp_path / "more.parquet"


def test_timestamps_give_the_local_clock_and_its_offset(tmp_path):
    stamps = pa.array([1_711_375_509_250, None], pa.timestamp("ms", "Europe/Paris"))
    table = read(saved(tmp_path, {"at": stamps, "a": [1, 2]}))
    assert (table.clock, table.offsets) == ([1_711_379_109.25, None], [3600, None])


def test_an_item_of_a_list_is_read_when_asked_for(tmp_path):
    path = saved(tmp_path, {"axes": [[1.5, 2], [3, 4]], "a": [5, 6]})
    assert read(path, features=["axes.0"]).rows == [{"axes.0": 1.5}, {"axes.0": 3}]
    assert read(path).rows == [{"a": 5}, {"a": 6}]


def test_a_long_table_is_pivoted(tmp_path):
    columns = {"tag": ["a", "b"], "time": [datetime(2024, 3, 1)] * 2, "value": [1, 2], "ok": [1, 1]}
    assert read(saved(tmp_path, columns)).rows == [{"a": 1, "b": 2}]


@pytest.mark.parametrize("checksums", [True, False])
def test_a_changed_page_is_refused_by_its_checksum_or_its_text(tmp_path, checksums):
    how = {"compression": "none", "write_statistics": False, "write_page_checksum": checksums}
    path = saved(tmp_path, {"a": [1.5], "note": ["sound"]}, **how)
    path.write_bytes(path.read_bytes().replace(b"sound", b"round" if checksums else b"\xffound"))
    with pytest.raises(InputError, match=r"damaged.*(checksum|UTF)"):
        read(path)
