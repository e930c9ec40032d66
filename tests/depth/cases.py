"""Data that is hard on exact methods, and the ways in which people write it down."""

import numpy as np

DIRECTIONAL = [
    "projection",
    "asymmetric_projection",
    "halfspace",
    "zonoid",
    "expected_convex_hull",
    "geometrical",
]
OVER_SUBSETS = ["simplicial", "simplicial_volume", "majority", "lens"]
NOTIONS = [*DIRECTIONAL, *OVER_SUBSETS, "convex_hull_peeling", "mahalanobis", "spatial", "lp"]


def lattice(seed, n, d):
    """Points and rows of whole numbers, with repeats, and often most rows on one hyperplane."""
    random = np.random.default_rng(seed)
    while True:
        data = 2 * random.integers(0, random.choice([2, 3, 4, 12]), (n, d))
        if seed % 4 == 3:
            data[: n // 2 + 1, -1] = data[: n // 2 + 1, 0] if d > 1 else 2
        if np.linalg.matrix_rank(data - data[0]) == d:
            break
    halfway = (data[:3] + data[-3:]) // 2
    return np.vstack([data[:3], halfway, random.integers(-1, data.max() + 2, (3, d))]), data


def disguises(d):
    """Affine maps whose results floats cannot hold exactly."""
    turn = np.random.default_rng(d).normal(size=(d, d)) + 2 * np.eye(d)
    scales = np.array([1e-9, 3e7, 0.7, 1e3, 1e-4])[:d]
    return {
        "whole": lambda rows: rows,
        "tenths": lambda rows: rows * 0.1 - 0.3,
        "offset": lambda rows: np.round(rows * 0.01 + 101.3, 12),
        "scales": lambda rows: (rows + 1) * scales,
        "timestamps": lambda rows: rows + np.eye(1, d) * 1.7e15,
        "turned": lambda rows: rows @ turn + 0.1,
    }


def gaussian(seed, n, d, m=20):
    """Correlated columns in very different units."""
    random = np.random.default_rng(seed)
    mixing = (random.normal(size=(d, d)) + np.eye(d)) * np.geomspace(0.01, 1000, d)
    rows = random.normal(size=(m + n, d)) @ mixing + 5
    return rows[:m], rows[m:]
