"""What the streaming benchmarks share: the peer, the data and the tables."""

import time
from pathlib import Path

import numpy as np
from river import anomaly, preprocessing

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
GRADED_FROM = 300  # on the tabular sets


def half_space_trees(seed=0):
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=seed)


def normal(rows, width, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, width))


def dicts(values):
    names = [f"sensor{number}" for number in range(values.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def score_then_learn(model, rows):
    scores = []
    for x in rows:
        scores.append(model.score_one(x))
        model.learn_one(x)
    return scores


def tabular_sets():
    for path in sorted((DATA / "tabular").glob("*.npz")):
        with np.load(path) as file:
            yield path.stem, file["X"], file["y"]


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
