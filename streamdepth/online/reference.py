"""The reference: a window of rows, and a scorer that is refreshed from it on a schedule."""

from functools import cached_property
from typing import Any, get_args

import numpy as np

from streamdepth.errors import LimitError
from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream.frame import LEEWAY
from streamdepth.kernels.stream.window import admit_rows
from streamdepth.online.context import Context
from streamdepth.online.features import Names, arranged
from streamdepth.online.scorers.base import Scorer
from streamdepth.online.scorers.notions import NOTIONS
from streamdepth.online.stored import Stored
from streamdepth.options import DetectorOptions, Window

MAX_COLUMNS = 4096
MAX_WINDOW_BYTES = 2 * 1024**3
_NEVER = 2**62
_MOST_HELD_OUT = 500  # rows scored per fold


class Reference(Stored):
    """Refreshes one stage at a time, by the count of rows learned and nothing else."""

    STORED = ("learned", "due", "stage", "cycle_start")

    def __init__(self, options: DetectorOptions, context: Context | None) -> None:
        self._options, self._context = options, context
        self.names: Names = ()
        self._span = options.lags + 1
        self.window = np.zeros((options.window_size, 0))
        kind = get_args(Window).index(options.window)
        self.policy = (kind, options.seed, options.recency or float("inf"))
        self._sliding = options.window == "sliding"
        self.forget()

    @staticmethod
    def _check_room(options: DetectorOptions, features: int) -> None:
        width = features * (options.lags + 1)
        limit = min(MAX_COLUMNS, NOTIONS[options.notion].most_columns)
        if width > limit:
            lags = f" with {options.lags} lags each" if options.lags else ""
            advice = "leave some out" if limit == MAX_COLUMNS else "use notion='projection'"
            raise LimitError(
                f"found {features} features{lags}, but notion={options.notion!r} takes at most "
                f"{limit} columns; {advice}"
            )
        key = "window_size" if options.window_size >= options.warm_up else "warm_up"
        size = 8 * width * getattr(options, key)
        if size > MAX_WINDOW_BYTES:
            raise LimitError(
                f"{key}: found {getattr(options, key)}, which takes {size / 2**30:.1f} GiB at "
                f"{width} columns; the limit is {MAX_WINDOW_BYTES / 2**30:g} GiB"
            )
        if 4 * width * options.n_directions > MAX_WINDOW_BYTES // 4:
            raise LimitError(
                f"n_directions: found {options.n_directions}, expected at most "
                f"{MAX_WINDOW_BYTES // 16 // width} at {width} columns"
            )

    @property
    def rows(self) -> Array:
        return self.window[: self.learned]

    @property
    def is_final(self) -> bool:
        """Whether a fixed window is full and fitted."""
        return self.due == _NEVER

    @property
    def discrete(self) -> bool:
        return self.scorer is not None and self.scorer.discrete

    def forget(self) -> None:
        self.learned = self.stage = self.cycle_start = 0
        self.due = self._options.warm_up
        self.scorer: Scorer | None = None  # until warm

    def widen(self, names: Names) -> None:
        """Make room for new features. The scorer takes them up when its next cycle begins."""
        self._check_room(self._options, len(names))
        window = np.zeros((len(self.window), len(names) * self._span))
        window[: self.learned] = self.arranged(self.rows, self.names, names)
        self.window, self.names = window, names
        vars(self).pop("_bytes", None)

    @cached_property
    def _bytes(self) -> memoryview:
        """The window's own memory, which takes a packed row quicker than NumPy does."""
        return self.window.data.cast("B")

    def arranged(self, rows: Array, names: Names, wanted: Names) -> Array:
        """`features.arranged`, for rows that carry their lags."""
        if names is wanted or names == wanted:
            return rows
        lags = range(self._span)
        have, want = (
            tuple((name, lag) for name in group for lag in lags) for group in (names, wanted)
        )
        return arranged(have, rows, want)

    def for_scorer(self, rows: Array) -> Array:
        assert self.scorer is not None
        return self.arranged(rows, self.names, self.scorer.names)

    def outlyingness(self, rows: Array) -> Array:
        assert self.scorer is not None
        return self.scorer.outlyingness(self.for_scorer(rows))

    def learn(self, rows: Array) -> None:
        while len(rows):
            step = self.due - self.learned
            now, rows = rows[:step], rows[step:]
            admit_rows(self.window, self.policy, self.learned, now)
            self.learned += len(now)
            self.refresh_if_due()

    def score_and_learn(self, rows: Array, out: Array) -> None:
        """Between two refreshes no score depends on what is learned, so rows go in stretches."""
        start = 0
        while start < len(rows):
            now = rows[start : start + self.due - self.learned]
            out[start : start + len(now)] = self.outlyingness(now)
            self.learn(now)
            start += len(now)

    def learn_packed(self, packed: bytes) -> None:
        if not self._sliding:
            self.learn(np.frombuffer(bytearray(packed)).reshape(1, -1))
            return
        start = self.learned % len(self.window) * len(packed)
        self._bytes[start : start + len(packed)] = packed
        self.learned += 1
        if self.learned >= self.due:
            self.refresh_if_due()

    def refresh_if_due(self) -> None:
        while self.learned >= self.due:
            scorer, options = self.scorer, self._options
            if options.window == "fixed" and self.learned >= options.window_size:
                self.scorer, self.due = self._fitted(self.rows), _NEVER
                return
            if scorer is None or (self.stage == 0 and scorer.names != self.names):
                scorer = self.scorer = self._fitted(self.rows)
                self.stage = scorer.stages
            else:
                scorer.refresh(self.stage, self.for_scorer(self.rows), self.learned)
                self.stage += 1
            if self.stage == scorer.stages:
                self.stage, self.cycle_start = 0, self.learned
            # A young window changes faster, and is refreshed sooner.
            cycle = options.refresh_every or options.window_size // 2
            cycle = min(cycle, max(self.cycle_start // 2, 1))
            self.due = self.cycle_start - (-cycle * (self.stage + 1) // scorer.stages)
            if options.window == "fixed":
                self.due = min(self.due, options.window_size)

    def _new_scorer(self, names: Names) -> Scorer:
        scorer = NOTIONS[self._options.notion].scorer(self._options, names)
        if self._context:
            scorer.frame[LEEWAY] = np.repeat(self._context.leeway(names), self._span)
        return scorer

    def _fitted(self, rows: Array) -> Scorer:
        scorer = self._new_scorer(self.names)
        scorer.fit(rows, self.learned)
        return scorer

    def held_out_outlyingness(self) -> Array:
        """Scores of the window's own rows, each stretch by a scorer that has not seen it."""
        rows = self.rows
        if len(rows) < 2:
            return self.outlyingness(rows)
        scores, folds = [], 10 if rows.shape[1] <= 128 else 3  # A fit grows with the width cubed.
        for fold in np.array_split(np.arange(len(rows)), min(folds, len(rows))):
            thinned = fold[:: 1 + (len(fold) - 1) // _MOST_HELD_OUT]
            scores.append(self._fitted(np.delete(rows, fold, axis=0)).outlyingness(rows[thinned]))
        return np.concatenate(scores)

    def stored(self) -> dict[str, Any]:
        state = super().stored() | {"rows": self.rows}
        if self.scorer is not None:
            state["scorer"] = self.scorer.stored()
            state["scorer_features"] = [self.names.index(name) for name in self.scorer.names]
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.rows[...] = state["rows"]
        if "scorer" in state:
            names = tuple(self.names[index] for index in state["scorer_features"])
            self.scorer = self._new_scorer(self.names if names == self.names else names)
            self.scorer.restore(state["scorer"])
