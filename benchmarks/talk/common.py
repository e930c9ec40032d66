"""The data, measures and drawing that the experiments share."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

MEAN = np.array([1.0, 1.0])
COVARIANCE = np.array([[1.0, 1.0], [1.0, 2.0]])
CLUSTER = np.array([3.181, -0.222])


@dataclass
class Result:
    """One experiment's tables by title, each with its header first, and its figures by name."""

    tables: dict[str, list[list[str]]]
    figures: dict[str, Figure]

    def markdown(self):
        lines = []
        for title, (header, *rows) in self.tables.items():
            table = [header, ["---"] * len(header), *rows]
            lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in table), ""]
        return "\n".join(lines)


def normal(random, n):
    return random.multivariate_normal(MEAN, COVARIANCE, n)


def cluster(random, n, centre=CLUSTER):
    return random.multivariate_normal(centre, COVARIANCE / 36, n)


def ring(random, n, inner, outer, arc=360):
    """Points between two Mahalanobis distances from the mean, `arc` degrees around the cluster."""
    root = np.linalg.cholesky(COVARIANCE)
    x, y = np.linalg.solve(root, CLUSTER - MEAN)
    turn = np.arctan2(y, x) + np.radians(random.uniform(-arc / 2, arc / 2, n))
    white = random.uniform(inner, outer, (n, 1)) * np.column_stack([np.cos(turn), np.sin(turn)])
    return MEAN + white @ root.T


def purity(normal_depths, anomaly_depths):
    """The talk's measure: the share of anomalies among the flagged, when all must be flagged."""
    false_alarms = np.sum(normal_depths <= anomaly_depths.max())
    return len(anomaly_depths) / (len(anomaly_depths) + false_alarms)


def roc_auc(normal_depths, anomaly_depths):
    anomalous = np.repeat([0, 1], [len(normal_depths), len(anomaly_depths)])
    return roc_auc_score(anomalous, -np.concatenate([normal_depths, anomaly_depths]))


def mean_and_error(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}"


def panels(rows, columns):
    figure = Figure(figsize=(3.6 * columns, 3.3 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def draw_plane(axes, title, depth_of, groups, threshold=None):
    """Contours of `depth_of`, the rule's boundary if it has one, and each group of points."""
    everything = np.vstack(list(groups.values()))
    x, y = np.meshgrid(*np.linspace(everything.min(0) - 0.5, everything.max(0) + 0.5, 70).T)
    depths = depth_of(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    axes.contourf(x, y, depths, 12, cmap="Blues", alpha=0.6)
    if threshold is not None:
        axes.contour(x, y, depths, [threshold], colors="black", linestyles="solid")
    styles = [(".", "dimgrey"), ("x", "firebrick"), ("+", "darkorange"), ("1", "purple")]
    for (name, points), (marker, colour) in zip(groups.items(), styles, strict=False):
        axes.plot(*points.T, marker, c=colour, ms=4, label=name)
    axes.set_title(title, size="medium")
    axes.legend(fontsize="x-small", loc="upper left")
