"""What a detector remembers of the rows just before: trend, smoothed value and lags."""

from functools import cached_property

import numpy as np

from streamdepth.detector.kernels.context import AVERAGES, Memory, transform
from streamdepth.detector.kernels.steps import STEP
from streamdepth.detector.kernels.window import OFF_SCALE
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names, arranged, arranged_records
from streamdepth.monitor.stage import Stage, State
from streamdepth.options import DetectorOptions

# A feature wanders if a running mean over this many rows keeps this share of its variance.
_WANDER_ROWS, _WANDER_SHARE = 50, 0.35
# How fast it wanders changes too, so once detrended it is still granted three times its scale.
_WANDER_NOISE = 3.0**2
_FEWEST_INCREASES = 16  # for a feature that never falls to be taken for a counter


class Context(Stage):
    """Turns readings into the rows that the reference holds and scores."""

    STORED = ("averages", "steps", "earlier", "waiting", "early")

    def __init__(self, options: DetectorOptions) -> None:
        self._options = options
        self._names: Names = ()
        self.averages, self.steps = np.zeros(0, AVERAGES), np.zeros(0, STEP)
        self.earlier = np.zeros((options.lags, 0))
        self._auto = options.detrend == "auto"
        # The warm-up rows wait here if they must first show how some feature moves.
        undecided = self._auto or set(options.detrend or ()).intersection(options.sides or ())
        self.early = np.zeros((options.warm_up if undecided else 0, 0))
        self.waiting = 0

    @cached_property
    def _memory(self) -> Memory:
        options = self._options
        healthy = options.window_size if options.window == "fixed" else 0
        return Memory(self.averages, self.steps, self.earlier, options.smoothing or 1.0, healthy)

    def rearrange(self, names: Names) -> None:
        self.averages = arranged_records(self._names, self.averages, names)
        self.steps = arranged_records(self._names, self.steps, names)
        self.earlier = arranged(self._names, self.earlier, names)
        self.early = arranged(self._names, self.early, names)
        if isinstance(self._options.detrend, list):
            self.averages["detrended"] = [name in self._options.detrend for name in names]
        self._names = names
        vars(self).pop("_memory", None)

    def least_noise(self, names: Names) -> Array:
        """The variance granted to features that were found to wander."""
        averages = arranged_records(self._names, self.averages, names)
        return (averages["detrended"] > averages["running_total"]) * (_WANDER_NOISE * self._auto)

    def restart_trends(self) -> None:
        """For rows of another time or machine, whose wandering features lie elsewhere."""
        self.averages["restart"], self.steps["rows"] = 1, 0

    def peek(self, readings: Array) -> tuple[Array, Array]:
        """Each row as if it came next, and the trends taken from it."""
        return transform(readings, self._memory, False, 0)

    def advance(self, readings: Array, hold_rows: int) -> tuple[Array, Array]:
        """The rows that are now ready, and the trends taken from them.

        A step in a feature that was found to wander stays out of its trend for `hold_rows`.
        """
        if len(self.early):
            taken = min(len(readings), len(self.early) - self.waiting)
            self.early[self.waiting : self.waiting + taken] = readings[:taken]
            self.waiting += taken
            readings = readings[taken:]
            if self.waiting == len(self.early):
                self._classify_features()
                readings = np.concatenate([self.early, readings])
                self.early, self.waiting = self.early[:0].copy(), 0
        return transform(readings, self._memory, True, hold_rows * self._auto)

    def _classify_features(self) -> None:
        sides = self._options.sides or {}
        for name, averages, column in zip(self._names, self.averages, self.early.T, strict=True):
            values = column[np.abs(column) < OFF_SCALE]
            if self._auto:
                averages["detrended"] = _wanders(values)
            # A running mean lags a counter for long, which a one-sided feature would alert on.
            if averages["detrended"] and name in sides:
                averages["running_total"] = _is_counter(values)

    def restore(self, state: State) -> None:
        if not len(state["early"]):
            self.early = self.early[:0].copy()
        super().restore(state)


def _is_counter(values: Array) -> bool:
    changes = np.diff(values)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    return min(rises, falls) == 0 and max(rises, falls) >= _FEWEST_INCREASES


def _wanders(values: Array) -> bool:
    """Whether a running mean keeps much of the variance, so that the warm-up understates it."""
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
