"""What a detector remembers of the rows just before: trend, smoothed value and lags."""

from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream import context as kernels
from streamdepth.kernels.stream.window import OFF_SCALE
from streamdepth.online.features import Names, arranged
from streamdepth.online.stored import Stored
from streamdepth.options import DetectorOptions

# A feature wanders if a running mean over this many rows keeps this share of its variance.
_WANDER_ROWS, _WANDER_SHARE = 50, 0.35
# Its pace changes too, so even detrended it needs three times the room that the window shows.
_WANDER_LEEWAY = 3.0**2


class Context(Stored):
    """Turns readings into the rows that the reference holds and scores."""

    STORED = ("memory", "waiting", "early")

    def __init__(self, options: DetectorOptions) -> None:
        self._options = options
        self._names: Names = ()
        self._smoothing = options.smoothing or 1.0
        self.memory = np.zeros((kernels.EARLIER + options.lags, 0))
        # With detrend="auto", the warm-up rows wait here until they show which features wander.
        self.early = np.zeros((options.warm_up if options.detrend == "auto" else 0, 0))
        self.waiting = 0

    def widen(self, names: Names) -> None:
        memory = arranged(self._names, self.memory, names)
        np.nan_to_num(memory[: kernels.EARLIER], copy=False)
        if isinstance(self._options.detrend, list):
            memory[kernels.DETRENDED] = [name in self._options.detrend for name in names]
        self.early = arranged(self._names, self.early, names)
        self.memory, self._names = memory, names

    def leeway(self, names: Names) -> Array:
        """The variance granted to features that were found to wander."""
        detrended = arranged(self._names, self.memory, names)[kernels.DETRENDED]
        return detrended * (_WANDER_LEEWAY if self._options.detrend == "auto" else 0.0)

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
    """Whether a running mean keeps much of the variance, so that the warm-up understates it."""
    values = column[np.abs(column) < OFF_SCALE]
    span = min(_WANDER_ROWS, len(values) // 4)
    if span < 5:
        return False
    values = np.clip(values, *np.quantile(values, [0.01, 0.99])) - np.median(values)
    if not values.any():
        return False
    values /= np.abs(values).max()
    return bool(
        np.convolve(values, np.ones(span) / span, "valid").var() > _WANDER_SHARE * values.var()
    )
