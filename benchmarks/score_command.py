"""`streamdepth score` as a whole command: its rate, an alarm storm, its memory, and its cores.

    python benchmarks/score_command.py [rates | memory | parquet | cores] [--gigabytes 0.5]

Every figure is the CPU time or the peak memory of a separate process on one thread, with default
options and output, on 10 normal columns. A file with a clock has a row every minute and a daily
cycle, and gets SeriesMonitor; the others get DepthMonitor. The command's time includes its start;
the peer's counts only its loop. Numbers have 6 decimals, and all their digits in the memory runs.
`cores` is the exception: wall time, on a file of 100 keys, so run it on an idle machine (Linux).
Parquet is only read, in this process. All files are made in a temporary folder and deleted.
"""

import argparse
import filecmp
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

NAMES = [f"sensor{number}" for number in range(10)]
ROWS, PEER_ROWS, BLOCK = 1_000_000, 50_000, 10_000
KEYS, CORE_RUNS = 100, 3
BYTES_IN_A_LONG_ROW = 212

PEER = """
import csv, itertools, sys, time
from river import anomaly, preprocessing
model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
start = time.process_time()
with open(sys.argv[1], newline="") as file:
    for row in itertools.islice(csv.DictReader(file), int(sys.argv[2])):
        x = {name: float(text) for name, text in row.items() if name != "time"}
        model.score_one(x)
        model.learn_one(x)
print(time.process_time() - start)
"""


@dataclass
class Run:
    rows: int
    alarms: str
    seconds: float
    megabytes: float


def block(form, shift=0.0, gaps=0.0):
    draw = random.Random(0)
    rows = ([round(draw.gauss(shift, 1), 6) for _ in NAMES] for _ in range(BLOCK))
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


def write_timed(path, rows, digits=6):
    """Fresh noise on a daily cycle throughout, since a repeated block would be a cycle too."""
    draw = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(",".join(["time", *NAMES]) + "\n")
        for start in range(0, rows, BLOCK):
            minutes = np.arange(start, start + BLOCK)
            times = (np.datetime64("2024-01-01T00:00:00") + 60 * minutes).astype(str).tolist()
            values = draw.standard_normal((BLOCK, len(NAMES)))
            values += 3 * np.sin(2 * np.pi * minutes / 1440)[:, None]
            cells = msgspec.json.encode(values.round(digits).tolist())[2:-2].decode().split("],[")
            file.writelines(f"{when},{row}\n" for when, row in zip(times, cells, strict=True))
    return path


def score(path, *flags):
    command = [sys.executable, "-m", "streamdepth", "score", path, *flags]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **streams) as process:
        summary = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(summary)
    rows = int(re.search(r"^([\d,]+) rows", summary, re.MULTILINE)[1].replace(",", ""))
    alarms = re.search(r"^(No|[\d,]+) (alert|incident)s?", summary, re.MULTILINE)[0]
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(rows, alarms, usage.ru_utime + usage.ru_stime, peak)


def rates(folder):
    calm, timed = write(folder / "calm.csv", ROWS), write_timed(folder / "timed.csv", ROWS)
    never_adapt = folder / "never.toml"
    never_adapt.write_text("[monitor]\nadapt_after = false\n")
    command = [sys.executable, "-c", PEER, timed, str(PEER_ROWS)]
    peer = PEER_ROWS / float(subprocess.check_output(command))
    runs = {
        "`score`, CSV with a clock": score(timed, "--incidents", folder / "incidents.jsonl"),
        "`score`, CSV with a clock to `--output` CSV": score(timed, "--output", folder / "out.csv"),
        "`score`, CSV": score(calm),
        "`score`, CSV with 1% of cells `NA`": score(write(folder / "gaps.csv", ROWS, gaps=0.01)),
        "`score`, JSON Lines": score(write(folder / "calm.jsonl", ROWS)),
        "`score`, CSV in an alarm storm": score(
            write(folder / "storm.csv", ROWS, shift=20.0), "--config", never_adapt
        ),
    }
    print("| Run | Found | Rows/s | Times the peer's rate | Times the calm run's time |")
    print("|---|--:|--:|--:|--:|")
    print(f"| `csv.DictReader` loop, `MinMaxScaler \\| HalfSpaceTrees` | | {peer:,.0f} | 1.0 | |")
    for name, run in runs.items():
        rate, slowdown = run.rows / run.seconds, run.seconds / runs["`score`, CSV"].seconds
        print(f"| {name} | {run.alarms} | {rate:,.0f} | {rate / peer:.1f} | {slowdown:.1f} |")
    start = score(folder / "first-timed.csv").seconds
    print(f"\nA run on {BLOCK:,} rows with a clock, nearly all start-up, takes {start:.1f} s.")


