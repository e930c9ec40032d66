"""The evidence that is kept on each of the worst episodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdepth.episodes import Episode
from streamdepth.report.envelope import Envelope
from streamdepth.report.geometry import Array, View, view
from streamdepth.report.recent import Recent, Stretch

BINS = 400
ROWS_BEFORE = 200
ROWS_AFTER = 100
NORMAL_ROWS = 500
SAMPLED_ALERTS = 64
LASTING = 10
# The search for a direction looks at the features that contribute most to the alert.
SEARCHED_FEATURES = 10


@dataclass(frozen=True)
class Alert:
    """One flagged row; `shares` is largest first."""

    row: int
    time: Any
    depth: float
    threshold: float
    values: dict[str, float]
    expected: dict[str, float]
    shares: dict[str, float]

    @classmethod
    def at(cls, stretch: Stretch, place: int) -> "Alert":
        order = np.argsort(-stretch.shares[place], kind="stable").tolist()
        values, expected, shares = (
            {stretch.names[j]: float(row[j]) for j in order if not np.isnan(row[j])}
            for row in (stretch.values[place], stretch.expected[place], stretch.shares[place])
        )
        depth, threshold = float(stretch.depth[place]), float(stretch.threshold[place])
        row, time = int(stretch.rows[place]), stretch.times[place]
        return cls(row, time, depth, threshold, values, expected, shares)

    def columns(self, names: list[str]) -> Array:
        return np.array([self.values.get(name, np.nan) for name in names])


class Case:
    """An episode with the readings around it, the normal rows before it, and some of its alerts.

    `trace` has the series `(kind, feature)` for the kinds "value", "alert" (the value, where the
    row was flagged) and "expected".
    """

    def __init__(self, episode: Episode, recent: Recent) -> None:
        self.episode = episode
        self.trace = Envelope(BINS)
        self.peak: Alert | None = None
        self.samples: list[Alert] = []
        self._normal = recent.before(episode.key, episode.start_row, NORMAL_ROWS, normal=True)
        self._next_row = self._sampled_to = episode.start_row
        self._end_row = -1
        self._rows_after = 0
        self._alerts = 0
        self._stride = 1
        for stretch in recent.before(episode.key, episode.start_row, ROWS_BEFORE):
            self._trace(stretch)

    def follow(self, recent: Recent) -> None:
        """Catch up with the episode, which its log extends in place."""
        episode = self.episode
        if episode.end_row != self._end_row:
            self._end_row, self._rows_after = episode.end_row, 0
        if self._rows_after == ROWS_AFTER:
            return
        for stretch in recent.since(episode.key, self._next_row):
            inside = int(np.searchsorted(stretch.rows, episode.end_row, side="right"))
            stretch = stretch[: inside + ROWS_AFTER - self._rows_after]
            if not len(stretch):
                break
            self._rows_after += len(stretch) - inside
            self._next_row = int(stretch.rows[-1]) + 1
            self._trace(stretch)
        self._sample(recent)

    @property
    def stands_out(self) -> bool:
        """Whether it is too long or too deep to be one of the false alarms that any rule gives."""
        deep = self.peak is not None and self.peak.depth < self.peak.threshold / 2
        return deep or self.episode.alerts >= LASTING

    def normal(self, names: list[str]) -> Array:
        """These features on the last normal rows before the episode."""
        return np.vstack([np.empty((0, len(names))), *(s.columns(names) for s in self._normal)])

    def view(self, alert: Alert) -> View | None:
        names = list(alert.shares)[:SEARCHED_FEATURES]
        return view(alert.columns(names), self.normal(names), names)

    def _trace(self, stretch: Stretch) -> None:
        self.trace.mark(stretch.rows, stretch.times)
        alerts = stretch[stretch.anomaly]
        for kind, rows, values in (
            ("value", stretch.rows, stretch.values),
            ("alert", alerts.rows, alerts.values),
            ("expected", alerts.rows, alerts.expected),
        ):
            self.trace.add(rows, [(kind, name) for name in stretch.names], values)

    def _sample(self, recent: Recent) -> None:
        """Keep the peak, and alerts evenly spaced over the episode however long it grows."""
        episode = self.episode
        for stretch in recent.since(episode.key, self._sampled_to):
            places = np.flatnonzero(stretch.anomaly & (stretch.rows <= episode.end_row))
            for place in np.flatnonzero(stretch.rows == episode.peak_row).tolist():
                self.peak = Alert.at(stretch, place)
            numbers = self._alerts + np.arange(len(places))
            self._alerts += len(places)
            while self._alerts > SAMPLED_ALERTS * self._stride:
                self.samples, self._stride = self.samples[::2], self._stride * 2
            self.samples += [Alert.at(stretch, p) for p in places[numbers % self._stride == 0]]
        self._sampled_to = episode.end_row + 1
