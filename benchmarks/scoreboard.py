"""Grades a series monitor, with no options, on labelled, healthy and made-up series.

    python benchmarks/scoreboard.py FOLDER [--only events,planted] [--held-back] [--seed N]

FOLDER holds a file `family_name.npz` for each series, with the arrays X, y, names, t and start.
docs/benchmarks.md has the protocols.
"""

import argparse
import copy
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import series_cases
from grading import covered, figures, opened, tally

HEALTHY = ("quiet", "calm")
YOUNG, SLACK, PLACES = 2000, 5, 40


def load(folder, held_back=False):
    """(family, series) pairs. Every third labelled series of a family played no part in tuning."""
    counts, chosen = Counter(), []
    for path in sorted(Path(folder).glob("*.npz")):
        family = path.stem.split("_")[0]
        counts[family] += 1
        if not held_back or family in HEALTHY or counts[family] % 3 == 0:
            chosen.append((family, dict(np.load(path))))
    return chosen


def observe(monitor, series, first=0, last=None, values=None):
    values = series["X"][first:last].astype(float) if values is None else values
    frame = pd.DataFrame(values, columns=series["names"].tolist())
    return monitor.observe_many(frame, series["t"][first : first + len(frame)].astype(float)).events


def events(make, data):
    """Event F1 of each family with ten events or more, NAB's score, and pages on healthy series."""
    totals = defaultdict(float)
    for family, series in data:
        totals["healthy" if family in HEALTHY else family] += tally(series, observe(make(), series))
    healthy, nab = figures(totals.pop("healthy")), figures(totals.pop("nab"))
    each = {f"F1 {name}": figures(own)["f1"] for name, own in totals.items() if own[1] >= 10}
    return {
        "mean F1": np.mean(list(each.values())),
        **each,
        "NAB": nab["nab"],
        "healthy: false in 10,000": healthy["false_per_10k"],
        "healthy: share covered": healthy["covered"],
    }


def young(make, data):
    """A new model on each stretch of 2,000 rows of the healthy series."""
    runs = [
        observe(make(), series, first, first + YOUNG)
        for family, series in data
        if family in HEALTHY
        for first in range(0, len(series["t"]) - YOUNG, YOUNG)
    ]
    return {
        "young: false in 10,000": 1e4 * np.mean([len(opened(run)) for run in runs]) / YOUNG,
        "young: share covered": np.mean([covered(run, YOUNG).mean() for run in runs]),
    }


def swap(x, at, size, rng):
    """The sensor's own readings from another time: normal alone, wrong beside the others."""
    own, starts = x[at : at + 90], rng.integers(max(0, at - YOUNG), at - 90, 4)
    other = max((x[a : a + 90] for a in starts), key=lambda part: np.nansum(np.abs(part - own)))
    return own + (other - own) * np.minimum(np.arange(1, 91) / 20, 1)


# `size` is the sensor's range (5% to 95%) over the last 2,000 rows, up or down.
FAULTS = {
    "spike": lambda x, at, size, rng: x[at : at + 2] + size,
    "step": lambda x, at, size, rng: x[at : at + 60] + size / 2,
    "drift": lambda x, at, size, rng: x[at : at + 300] + np.linspace(0, size, 300),
    "noise": lambda x, at, size, rng: x[at : at + 60] + rng.normal(0, abs(size) / 6, 60),
    "swap": swap,
}


def faulty_rows(values, at, rng):
    """Each kind of fault, in a sensor that varies and is present: (kind, sensor, rows)."""
    past = values[max(0, at - YOUNG) : at]
    usable = [
        j
        for j, x in enumerate(past.T)
        if np.isfinite(values[at - 20 : at + 60, j]).all()
        and len(np.unique(x[np.isfinite(x)])) > 30
    ]
    for kind, fault in FAULTS.items() if usable else ():
        j = rng.choice(usable)
        size = np.ptp(np.nanquantile(past[:, j], [0.05, 0.95])) * rng.choice([-1, 1])
        faulty = fault(values[:, j], at, size, rng)
        rows = values[at : at + len(faulty) + SLACK].copy()
        rows[: len(faulty), j] = faulty
        yield kind, j, rows


def trials(monitor, series, ages):
    """(kind, sensor, the openings that the clean run lacks). A copy of the monitor sees each."""
    rng, values, done, clean, runs = np.random.default_rng(0), series["X"].astype(float), 0, [], []
    places = np.arange(ages[0], ages[1] or len(values) - 400)
    for at in np.sort(rng.choice(places, PLACES, replace=False)):
        clean += opened(observe(monitor, series, done, at))
        done = at
        for kind, j, rows in faulty_rows(values, at, rng):
            found = opened(observe(copy.deepcopy(monitor), series, at, values=rows))
            runs.append((kind, series["names"][j], found))
    anyway = np.array([e.row for e in clean + opened(observe(monitor, series, done, done + 400))])
    for kind, name, found in runs:
        yield kind, name, [e for e in found if not (np.abs(anyway - e.row) <= SLACK).any()]


def planted(make, data, ages=(YOUNG, None)):
    """Faults planted in the healthy series."""
    caught, blamed = defaultdict(list), []
    for family, series in data:
        for kind, name, new in trials(make(), series, ages) if family in HEALTHY else ():
            caught[kind].append(bool(new))
            blamed += [bool(e.features) and e.features[0].name == name for e in new[:1]]
    each = {f"planted: {kind}": np.mean(hits) for kind, hits in caught.items()}
    mean = np.mean(list(each.values()))
    return {"planted: caught": mean, **each, "planted: right sensor": np.mean(blamed)}


def young_planted(make, data):
    """The same in a model's rows 600 to 1,700, so that a deaf start does not pass for quiet."""
    return {"young: planted caught": planted(make, data, (600, 1700))["planted: caught"]}


def cases(make, data):
    holding = sum(series_cases.holds(make, build)[0] for build in series_cases.CASES)
    return {f"cases that hold, of {len(series_cases.CASES)}": holding}


PARTS = {part.__name__: part for part in (events, planted, young, young_planted, cases)}


def grade(make, data, parts=PARTS):
    """`make()` gives a new monitor, which needs only `observe_many` and `copy.deepcopy`."""
    return {name: value for part in parts for name, value in PARTS[part](make, data).items()}


if __name__ == "__main__":
    from streamdepth import SeriesMonitor

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--only", default=",".join(PARTS))
    parser.add_argument("--held-back", action="store_true", help="of the labelled series")
    parser.add_argument("--seed", type=int, default=0, help="the monitor's")
    options = parser.parse_args()
    chosen, parts = load(options.folder, options.held_back), options.only.split(",")
    for name, value in grade(lambda: SeriesMonitor(seed=options.seed), chosen, parts).items():
        print(f"{name:40}{value:7.3f}")
