"""The reference: a window of rows, and a scorer that is refreshed from it on a schedule."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from streamdepth.detector.context import Context
from streamdepth.detector.kernels.streaming import after_stage
from streamdepth.detector.kernels.window import (
    FIXED,
    RESERVOIR,
    SLIDING,
    Window,
    admit_packed,
    admit_rows,
)
from streamdepth.detector.limits import check_room
from streamdepth.detector.scorers.base import Scorer
from streamdepth.detector.scorers.directional import ProjectionScorer
from streamdepth.detector.scorers.notions import NOTIONS
from streamdepth.detector.scorers.split import SplitScorer, block_count
from streamdepth.jit.binding import bind
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names, arranged
from streamdepth.monitor.presence import ESTABLISHED
from streamdepth.monitor.stage import Stage, State
from streamdepth.options import DetectorOptions

_KINDS = {"sliding": SLIDING, "reservoir": RESERVOIR, "fixed": FIXED}
_NEVER = 2**62
_LEAST_SHARE_KEPT = 1 / 32  # of a reservoir's rows; a feature in fewer cannot be judged
_MOST_ROWS_PER_FOLD = 500  # that are scored for the first calibration


class Reference(Stage):
    """Refreshes one stage at a time, by the count of rows learned and nothing else."""

    STORED = ("learned", "due", "stage", "cycle_start")

    def __init__(self, options: DetectorOptions, context: Context | None) -> None:
        self._options, self._context = options, context
        self.names: Names = ()
        self._span = options.lags + 1
        rows, recency = np.zeros((options.window_size, 0)), float(options.recency or np.inf)
        self.window = Window(rows, _KINDS[options.window], options.seed, recency)
        self._cycle = options.refresh_every or options.window_size // 2
        self.forget()

    @property
    def rows(self) -> Array:
        return self.window.rows[: self.learned]

    def oldest_first(self) -> Array:
        return np.roll(self.rows, -self.learned, axis=0)

    def needs(self, name: Hashable) -> bool:
        """Whether an absent feature must stay: a fixed window or a reservoir cannot relearn it."""
        if self.window.kind == RESERVOIR:
            held = np.count_nonzero(~np.isnan(self.rows[:, self.names.index(name) * self._span]))
            return bool(held >= max(ESTABLISHED, _LEAST_SHARE_KEPT * len(self.rows)))
        return self.is_final and self.scorer is not None and name in self.scorer.names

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
        self.scorer: Scorer | SplitScorer | None = None  # until warm

    def rearrange(self, names: Names) -> None:
        """The scorer takes up new features when its next cycle begins, and drops others at once."""
        check_room(self._options, len(names))
        rows = np.zeros((self._options.window_size, len(names) * self._span))
        rows[: self.learned] = self.arranged(self.rows, self.names, names)
        self.window, self.names = self.window._replace(rows=rows), names
        vars(self).pop("_admit_packed", None)
        if self.scorer is not None and self.scorer.names == names:
            self.scorer.names = names
        elif self.scorer is not None and not set(self.scorer.names).issubset(names):
            self.scorer, self.due = None, self.learned
            self.refresh_if_due()

    @cached_property
    def _admit_packed(self) -> Callable[[int, bytes], None]:
        return bind(admit_packed, (self.window, np.empty(self.window.rows.shape[1])), 0, b"")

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
            admit_rows(self.window, self.learned, now)
            self.learned += len(now)
            self.refresh_if_due()

    def score_and_learn(self, rows: Array, out: Array) -> None:
        """Write each row's outlyingness into `out`, then learn the row."""
        while len(rows):
            # A fixed window ends in a last fit, and new features call for a new scorer.
            scorer, is_fixed = self.scorer, self.window.kind == FIXED
            if isinstance(scorer, ProjectionScorer) and scorer.names is self.names and not is_fixed:
                progress = self.learned, self.stage, self.due, self.cycle_start
                progress = scorer.stream(self.window, progress, self._cycle, rows, out)
                self.learned, self.stage, self.due, self.cycle_start = progress
                return
            # Until the next refresh, no score depends on what is learned.
            count = min(self.due - self.learned, len(rows))
            out[:count] = self.outlyingness(rows[:count])
            self.learn(rows[:count])
            rows, out = rows[count:], out[count:]

    def learn_packed(self, packed: bytes) -> None:
        self._admit_packed(self.learned, packed)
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
                self.stage = scorer.stages - 1
            else:
                scorer.refresh(self.stage, self.for_scorer(self.rows), self.learned)
            _, self.stage, self.due, self.cycle_start = after_stage(
                self.learned, self.stage, self.cycle_start, scorer.stages, self._cycle
            )
            if options.window == "fixed":
                self.due = min(self.due, options.window_size)

    def _new_scorer(self, names: Names, blocks: int) -> Scorer | SplitScorer:
        return (
            self._new_block(names) if blocks == 1 else SplitScorer(names, blocks, self._new_block)
        )

    def _new_block(self, names: Names) -> Scorer:
        scorer = NOTIONS[self._options.notion].scorer(self._options, names)
        if self._context:
            scorer.columns["least_noise"] = np.repeat(self._context.least_noise(names), self._span)
        return scorer

    def _fitted(self, rows: Array) -> Scorer | SplitScorer:
        scorer = self._new_scorer(self.names, block_count(len(self.names), self._span))
        scorer.fit(rows, self.learned)
        return scorer

    def held_out_outlyingness(self) -> Array:
        """Scores of the window's own rows, each stretch by a scorer that has not seen it."""
        rows = self.rows
        if len(rows) < 2:
            return self.outlyingness(rows)
        # A fit grows with the width cubed, unless it is done in blocks.
        cheap = rows.shape[1] <= 128 or isinstance(self.scorer, SplitScorer)
        scores, folds = [], 10 if cheap else 3
        for fold in np.array_split(np.arange(len(rows)), min(folds, len(rows))):
            thinned = fold[:: 1 + (len(fold) - 1) // _MOST_ROWS_PER_FOLD]
            scores.append(self._fitted(np.delete(rows, fold, axis=0)).outlyingness(rows[thinned]))
        return np.concatenate(scores)

    def state(self) -> State:
        state = super().state() | {"rows": self.rows}
        if self.scorer is not None:
            state["scorer"] = self.scorer.state()
            scored = set(self.scorer.names)
            state["scorer_features"] = [at for at, name in enumerate(self.names) if name in scored]
        return state

    def restore(self, state: State) -> None:
        super().restore(state)
        self.rows[...] = state["rows"]
        if "scorer" in state:
            names = tuple(self.names[index] for index in state["scorer_features"])
            blocks = len(state["scorer"].get("blocks", ())) or 1
            self.scorer = self._new_scorer(self.names if names == self.names else names, blocks)
            self.scorer.restore(state["scorer"])
