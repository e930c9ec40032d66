"""SeriesMonitor's incidents on labelled public data, which must lie in ../shared/data.

    python benchmarks/series.py [views | plants | start]

views   the timestamped series, whole and with each view left out; means over five seeds
plants  the plant data by events, beside Random Cut Forest, which needs a JDK and Maven
start   false incidents in a new model's first 2,000 rows, of noise and of the quiet series

Events are counted by ../shared/tools/grade_series.py, which also grades the command itself.
"""

import runpy
import sys
from contextlib import ExitStack
from itertools import product
from unittest.mock import patch

import numpy as np
from common import DATA, table
from random_cut_forest import episodes, run_forest

from streamdepth import SeriesMonitor
from streamdepth.series.kernels import views

GRADER = runpy.run_path(str(DATA.parent / "tools" / "grade_series.py"))
SEEDS, FIRST_ROWS = range(5), 2000
ABLATIONS = {
    "Nothing": {},
    "Cycles": {"cycles": None},
    "Change": {"single": [views.CHANGE], "joint": [views.CHANGE]},
    "Change over four rows": {"joint": [views.RAW_CHANGE_MEAN]},
    "Similar rows": {
        "single": [views.NEIGHBOURS, views.NEIGHBOURS_MEAN],
        "joint": [views.NEIGHBOURS_MEAN],
    },
    "Drift": {"single": [views.DRIFT]},
}
PLANTS = {  # the files, and the first graded row
    "SKAB": ("skab_[ov]*", 400),
    "Tennessee Eastman": ("tep_fault*", 500),
    "BATADAL": ("batadal_*", 8761),
    "SKAB, no fault": ("skab_anomaly_free*", 400),
    "Tennessee Eastman, no fault": ("tep_nofault*", 500),
}


def load(pattern):
    return [dict(np.load(path)) for path in sorted(DATA.glob(pattern))]


def pooled(group, found):
    return GRADER["figures"](sum(map(GRADER["tally"], group, found)))


def watched(series, healthy=0, **options):
    """Each row's incident. The first `healthy` rows are learned as `fit` would."""
    monitor, values = SeriesMonitor(**options), series["X"].astype(float)
    if healthy:
        monitor.learn_many(values[:healthy])
    verdicts = monitor.observe_many(values[healthy:], series.get("t"))
    return np.r_[np.zeros(healthy, int), verdicts.episode]


def grades(families, single=(), joint=(), **options):
    """ASD's and SMD's F1, NAB's score, and the quiet series' false rate and cover, by seed."""
    with ExitStack() as stack:
        for name, left_out in (("WEIGHTS", single), ("JOINT_WEIGHTS", joint)):
            weights = np.array(getattr(views, name))
            weights[list(left_out)] = 0
            stack.enter_context(patch.object(views, name, weights))
        for seed in SEEDS:
            asd, smd, nab, quiet = (
                pooled(group, [watched(series, seed=seed, **options) for series in group])
                for group in families
            )
            yield asd["f1"], smd["f1"], nab["nab"], quiet["false_per_10k"], quiet["covered"]


def ablate():
    families = [load(f"series/{name}_*.npz") for name in ("asd", "smd", "nab", "quiet")]
    results = {name: list(grades(families, **how)) for name, how in ABLATIONS.items()}
    rows = {name: np.mean(runs, axis=0) for name, runs in results.items()}
    rows["Nothing: lowest of the seeds"] = np.min(results["Nothing"], axis=0)
    rows["Nothing: highest"] = np.max(results["Nothing"], axis=0)
    formats = (".2f", ".2f", ".1f", ".1f", ".1%")
    table(
        ["Left out", "ASD, F1", "SMD, F1", "NAB", "Quiet: false in 10,000 rows", "Rows inside one"],
        ([name, *map(format, row, formats)] for name, row in rows.items()),
    )


def plant_row(name, pattern, start):
    group = [series | {"start": start} for series in load(f"streams/{pattern}")]
    forest = run_forest("paging", [series["X"] for series in group])
    runs = (
        [watched(series) for series in group],
        [watched(series, healthy=start) for series in group],
        [episodes(result[:, 1] > 0) for result in forest],
    )
    cell = "{caught} of {events}; {false_per_10k:.0f}; {covered:.1%}"
    return [name, *(cell.format(**pooled(group, found)) for found in runs)]


def plants():
    print("Each cell: events caught; false incidents in 10,000 rows; normal rows inside one.")
    header = ["Data", "`SeriesMonitor`", "After `learn_many`", "Random Cut Forest"]
    table(header, (plant_row(name, *how) for name, how in PLANTS.items()))


def first_rows(runs):
    """False incidents in 10,000 judged rows, and rows inside one, over (values, times)."""
    verdicts = [SeriesMonitor().observe_many(*run) for run in runs]
    judged = sum((each.status == "ok").sum() for each in verdicts)
    found = [GRADER["incidents"](each.episode) for each in verdicts]
    opened, covered = sum(len(rows) for rows, _ in found), sum(mask.sum() for _, mask in found)
    return f"{1e4 * opened / judged:.0f}", f"{covered / judged:.1%}"


def start():
    rows, times = [], 1.7e9 + 300.0 * np.arange(FIRST_ROWS)
    for shape, width in product(("normal", "lognormal"), (1, 20)):
        draws = (getattr(np.random.default_rng(seed), shape) for seed in range(100))
        runs = ((draw(size=(FIRST_ROWS, width)), times) for draw in draws)
        rows.append([f"{shape} noise, {width} wide", *first_rows(runs)])
    runs = (
        (series["X"][at : at + FIRST_ROWS], series["t"][at : at + FIRST_ROWS])
        for series in load("series/quiet_*.npz")
        for at in range(0, len(series["t"]) - FIRST_ROWS, FIRST_ROWS)
    )
    rows.append(["Each stretch of the quiet series", *first_rows(runs)])
    table(["First 2,000 rows", "False in 10,000 rows", "Rows inside one"], rows)


if __name__ == "__main__":
    parts = {"views": ablate, "plants": plants, "start": start}
    for part in sys.argv[1:] or parts:
        parts[part]()
