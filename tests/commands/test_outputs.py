"""A run that fails leaves the earlier files as they were."""

import os
import subprocess
import sys

import pytest

from streamdepth import load
from streamdepth.cli.files import scoring
from streamdepth.snapshot import dumps
from tests.commands.scoring import as_csv, interleaved, read_json, score, series, write

resource = pytest.importorskip("resource", reason="needs a limit on the size of files")


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log.csv", as_csv(series(700, faults=range(600, 620))))


@pytest.mark.parametrize("flag", ["--output", "--incidents", "--state", "--report"])
def test_a_full_disk_keeps_the_earlier_file_and_names_it(log, tmp_path, flag):
    target = tmp_path / "kept"
    assert score(log, flag, target).status == 0
    before, later = target.read_bytes(), series(700, first=700, faults=range(1300, 1320))
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "streamdepth",
            "score",
            write(log, as_csv(later)),
            flag,
            target,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert done.stderr.splitlines()[-1].startswith(f"streamdepth: {target}: ")
    assert target.read_bytes() == before
    assert sorted(os.listdir(tmp_path)) == ["kept", "log.csv"]


def test_a_file_keeps_its_rights_and_a_link_stays_a_link(log, tmp_path):
    write(tmp_path / "real", "earlier").chmod(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    score(log, "--output", tmp_path / "link")
    assert len(read_json(tmp_path / "real")) == 700
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_pipe_s_verdicts_can_be_followed_in_their_file(log, tmp_path):
    lines, found = log.read_bytes().splitlines(keepends=True), []

    def pieces():
        yield b"".join(lines[:11])
        found.append(len(read_json(tmp_path / "out")))
        yield b"".join(lines[11:])

    score("-", "--output", tmp_path / "out", piped=pieces())
    assert found == [10]


def test_bands_hold_the_healthy_readings_and_not_the_fault(log, tmp_path):
    records, done = series(700, faults=range(600, 620)), score(log, "--bands")
    assert done.verdicts[0]["bands"] is None
    bands = [(one["bands"]["bar"], records[one["row"]]["bar"]) for one in done.verdicts[400:601]]
    assert all(low < expected < high for (low, expected, high), _ in bands)
    inside = [low <= reading <= high for (low, _, high), reading in bands]
    assert sum(inside) > 190
    assert not inside[-1]
    plain = [{name: one[name] for name in one if name != "bands"} for one in done.verdicts]
    assert plain == score(log).verdicts
    score(log, "--bands", "--output", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().partition("\n")[0].endswith(",bands")


@pytest.mark.parametrize(("bad", "status"), [(100, 0), (150, 2)])
def test_a_run_that_lost_over_a_tenth_of_its_rows_fails(bad, status):
    lines = ['{"a": 1}'] * (1000 - bad) + ['{"a": 1'] * bad
    done = score("-", piped=["\n".join(lines).encode()])
    assert done.status == status
    assert f"{bad} skipped as unreadable" in done.said


def test_a_file_judged_on_several_cores_gives_a_pipe_s_results(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "_BYTES_AT_ONCE_WITH_KEYS", 2**17)
    pumps = [series(1000, f"p{n}", faults=range(500 + 40 * n, 520 + 40 * n)) for n in range(10)]
    log = write(tmp_path / "log.csv", as_csv(interleaved(*pumps)))
    data, results = log.read_bytes(), []
    for file in (log, "-"):
        flags = (file, "--key", "pump", "--incidents", tmp_path / "events")
        done = score(*flags, piped=[data[at : at + 9999] for at in range(0, len(data), 9999)])
        results.append((done.verdicts, read_json(tmp_path / "events")))
    assert results[0] == results[1]
    assert len(results[0][1]) >= 20


def test_a_file_that_fails_midway_keeps_state_and_output_in_step(tmp_path):
    records, state = series(30_000), tmp_path / "state"
    done = score(write(tmp_path / "log.csv", as_csv(records) + "9" * 2_000_000), "--state", state)
    assert (done.status, len(done.verdicts)) == (2, 30_000)
    score("-", "--state", tmp_path / "right", piped=[as_csv(records).encode()])
    assert dumps(load(state)) == dumps(load(tmp_path / "right"))
