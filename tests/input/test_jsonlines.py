import pytest

from streamdepth.errors import InputError
from tests.input.reading import read


def test_each_line_that_is_not_blank_or_a_comment_is_a_row():
    text = '2, "b": 3}\n// log\n{"a": 1, "ts": 5}\n\n{"a": \n[1]\n{"a": NaN, "b": -Infinity}'
    table = read(text)
    assert table.rows == [{}, {"a": 1}, {}, {}, {"b": float("-inf")}]
    assert table.lines == [1, 3, 5, 6, 7]
    assert table.times == [None, 5, None, None, None]
    assert {at: problem[:14] for at, problem in table.problems.items()} == {
        0: "not valid JSON",
        2: "not valid JSON",
        3: "found a list, ",
    }


def test_batches_of_readings_are_refused_by_name(shared_data):
    with pytest.raises(InputError, match='line 1, field "readings": found a list of readings'):
        read((shared_data / "raw" / "esp32_batches.jsonl").read_bytes())


def test_a_records_own_lists_do_not_make_it_a_document():
    line = '{"time": 1709542800, "a": 1.5, "bytes": [1500000000, 1600000000], "bands": [1, 2]}\n'
    assert read(line * 2).rows == [{"a": 1.5}] * 2


def test_a_document_nested_without_end_is_given_up_quickly():
    text = '[{"time": 1709542800, "a": ' * 200 + "1" + "}]" * 200
    assert not any(read(text).rows)
