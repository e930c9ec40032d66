"""Alerts folded into episodes, for the summary and the report."""

import heapq
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from streamdepth.results import Verdicts

KEPT_EPISODES = 1000


@dataclass
class Episode:
    """A run of alerts of one key. Rows count from 0 and `end_row` is the last alert's."""

    key: Hashable
    number: int
    start_row: int
    end_row: int
    peak_row: int
    start_time: Any
    end_time: Any
    peak_score: float
    alerts: int = 0
    adapted: bool = False
    _shares: dict[Any, float] = field(default_factory=dict, repr=False)

    @property
    def contributions(self) -> dict[Any, float]:
        """Each feature's mean share over the alerts, largest first."""
        ranked = sorted(self._shares.items(), key=lambda item: -item[1])
        return {name: total / self.alerts for name, total in ranked}


def _severity(episode: Episode) -> tuple[float, int, int]:
    """A long fault outranks a blip, and among equally long ones the higher peak comes first."""
    return episode.alerts * episode.peak_score, episode.alerts, -episode.start_row


class EpisodeLog:
    """Counts every episode and keeps the worst, so that memory stays bounded."""

    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[Hashable, Episode] = {}
        self._ended: list[Episode] = []

    def add(
        self,
        first_row: int,
        verdicts: "Verdicts",
        keys: Sequence[Hashable] | None,
        times: Sequence[Any] | None,
    ) -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        notable = np.flatnonzero(verdicts.anomaly | verdicts.adapted)
        columns = (verdicts.anomaly, verdicts.adapted, verdicts.episode, verdicts.score)
        for position, anomaly, adapted, number, score in zip(
            notable.tolist(), *(column[notable].tolist() for column in columns), strict=True
        ):
            key = None if keys is None else keys[position]
            if anomaly:
                row, time = first_row + position, None if times is None else times[position]
                episode = self._latest.get(key)
                if episode is None or episode.number != number:
                    episode = Episode(key, number, row, row, row, time, time, score)
                    self._begin(episode)
                episode.end_row, episode.end_time = row, time
                episode.alerts += 1
                if score > episode.peak_score:
                    episode.peak_row, episode.peak_score = row, score
                shares = episode._shares
                for name, share in verdicts.details[position].get("contributions", {}).items():
                    shares[name] = shares.get(name, 0.0) + share
            if adapted and key in self._latest:
                self._latest[key].adapted = True

    def worst(self, n: int) -> list[Episode]:
        """Up to `n` episodes (at most `KEPT_EPISODES`), the worst first."""
        episodes = [*self._ended, *self._latest.values()]
        return heapq.nlargest(min(n, KEPT_EPISODES), episodes, key=_severity)

    def _begin(self, episode: Episode) -> None:
        self.count += 1
        if episode.key in self._latest:
            self._ended.append(self._latest[episode.key])
        self._latest[episode.key] = episode
        if len(self._ended) >= 2 * KEPT_EPISODES:
            self._ended = heapq.nlargest(KEPT_EPISODES, self._ended, key=_severity)
