"""The time from starting a command to its first line of output."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import normal, table


def seconds_until(text, *arguments):
    command = [sys.executable, "-m", "streamdepth", *arguments]
    start = time.perf_counter()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **streams) as process:
        next(line for line in process.stdout if text in line)
        elapsed = time.perf_counter() - start
        process.stdout.read()
    return f"{elapsed:.2f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        np.savetxt(path, normal(200, 10), delimiter=",", header=",".join("abcdefghij"), comments="")
        # An installed package has its bytecode, whatever this shell says about writing it.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        seconds_until('"ok"', "score", path)
        os.environ["NUMBA_CACHE_DIR"] = f"{folder}/kernels"
        rows = [
            ["`--help`", seconds_until("usage", "--help")],
            ["First verdict of `score`, cold kernel cache", seconds_until('"ok"', "score", path)],
            ["The same, warm", seconds_until('"ok"', "score", path)],
        ]
    table(["Time to", "Seconds"], rows)


if __name__ == "__main__":
    main()
