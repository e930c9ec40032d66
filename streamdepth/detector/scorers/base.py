"""What every scorer shares: the scaling by which rows are standardised."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from streamdepth.detector.kernels.blame import blame
from streamdepth.detector.kernels.scaling import COLUMN, Scaling, fit_columns, standardise_rows
from streamdepth.detector.kernels.whitening import precision_of, robust_scatter, whitener
from streamdepth.detector.kernels.window import draw_sample
from streamdepth.jit.compiler import Array, compiled_for
from streamdepth.monitor.features import Names, unpacked
from streamdepth.monitor.stage import Stage
from streamdepth.options import DetectorOptions

# Little shrinkage shows a broken physical relation; more keeps noise in the scatter from showing.
_TIGHT, LOOSE = 1e-4, 0.2


class Scorer(Stage, ABC):
    """Gives each row an outlyingness: at least 0, like a distance, falling with depth."""

    STORED: ClassVar[tuple[str, ...]] = (
        "columns",
        "precision",
        "tight",
        "loose",
        "shrinkage",
        "discrete",
    )
    stages = 1  # the steps into which a refresh is divided

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        self.names, self._options = names, options
        self.span = options.lags + 1  # columns to a feature
        self.width = len(names) * self.span
        self.sample_size = min(options.subsample or options.window_size, options.window_size)
        self.columns, self.precision = np.zeros(self.width, COLUMN), np.eye(self.width)
        self.tight, self.loose = np.zeros((2, self.width, self.width))  # whitenings
        self.shrinkage = _TIGHT
        self.discrete = False  # whether some column moves in steps, which leaves gaps in the scores
        tolerance, sides = options.tolerance or {}, options.sides or {}
        tolerant = False
        for field, side in (("may_rise", "rise"), ("may_fall", "fall")):
            slack = [np.inf if sides.get(n) == side else tolerance.get(n, 0.0) for n in names]
            self.columns[field] = np.repeat(slack, self.span)
            tolerant |= any(slack)
        # Kernels are bound to these arrays, so refreshes and restores change them in place.
        self.scaling = Scaling(self.columns, self.precision, tolerant)

    @property
    def blocks(self) -> list[tuple[slice, "Scorer"]]:
        return [(slice(None), self)]

    @abstractmethod
    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        """Do one stage of a refresh from the window's rows. `draw` picks the sub-sample."""

    @abstractmethod
    def outlyingness(self, rows: Array) -> Array: ...

    def fit(self, rows: Array, draw: int) -> None:
        for stage in range(self.stages):
            self.refresh(stage, rows, draw)

    @cached_property
    def outlyingness_packed(self) -> Callable[[bytes], float]:
        """`outlyingness` for one row of packed doubles."""
        return self._packed_scoring()

    def _packed_scoring(self) -> Callable[[bytes], float]:
        return lambda packed: self.outlyingness(unpacked(packed)).item()

    def standardised(self, rows: Array) -> Array:
        return standardise_rows(self.scaling, rows)

    def blame(self, rows: Array) -> tuple[Array, Array, Array]:
        return blame(rows, self.scaling, self.span)

    def sample(self, rows: Array, draw: int, size: int | None = None) -> Array:
        """Standardised rows of the window."""
        return self._as_read(draw_sample(rows, size or self.sample_size, self._options.seed, draw))

    @cached_property
    def _as_read(self) -> Callable[[Array], Array]:
        strict = Scaling(self.columns, self.precision, False)
        return partial(compiled_for(standardise_rows, strict, self.precision), strict)

    def _fit_scaling(self, rows: Array, draw: int) -> Array:
        """Estimate the scaling and the whitenings, and return the sample, standardised."""
        sample = draw_sample(rows, self.sample_size, self._options.seed, draw)
        self.discrete = fit_columns(sample, self.columns)
        points, noise = self._as_read(sample), self.noise
        # With few rows to a column, the smallest variances of a sample are far too small.
        self.shrinkage = min(max(_TIGHT, 0.1 * (self.width / len(sample)) ** 2), 1.0)
        scatter = robust_scatter(points, noise, self.shrinkage)
        self.tight[:] = whitener(scatter, noise, self.shrinkage)
        self.loose[:] = whitener(scatter, noise, max(LOOSE, self.shrinkage))
        self.precision[:] = precision_of(self.tight)
        return points

    @property
    def noise(self) -> Array:
        return self.columns["noise"].copy()
