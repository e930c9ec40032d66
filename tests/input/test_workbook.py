import io
from datetime import datetime

import openpyxl
import pytest

from streamdepth.errors import ConfigError, InputError
from tests.input.reading import read_file

TIMES = [datetime(2024, 3, 4, 9, minute) for minute in range(20)]
READINGS = [["time", "flow"], *([time, n] for n, time in enumerate(TIMES))]
COVER = [["Plant report"], ["Serial", 1234], ["Exported", TIMES[0]], ["Pages", 2]]


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_cover_is_passed_over():
    table = read_file(workbook(Cover=COVER, Data=READINGS))
    assert table.rows == [{"flow": n} for n in range(20)]
    assert 'only "Data" was read' in table.notes
    assert not table.account.lost()


def test_like_sheets_that_were_not_read_are_a_loss_unless_one_is_named():
    book = workbook(March=READINGS, April=READINGS[:16])
    assert read_file(book).account.lost() == {"rows on other sheets with the same columns": 15}
    table = read_file(book, sheet="april")
    assert (len(table.rows), table.account.lost()) == (15, {})


def test_a_sheet_that_is_not_there():
    with pytest.raises(InputError, match='no sheet "May"; the sheets are "Cover", "Data"'):
        read_file(workbook(Cover=COVER, Data=READINGS), sheet="May")
    with pytest.raises(ConfigError, match="not a workbook"):
        read_file("a\n1\n", sheet="May")


def test_a_merged_cell_stands_in_each_of_its_rows():
    rows = [[time, pump, n] for n, time in enumerate(TIMES) for pump in "ab"]
    merged = [f"A{line}:A{line + 1}" for line in range(2, 42, 2)]
    table = read_file(workbook(merged, Data=[["time", "pump", "flow"], *rows]), key="pump")
    assert table.times == [str(time) for time in TIMES for _ in "ab"]
