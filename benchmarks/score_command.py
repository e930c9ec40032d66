"""`streamdepth score` as a whole command: its rate, an alarm storm, and its memory.

    python benchmarks/score_command.py [rates | memory] [--gigabytes 5]

Every figure is the CPU time or the peak memory of a separate process on one thread, with default
options and output, on 10 normal columns. The command's time includes its start; the peer's counts
only its loop. Numbers have 6 decimals, and all their digits in the memory runs.
All files are made in a temporary folder and deleted.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

NAMES = [f"sensor{number}" for number in range(10)]
ROWS, PEER_ROWS, BLOCK = 1_000_000, 50_000, 10_000

PEER = """
import csv, itertools, sys, time
from river import anomaly, preprocessing
model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
start = time.process_time()
with open(sys.argv[1], newline="") as file:
    for row in itertools.islice(csv.DictReader(file), int(sys.argv[2])):
        x = {name: float(text) for name, text in row.items()}
        model.score_one(x)
        model.learn_one(x)
print(time.process_time() - start)
"""


@dataclass
class Run:
    rows: int
    alerts: int
    seconds: float
    megabytes: float


def block(form, shift=0.0, digits=6, gaps=0.0):
    draw = random.Random(0)
    rows = ([round(draw.gauss(shift, 1), digits) for _ in NAMES] for _ in range(BLOCK))
    if form == "jsonl":
        return "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in rows)
    cells = (("NA" if draw.random() < gaps else str(value) for value in row) for row in rows)
    return "".join(",".join(row) + "\n" for row in cells)


def write(path, rows, shift=0.0, **style):
    """One normal block, then the rest moved by `shift`. A block far outlasts the window."""
    form = path.suffix[1:]
    with path.open("w") as file:
        file.write((",".join(NAMES) + "\n") * (form == "csv") + block(form, **style))
        rest = block(form, shift, **style)
        for _ in range(rows // BLOCK - 1):
            file.write(rest)
    return path


def score(path, *flags):
    command = [sys.executable, "-m", "streamdepth", "score", path, *flags]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **streams) as process:
        summary = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(summary)
    found = (re.search(rf"^([\d,]+) {noun}", summary, re.MULTILINE) for noun in ("rows", "alert"))
    rows, alerts = (int(match[1].replace(",", "")) if match else 0 for match in found)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(rows, alerts, usage.ru_utime + usage.ru_stime, peak)


def rates(folder):
    calm = write(folder / "calm.csv", ROWS)
    never_adapt = folder / "never.toml"
    never_adapt.write_text("[monitor]\nadapt_after = false\n")
    command = [sys.executable, "-c", PEER, calm, str(PEER_ROWS)]
    peer = PEER_ROWS / float(subprocess.check_output(command))
    runs = {
        "`score`, CSV": score(calm),
        "`score`, CSV with 1% of cells `NA`": score(write(folder / "gaps.csv", ROWS, gaps=0.01)),
        "`score`, CSV to `--output` CSV": score(calm, "--output", folder / "verdicts.csv"),
        "`score`, JSON Lines": score(write(folder / "calm.jsonl", ROWS)),
        "`score`, CSV in an alarm storm": score(
            write(folder / "storm.csv", ROWS, shift=20.0), "--config", never_adapt
        ),
    }
    print("| Run | Alerts | Rows/s | Times the peer's rate | Times the calm run's time |")
    print("|---|--:|--:|--:|--:|")
    print(f"| `csv.DictReader` loop, `MinMaxScaler \\| HalfSpaceTrees` | | {peer:,.0f} | 1.0 | |")
    for name, run in runs.items():
        rate, slowdown = run.rows / run.seconds, run.seconds / runs["`score`, CSV"].seconds
        print(
            f"| {name} | {run.alerts / run.rows:.1%} | {rate:,.0f} | {rate / peer:.1f} "
            f"| {slowdown:.1f} |"
        )
    start = score(folder / "first.csv").seconds
    print(f"\nA run on {BLOCK:,} rows, which is nearly all start-up, takes {start:.1f} s.")


def memory(folder, gigabytes):
    print("\n| File | Rows | Peak memory |\n|--:|--:|--:|")
    for size in (0.01e9, gigabytes * 1e9):
        rows = round(size / len(block("csv", digits=17))) * BLOCK
        path = write(folder / "large.csv", rows, digits=17)
        run = score(path)
        print(f"| {path.stat().st_size / 1e6:,.0f} MB | {run.rows:,} | {run.megabytes:.0f} MB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=["rates", "memory"], help="default: both")
    parser.add_argument("--gigabytes", type=float, default=5, help="size of the large file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        # An installed package has its bytecode, whatever this shell says about writing it.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": name}
        score(write(folder / "first.csv", BLOCK))  # Fills the caches of bytecode and kernels.
        if arguments.part != "memory":
            rates(folder)
        if arguments.part != "rates":
            memory(folder, arguments.gigabytes)


if __name__ == "__main__":
    main()
