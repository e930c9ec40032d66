"""A `DepthMonitor`'s alerts, folded into episodes for the summary."""

import heapq
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdepth.run.wording import moment, plain, table

if TYPE_CHECKING:
    from streamdepth.results import Verdicts

KEPT_EPISODES = 1000

_CAUSES_SHOWN = 3
_LEAST_SHARE_SHOWN = 0.1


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
    share_sums: dict[Any, float] = field(default_factory=dict, repr=False)

    @property
    def contributions(self) -> dict[Any, float]:
        """Each feature's mean share over the alerts, largest first."""
        ranked = sorted(self.share_sums.items(), key=lambda item: -item[1])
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
                shares = episode.share_sums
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


def describe_episodes(episodes: Sequence[Episode], width: int) -> list[str]:
    """A table in order of time, or two lines for each episode where that is too wide."""
    rows = [_cells(episode) for episode in sorted(episodes, key=lambda one: one.start_row)]
    lines = table(rows)
    return lines if max(map(len, lines)) <= width else list(_stacked(rows))


def _cells(episode: Episode) -> dict[str, str]:
    leading = enumerate(islice(episode.contributions.items(), _CAUSES_SHOWN))
    cause = ", ".join(
        f"{plain(name)} {share:.0%}"
        for rank, (name, share) in leading
        if rank == 0 or share >= _LEAST_SHARE_SHOWN
    )
    return {
        **({} if episode.key is None else {"key": plain(episode.key)}),
        "episode": str(episode.number),
        "start": moment(episode.start_row, episode.start_time),
        "end": moment(episode.end_row, episode.end_time),
        "alerts": f"{episode.alerts:,}",
        "peak": f"{episode.peak_score:.4f} (row {episode.peak_row})",
        "cause": cause + "; became the new normal" * episode.adapted,
    }


def _stacked(episodes: Sequence[dict[str, str]]) -> Iterator[str]:
    for cells in episodes:
        key = f"{cells['key']} " if "key" in cells else ""
        end = f" to {cells['end']}" * (cells["end"] != cells["start"])
        alerts = f"{cells['alerts']} alert{'s' * (cells['alerts'] != '1')}"
        yield f"  {key}#{cells['episode']}: {cells['start']}{end}"
        yield f"    {alerts}, peak {cells['peak']}: {cells['cause']}"
