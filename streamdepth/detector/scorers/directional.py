"""Scorers on fixed directions: projection, asymmetric projection and halfspace depth."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache, partial

import numpy as np

from streamdepth.detector.kernels import halfspace, projection
from streamdepth.detector.kernels.directions import BLOCK, EXTRA_ROWS, Sources, rescale
from streamdepth.detector.kernels.whitening import whitened_lengths
from streamdepth.detector.scorers.base import LOOSE, Scorer
from streamdepth.jit.compiler import Array, compiled_for
from streamdepth.jit.lanes import LANES, new_table
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import VanishingScale
from streamdepth.options import DetectorOptions


@lru_cache(maxsize=8)
def _normals(seed: int, count: int, width: int) -> Array:
    """The random directions, as (group, column, lane); one copy serves all models alike."""
    normals = np.zeros((-(-count // LANES) * LANES, width), np.float32)
    # NumPy keeps RandomState's stream the same in every release.
    normals[:count] = np.random.RandomState(seed).standard_normal((count, width))
    return normals.reshape(-1, LANES, width).transpose(0, 2, 1).copy()


class _DirectionalScorer(Scorer):
    """The first stage of a refresh is the scaling, and each later one a block of directions."""

    STORED = (*Scorer.STORED, "table")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        normals = _normals(options.seed, options.n_directions, self.width)
        self._sources = Sources(normals, self.tight, self.loose, self.precision)
        self._groups = len(normals) - (-self.width // LANES)
        blocks = -(-self._groups // BLOCK)
        # A tolerated reading moves towards its column's centre, so the directions must share it.
        self.stages = 1 if self.scaling.tolerant else 1 + blocks
        self.table = self._new_table(blocks * BLOCK)

    def _new_table(self, groups: int) -> Array:
        table = new_table(groups * (self.width + EXTRA_ROWS), np.float32)
        table[:] = 0
        return table

    def fit(self, rows: Array, draw: int) -> None:
        self._refresh_groups(self._fit_scaling(rows, draw), 0, self._groups)

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        if stage:
            stop = min(stage * BLOCK, self._groups)
            self._refresh_groups(self.sample(rows, draw), (stage - 1) * BLOCK, stop)
            return
        old = self.columns.copy()
        points = self._fit_scaling(rows, draw)
        if self.scaling.tolerant or not rescale(self.table, old, self.columns):
            self._refresh_groups(points, 0, self._groups)

    @abstractmethod
    def _refresh_groups(self, points: Array, first: int, stop: int) -> None: ...


class ProjectionScorer(_DirectionalScorer):
    """The largest deviation from the median, in MADs, or in one-sided ones if asymmetric."""

    STORED = (*_DirectionalScorer.STORED, "radial")
    _WELL_COVERED = 4  # up to this many columns, random directions miss next to nothing

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self._asymmetric = options.notion == "asymmetric_projection"
        needless = self._asymmetric or self.width <= self._WELL_COVERED
        self.radial = self._new_table(0 if needless else -(-self.width // LANES))

    def _fit_scaling(self, rows: Array, draw: int) -> Array:
        points = super()._fit_scaling(rows, draw)
        if len(self.radial):
            shrinkage = max(LOOSE, self.shrinkage)
            projection.refresh_radial(self.radial, self.loose, self.columns, shrinkage)
        return points

    def _refresh_groups(self, points: Array, first: int, stop: int) -> None:
        rest = self._sources, self.columns, self.shrinkage, self._asymmetric
        self._refresh_kernel(points, self.table, first, stop, *rest)

    @cached_property
    def _refresh_kernel(self) -> Callable[..., None]:
        rest = self._sources, self.columns, 0.0, False
        return compiled_for(projection.refresh_groups, self.precision, self.table, 0, 0, *rest)

    def outlyingness(self, rows: Array) -> Array:
        return self._score_rows(np.ascontiguousarray(rows, np.float64))

    @cached_property
    def _score_rows(self) -> Callable[[Array], Array]:
        fixed = self.scaling, self.table, self.radial
        return partial(compiled_for(projection.score_rows, *fixed, self.precision), *fixed)

    def _packed_scoring(self) -> Callable[[bytes], float]:
        scratch = np.empty(self.width), np.empty(self.width, np.float32)
        scorer = projection.Projections(self.scaling, self.table, self.radial, *scratch)
        fixed = scorer, np.empty(self.width)
        return partial(compiled_for(projection.score_packed, *fixed, b""), *fixed)


class HalfspaceScorer(_DirectionalScorer):
    """The smallest share of the sample beyond the row, from sorted projections."""

    STORED = (*_DirectionalScorer.STORED, "projections", "counts")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self.projections = np.zeros((self._groups, self.sample_size, LANES), np.float32)
        self.counts = np.ones(self._groups, np.int64)

    def _refresh_groups(self, points: Array, first: int, stop: int) -> None:
        self.counts[first:stop] = len(points)
        halfspace.refresh_groups(points, self.table, first, stop, self._sources, self.projections)

    def outlyingness(self, rows: Array) -> Array:
        points = self.standardised(rows)
        depth = halfspace.depths(points, self.table, self.projections, self.counts)
        return VanishingScale().ranked(depth, whitened_lengths(points, self.tight))
