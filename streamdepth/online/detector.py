"""The river anomaly detector."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from streamdepth.errors import LimitError
from streamdepth.kernels.jit import Array
from streamdepth.online import features
from streamdepth.online.context import Context
from streamdepth.online.explaining import causes, optimising_direction
from streamdepth.online.features import FeatureReader, Names
from streamdepth.online.reference import Reference
from streamdepth.options import DetectorOptions, Notion, Side, Window
from streamdepth.results import Explanation


def score_of(outlyingness: Any) -> Any:
    """Outlyingness as a score in [0, 1]. For projection depth, that is 1 - depth."""
    return 1 - 1 / (1 + outlyingness)


class DepthDetector(base.AnomalyDetector):
    """Scores each row by its statistical depth in a window of earlier rows.

    Columns need no scaling. A value that is absent, None or NaN is missing, and the row is judged
    by its other features. An infinity scores 1, and is learned as a missing value.

    Parameters
    ----------
    notion
        The name of a function of `streamdepth.depth`, or "box" for the bounding box.
    window
        "sliding" keeps the latest rows, "reservoir" a random sample, "fixed" the first ones.
    window_size
        The rows kept.
    recency
        For a reservoir, the mean age of a kept row. None keeps all ages alike.
    warm_up
        The rows to learn before scoring. Until then every score is 0.0.
    n_directions
        The random directions. One more is added for each column.
    subsample
        The rows of the window used in a refresh. None is all.
    refresh_every
        The rows in which every direction is refreshed once. None is half the window.
    lags
        The earlier rows joined to each row.
    smoothing
        The weight of the newest row in an exponential average.
    detrend
        Features judged by their distance from a running mean, or "auto" for those that wander
        during the warm-up.
    tolerance
        For each feature, a change too small to matter.
    sides
        For each feature, "rise" or "fall" if only that matters.
    seed
        Fixes the directions and the sampling.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdepth import DepthDetector
    >>> detector = DepthDetector()
    >>> for flow, noise in np.random.RandomState(0).normal(size=(500, 2)):
    ...     detector.learn_one({"inflow": flow, "outflow": flow + 0.05 * noise})
    >>> detector.score_one({"inflow": 1, "outflow": 1}) < 0.7
    True
    >>> detector.score_one({"inflow": 1, "outflow": -1}) > 0.95
    True

    References
    ----------
    P. Mozharovskyi (2022), "Anomaly detection using data depth: multivariate case",
    arXiv:2210.02851.
    """

    def __init__(
        self,
        *,
        notion: Notion = "projection",
        window: Window = "sliding",
        window_size: int = 1000,
        recency: float | None = None,
        warm_up: int = 100,
        n_directions: int = 240,
        subsample: int | None = 512,
        refresh_every: int | None = None,
        lags: int = 0,
        smoothing: float | None = None,
        detrend: Sequence[Hashable] | str | None = None,
        tolerance: Mapping[Any, float] | None = None,
        sides: Mapping[Any, Side] | None = None,
        seed: int = 0,
    ) -> None:
        # river clones a model from attributes named like the arguments.
        self.notion = notion
        self.window = window
        self.window_size = window_size
        self.recency = recency
        self.warm_up = warm_up
        self.n_directions = n_directions
        self.subsample = subsample
        self.refresh_every = refresh_every
        self.lags = lags
        self.smoothing = smoothing
        # river cannot clone an empty tuple.
        self.detrend = list(detrend) if isinstance(detrend, tuple) else detrend
        self.tolerance = tolerance
        self.sides = sides
        self.seed = seed
        self._options = options = DetectorOptions.checked(dict(vars(self)), "DepthDetector")
        self._reader = FeatureReader()
        temporal = options.lags or options.smoothing or options.detrend
        self._context = Context(options) if temporal else None
        self._reference = Reference(options, self._context)

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        """Add a row to the reference."""
        if self._context is None and (packed := self._reader.packed(x)):
            self._reference.learn_packed(packed)
        else:
            self._learn_table(*self._reader.one(x))

    def score_one(self, x: Mapping[Any, Any]) -> float:
        """A score in [0, 1], high for an anomaly. Changes no state."""
        reference = self._reference
        scorer = reference.scorer
        if scorer is None:
            return 0.0
        plain = self._context is None and scorer.names is reference.names
        if plain and (packed := self._reader.packed(x)):
            return 1 - 1 / (1 + scorer.outlyingness_packed(packed))  # `score_of`, less a call
        return float(self._score_table(*self._reader.one(x))[0])

    def explain_one(self, x: Mapping[Any, Any]) -> Explanation:
        """Which features make the row stand out, and what was expected. Changes no state."""
        readings = features.arranged(*self._reader.one(x), self._reference.names)
        if self._reference.scorer is None:
            return Explanation({}, {}, {})
        row, trends = self._context.peek(readings) if self._context else (readings, None)
        direction = optimising_direction(self._reference, row, self._options.seed)
        return Explanation(direction, *next(causes(self._reference, row, trends)))

    def learn_many(self, X: Any) -> None:
        """`learn_one` for each row of a 2-D array or a data frame."""
        self._learn_table(*self._reader.many(X))

    def score_many(self, X: Any) -> Array:
        """The score of each row, as if it came next. Changes no state."""
        return self._score_table(*self._reader.many(X, learning=False))

    def score_learn_many(self, X: Any) -> Array:
        """Score, then learn, row by row: exactly the numbers of that loop."""
        names, values = self._reader.many(X)
        filled = features.with_values(values)
        present = values if filled is None else values[filled]
        outlyingness = np.zeros(len(present))
        for start, readings in self._runs(names, present):
            warming = min(self._rows_until_warm, len(readings))
            self._learn(readings[:warming])
            rows, _ = self._advance(readings[warming:])
            self._reference.score_and_learn(rows, outlyingness[start + warming :])
        if filled is None:
            return score_of(outlyingness)
        scores = np.zeros(len(values))
        scores[filled] = score_of(outlyingness)
        return scores

    @property
    def _rows_until_warm(self) -> int:
        if self._reference.scorer is not None:
            return 0
        waiting = self._context.waiting if self._context else 0
        return self._options.warm_up - self._reference.learned - waiting

    def _score_table(self, names: Names, values: Array) -> Array:
        if self._reference.scorer is None:
            return np.zeros(len(values))
        readings = features.arranged(names, values, self._reference.names)
        rows = self._context.peek(readings)[0] if self._context else readings
        scores = score_of(self._reference.outlyingness(rows))
        return scores if features.with_values(values) is None else scores * ~np.isnan(values).all(1)

    def _learn_table(self, names: Names, values: Array) -> None:
        filled = features.with_values(values)
        for _, readings in self._runs(names, values if filled is None else values[filled]):
            self._learn(readings)

    def _learn(self, readings: Array) -> None:
        if len(readings):
            self._reference.learn(self._advance(readings)[0])

    def _advance(self, readings: Array) -> tuple[Array, Array | None]:
        return self._context.advance(readings) if self._context else (readings, None)

    def _runs(
        self, names: Names, values: Array, refuse: Callable[[int, LimitError], None] | None = None
    ) -> Iterator[tuple[int, Array]]:
        """Stretches of rows in the model's columns, taking up each new feature where it appears."""
        start = 0
        while start < len(values):
            known = self._reference.names
            length, newcomers = features.first_newcomers(names, values[start:], known)
            if length:
                yield start, features.arranged(names, values[start : start + length], known)
                start += length
            try:
                if newcomers:
                    self._widen(features.in_order([*known, *newcomers]))
            except LimitError as error:
                if refuse is None:
                    raise
                refuse(start, error)
                start += 1

    def _widen(self, names: Names) -> None:
        self._reference.widen(names)
        self._reader = self._reader.widened(names)
        if self._context:
            self._context.widen(names)

    def _stored(self) -> dict[str, Any]:
        return {
            "features": self._reference.names,
            "array_width": self._reader.array_width,
            "reference": self._reference.stored(),
            "context": self._context and self._context.stored(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._widen(tuple(state["features"]))
        self._reader.array_width = state["array_width"]
        self._reference.restore(state["reference"])
        if self._context:
            self._context.restore(state["context"])
