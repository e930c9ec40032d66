"""What every scorer shares: the scaling by which rows are standardised."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from streamdepth.detector.kernels.blame import blame
from streamdepth.detector.kernels.columns import COLUMN
from streamdepth.detector.kernels.geometry import TIGHT_SHRINKAGE, Geometry, sample_points
from streamdepth.detector.kernels.scaling import Scaling, standardise_rows
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names, unpacked
from streamdepth.monitor.stage import Stage
from streamdepth.options import DetectorOptions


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
        self.tight, self.loose = np.zeros_like(self.precision), np.zeros_like(self.precision)
        tolerance, sides = options.tolerance or {}, options.sides or {}
        tolerant = False
        for field, side in (("may_rise", "rise"), ("may_fall", "fall")):
            slack = [np.inf if sides.get(n) == side else tolerance.get(n, 0.0) for n in names]
            self.columns[field] = np.repeat(slack, self.span)
            tolerant |= any(slack)
        # Kernels are bound to these arrays, so refreshes and restores change them in place.
        self.scaling = Scaling(self.columns, self.precision, tolerant)
        shrinkage, discrete = np.array([TIGHT_SHRINKAGE]), np.array([False])
        self.geometry = Geometry(
            self.scaling,
            self.tight,
            self.loose,
            shrinkage,
            discrete,
            self.sample_size,
            options.seed,
        )

    @property
    def shrinkage(self) -> float:
        return self.geometry.shrinkage.item()

    @shrinkage.setter
    def shrinkage(self, value: float) -> None:
        self.geometry.shrinkage[0] = value

    @property
    def discrete(self) -> bool:
        return self.geometry.discrete.item()

    @discrete.setter
    def discrete(self, value: bool) -> None:
        self.geometry.discrete[0] = value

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
        return sample_points(self.geometry, rows, size or self.sample_size, draw)

    @property
    def noise(self) -> Array:
        return self.columns["noise"].copy()
