"""Scorers on fixed directions: projection, asymmetric projection and halfspace depth."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from streamdepth.detector.kernels import halfspace, projection, refresh, streaming
from streamdepth.detector.kernels.directions import BLOCK, EXTRA_ROWS, rescale
from streamdepth.detector.kernels.geometry import fit_geometry
from streamdepth.detector.kernels.resting import REST
from streamdepth.detector.kernels.streaming import Progress
from streamdepth.detector.kernels.whitening import whitened_lengths
from streamdepth.detector.kernels.window import SLIDING, Window
from streamdepth.detector.scorers.base import Scorer
from streamdepth.jit.binding import bind
from streamdepth.jit.compiler import Array
from streamdepth.jit.lanes import LANES, new_table
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import VanishingScale
from streamdepth.monitor.stage import State
from streamdepth.options import DetectorOptions

_ROWS, _SCORES = np.empty((1, 1)), np.empty(1)  # examples of the kernels' arguments


@lru_cache(maxsize=8)
def _normals(seed: int, count: int, width: int) -> Array:
    """The random directions, a table row for each group and column. Models share one copy."""
    normals = np.zeros((-(-count // LANES) * LANES, width), np.float32)
    # NumPy keeps RandomState's stream the same in every release.
    normals[:count] = np.random.RandomState(seed).standard_normal((count, width))
    return normals.reshape(-1, LANES, width).transpose(0, 2, 1).copy().reshape(-1, LANES)


class _DirectionalScorer(Scorer):
    """The first stage of a refresh is the geometry, and each later one a block of directions."""

    STORED = (*Scorer.STORED, "table")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self._normals = _normals(options.seed, options.n_directions, self.width)
        self._column_groups = -(-self.width // LANES)
        self._groups = len(self._normals) // self.width + self._column_groups
        blocks = -(-self._groups // BLOCK)
        # A tolerance moves a reading towards its column's centre, so the directions must be
        # measured on the same sample as that centre, in one stage.
        self.stages = 1 if self.scaling.tolerant else 1 + blocks
        self.table = self._new_table(blocks * BLOCK)

    def _new_table(self, groups: int) -> Array:
        table = new_table(groups * (self.width + EXTRA_ROWS), np.float32)
        table[:] = 0
        return table


class ProjectionScorer(_DirectionalScorer):
    """The largest deviation from the median, in MADs, or in one-sided ones if asymmetric."""

    STORED = (*_DirectionalScorer.STORED, "radial", "incremental", "rest")
    _WELL_COVERED = 4  # up to this many columns, random directions miss next to nothing

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        width, asymmetric = self.width, options.notion == "asymmetric_projection"
        needless = asymmetric or width <= self._WELL_COVERED
        self.radial = self._new_table(0 if needless else self._column_groups)
        self.incremental, self.rest = np.array([not asymmetric]), np.zeros(1, REST)
        # Rows that follow each other in time drift, often by less than the check for a rest sees.
        is_temporal = options.lags or options.smoothing or options.detrend
        may_rest = options.refresh_every is None and not is_temporal
        scratch = np.empty(width), np.empty(width), np.empty(width, np.float32)
        self._arrays = projection.Projections(
            self.geometry,
            self._normals,
            self.table,
            self.radial,
            self._groups,
            asymmetric,
            self.incremental,
            may_rest,
            self.rest,
            *scratch,
        )

    def restore(self, state: State) -> None:
        # One that was stored without this flag goes on sorting, so its scores stay the same.
        self.incremental[0] = False
        super().restore(state)

    def fit(self, rows: Array, draw: int) -> None:
        self.refresh(refresh.FIRST_FIT, rows, draw)

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        self._refresh(stage, np.ascontiguousarray(rows, np.float64), draw)

    def outlyingness(self, rows: Array) -> Array:
        out = np.empty(len(rows))
        self._score_rows(np.ascontiguousarray(rows, np.float64), out)
        return out

    def stream(
        self, window: Window, progress: Progress, cycle: int, rows: Array, out: Array
    ) -> Progress:
        """Score each row into `out`, learn it, and refresh when due, all in one compiled loop."""
        rows = np.ascontiguousarray(rows, np.float64)
        return self._stream(window, progress, self.stages, cycle, rows, out)

    @cached_property
    def _refresh(self) -> Callable[[int, Array, int], None]:
        return bind(refresh.refresh, self._arrays, 0, _ROWS, 0)

    @cached_property
    def _score_rows(self) -> Callable[[Array, Array], None]:
        return bind(projection.score_rows, self._arrays, _ROWS, _SCORES)

    @cached_property
    def _stream(self) -> Callable[..., Progress]:
        examples = Window(_ROWS, SLIDING, 0, 0.0), (0, 0, 0, 0), 0, 0, _ROWS, _SCORES
        return bind(streaming.stream, self._arrays, *examples)

    def _packed_scoring(self) -> Callable[[bytes], float]:
        return bind(projection.score_packed, self._arrays, b"")


class HalfspaceScorer(_DirectionalScorer):
    """The smallest share of the sample beyond the row, from sorted projections."""

    STORED = (*_DirectionalScorer.STORED, "projections", "counts")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        super().__init__(options, names)
        self.projections = np.zeros((self._groups, self.sample_size, LANES), np.float32)
        self.counts = np.ones(self._groups, np.int64)

    def fit(self, rows: Array, draw: int) -> None:
        self._refresh_groups(fit_geometry(self.geometry, rows, draw), 0, self._groups)

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        if stage:
            stop = min(stage * BLOCK, self._groups)
            self._refresh_groups(self.sample(rows, draw), (stage - 1) * BLOCK, stop)
            return
        centres, inverses = self.columns["centre"].copy(), self.columns["inverse"].copy()
        points = fit_geometry(self.geometry, rows, draw)
        if self.scaling.tolerant or not rescale(self.table, centres, inverses, self.columns):
            self._refresh_groups(points, 0, self._groups)

    def _refresh_groups(self, points: Array, first: int, stop: int) -> None:
        self.counts[first:stop] = len(points)
        halfspace.refresh_groups(
            points, self.table, first, stop, self._normals, self.geometry, self.projections
        )

    def outlyingness(self, rows: Array) -> Array:
        points = self.standardised(rows)
        depth = halfspace.depths(points, self.table, self.projections, self.counts)
        return VanishingScale().ranked(depth, whitened_lengths(points, self.tight))
