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
