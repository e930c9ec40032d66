"""Scorers that need no directions: Mahalanobis depth, spatial depth and the bounding box."""

import numpy as np

from streamdepth.detector.kernels import spatial
from streamdepth.detector.kernels.geometry import fit_geometry
from streamdepth.detector.kernels.whitening import moments, whiten, whitened_lengths, whitener
from streamdepth.detector.scorers.base import Scorer
from streamdepth.jit.compiler import Array
from streamdepth.jit.lanes import LANES
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import VanishingScale
from streamdepth.options import DetectorOptions


class MahalanobisScorer(Scorer):
    """The distance from the mean, by the plain covariance."""

    STORED = (*Scorer.STORED, "mean", "whitening")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self.mean = np.zeros(self.width)
        self.whitening = np.eye(self.width)

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        points = fit_geometry(self.geometry, rows, draw)
        self.mean, scatter = moments(points.T.copy(), np.ones(len(points)))
        self.whitening = whitener(scatter, self.noise, self.shrinkage)

    def outlyingness(self, rows: Array) -> Array:
        return whitened_lengths(self.standardised(rows) - self.mean, self.whitening)


class SpatialScorer(Scorer):
    """One less the length of the mean unit vector from the sample, after robust whitening."""

    STORED = (*Scorer.STORED, "table", "count")
    _RESOLUTION = 1e-4  # of a depth summed in float32; below it, distance orders the rows

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self.table = np.zeros((-(-self.sample_size // LANES) * (self.width + 1), LANES), np.float32)
        self.count = 0

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        points = fit_geometry(self.geometry, rows, draw)
        self.count = len(points)
        spatial.fill_table(whiten(points, self.tight), self.table)

    def outlyingness(self, rows: Array) -> Array:
        points = self.standardised(rows)
        distance = whitened_lengths(points, self.tight)
        depth = spatial.depths(whiten(points, self.tight), self.table, self.count)
        resolved = (depth > self._RESOLUTION) & (distance < 1e9)  # farther, squares overflow
        return VanishingScale().ranked(depth * resolved, distance)


class BoxScorer(Scorer):
    """How far towards, or past, the nearest wall of the window's bounding box a row lies."""

    STORED = (*Scorer.STORED, "walls")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self.walls = np.zeros((2, self.width))

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        fit_geometry(self.geometry, rows, draw)
        points = self.sample(rows, draw, len(rows))
        self.walls = np.maximum([points.max(axis=0), -points.min(axis=0)], 1e-9)

    def outlyingness(self, rows: Array) -> Array:
        points = self.standardised(rows)
        return np.abs(np.maximum(points / self.walls[0], -points / self.walls[1])).max(axis=1)
