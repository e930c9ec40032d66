"""Detection on labelled public data, which must lie in ../shared/data.

    python benchmarks/accuracy.py [tabular | streams]

The streams go through `streamdepth score` as CSV files that hold no labels. Counts are pooled over
a family's files, row by row, with no point adjustment; ROC AUC is the mean over files.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import (
    DATA,
    GRADED_FROM,
    ROOT,
    dicts,
    half_space_trees,
    score_then_learn,
    table,
    tabular_sets,
)
from river import anomaly, preprocessing
from scipy import ndimage
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from streamdepth import DepthDetector
from streamdepth.detector.kernels.steps import TREND_ROWS


class Family(NamedTuple):
    name: str
    files: str
    config: str
    graded_from: int
    window: int | None = None  # in place of the configuration's


FAMILIES = [
    Family("SKAB", "skab_[ov]*", "plant", 400),
    Family("Tennessee Eastman", "tep_fault*", "plant", 500),
    Family("BATADAL", "batadal_*", "plant", 8761, window=8761),
    Family("Server metrics", "smd_*", "metrics", 23_700),
]
SEEDS = (0, 1, 2)
RIDGE = 1e-3  # constant and twin sensors make the correlation matrix singular
CONFIGS = ("plant", "default", "metrics")
FAULT_FREE = {"skab_anomaly_free": 400, "tep_nofault": 500}


def refitted_forest(values, seed):
    scores = np.zeros(len(values))
    for start in range(250, len(values), 250):
        forest = IsolationForest(random_state=seed).fit(values[max(0, start - 1000) : start])
        scores[start : start + 250] = -forest.score_samples(values[start : start + 250])
    return scores


def trees(values, seed):
    return score_then_learn(half_space_trees(seed), dicts(values))


def loda(values, seed):
    return score_then_learn(preprocessing.StandardScaler() | anomaly.LODA(seed=seed), dicts(values))


def hotelling(values, window, detrend):
    """T² with the help that `plant.toml` gives: healthy rows, smoothing, perhaps detrending."""
    options = tomllib.loads((ROOT / "configs" / "plant.toml").read_text())["detector"]
    window, frame = window or options["window_size"], pd.DataFrame(values, dtype=float)
    if detrend:
        detector = DepthDetector(detrend="auto", warm_up=options["warm_up"])
        detector.learn_many(values[: options["warm_up"]])
        wanders = detector.chain.context.averages["detrended"]
        frame -= frame.ewm(alpha=1 / TREND_ROWS).mean().shift().bfill() * wanders
    smoothed = frame.ewm(alpha=options["smoothing"]).mean().to_numpy()
    scale = np.where(np.ptp(values[:window], axis=0) > 0, smoothed[:window].std(axis=0), 1)
    points = (smoothed - smoothed[:window].mean(axis=0)) / scale
    correlation = np.cov(points[:window].T) + RIDGE * np.eye(len(scale))
    return (points * np.linalg.solve(correlation, points.T).T).sum(axis=1)


DETECTORS = {
    "`DepthDetector`": lambda values, seed: DepthDetector(seed=seed).score_learn_many(values),
    "IsolationForest, refitted": refitted_forest,
    "HalfSpaceTrees": trees,
    "LODA": loda,
}


def grades(detector, values, labels, start):
    """ROC AUC and average precision, as means over the seeds."""
    runs = [(labels[start:], detector(values, seed)[start:]) for seed in SEEDS]
    return np.mean([(roc_auc_score(*run), average_precision_score(*run)) for run in runs], axis=0)


def tabular():
    results = {
        name: [grades(detector, values, labels, GRADED_FROM) for detector in DETECTORS.values()]
        for name, values, labels in tabular_sets()
    }
    results["**Mean**"] = np.mean(list(results.values()), axis=0)
    table(
        ["ROC AUC / average precision", *DETECTORS],
        ([name, *(f"{a:.3f} / {b:.3f}" for a, b in row)] for name, row in results.items()),
    )


def scored(file, config, window=None):
    """Each row's score, alert and episode, from the command."""
    command = [sys.executable, "-m", "streamdepth", "score"]
    settings = {"STREAMDEPTH_DETECTOR__WINDOW_SIZE": str(window)} if window else {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        np.savetxt(path, file["X"], "%.17g", ",", header=",".join(file["names"]), comments="")
        command += [path, "--config", ROOT / "configs" / f"{config}.toml"]
        output = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
    records = [json.loads(line) for line in output.stdout.splitlines()]
    return [
        np.array([record.get(field) or 0 for record in records], kind)
        for field, kind in [("score", float), ("anomaly", bool), ("episode", int)]
    ]


def files(pattern):
    return [(path.stem, np.load(path)) for path in sorted((DATA / "streams").glob(pattern))]


def family_row(family):
    alerts, faults, areas, start = [], [], [], family.graded_from
    for _, file in files(family.files):
        scores, alerted, _ = scored(file, family.config, family.window)
        peer, _ = grades(trees, file["X"], file["y"] > 0, start)
        alerts.append(alerted[start:])
        faults.append(file["y"][start:] > 0)
        rankings = [scores]
        if family.config == "plant":
            rankings += [hotelling(file["X"], family.window, each) for each in (False, True)]
        areas.append([peer, *(roc_auc_score(faults[-1], each[start:]) for each in rankings)])
    alert, fault = np.concatenate(alerts), np.concatenate(faults)
    f1 = 2 * (alert & fault).sum() / (alert.sum() + fault.sum())
    figures = [f"{f1:.3f}", f"{alert[fault].mean():.3f}", f"{alert[~fault].mean():.1%}"]
    peer, ours, *batch = (f"{area:.3f}" for area in np.mean(areas, axis=0))
    return [family.name, family.config, *figures, ours, *(batch or ["", ""]), peer]


def event_row(name, file):
    _, alert, episode = scored(file, "metrics")
    start = int(0.15 * len(alert))
    alert, episode, (event, events) = (
        alert[start:],
        episode[start:],
        ndimage.label(file["y"][start:]),
    )
    false = set(episode[alert]) - set(episode[alert & (event > 0)])
    found = len(set(event[alert]) - {0})
    return [name.removeprefix("nab_"), f"{len(alert):,}", f"{found} of {events}", len(false)]


def fault_free_row(name, start):
    ((_, file),) = files(f"{name}.npz")
    return [name, *(f"{scored(file, c)[1][start:].mean():.1%}" for c in CONFIGS)]


def streams():
    header = ["Data", "Configuration", "F1", "Recall", "False alarms", "ROC AUC"]
    table([*header, "Hotelling's T²", "T², detrended", "HalfSpaceTrees"], map(family_row, FAMILIES))
    header = ["NAB file", "Rows graded", "Events found", "False episodes"]
    table(header, (event_row(*each) for each in files("nab_*")))
    header = ["Alarm rate with no fault", *CONFIGS]
    table(header, (fault_free_row(*each) for each in FAULT_FREE.items()))


if __name__ == "__main__":
    parts = {"tabular": tabular, "streams": streams}
    for part in sys.argv[1:] or parts:
        parts[part]()
