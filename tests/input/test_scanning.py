"""The compiled way through a long CSV file gives what the plain way does."""

import random

import pytest

from streamdepth.input.csv import scanning, splitting
from tests.input.reading import batches, gather

ODD = ["", "-", "-0", ".5", "5.", ".", "+1", " 2", "1e3", "1.2.3", "NA", "Bad", "3 W", "ON", "é"]
ODD += ["-200", "1_0", "--1", "1-", "9" * 30, "0.1234567890123456789", "9007199254740993"]
SPOILT = ["", "# note", "1", 'a,"b"', "Total,1,2,3,4", "1,2,3,4,5,6"]


def table(delimiter, mark, seed):
    draw = random.Random(seed)

    def cell():
        if draw.random() < 0.05:
            return draw.choice(ODD)
        return f"{draw.uniform(-1, 1) * 10 ** draw.randrange(9):.{draw.randrange(11)}f}"

    lines = ["time,pump,a,b,count", "2024-01-01 00:00,süd,1.5,2.5,0"]
    for n in range(3000):
        lines.append(f"2024-01-01 {n // 200:02}:{n % 60:02},süd{n % 2},{cell()},{cell()},{n}")
        lines += [draw.choice(SPOILT)] if draw.random() < 0.003 else []
    return "\n".join(lines).replace(",", delimiter).replace(".", mark).encode()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("delimiter", "mark"), [",.", ";,", "\t."])
def test_scanning_changes_no_row(monkeypatch, delimiter, mark, seed):
    data, scanned, scan = table(delimiter, mark, seed), [], scanning.scan

    def read():
        pieces = (data[at : at + 4000] for at in range(0, len(data), 4000))
        return repr(gather(batches(pieces, key="pump", missing_values=[-200])))

    def watched(*arguments):
        scanned.append(scan(*arguments))
        return scanned[-1]

    plain = read()
    monkeypatch.setattr(splitting, "CELLS_BEFORE_SCANNING", 0)
    monkeypatch.setattr(scanning, "scan", watched)
    assert read() == plain
    assert sum(map(bool, scanned)) > 10


def test_a_decimal_comma_that_shows_late_is_read(monkeypatch):
    monkeypatch.setattr(splitting, "CELLS_BEFORE_SCANNING", 0)
    pieces = [b"a;b\n" + b"1;2\n" * 50, b"1;2\n" * 50, b"1;2,5\n" * 50]
    assert gather(batches(pieces)).rows == [{"a": 1, "b": 2}] * 100 + [{"a": 1, "b": 2.5}] * 50


@pytest.mark.parametrize("text", ["1,2\n3", "1\n2,3,4", "1,2,3\n4", "1,2\n3,4,5"])
def test_lines_of_another_width_are_not_scanned(text):
    assert scanning.scan(text, 2, 2, ",", ".") is None
