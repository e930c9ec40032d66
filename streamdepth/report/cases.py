"""The evidence that is kept on each of the worst episodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdepth.report.canvas import LARGEST
from streamdepth.report.envelope import Envelope
from streamdepth.report.geometry import Array, View, view
from streamdepth.report.recent import Recent, Stretch
from streamdepth.run.episodes import Episode

BINS = 400
ROWS_BEFORE = 200
ROWS_AFTER = 100
NORMAL_ROWS = 500
SAMPLED_ALERTS = 64
ONSET_ALERTS = 5
LASTING = 10
# About how far out, along its optimising direction, a false alarm on normal data lies.
STRAY_MADS = 8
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
        order = np.argsort(-stretch.shares[place], kind="stable")
        names = [stretch.names[j] for j in order.tolist()]
        values, expected, shares = (
            {name: x for name, x in zip(names, table[place, order].tolist(), strict=True) if x == x}
            for table in (stretch.values, stretch.expected, stretch.shares)
        )
        depth, threshold = float(stretch.depth[place]), float(stretch.threshold[place])
        row, time = int(stretch.rows[place]), stretch.times[place]
        return cls(row, time, depth, threshold, values, expected, shares)

    def columns(self, names: list[str]) -> Array:
        return np.array([self.values.get(name, np.nan) for name in names])


class Case:
    """An episode with the readings around it, the normal rows before it, and some of its alerts.

    `trace` has the series `(kind, feature)` for the kinds "value", "alert" (the value, at this
    episode's alerts) and "expected".
    """

    def __init__(self, episode: Episode, recent: Recent) -> None:
        self.episode = episode
        self.trace = Envelope(BINS)
        self.peak: Alert | None = None
        self._onset: list[Alert] = []
        self._samples: list[Alert] = []
        self._views: dict[int, View | None] = {}
        self._alerts_seen = 0
        self._outlying = 0
        self._stride = 1
        self._normal = recent.before(episode.key, episode.start_row, NORMAL_ROWS, normal=True)
        self._next_row = episode.start_row
        self._end_row = -1
        self.rows_after = 0
        for stretch in recent.before(episode.key, episode.start_row, ROWS_BEFORE):
            self._trace(stretch)

    def follow(self, recent: Recent) -> None:
        """Catch up with the episode, which its log extends in place."""
        episode = self.episode
        if episode.end_row != self._end_row:
            self._end_row, self.rows_after = episode.end_row, 0
        if self.rows_after == ROWS_AFTER:
            return
        for stretch in recent.since(episode.key, self._next_row):
            inside = int(np.searchsorted(stretch.rows, episode.end_row, side="right"))
            stretch = stretch[: inside + ROWS_AFTER - self.rows_after]
            if not len(stretch):
                break
            self.rows_after += len(stretch) - inside
            self._next_row = int(stretch.rows[-1]) + 1
            self._trace(stretch)
            alerts = stretch[np.flatnonzero(stretch.anomaly[:inside])]
            self.trace.add(alerts.rows, [("alert", n) for n in alerts.names], alerts.values)
            self.trace.add(alerts.rows, [("expected", n) for n in alerts.names], alerts.expected)
            self._outlying += int(np.count_nonzero(alerts.depth <= alerts.threshold))
            self._sample(alerts)

    @property
    def stands_out(self) -> bool:
        """Whether it is longer or deeper than the false alarms that any rule gives.

        One outlying row must fall to half the threshold; each further one asks for less. Under
        `confirm` an alert outlasts its outlying rows, and those later rows are no evidence.
        """
        if self._outlying >= LASTING or self.peak is None:
            return self._outlying >= LASTING
        needed = float(np.interp(self._outlying, [1, LASTING], [0.5, 1.0]))
        if self.peak.depth > 0:
            return self.peak.depth < needed * self.peak.threshold
        # Some notions are 0 everywhere outside the data, however near or far.
        seen = self.view(self.peak)
        return seen is not None and needed * seen.position > STRAY_MADS

    @property
    def alerts(self) -> list[Alert]:
        """The peak, and alerts evenly spaced over the episode, in order."""
        by_row = {alert.row: alert for alert in [*self._samples, self.peak] if alert}
        return [by_row[row] for row in sorted(by_row)]

    @property
    def suspects(self) -> list[str]:
        """The leading features, but for those that add little to the first."""
        leading = list(self.episode.contributions.items())[:3]
        return [name for name, share in leading if share >= leading[0][1] / 2]

    @property
    def widespread(self) -> bool:
        """Whether most of the blame lies outside the three leading features."""
        shares = list(self.episode.contributions.values())
        return sum(shares[3:]) > sum(shares[:3])

    @property
    def first_to_move(self) -> str | None:
        """A feature that clearly led the first alerts, and was then overtaken by the effects."""
        for name in self._onset[0].shares if self._onset else ():
            if sum(alert.shares.get(name, 0.0) for alert in self._onset) > ONSET_ALERTS / 3:
                return None if name in self.suspects else name
        return None

    def normal(self, names: list[str]) -> Array:
        """These features on the last normal rows before the episode."""
        return np.vstack([np.empty((0, len(names))), *(s.columns(names) for s in self._normal)])

    def usual_range(self, name: str) -> tuple[float, float] | None:
        """The central 98% of this feature on the normal rows."""
        values = self.normal([name]).clip(-LARGEST, LARGEST)
        if np.isnan(values).all():
            return None
        low, high = np.nanquantile(values, [0.01, 0.99], method="nearest").tolist()
        return low, high

    def view(self, alert: Alert) -> View | None:
        if alert.row not in self._views:
            names = list(alert.shares)[:SEARCHED_FEATURES]
            self._views[alert.row] = view(alert.columns(names), self.normal(names), names)
        return self._views[alert.row]

    def _trace(self, stretch: Stretch) -> None:
        self.trace.mark(stretch.rows, stretch.times)
        self.trace.add(stretch.rows, [("value", name) for name in stretch.names], stretch.values)

    def _sample(self, alerts: Stretch) -> None:
        for place in np.flatnonzero(alerts.rows == self.episode.peak_row).tolist():
            self.peak = Alert.at(alerts, place)
        numbers = self._alerts_seen + np.arange(len(alerts))
        self._alerts_seen += len(alerts)
        while self._alerts_seen > SAMPLED_ALERTS * self._stride:
            self._samples, self._stride = self._samples[::2], self._stride * 2
        for kept, wanted in (
            (self._onset, numbers < ONSET_ALERTS),
            (self._samples, numbers % self._stride == 0),
        ):
            kept += [Alert.at(alerts, place) for place in np.flatnonzero(wanted).tolist()]
