"""What only a real process shows: pipes, signals and terminals."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from streamdepth import load
from streamdepth.snapshot import dumps
from tests.commands.scoring import as_csv, fit, plant, score, series, write

pty = pytest.importorskip("pty", reason="needs POSIX signals and terminals")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextmanager
def started(*arguments, **settings):
    command = [sys.executable, "-m", "streamdepth", "score", *map(str, arguments)]
    with subprocess.Popen(command, **PIPES | settings) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    return write(tmp_path_factory.mktemp("logs") / "log.csv", as_csv(plant(30_000)))


def state_after(lines, rows, folder):
    score("-", "--state", folder / "right", piped=[b"".join(lines[: rows + 1])])
    return dumps(load(folder / "right"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_live_pipe_answers_each_row_and_a_signal_saves_the_state(tmp_path, stop):
    lines = as_csv(plant(150)).encode().splitlines(keepends=True)
    with started("-", "--state", tmp_path / "state") as process:
        process.stdin.write(lines[0])
        for row, line in enumerate(lines[1:]):
            process.stdin.write(line)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["row"] == row
        process.send_signal(stop)
        assert process.wait() == 1
        said = process.stderr.read().decode()
    assert "150 rows:" in said
    assert said.endswith("streamdepth: interrupted\n")
    assert "\x1b" not in said
    assert dumps(load(tmp_path / "state")) == state_after(lines, 150, tmp_path)


def test_sigterm_within_a_pivoted_row_loses_no_reading(tmp_path):
    header, flags = b"time,tag,value\n", ("--pivot", "tag", "--interval", "5m")
    lines = [
        f"{row['time']},{tag},{row[tag]}\n".encode()
        for row in series(400)
        for tag in ("flow", "bar")
    ]
    with started("-", *flags, "--state", tmp_path / "state") as process:
        process.stdin.write(header + b"".join(lines[:701]))
        process.stdin.flush()
        # The last of these is written only once the last line has been read.
        verdicts = [json.loads(process.stdout.readline()) for _ in range(350)]
        process.send_signal(signal.SIGTERM)
        assert process.stdout.read() == b""
    later = score("-", *flags, "--state", tmp_path / "state", piped=[header, *lines[701:]])
    verdicts += [one | {"row": one["row"] + 350} for one in later.verdicts]
    assert verdicts == score("-", *flags, piped=[header, *lines]).verdicts


def test_ctrl_c_in_the_middle_of_a_write_keeps_state_and_output_in_step(long_log, tmp_path):
    with started(long_log, "--state", tmp_path / "state") as process:
        first = process.stdout.readline()  # The pipe fills up, so the rest is still to be written.
        process.send_signal(signal.SIGINT)
        verdicts = [json.loads(line) for line in [first, *process.stdout]]
        assert process.wait() == 1
    assert 1 < len(verdicts) < 30_000
    lines = long_log.read_bytes().splitlines(keepends=True)
    assert dumps(load(tmp_path / "state")) == state_after(lines, len(verdicts), tmp_path)


def test_a_reader_that_leaves_gets_silence_and_no_state_runs_ahead(long_log, tmp_path):
    with started(long_log, "--state", tmp_path / "state") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == 1
    assert not (tmp_path / "state").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(long_log):
    with open("/dev/full", "wb") as full, started(long_log, stdout=full) as process:
        assert process.stderr.read() == b"streamdepth: standard output: No space left on device\n"
        assert process.wait() == 1


def test_redirection_cannot_turn_the_input_into_the_output(tmp_path):
    log = write(tmp_path / "log.csv", text := as_csv(plant(5)))
    with log.open("rb") as file, started("-", "--output", log, stdin=file) as process:
        assert process.wait() == 2
    with log.open("ab") as file, started(log, stdout=file) as process:
        assert process.wait() == 2
    assert log.read_text() == text


def test_a_snapshot_never_takes_the_place_of_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    done = fit("-", "--output", tmp_path / "pipe", piped=[as_csv(plant(5)).encode()])
    assert (done.status, (tmp_path / "pipe").is_fifo()) == (2, True)


def on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1"}
    shown = b""
    with started(*arguments, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with suppress(OSError):  # That is how a terminal ends.
            while more := os.read(screen, 4096):
                shown += more
        assert process.wait() == 0
    os.close(screen)
    return shown


def test_a_terminal_gets_a_progress_bar(long_log, tmp_path):
    shown = on_a_terminal(long_log, "--output", tmp_path / "out.jsonl")
    assert b"100%" in shown.partition(b"30,000 rows:")[0]


def test_the_notice_of_a_slow_start_goes_before_verdicts_reach_the_terminal(tmp_path):
    shown = on_a_terminal(write(tmp_path / "log.csv", as_csv(plant(5))))
    before, _, after = shown.partition(b'{"row":0,')
    assert b"compiles" in before
    assert b"compiles" not in after
    assert b'{"row":4,' in after


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "streamdepth", "score", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "streamdepth.cli" in imported
    assert not imported & {"numba", "river", "numpy"}
