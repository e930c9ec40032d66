"""Wide rows, scored in blocks of neighbouring features so that the cost grows linearly."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from streamdepth.detector.scorers.base import Scorer
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names
from streamdepth.monitor.stage import State

_WIDEST_WHOLE = 512  # columns
_BLOCK_COLUMNS = 256


def block_count(features: int, span: int) -> int:
    """A feature stays in one block with all its `span` columns."""
    if features * span <= _WIDEST_WHOLE:
        return 1
    return -(-features // max(_BLOCK_COLUMNS // span, 1))


class SplitScorer:
    """A row is as outlying as its most outlying block."""

    def __init__(self, names: Names, count: int, new_scorer: Callable[[Names], Scorer]) -> None:
        self.names = names
        self.blocks: list[tuple[slice, Scorer]] = []  # each with its columns
        for first, stop in pairwise(len(names) * block // count for block in range(count + 1)):
            scorer = new_scorer(names[first:stop])
            self.blocks.append((slice(first * scorer.span, stop * scorer.span), scorer))
        self.stages = max(scorer.stages for _, scorer in self.blocks)

    @property
    def discrete(self) -> bool:
        return any(scorer.discrete for _, scorer in self.blocks)

    def fit(self, rows: Array, draw: int) -> None:
        for columns, scorer in self.blocks:
            scorer.fit(rows[:, columns].copy(), draw)

    def refresh(self, stage: int, rows: Array, draw: int) -> None:
        for columns, scorer in self.blocks:
            if stage < scorer.stages:
                scorer.refresh(stage, rows[:, columns].copy(), draw)

    def outlyingness(self, rows: Array) -> Array:
        return np.max([s.outlyingness(rows[:, columns].copy()) for columns, s in self.blocks], 0)

    def outlyingness_packed(self, packed: bytes) -> float:
        return self.outlyingness(np.frombuffer(packed)[None]).item()

    def blame(self, rows: Array) -> tuple[Array, Array, Array]:
        blamed = (scorer.blame(rows[:, columns].copy()) for columns, scorer in self.blocks)
        shares, expected, totals = zip(*blamed, strict=True)
        weights = np.array(totals) + 1e-100
        parts = zip(shares, weights / weights.sum(axis=0), strict=True)
        whole = np.hstack([share * weight[:, None] for share, weight in parts])
        return whole, np.hstack(expected), weights.sum(axis=0)

    def state(self) -> State:
        return {"blocks": [scorer.state() for _, scorer in self.blocks]}

    def restore(self, state: State) -> None:
        for (_, scorer), stored in zip(self.blocks, state["blocks"], strict=True):
            scorer.restore(stored)
