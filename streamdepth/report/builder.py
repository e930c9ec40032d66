"""Gathers what the report shows from a run of any length, in bounded memory."""

import heapq
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.report.cases import Case
from streamdepth.report.envelope import MAX_SERIES, Envelope
from streamdepth.report.keys import Keys
from streamdepth.report.page import Run, render
from streamdepth.report.recent import Recent, Stretch
from streamdepth.report.timeline import BINS, trace_depth
from streamdepth.run.episodes import Episode, EpisodeLog

if TYPE_CHECKING:
    from streamdepth.results import Verdicts

WORST = 15
DEEPEST = 5
READING_BINS = 600


class _Log(EpisodeLog):
    """The log favours long episodes; a spike of one row can matter as much."""

    def __init__(self) -> None:
        super().__init__()
        self._deepest_ended: list[Episode] = []

    def deepest(self) -> list[Episode]:
        return _deepest([*self._deepest_ended, *self._latest.values()])

    def _begin(self, episode: Episode) -> None:
        if ended := self._latest.get(episode.key):
            self._deepest_ended = _deepest([*self._deepest_ended, ended])
        super()._begin(episode)


def _deepest(episodes: list[Episode]) -> list[Episode]:
    return heapq.nlargest(DEEPEST, episodes, key=lambda one: (one.peak_score, -one.start_row))


class ReportBuilder:
    """Takes every batch of a run, in order, then writes one self-contained HTML page."""

    def __init__(self, title: str) -> None:
        self._run = Run(title, Envelope(BINS), Envelope(READING_BINS))
        self._log = _Log()
        self._recent = Recent()

    def add(
        self,
        first_row: int,
        names: Sequence[str],
        values: NDArray[np.float64],
        verdicts: "Verdicts",
        keys: Sequence[Hashable] | None,
        times: Sequence[Any] | None,
    ) -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        if not len(values):
            return
        run = self._run
        stretch = Stretch.of(first_row, names, values, verdicts, keys, times)
        self._recent.add(stretch)
        self._log.add(first_row, verdicts, keys, times)
        self._count(stretch, verdicts)

        alerts = stretch[stretch.anomaly]
        run.overview.mark(stretch.rows, stretch.times)
        trace_depth(run.overview, stretch.rows, stretch.depth, stretch.threshold, stretch.anomaly)
        run.overview.add(alerts.rows, [("share", name) for name in names], alerts.shares)

        if len(alerts):
            self._choose_cases()
        for case in run.cases:
            case.follow(self._recent)
        if keys is None:  # One line through the readings of several keys would mean nothing.
            run.readings.mark(stretch.rows, None)
            run.readings.add(stretch.rows, names, stretch.values)
        else:
            run.keys = run.keys or Keys()
            run.keys.add(stretch, self._recent, [case.episode.key for case in run.cases])

    def write(self, path: Path) -> None:
        """Write the page for the rows so far."""
        path.write_text(render(self._run), encoding="utf-8", errors="replace")

    def _count(self, stretch: Stretch, verdicts: "Verdicts") -> None:
        run = self._run
        if not run.rows:
            run.first_time = stretch.times[0]
        run.last_time = stretch.times[-1]
        run.rows += len(stretch)
        run.scored += int(np.count_nonzero(~np.isnan(stretch.depth)))
        run.skipped += int(np.count_nonzero(verdicts.status == "skipped"))
        run.alerts += int(np.count_nonzero(stretch.anomaly))
        run.episodes = self._log.count
        if len(run.features) < MAX_SERIES:
            read = ~np.isnan(stretch.values).all(axis=0)
            run.features |= dict.fromkeys(stretch.names[j] for j in np.flatnonzero(read).tolist())

    def _choose_cases(self) -> None:
        held = {case.episode.start_row: case for case in self._run.cases}
        chosen = {one.start_row: one for one in self._log.worst(WORST) + self._log.deepest()}
        self._run.cases = [held.get(row) or Case(one, self._recent) for row, one in chosen.items()]
