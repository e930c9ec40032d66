import json

import pytest

from streamdepth.errors import InputError
from streamdepth.input.plain import text_rows
from streamdepth.input.source import open_source
from tests.input.test_order import FORMATS, at

RECORDS = [{"start": at(n), "kind": "fault", "key": key} for n, key in enumerate(["7", ""])]
TEXTS = [{name: str(cell) for name, cell in record.items()} for record in RECORDS]


@pytest.fixture
def rows(tmp_path):
    def read(content):
        (path := tmp_path / "table").write_bytes(
            content.encode() if type(content) is str else content
        )
        with open_source(str(path)) as source:
            return list(text_rows(source))

    return read


@pytest.mark.parametrize("form", FORMATS)
def test_any_format_gives_the_same_text(rows, form):
    assert [cells for _, cells in rows(FORMATS[form](RECORDS))] == TEXTS


def test_titles_comments_and_wrappers_are_passed_over(rows):
    text = 'Stops, 2024\n\nstart;kind;note\n# none\n2024-03-04;fault;"seal; left\nside"\n'
    assert rows(text) == [(5, {"start": "2024-03-04", "kind": "fault", "note": "seal; left\nside"})]
    assert rows(json.dumps({"stops": TEXTS})) == list(enumerate(TEXTS, 1))
    assert rows(json.dumps(TEXTS[0])) == [(1, TEXTS[0])]
    assert rows("") == rows("start,kind\n") == []


def test_a_cell_too_many_is_refused(rows):
    with pytest.raises(InputError, match="line 2: found 4 cells, expected 3"):
        rows("start,kind,features\n2024-03-04,fault,a,b\n")