def memory(folder, gigabytes):
    print("\n| File | Rows | Peak memory |\n|--:|--:|--:|")
    for size in (0.01e9, gigabytes * 1e9):
        rows = round(size / (BYTES_IN_A_LONG_ROW * BLOCK)) * BLOCK
        path = write_timed(folder / "large.csv", rows, digits=17)
        run = score(path)
        print(f"| {path.stat().st_size / 1e6:,.0f} MB | {run.rows:,} | {run.megabytes:.0f} MB |")


def parquet(folder):
    """Reading alone, against Arrow's time to give the same batches of numbers."""
    import pyarrow
    import pyarrow.parquet

    from streamdepth.config.input import InputOptions
    from streamdepth.input.reading import read_rows
    from streamdepth.input.source import open_source

    def arrow(options):
        for batch in pyarrow.parquet.ParquetFile(path).iter_batches(20_000, use_threads=False):
            np.column_stack([batch[name].to_numpy() for name in NAMES])

    def ours(options):
        with open_source(str(path)) as source:
            assert sum(len(rows.values) for rows in read_rows(source, options)) == ROWS

    def seconds(read, options):
        return min(timeit.repeat(lambda: read(options), timer=time.process_time, number=1))

    path = folder / "table.parquet"
    values = np.random.default_rng(0).standard_normal((len(NAMES), ROWS)).round(6)
    numbers = dict(zip(NAMES, values, strict=True))
    timed = numbers | {"time": np.datetime64("2024-01-01", "ms") + 60_000 * np.arange(ROWS)}
    print("\n| Parquet file | Rows/s | Times Arrow's time |\n|---|--:|--:|")
    for name, columns, options in [
        ("Numbers", numbers, InputOptions()),
        ("With a clock", timed, InputOptions()),
        (
            "With a clock and a key",
            timed | {"pump": ["a", "b"] * (ROWS // 2)},
            InputOptions(key="pump"),
        ),
    ]:
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
        own = seconds(ours, options)
        print(f"| {name} | {ROWS / own:,.0f} | {own / seconds(arrow, options):.1f} |")


def write_fleet(path, rows):
    """Each minute has a row of every key."""
    draw = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(",".join(["time", "host", *NAMES]) + "\n")
        for minute in range(rows // KEYS):
            when = np.datetime64("2024-01-01T00:00:00") + 60 * minute
            values = draw.standard_normal((KEYS, len(NAMES)))
            values += 3 * np.sin(2 * np.pi * minute / 1440)
            cells = msgspec.json.encode(values.round(6).tolist())[2:-2].decode().split("],[")
            file.writelines(f"{when},host-{key},{row}\n" for key, row in enumerate(cells))
    return path


def cores(folder, rows):
    """The whole command's wall time, the best of some runs that take turns."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        sys.exit("`cores` needs two.")
    # Keys and long files have kernels of their own, which must be compiled before the timing.
    score(write_fleet(folder / "first-fleet.csv", 10 * BLOCK), "--key", "host")
    path = write_fleet(folder / "fleet.csv", rows)
    seconds = {1: [], 2: []}
    for count in [*seconds] * CORE_RUNS:
        os.sched_setaffinity(0, allowed[:count])
        start = time.perf_counter()
        score(path, "--key", "host", "--output", folder / f"{count}.jsonl")
        seconds[count].append(time.perf_counter() - start)
    os.sched_setaffinity(0, allowed)
    if not filecmp.cmp(folder / "1.jsonl", folder / "2.jsonl", shallow=False):
        sys.exit("The verdicts on two cores differ from those on one.")
    one, two = map(min, seconds.values())
    print(
        f"\n{rows:,} rows of {KEYS} keys take {one:.1f} s on one core and {two:.1f} s on two: "
        f"{one / two:.2f} times as fast, with the same verdicts."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "part", nargs="?", choices=["rates", "memory", "parquet", "cores"], help="default: all"
    )
    parser.add_argument("--gigabytes", type=float, default=0.5, help="size of the large file")
    parser.add_argument("--fleet-rows", type=int, default=ROWS, help="of the file for `cores`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        # An installed package has its bytecode, whatever this shell says about writing it.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": name}
        if arguments.part != "cores":  # These fill the caches of bytecode and kernels.
            score(write(folder / "first.csv", 10 * BLOCK))
            score(write_timed(folder / "first-timed.csv", BLOCK))
        if arguments.part in (None, "rates"):
            rates(folder)
        if arguments.part in (None, "memory"):
            memory(folder, arguments.gigabytes)
        if arguments.part in (None, "parquet"):
            parquet(folder)
        if arguments.part in (None, "cores"):
            cores(folder, arguments.fleet_rows)


if __name__ == "__main__":
    main()
