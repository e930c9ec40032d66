"""The time from starting a command to its first line of output."""

import os
import subprocess
import sys
import tempfile
import time

import pandas as pd
from common import normal, table

WIDTHS = (512, 2000, 4096)  # the widest that a DepthMonitor scores whole, and up to the limit


def seconds_until(text, *arguments):
    command = [sys.executable, "-m", "streamdepth", *arguments]
    start = time.perf_counter()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **streams) as process:
        next(line for line in process.stdout if text in line)
        elapsed = time.perf_counter() - start
        process.stdout.read()
    return f"{elapsed:.2f}"


def write_rows(path, width, clock):
    """Rows enough for either monitor to warm up. A clock makes `score` take a `SeriesMonitor`."""
    frame = pd.DataFrame(normal(400, width)).add_prefix("sensor")
    if clock:
        frame.insert(0, "time", pd.date_range("2024-01-01", periods=len(frame), freq="5min"))
    frame.to_csv(path, index=False, float_format="%.4f")
    return path


def first_verdicts(folder, clock):
    narrow, *wide = (write_rows(f"{folder}/{n}.csv", n, clock) for n in (10, *WIDTHS))
    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    return [seconds_until('"ok"', "score", path) for path in (narrow, narrow, *wide)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, whatever this shell says about writing it.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        seconds_until('"ok"', "score", write_rows(f"{folder}/first.csv", 10, clock=True))
        print(f"`--help` takes {seconds_until('usage', '--help')} s.")
        columns = [first_verdicts(folder, clock) for clock in (False, True)]
    cases = ["10 columns, cold kernel cache", *(f"{n:,} columns" for n in (10, *WIDTHS))]
    header = ["Seconds to the first verdict of `score`", "`DepthMonitor`", "`SeriesMonitor`"]
    table(header, zip(cases, *columns, strict=True))


if __name__ == "__main__":
    main()
