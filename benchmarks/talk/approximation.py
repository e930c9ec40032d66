"""6. Quality and time against the number of directions and the sub-sample size."""

import time
from functools import partial

import numpy as np
from common import Result, mean_and_error, panels, purity, roc_auc
from scipy.linalg import toeplitz

from streamdepth import DepthDetector, depth

NORMAL, ANOMALIES = 950, 50
CORRELATION = 0.5
FEATURES = (10, 20, 50)
DETECTOR_REPEATS = 100
# The refined search takes a second a sample, so the batch function gets fewer.
FUNCTION_REPEATS = 8
FUNCTION_DIRECTIONS = 60


def covariance(features):
    return toeplitz(CORRELATION ** np.arange(features))


def true_distances(rows):
    inverse = np.linalg.inv(covariance(rows.shape[1]))
    return np.sqrt((rows @ inverse * rows).sum(axis=1))


def sample(random, features):
    """Normal rows, then anomalies shifted along the principal component of least variance."""
    variances, components = np.linalg.eigh(covariance(features))
    normal = random.multivariate_normal(np.zeros(features), covariance(features), NORMAL)
    # The talk's lambda: how far along that component the normal rows' farthest one would lie.
    reach = true_distances(normal).max() * np.sqrt(variances[0])
    shift = 1.25 * reach * components[:, 0]
    return np.vstack([normal, shift + random.standard_normal((ANOMALIES, features))])


def by_truth(data, seed):
    return -true_distances(data)


def by_function(data, **options):
    return depth.projection(
        data, data, threads=1, **{"n_directions": FUNCTION_DIRECTIONS} | options
    )


def by_detector(data, **options):
    detector = DepthDetector(window_size=len(data), **options)
    # Twice through, in random order, so that every direction is refreshed on a full window.
    stream = np.random.default_rng(0).permutation(data)
    detector.learn_many(np.vstack([stream, stream]))
    return 1 - detector.score_many(data)


def measure(method, samples):
    """Each sample's purity, the mean ROC AUC, and the mean CPU milliseconds."""
    start = time.process_time()
    depths = [method(data, seed=seed) for seed, data in enumerate(samples)]
    milliseconds = 1000 * (time.process_time() - start) / len(samples)
    parts = [np.split(one, [NORMAL]) for one in depths]
    return [purity(*one) for one in parts], np.mean([roc_auc(*one) for one in parts]), milliseconds


def sweep(methods, options, samples):
    """A table and a figure of each method, with one option changed at a time."""
    table = [["Method", "Option", *(f"{features} features" for features in FEATURES)]]
    figure, grid = panels(2, len(options))
    for (name, method), style in zip(methods.items(), ("o-", "s--"), strict=False):
        method(samples[0][0])  # loads the kernels
        for (option, values), (above, below) in zip(options.items(), grid.T, strict=True):
            rows = [[name, f"`{option}={value}`"] for value in values]
            for colour, own in enumerate(samples):
                results = [measure(partial(method, **{option: value}), own) for value in values]
                for row, (purities, area, spent) in zip(rows, results, strict=True):
                    row.append(f"{mean_and_error(purities)}, {area:.3f}, {spent:.1f} ms")
                look = {"c": f"C{colour}", "label": f"{name}, {FEATURES[colour]} features"}
                above.semilogx(values, [np.mean(one[0]) for one in results], style, **look)
                below.loglog(values, [one[2] for one in results], style, **look)
            above.set(ylabel="purity", ylim=(0, 1))
            below.set(xlabel=option, ylabel="CPU milliseconds")
            table += rows
    figure.legend(*above.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    truth = [measure(by_truth, own) for own in samples]
    table.append(["true distance", "", *(f"{mean_and_error(p)}, {a:.3f}" for p, a, _ in truth)])
    return table, figure


def run(random):
    samples = [[sample(random, d) for _ in range(DETECTOR_REPEATS)] for d in FEATURES]
    function_table, function_figure = sweep(
        {method: partial(by_function, method=method) for method in ("random", "refined")},
        {"n_directions": (15, 60, 240), "subsample": (64, 256)},
        [own[:FUNCTION_REPEATS] for own in samples],
    )
    detector_table, detector_figure = sweep(
        {"detector": by_detector},
        {"n_directions": (15, 60, 240, 960), "subsample": (64, 128, 256, 512, 1000)},
        samples,
    )
    tables = {
        "6a. The batch function (purity, ROC AUC, CPU time)": function_table,
        "6b. The streaming detector (purity, ROC AUC, CPU time)": detector_table,
    }
    return Result(tables, {"function": function_figure, "detector": detector_figure})
