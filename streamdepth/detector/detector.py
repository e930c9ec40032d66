"""The river anomaly detector."""

import copy
import secrets
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

from river import base

from streamdepth.detector.scoring_chain import ScoringChain
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names
from streamdepth.monitor.stage import State, other_attributes
from streamdepth.options import DetectorOptions, Notion, Side, Window
from streamdepth.results import Explanation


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
        The rows in which every direction is refreshed once. None is half the window, and up to
        three times that while the window does not change.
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
        Fixes the directions and the sampling. None picks a seed at random.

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
        seed: int | None = 0,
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
        arguments = vars(self) | {"seed": secrets.randbits(32) if seed is None else seed}
        self.chain = ScoringChain(DetectorOptions.checked(arguments, "DepthDetector"))

    @property
    def settings(self) -> dict[str, Any]:
        return {"detector": self.chain.options}

    @property
    def features(self) -> Names:
        return self.chain.features.names

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        """Add a row to the reference."""
        chain = self.chain
        if chain.context is None and (packed := chain.reader.complete(x)):
            chain.features.rows += 1
            chain.reference.learn_packed(packed)
        else:
            chain.learn(*chain.reader.one(x))

    def score_one(self, x: Mapping[Any, Any]) -> float:
        """A score in [0, 1], high for an anomaly. Changes no state."""
        chain = self.chain
        scorer = chain.reference.scorer
        if scorer is None:
            return 0.0
        plain = chain.context is None and scorer.names is chain.reference.names
        if plain and (packed := chain.reader.packed(x)):
            return 1.0 - 1.0 / (1.0 + scorer.outlyingness_packed(packed))  # `score_of`, inline
        return float(chain.score(*chain.reader.one(x))[0])

    def explain_one(self, x: Mapping[Any, Any]) -> Explanation:
        """Which features make the row stand out, and what was expected. Changes no state."""
        return self.chain.explain(*self.chain.reader.one(x))

    def learn_many(self, X: Any) -> None:
        """`learn_one` for each row of a 2-D array or a data frame."""
        self.chain.learn(*self.chain.reader.many(X))

    def score_many(self, X: Any) -> Array:
        """The score of each row, as if it came next. Changes no state."""
        return self.chain.score(*self.chain.reader.many(X, learning=False))

    def score_learn_many(self, X: Any) -> Array:
        """Score, then learn, row by row: exactly the numbers of that loop."""
        return self.chain.score_and_learn(*self.chain.reader.many(X))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """river's `clone`. With `include_attributes`, new arguments apply to the rows learned."""
        clone = super().clone(new_params)
        if include_attributes:
            if all(getattr(clone, name) == getattr(self, name) for name in new_params or ()):
                return copy.deepcopy(self)
            clone.chain.take_over(self.chain)
            vars(clone).update(copy.deepcopy(other_attributes(self, clone)))
        return clone

    def state(self) -> State:
        return self.chain.state()

    def restore(self, state: State) -> None:
        self.chain.restore(state)
