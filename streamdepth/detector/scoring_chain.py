"""A detector's chain of stages: reader, feature set, context, reference."""

from collections.abc import Iterator

import numpy as np

from streamdepth.detector.context import Context
from streamdepth.detector.explaining import causes, optimising_direction
from streamdepth.detector.reference import Reference
from streamdepth.errors import ConfigError
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.feature_set import FeatureSet, Refuse
from streamdepth.monitor.features import Names
from streamdepth.monitor.reader import FeatureReader
from streamdepth.monitor.scales import score_of
from streamdepth.monitor.stage import Stage, State
from streamdepth.options import DetectorOptions
from streamdepth.results import Explanation

_WINDOWS_ABSENT = 5  # A feature that is absent for this many windows is dropped.


class ScoringChain(Stage):
    """From rows to outlyingness."""

    STORED = ("reader", "features", "context", "reference")

    def __init__(self, options: DetectorOptions) -> None:
        self.options = options
        self.reader = FeatureReader()
        self.features = FeatureSet(_WINDOWS_ABSENT * max(options.window_size, 1000))
        temporal = options.lags or options.smoothing or options.detrend
        self.context = Context(options) if temporal else None
        self.reference = Reference(options, self.context)

    @property
    def rows_until_warm(self) -> int:
        if self.reference.scorer is not None:
            return 0
        waiting = self.context.waiting if self.context else 0
        return self.options.warm_up - self.reference.learned - waiting

    def runs(
        self, names: Names, values: Array, refuse: Refuse | None = None
    ) -> Iterator[tuple[int, Array]]:
        """Stretches of rows in the features' columns. No row given or returned is blank."""
        for start, readings in self.features.runs(
            names, values, self._rearrange, refuse, self.reference.needs
        ):
            # A row is blank if none of its fields is a feature yet, and is then a run by itself.
            if len(readings) > 1 or not features.is_blank(readings):
                yield start, readings

    def _rearrange(self, names: Names) -> None:
        self.reference.rearrange(names)
        self.reader.follow(names)
        if self.context:
            self.context.rearrange(names)

    def advance(self, readings: Array, hold_rows: int = 0) -> tuple[Array, Array | None]:
        """The rows as the reference takes them, and the trends that were taken from them."""
        return self.context.advance(readings, hold_rows) if self.context else (readings, None)

    def warm_up(self, readings: Array) -> int:
        """Learn those of the first rows that the warm-up needs, and return their number."""
        count = min(self.rows_until_warm, len(readings))
        if count:
            self.reference.learn(self.advance(readings[:count])[0])
        return count

    def healthy_rows(self, names: Names, values: Array) -> Iterator[Array]:
        filled = features.with_values(values)
        for _, readings in self.runs(names, values if filled is None else values[filled]):
            yield self.advance(readings)[0]

    def learn(self, names: Names, values: Array) -> None:
        for rows in self.healthy_rows(names, values):
            self.reference.learn(rows)

    def score(self, names: Names, values: Array) -> Array:
        if self.reference.scorer is None:
            return np.zeros(len(values))
        scores = score_of(self.reference.outlyingness(self._peek(names, values)[0]))
        return scores if features.with_values(values) is None else scores * ~np.isnan(values).all(1)

    def score_and_learn(self, names: Names, values: Array) -> Array:
        filled = features.with_values(values)
        present = values if filled is None else values[filled]
        scores = np.zeros(len(present))
        for start, readings in self.runs(names, present):
            warming = self.warm_up(readings)
            rows, _ = self.advance(readings[warming:])
            out = scores[start + warming : start + len(readings)]
            self.reference.score_and_learn(rows, out)
            out[:] = score_of(out)  # a stretch at a time, while it is in the cache
        if filled is None:
            return scores
        with_blanks = np.zeros(len(values))
        with_blanks[filled] = scores
        return with_blanks

    def explain(self, names: Names, values: Array) -> Explanation:
        if self.reference.scorer is None:
            return Explanation({}, {}, {})
        row, trends = self._peek(names, values)
        direction = optimising_direction(self.reference, row, self.options.seed)
        return Explanation(direction, *next(causes(self.reference, row, trends)))

    def _peek(self, names: Names, values: Array) -> tuple[Array, Array | None]:
        readings = features.arranged(names, values, self.features.names)
        return self.context.peek(readings) if self.context else (readings, None)

    def take_over(self, other: "ScoringChain") -> None:
        """Learn the rows that a chain with other options holds."""
        if other.context is None:
            self.learn(other.features.names, other.reference.oldest_first())
            return
        for name in ("lags", "smoothing", "detrend", "warm_up"):
            if (found := getattr(self.options, name)) != (held := getattr(other.options, name)):
                raise ConfigError(
                    f"{name}: found {found!r}, but the rows were learned with {held!r}; "
                    "clone without include_attributes"
                )
        self.restore({name: part for name, part in other.state().items() if name != "reference"})
        self.reference.learn(other.reference.oldest_first())

    def restore(self, state: State) -> None:
        self.features.restore(state["features"])
        self._rearrange(self.features.names)
        super().restore({name: part for name, part in state.items() if name != "features"})
