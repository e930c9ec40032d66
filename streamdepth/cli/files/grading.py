"""Verdicts graded against labels, in memory that does not grow with the rows."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts
from streamdepth.wording import counted

SLACK = 10  # Labels are drawn by eye, so an alarm this many rows off still counts.

# Scores are counted in bins of their log odds, which keeps apart those that crowd near 0 and 1.
_BINS = 2**20
_LOG_ODDS_LIMIT = 37.0


class Grades:
    """Takes every batch of a run with `--label`."""

    def __init__(self) -> None:
        self._by_rows, self._by_events = RowGrades(), EventGrades()

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        if rows.labels is not None:
            scored = verdicts.status == "ok"
            self._by_rows.add(rows.labels[scored], verdicts.score[scored], verdicts.anomaly[scored])
            self._by_events.add(rows, verdicts)

    def describe(self, alarm: str) -> list[str]:
        """The lines for the summary, in which an alarm goes by the given noun."""
        return [*self._by_rows.describe(), *self._by_events.describe(alarm)]


class RowGrades:
    """Counts of scored rows by label: 0 for normal and 1 for anomalous."""

    def __init__(self) -> None:
        self._by_score = np.zeros((2, _BINS + 1), dtype=np.int64)
        self.rows = np.zeros(2, dtype=np.int64)
        self.alerts = np.zeros(2, dtype=np.int64)
        self.unlabelled = 0

    def add(
        self, labels: NDArray[np.float64], scores: NDArray[np.float64], alerts: NDArray[np.bool_]
    ) -> None:
        """Take in scored rows. A label of NaN leaves its row out."""
        known = ~np.isnan(labels)
        self.unlabelled += int(np.count_nonzero(~known))
        classes, scores = labels[known].astype(np.intp), scores[known]
        with np.errstate(divide="ignore"):
            log_odds = np.log(scores) - np.log1p(-scores)
        bins = (np.clip(log_odds / _LOG_ODDS_LIMIT, -1, 1) + 1) * (_BINS / 2)
        np.add.at(self._by_score, (classes, bins.astype(np.intp)), 1)
        self.rows += np.bincount(classes, minlength=2)
        self.alerts += np.bincount(classes[alerts[known]], minlength=2)

    @property
    def roc_auc(self) -> float | None:
        """None unless both labels occur."""
        if not self.rows.all():
            return None
        normal, anomalous = self._by_score / self.rows[:, None]
        return float(anomalous @ (np.cumsum(normal) - normal / 2))

    def describe(self) -> list[str]:
        """The lines for the summary."""
        (normal, anomalous), (false, true) = self.rows.tolist(), self.alerts.tolist()
        auc = self.roc_auc
        unlabelled = f", {self.unlabelled:,} without a usable label" * (self.unlabelled > 0)
        return [
            f"Graded {normal + anomalous:,} scored rows: {anomalous:,} anomalous{unlabelled}",
            f"  ROC AUC       {'undefined (needs both labels)' if auc is None else f'{auc:.4f}'}",
            f"  precision     {_share(true, true + false, 'alerts')}",
            f"  recall        {_share(true, anomalous, 'anomalous rows')}",
            f"  false alarms  {_share(false, normal, 'normal rows')}",
        ]


@dataclass
class _Recent:
    """The last rows of one key, by their number among that key's rows."""

    row: int = 0
    episode: int = 0
    last_anomalous: int = -2 * SLACK
    last_alarm: int = -2 * SLACK
    missed_ends: deque[int] = field(default_factory=lambda: deque(maxlen=SLACK))
    false_alarms: deque[int] = field(default_factory=deque)


class EventGrades:
    """An event is a run of anomalous labels, and an alarm is an incident or episode opening."""

    def __init__(self) -> None:
        self.events = self.caught = self.alarms = self.false = 0
        self._keys: defaultdict[Hashable, _Recent] = defaultdict(_Recent)

    def add(self, rows: Batch, verdicts: Verdicts) -> None:
        """Take in the next batch. An event that ends during the warm-up is not counted."""
        if rows.labels is None:
            return
        openings: dict[int, list[IncidentEvent]] = {}
        for event, position in zip(verdicts.events, verdicts.event_positions, strict=True):
            if event.event == "opened":
                openings.setdefault(position, []).append(event)
        anomalous = (rows.labels == 1) & (verdicts.status != "warming")
        keys = rows.keys or [None] * len(rows.labels)
        columns = zip(keys, anomalous.tolist(), verdicts.episode.tolist(), strict=True)
        for position, (key, is_anomalous, episode) in enumerate(columns):
            if position not in rows.problems:
                recent = self._keys[key]
                recent.row += 1
                if is_anomalous:
                    self._label(recent)
            for event in openings.get(position, ()):
                self._alarm(self._keys[event.key])
                self._keys[event.key].episode = max(self._keys[event.key].episode, event.episode)
            if episode and episode > self._keys[key].episode:  # It came with no event.
                self._keys[key].episode = episode
                self._alarm(self._keys[key])

    def describe(self, alarm: str) -> list[str]:
        """The lines for the summary, in which an alarm goes by the given noun."""
        wrong_or_right = self.caught + self.false + self.events
        f1 = f"{2 * self.caught / wrong_or_right:.4f}" if self.events else "undefined (no events)"
        return [
            f"Graded {counted(self.events, 'labelled event')} by the {alarm}s that opened "
            f"in them or within {SLACK} rows",
            f"  caught        {_share(self.caught, self.events, 'events')}",
            f"  false         {self.false:,} of {counted(self.alarms, alarm)}",
            f"  event F1      {f1}",
        ]

    def _label(self, recent: _Recent) -> None:
        row = recent.row
        if recent.last_anomalous != row - 1:
            self.events += 1
            if recent.last_alarm >= row - SLACK:
                self.caught += 1
            else:
                recent.missed_ends.append(row)
            self.false -= sum(alarm >= row - SLACK for alarm in recent.false_alarms)
            recent.false_alarms.clear()
        elif recent.missed_ends:
            recent.missed_ends[-1] = row
        recent.last_anomalous = row

    def _alarm(self, recent: _Recent) -> None:
        row = recent.last_alarm = recent.row
        self.alarms += 1
        self.caught += sum(end >= row - SLACK for end in recent.missed_ends)
        recent.missed_ends.clear()
        if recent.last_anomalous < row - SLACK:
            self.false += 1
            recent.false_alarms.append(row)
            while recent.false_alarms[0] < row - SLACK:
                recent.false_alarms.popleft()


def _share(part: int, whole: int, of: str) -> str:
    return f"{part / whole:.4f} ({part:,} of {whole:,} {of})" if whole else f"undefined (no {of})"
