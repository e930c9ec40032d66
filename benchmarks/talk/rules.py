"""1. Bounding box, Mahalanobis and projection rules on polluted training data."""

from functools import partial

import numpy as np
from common import Result, cluster, draw_plane, normal, panels, ring

from streamdepth import DepthDetector, depth

SIZES = (500, 50)
POLLUTION = 0.1
REPEATS = 30


def box(points, data):
    size = len(data)
    detector = DepthDetector(
        notion="box", window="fixed", window_size=size, warm_up=size, subsample=None
    )
    detector.learn_many(data)
    return 1 - detector.score_many(points)


RULES = {"Bounding box": box, "Mahalanobis": depth.mahalanobis, "Projection": depth.projection}


def training(random, size):
    polluted = round(size * POLLUTION)
    return normal(random, size - polluted), cluster(random, polluted)


def fit(rule, data):
    """The rule's depth, and the threshold below which the polluted share of `data` lies."""
    return partial(rule, data=data), np.quantile(rule(data, data), POLLUTION)


def run(random):
    table = [["Training rows", "Rule", "False alarms", "Known cluster found", "New ones found"]]
    figure, grid = panels(len(SIZES), len(RULES))
    for size, row in zip(SIZES, grid, strict=True):
        samples = [training(random, size) for _ in range(REPEATS)]
        tests = [
            (normal(random, 300), cluster(random, 50), ring(random, 50, 4, 6)) for _ in samples
        ]
        for (name, rule), axes in zip(RULES.items(), row, strict=True):
            fits = [fit(rule, np.vstack(sample)) for sample in samples]
            flagged = [
                [np.mean(depth_of(group) < threshold) for group in test]
                for (depth_of, threshold), test in zip(fits, tests, strict=True)
            ]
            table.append([str(size), name, *(f"{share:.1%}" for share in np.mean(flagged, 0))])
            groups = {"normal": samples[0][0], "pollution": samples[0][1], "new": tests[0][2]}
            draw_plane(axes, f"{name}, {size} rows", fits[0][0], groups, fits[0][1])
    return Result({"1. Three rules on polluted training data": table}, {"rules": figure})
