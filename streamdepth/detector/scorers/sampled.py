"""The scorer for notions that have no compiled one: the batch function, on a sub-sample."""

import numpy as np

from streamdepth.detector.kernels.geometry import fit_geometry
from streamdepth.detector.kernels.whitening import whitened_lengths
from streamdepth.detector.scorers.base import Scorer
from streamdepth.errors import InputError
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import DistanceScale, VanishingScale
from streamdepth.options import DetectorOptions

_JITTER = 1e-5  # in standard deviations; it gives constant and collinear columns a volume
_FAR = 1e6  # standard deviations; rows beyond are ranked by distance, and never reach the function
_SUBSETS_PER_DIRECTION = 16
_ROWS_PER_CALL = 256


class SampledScorer(Scorer):
    """`effort` names the function's option for the size of its approximation, if it needs one."""

    STORED = (*Scorer.STORED, "points", "count")

    def __init__(
        self,
        options: DetectorOptions,
        names: Names,
        *,
        scale: DistanceScale | VanishingScale,
        effort: str | None,
    ) -> None:
        super().__init__(options, names)
        self._scale = scale
        self._arguments: dict[str, int | str] = {"seed": options.seed, "threads": 1}
        if effort:
            draws = options.n_directions * (_SUBSETS_PER_DIRECTION if effort == "n_subsets" else 1)
            self._arguments |= {"method": "random", effort: draws}
        self.points = np.zeros((self.sample_size, self.width))
        self.count = 0

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        points = fit_geometry(self.geometry, rows, draw).clip(-_FAR, _FAR)
        jitter = np.random.RandomState(self._options.seed).standard_normal(points.shape)
        self.count = len(points)
        self.points[: self.count] = points + jitter * (np.sqrt(self.noise) + _JITTER)

    def outlyingness(self, rows: Array) -> Array:
        from streamdepth import depth  # only these notions need the package

        function = getattr(depth, self._options.notion)
        points = self.standardised(rows)
        distance, depths = whitened_lengths(points, self.tight), np.zeros(len(rows))
        near = np.flatnonzero(np.abs(points).max(axis=1) < _FAR)
        try:
            for start in range(0, len(near), _ROWS_PER_CALL):
                part = near[start : start + _ROWS_PER_CALL]
                depths[part] = function(points[part], self.points[: self.count], **self._arguments)
        except InputError:  # Too few rows span no volume, so every row lies outside.
            depths[:] = 0
        return self._scale.ranked(depths, distance)
