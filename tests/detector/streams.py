"""Synthetic streams, and ways to feed them."""

import numpy as np

from streamdepth import snapshot


def normal(rows, width, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, width))


def correlated(rows, width, seed=0):
    """Rows with a Toeplitz correlation of 0.9, and that matrix."""
    scatter = 0.9 ** np.abs(np.subtract.outer(range(width), range(width)))
    return normal(rows, width, seed) @ np.linalg.cholesky(scatter).T, scatter


def eventful(rows=900, width=3, seed=0):
    """Gaps, blank rows, an infinity, spikes, a late feature, a short fault and a lasting one."""
    rng = np.random.default_rng(seed)
    values = normal(rows, width, seed)
    values[rng.random(rows) < 0.02, 0] += 12
    values[rows // 3 : rows // 3 + 25] += 9
    values[2 * rows // 3 :] -= 15
    values[rng.random(values.shape) < 0.02] = np.nan
    values[: rows // 5, -1] = np.nan
    values[[7, rows // 2]] = np.nan
    values[rows // 4, 0] = np.inf
    return values


def dicts(values, names=None):
    return [dict(zip(names or range(len(row)), row, strict=True)) for row in values.tolist()]


def trained(model, values, names=None):
    for x in dicts(values, names):
        model.learn_one(x)
    return model


def score_then_learn(detector, rows):
    scores = []
    for x in rows:
        scores.append(detector.score_one(x))
        detector.learn_one(x)
    return np.array(scores)


def pieces(values, seed=0):
    return np.split(values, np.sort(np.random.default_rng(seed).integers(len(values), size=25)))


def fingerprint(model):
    """Equal only for models in the same state."""
    return snapshot.dumps(model)
