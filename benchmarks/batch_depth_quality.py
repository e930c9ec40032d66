"""How each batch depth resists a cluster of outliers, and how close its approximations come.

Prints the two measured tables of docs/depths.md. Nothing is timed, and every draw is seeded.
"""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from streamdepth import depth

SAMPLES = 10
ROWS = 200
SHARES = (0.05, 0.2, 0.4)
# The rows and the columns at which the exact value is within reach, and the methods to judge.
SEARCHES = ("random", "refined")
APPROXIMATED = {
    "projection": (41, 3, SEARCHES),
    "asymmetric_projection": (200, 2, SEARCHES),
    "halfspace": (200, 3, SEARCHES),
    "zonoid": (200, 5, SEARCHES),
    "expected_convex_hull": (200, 5, SEARCHES),
    "geometrical": (200, 5, SEARCHES),
    "simplicial": (40, 3, ("random",)),
    "simplicial_volume": (200, 3, ("random",)),
    "majority": (100, 3, ("random",)),
    "lens": (1000, 5, ("random",)),
}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def cluster_auc(function, share, seed):
    data = np.random.default_rng(seed).normal(size=(ROWS, 2))
    outlying = np.arange(ROWS) < share * ROWS
    data[outlying] = 8 + 0.3 * data[outlying]
    return roc_auc_score(outlying, -function(data, data))


def robustness():
    names = sorted(set(depth.__all__) - {"halfspace_region", "optimal_directions"})
    functions = {f"`{name}`": getattr(depth, name) for name in names}
    functions['`mahalanobis`, `scatter="mcd"`'] = partial(depth.mahalanobis, scatter="mcd")
    rows = {
        title: [
            np.mean([cluster_auc(function, share, seed) for seed in range(SAMPLES)])
            for share in SHARES
        ]
        for title, function in functions.items()
    }
    print_row("Notion", *(f"{share:.0%} outliers" for share in SHARES))
    print("|---|--:|--:|--:|")
    for title in sorted(rows, key=lambda title: -rows[title][1]):
        print_row(title, *(f"{auc:.2f}" for auc in rows[title]))


def accuracy():
    print_row("Notion", "n, d", '`"random"`', '`"refined"`')
    print("|---|---|--:|--:|")
    for name, (n, d, methods) in APPROXIMATED.items():
        function, errors = getattr(depth, name), {method: [] for method in methods}
        for seed in range(SAMPLES):
            points, data = np.split(np.random.default_rng(seed).normal(size=(20 + n, d)), [20])
            exact = function(points, data, method="exact")
            for method in methods:
                errors[method].extend(np.abs(function(points, data, method=method) - exact))
        cells = {key: f"{np.mean(each):.4f} ({max(each):.4f})" for key, each in errors.items()}
        print_row(f"`{name}`", f"{n:,}, {d}", *(cells.get(method, "") for method in SEARCHES))


if __name__ == "__main__":
    robustness()
    print()
    accuracy()
