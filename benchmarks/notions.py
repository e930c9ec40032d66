"""Each notion on a stream: its rate, and its ROC AUC on the tabular sets of ../shared/data.

The sets are cut at 3,000 rows. Every notion takes those of up to 6 features; a notion that takes
all the sets is graded on those too.
"""

from typing import get_args

import numpy as np
from common import GRADED_FROM, normal, seconds, table, tabular_sets
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from streamdepth import DepthDetector
from streamdepth.detector.scorers.notions import NOTIONS
from streamdepth.options import Notion

ROWS, NARROW = 3000, 6


def rate(notion):
    detector, rows = DepthDetector(notion=notion), 1000
    detector.score_learn_many(normal(1000, 5))
    while (taken := seconds(detector.score_learn_many, normal(rows, 5, seed=rows))) < 0.5:
        rows *= 4
    return float(f"{rows / taken:.2g}")


def row(notion, sets):
    limit = NOTIONS[notion].most_columns
    takes_all = limit >= max(values.shape[1] for values, _ in sets)
    areas, narrow = [], []
    for values, labels in sets:
        if takes_all or values.shape[1] <= NARROW:
            scores = DepthDetector(notion=notion).score_learn_many(values)
            areas.append(roc_auc_score(labels[GRADED_FROM:], scores[GRADED_FROM:]))
            narrow.append(values.shape[1] <= NARROW)
    means = [f"{np.mean(areas, where=narrow):.3f}", f"{np.mean(areas):.3f}" if takes_all else ""]
    return [f"`{notion}`", f"{limit:,}", f"{rate(notion):,.0f}", *means]


def main():
    threadpool_limits(1)
    sets = [(values[:ROWS], labels[:ROWS]) for _, values, labels in tabular_sets()]
    header = ["Notion", "Most columns", "Rows/s, 5 features", "ROC AUC, narrow sets", "All sets"]
    table(header, (row(notion, sets) for notion in get_args(Notion)))


if __name__ == "__main__":
    main()
