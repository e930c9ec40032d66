"""What every scorer shares: the frame in which rows are standardised."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream import frame as frames
from streamdepth.kernels.stream.whitening import precision_of, robust_scatter, whitener
from streamdepth.kernels.stream.window import draw_sample
from streamdepth.online.features import Names
from streamdepth.online.stored import Stored
from streamdepth.options import DetectorOptions

# Little shrinkage shows a broken physical relation; more keeps noise in the scatter from showing.
_TIGHT, LOOSE = 1e-4, 0.2


class Scorer(Stored, ABC):
    """Gives each row an outlyingness: at least 0, like a distance, falling with depth."""

    STORED: ClassVar[tuple[str, ...]] = ("frame", "whitenings", "shrinkage", "discrete")
    stages = 1  # the steps into which a refresh is divided

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        self.names, self._options = names, options
        self.width = len(names) * (options.lags + 1)
        self.sample_size = min(options.subsample or options.window_size, options.window_size)
        self.frame = np.zeros((frames.PRECISION + self.width, self.width))
        self.frame[frames.PRECISION :] = np.eye(self.width)
        self.whitenings = np.zeros((2, self.width, self.width))
        self.shrinkage = _TIGHT
        self.discrete = False  # whether some column moves in steps, which leaves gaps in the scores
        tolerance, sides = options.tolerance or {}, options.sides or {}
        for row, side in ((frames.MAY_RISE, "rise"), (frames.MAY_FALL, "fall")):
            slack = [np.inf if sides.get(n) == side else tolerance.get(n, 0.0) for n in names]
            self.frame[row] = np.repeat(slack, options.lags + 1)
        self.forgiving = bool(self.frame[frames.MAY_RISE : frames.MAY_FALL + 1].any())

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
        return lambda packed: self.outlyingness(np.frombuffer(bytearray(packed))[None]).item()

    def standardised(self, rows: Array) -> Array:
        return frames.standardise_rows(rows, self.frame, self.forgiving)

    def sample(self, rows: Array, draw: int, size: int | None = None) -> Array:
        """Standardised rows of the window."""
        size = size or self.sample_size
        return frames.draw_points(rows, size, self._options.seed, draw, self.frame)

    def _fit_frame(self, rows: Array, draw: int) -> Array:
        """Estimate the frame and the whitenings, and return the sample, standardised."""
        sample = draw_sample(rows, self.sample_size, self._options.seed, draw)
        self.discrete = frames.fit_frame(sample, self.frame)
        points, noise = frames.standardise_rows(sample, self.frame, False), self.frame[frames.NOISE]
        # With few rows to a column, the smallest variances of a sample are far too small.
        self.shrinkage = min(max(_TIGHT, 0.1 * (self.width / len(sample)) ** 2), 1.0)
        scatter = robust_scatter(points, noise, self.shrinkage)
        self.whitenings[0] = whitener(scatter, noise, self.shrinkage)
        self.whitenings[1] = whitener(scatter, noise, max(LOOSE, self.shrinkage))
        self.frame[frames.PRECISION :] = precision_of(self.whitenings[0])
        return points
