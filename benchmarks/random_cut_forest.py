"""Amazon's Random Cut Forest as a peer. Needs a JDK and Maven.

python benchmarks/random_cut_forest.py speed       beside SeriesMonitor, in a minute
python benchmarks/random_cut_forest.py incidents   on the timestamped series, in half an hour
"""

import argparse
import runpy
import shutil
import subprocess
import tempfile
from bisect import insort
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, normal, seconds, table

WIDTH, WARM_UP, TIMED = 10, 10_000, 20_000
MERGED_ROWS = 30
BUDGET_ROWS, DAY = 2000, 86_400  # SeriesMonitor's default: one false incident in the longer
QUIET_START = 300


def run_forest(variant, tables):
    """For each table, an array of each row's score, grade and the CPU seconds used so far."""
    with tempfile.TemporaryDirectory() as folder:
        pom = shutil.copy(Path(__file__).with_suffix(".xml"), folder)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True, stdout=subprocess.DEVNULL)
        command = ["java", "-cp", f"{folder}/jars/*", Path(__file__).with_suffix(".java"), variant]
        paths = [f"{folder}/{number}" for number in range(len(tables))]
        for path, values in zip(paths, tables, strict=True):
            # The forest takes no gaps, so a missing reading repeats the one before.
            pd.DataFrame(values).ffill().fillna(0).to_numpy(">f8").tofile(path)
            command += [str(values.shape[1]), path]
        subprocess.run(command, check=True)
        return [np.fromfile(f"{path}.out", ">f8").reshape(-1, 3) for path in paths]


def forest_rates():
    """Rows a CPU second of each variant, once it is warm."""
    values, rates = normal(WARM_UP + TIMED, WIDTH), {}
    names = {"thresholded": "thresholded, shingle 8", "plain": "scores alone, no shingle"}
    for variant, name in names.items():
        used = run_forest(variant, [values])[0][:, 2]
        rates[f"Random Cut Forest, {name}"] = TIMED / (used[-1] - used[WARM_UP - 1])
    return rates


def speed():
    from streamdepth import SeriesMonitor

    values = normal(WARM_UP + TIMED, WIDTH)
    times = 1.7e9 + 60.0 * np.arange(len(values))
    monitor = SeriesMonitor()
    monitor.observe_many(values[:WARM_UP], times[:WARM_UP])
    ours = TIMED / seconds(monitor.observe_many, values[WARM_UP:], times[WARM_UP:])
    rows = [("`SeriesMonitor.observe_many`", f"{ours:,.0f}", "")]
    rows += [(name, f"{rate:,.0f}", f"{ours / rate:.1f}") for name, rate in forest_rates().items()]
    table([f"{WIDTH} features", "Rows a CPU second", "SeriesMonitor's multiple"], rows)


def episodes(alerts):
    """Number the alerts, from 1, giving one number to those that are close together."""
    rows, numbers = np.flatnonzero(alerts), np.zeros(len(alerts), int)
    numbers[rows] = np.cumsum(np.diff(rows, prepend=-np.inf) > MERGED_ROWS)
    return numbers


def over_budget(scores, times):
    """Alert above the level that earlier stretches passed only as often as the budget allows."""
    budget = max(BUDGET_ROWS, DAY / np.median(np.diff(times[:QUIET_START])))
    alerts, peaks = np.zeros(len(scores), bool), []
    for start in range(0, len(scores), MERGED_ROWS):
        stretch = slice(start, start + MERGED_ROWS)
        if start >= QUIET_START:
            alerts[stretch] = scores[stretch] > peaks[-max(1, round(start / budget))]
        insort(peaks, scores[stretch].max())
    return alerts


def incidents():
    grader = runpy.run_path(str(DATA.parent / "tools" / "grade_series.py"))
    for family in grader["FAMILIES"]:
        group = [dict(np.load(path)) for path in sorted(DATA.glob(f"series/{family}_*.npz"))]
        results = run_forest("thresholded", [series["X"] for series in group])
        paging = run_forest("paging", [series["X"] for series in group])
        own, budgeted, paged = 0, 0, 0
        for series, result, quieter in zip(group, results, paging, strict=True):
            paged += grader["tally"](series, episodes(quieter[:, 1] > 0))
            own += grader["tally"](series, episodes(result[:, 1] > 0))
            budgeted += grader["tally"](series, episodes(over_budget(result[:, 0], series["t"])))
        print("its own threshold:", grader["line"](family, own))
        print("set up for paging:", grader["line"](family, paged))
        print("under the budget: ", grader["line"](family, budgeted), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "incidents"], nargs="?", default="speed")
    {"speed": speed, "incidents": incidents}[parser.parse_args().part]()
