"""What a detector remembers of the rows just before: trend, smoothed value and lags."""

from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream import context as kernels
from streamdepth.kernels.stream.window import OFF_SCALE
from streamdepth.online.features import Names, arranged
from streamdepth.online.stored import Stored
from streamdepth.options import DetectorOptions


class Context(Stored):
    """Turns readings into the rows that the reference holds and scores."""

    STORED = ("memory", "waiting", "early")

    def __init__(self, options: DetectorOptions, names: Names) -> None:
        self._options, self._names = options, names
        self._smoothing = options.smoothing or 1.0
        self.memory = np.zeros((kernels.EARLIER + options.lags, len(names)))
        self.memory[kernels.EARLIER :] = np.nan
        if isinstance(options.detrend, list):
            self.memory[kernels.DETRENDED] = [name in options.detrend for name in names]
        # With detrend="auto", the warm-up rows wait here until they show which features wander.
        self.early = np.zeros((options.warm_up if options.detrend == "auto" else 0, len(names)))
        self.waiting = 0

    def widened(self, names: Names) -> "Context":
        wider = Context(self._options, names)
        wider.memory[:, [names.index(name) for name in self._names]] = self.memory
        wider.early, wider.waiting = arranged(self._names, self.early, names), self.waiting
        return wider

    def restore(self, state: dict[str, Any]) -> None:
        if not len(state["early"]):
            self.early = self.early[:0].copy()
        super().restore(state)

    def peek(self, readings: Array) -> tuple[Array, Array]:
        """Each row as if it came next, and the trends taken from it."""
        return kernels.transform(readings, self.memory, self._smoothing, False)

    def advance(self, readings: Array) -> tuple[Array, Array]:
        """The rows that are now ready, and the trends taken from them."""
        if len(self.early):
            taken = min(len(readings), len(self.early) - self.waiting)
            self.early[self.waiting : self.waiting + taken] = readings[:taken]
            self.waiting += taken
            readings = readings[taken:]
            if self.waiting == len(self.early):
                self.memory[kernels.DETRENDED] = [_wanders(column) for column in self.early.T]
                readings = np.concatenate([self.early, readings])
                self.early, self.waiting = self.early[:0].copy(), 0
        return kernels.transform(readings, self.memory, self._smoothing, True)


def _wanders(column: Array) -> bool:
    """Whether a running mean keeps most of the variance, so that the warm-up understates it."""
    values = column[np.abs(column) < OFF_SCALE]
    span = min(kernels.TREND_ROWS, len(values) // 4)
    if span < 5:
        return False
    values = np.clip(values, *np.quantile(values, [0.01, 0.99])) - np.median(values)
    if not values.any():
        return False
    values /= np.abs(values).max()
    return bool(np.convolve(values, np.ones(span) / span, "valid").var() > 0.5 * values.var())
