import pytest

from streamdepth.service.incident_file import IncidentFile


@pytest.mark.parametrize("written", [0, 3, 7])
def test_a_restart_finishes_an_addition_wherever_it_was_cut(tmp_path, written):
    path = tmp_path / "incidents.csv"
    file = IncidentFile(path, b"header\n")
    file.add(file.plan(b"first\n"))
    addition = file.plan(b"second\n")
    path.write_bytes(path.read_bytes() + addition["text"][:written])
    for _ in range(2):
        IncidentFile(path, b"header\n").complete(addition)
        assert path.read_bytes() == b"header\nfirst\nsecond\n"


def test_a_rotated_file_gets_a_header_and_nothing_twice(tmp_path):
    path = tmp_path / "incidents.csv"
    file = IncidentFile(path, b"header\n")
    file.add(addition := file.plan(b"first\n"))
    path.rename(tmp_path / "old.csv")
    path.touch()
    file.complete(addition)
    file.add(file.plan(b"second\n"))
    assert path.read_bytes() == b"header\nsecond\n"
