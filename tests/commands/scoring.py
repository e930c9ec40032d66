"""Inputs for the tests of `streamdepth score`, and a way to run it in this process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from streamdepth.cli import main
from tests.input.reading import Pipe

FAULT = range(450, 470)


def plant(rows=600):
    """Two pumps, with a fault in `heat` during `FAULT`."""
    noise = np.random.RandomState(0).standard_normal((rows, 3)).round(4).tolist()
    return [
        {
            "time": f"{row // 60:02}:{row % 60:02}",
            "pump": "north" if row % 3 else "south",
            "flow": flow,
            "heat": heat + 40 * (row in FAULT),
            "hum": hum,
            "broken": int(row in FAULT),
        }
        for row, (flow, heat, hum) in enumerate(noise)
    ]


def series(rows, key="north", first=0, faults=(), seed=0):
    """Two sensors every five minutes. `bar` is far too high on the rows in `faults`."""
    noise = np.random.RandomState(seed).standard_normal((rows, 2)).tolist()
    return [
        {
            "time": str(np.datetime64("2024-03-04T00:00:00") + 300 * row),
            "pump": key,
            "flow": round(50 + flow, 3),
            "bar": round(4 + bar / 10 + 3 * (row in faults), 3),
        }
        for row, (flow, bar) in enumerate(noise, first)
    ]


def interleaved(*tables):
    return [record for records in zip(*tables, strict=True) for record in records]


def read_json(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_csv(records):
    lines = [records[0], *(record.values() for record in records)]
    return "".join(",".join("" if c is None else str(c) for c in line) + "\n" for line in lines)


def as_json(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def score(*arguments, piped=(), command="score", as_text=False):
    """Run the command, with the pieces of `piped` arriving on standard input."""
    output, errors = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    pipe = io.TextIOWrapper(io.BufferedReader(Pipe(piped)))
    with redirect_stdout(output), redirect_stderr(errors), patch.object(sys, "stdin", pipe):
        status = main([command, *map(str, arguments)])
    output.flush()
    printed = output.buffer.getvalue().decode()
    verdicts = [] if as_text else [json.loads(line) for line in printed.split("\n")[:-1]]
    return SimpleNamespace(
        status=status, verdicts=verdicts, printed=printed, said=errors.getvalue()
    )


def fit(*arguments, piped=()):
    return score(*arguments, piped=piped, command="fit")
