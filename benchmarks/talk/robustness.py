"""3. Projection depth against autoencoders as the share of Cauchy anomalies grows."""

import warnings

import numpy as np
from common import Result, mean_and_error, panels, purity
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from streamdepth import depth

ROWS = 500
REPEATS = 10
SHARES = (0.05, 0.15, 0.25, 0.35, 0.45)
HIDDEN_LAYERS = {10: (5, 2, 5), 20: (10, 5, 10)}


def sample(random, features, anomalies):
    """Normal rows, then anomalies. A Cauchy draw that falls among the normal rows is no anomaly."""
    normal = random.standard_normal((ROWS - anomalies, features))
    draws = random.standard_normal((20 * ROWS, features)) / random.standard_normal((20 * ROWS, 1))
    far = np.linalg.norm(draws, axis=1) > np.linalg.norm(normal, axis=1).max()
    return 1 + np.vstack([normal, draws[far][:anomalies]])


def autoencoder(data):
    network = MLPRegressor(
        hidden_layer_sizes=HIDDEN_LAYERS[data.shape[1]],
        learning_rate_init=0.005,
        batch_size=50,
        max_iter=100,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(data, data)
    return -np.linalg.norm(network.predict(data) - data, axis=1)


METHODS = {
    "Projection depth": lambda data: depth.projection(data, data),
    "Mahalanobis depth": lambda data: depth.mahalanobis(data, data),
    "Autoencoder": autoencoder,
}


def run(random):
    table = [["Features", "Anomalies", *METHODS]]
    figure, (row,) = panels(1, len(HIDDEN_LAYERS))
    for features, axes in zip(HIDDEN_LAYERS, row, strict=True):
        means = []
        for share in SHARES:
            anomalies = round(share * ROWS)
            samples = [sample(random, features, anomalies) for _ in range(REPEATS)]
            grades = [
                [purity(*np.split(method(data), [ROWS - anomalies])) for data in samples]
                for method in METHODS.values()
            ]
            table.append([str(features), f"{share:.0%}", *map(mean_and_error, grades)])
            means.append(np.mean(grades, axis=1))
        axes.plot(SHARES, means, "o-", label=list(METHODS))
        axes.plot(SHARES, SHARES, ":", c="grey", label="flagging every row")
        axes.set(
            ylim=(0, 1.03),
            title=f"{features} features",
            xlabel="share of anomalies",
            ylabel="purity",
        )
        axes.legend(fontsize="small")
    return Result({"3. Robustness against autoencoders (purity)": table}, {"robustness": figure})
