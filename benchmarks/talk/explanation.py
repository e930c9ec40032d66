"""5. The optimising direction, the directions' plot and the angles' heatmap."""

import numpy as np
from common import CLUSTER, COVARIANCE, MEAN, Result
from extrapolation import one_mode

from streamdepth import depth, plots

REPEATS = 20
SHOWN = 8


def degrees(first, second):
    return np.degrees(np.arccos(np.clip(first @ second.T, -1, 1)))


def run(random):
    # For normal data without pollution the direction is known in closed form.
    ideal = np.linalg.solve(COVARIANCE, CLUSTER - MEAN)
    ideal /= np.linalg.norm(ideal)
    samples = [one_mode(random) for _ in range(REPEATS)]
    groups = list(samples[0][1])[1:]
    found = {
        group: [depth.optimal_directions(test[group], data) for data, test in samples]
        for group in groups
    }
    table = [["Anomalies", "Mean direction", "Angle within the group", "Angle to the ideal"]]
    for group, runs in found.items():
        x, y = np.vstack(runs).mean(axis=0)
        within = np.mean([degrees(one, one)[np.triu_indices(len(one), 1)] for one in runs])
        to_ideal = degrees(np.vstack(runs), ideal).mean()
        table.append([group, f"({x:.3f}, {y:.3f})", f"{within:.0f}°", f"{to_ideal:.0f}°"])

    data, test = samples[0]
    points = np.vstack([test[group][:SHOWN] for group in groups])
    pictures = plots.directions, plots.angles, plots.contours
    figures = {picture.__name__: picture(points, data) for picture in pictures}
    title = f"5. Optimising directions; the known cluster's ideal: ({ideal[0]:.3f}, {ideal[1]:.3f})"
    return Result({title: table}, figures)
