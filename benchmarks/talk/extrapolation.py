"""4. Extrapolation to new anomalies, against LOF, one-class SVM and IsolationForest."""

from functools import partial

import numpy as np
from common import CLUSTER, MEAN, Result, cluster, draw_plane, normal, panels, ring, roc_auc
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from streamdepth import depth

REPEATS = 20
METHODS = {
    "Projection depth": lambda data: partial(depth.projection, data=data),
    "LOF": lambda data: LocalOutlierFactor(novelty=True).fit(data).score_samples,
    "One-class SVM": lambda data: OneClassSVM(nu=0.1).fit(data).score_samples,
    "IsolationForest": lambda data: IsolationForest(random_state=0).fit(data).score_samples,
}


def one_mode(random):
    """Training rows, and test groups of which the first is normal."""
    test = {
        "normal": normal(random, 250),
        "known cluster": cluster(random, 25),
        "new cluster": cluster(random, 25, centre=2 * MEAN - CLUSTER),
        "new, scattered": ring(random, 25, 4, 7),
    }
    return np.vstack([normal(random, 90), cluster(random, 10)]), test


def two_modes(random):
    """Not in the talk: anomalies between two modes, where every depth is at its highest."""
    apart = np.array([5.0, -2.0])

    def both(n):
        return np.vstack([normal(random, n) - apart, normal(random, n) + apart])

    return both(50), {"normal": both(125), "between two modes": cluster(random, 25, centre=MEAN)}


def grade(depth_of, test):
    usual, *others = (depth_of(points) for points in test.values())
    return [roc_auc(usual, other) for other in others]


def run(random):
    table = [["Test anomalies", *METHODS]]
    figure, grid = panels(2, len(METHODS))
    for design, row in zip((one_mode, two_modes), grid, strict=True):
        samples = [design(random) for _ in range(REPEATS)]
        shown, groups = samples[0]
        means = []
        for (name, fit), axes in zip(METHODS.items(), row, strict=True):
            means.append(np.mean([grade(fit(data), test) for data, test in samples], axis=0))
            depth_of = fit(shown)
            draw_plane(axes, name, depth_of, groups, np.quantile(depth_of(shown), 0.1))
        for group, areas in zip(list(groups)[1:], np.transpose(means), strict=True):
            table.append([group, *(f"{area:.3f}" for area in areas)])
    return Result({"4. Extrapolation (ROC AUC)": table}, {"extrapolation": figure})
